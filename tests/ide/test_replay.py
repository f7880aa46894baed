"""An editor walks a recording."""

import pytest

from tests.ide.conftest import CART
from tests.ide.editor import environment, on_stdio, on_websocket
from tests.support.agent import session_of

FAILS = """
    def fee(amount):
        return amount // 10  # @fee
    def main():
        assert fee(25) == 3, "too little"  # @assert
    main()
"""


@pytest.fixture
def recording(agent):
    session = session_of(agent.start(CART, record=["*"]))
    agent.call("stop_debugging")
    return f"{session}:1"


def values(variables):
    return {name: variable["value"] for name, variable in variables.items()}


def test_it_steps_and_runs_in_both_directions(broker, project, recording):
    def moves(*commands):
        return [editor.move(command)["line"] for command in commands]

    def lines(*markers):
        return [project.line(marker) for marker in markers]

    with on_websocket(broker) as editor:
        editor.attach(recording=recording, breakpoints={"main.py": lines("add")})
        assert editor.heard[0]["body"]["supportsStepBack"]
        assert editor.event("capabilities")["capabilities"] == {"supportsSetVariable": False}
        assert (editor.stop()["line"], editor.stopped["reason"]) == (1, "entry")

        assert moves("continue", "continue") == lines("add", "add")
        assert editor.stopped["hitBreakpointIds"] == [editor.first_breakpoints[0][0]["id"]]
        assert [frame["name"] for frame in editor.frames] == ["total", "main", "main.py"]
        seen = editor.locals()
        assert (seen["subtotal"]["value"], "redacted" in seen["api_key"]["value"]) == ("4", True)
        assert values(editor.inside(editor.inside(seen["items"])["[1]"]))["['price']"] == "5"
        assert editor.evaluate("items[0]['name']", "hover")["result"] == "'tea'"
        assert list(editor.locals(frame=1)) == ["items"]

        assert moves("reverseContinue") == lines("add")
        assert editor.locals()["subtotal"]["value"] == "0"
        assert moves("stepBack", "stepBack")[1:] == lines("first")
        assert "subtotal" not in editor.locals()
        assert "Read the stack again" in editor.refused("variables", **seen["items"])
        assert moves("stepOut") == lines("dump")
        call = project.line("dump") - 1
        assert moves("stepBack", "next", "stepBack", "stepIn") == [
            call,
            call + 1,
            call,
            project.line("first") - 1,
        ]

        editor.set("main.py")
        assert (moves("continue"), editor.stopped["reason"]) == (lines("dump"), "pause")
        assert (moves("reverseContinue", "stepBack"), editor.stopped["reason"]) == ([1, 1], "entry")
        editor.ask("disconnect")
    assert any(record["detail"].get("move") == "reverse" for record in broker.audit(session=recording[:-2]))


def test_breakpoints_say_what_a_recording_can_do(broker, project, recording):
    add = project.line("add")
    with on_websocket(broker) as editor:
        editor.attach(recording="latest").stop()
        points = [{"line": add, "hitCondition": "2"}, {"line": add, "condition": "item"}, {"line": add + 3}]
        assert [point["verified"] for point in editor.set("main.py", *points)] == [True, False, False]
        named = editor.ask("setFunctionBreakpoints", breakpoints=[{"name": "total"}, {"name": "absent"}])
        assert [point["verified"] for point in named["breakpoints"]] == [True, False]
        assert editor.move("continue")["line"] == project.line("first") - 1
        assert (editor.move("continue")["line"], editor.locals()["subtotal"]["value"]) == (add, "4")
        assert "runs no code" in editor.refused("evaluate", expression="subtotal + 1")
        assert "cannot be changed" in editor.refused("setVariable", **editor.scope(), value="1")


def test_it_opens_at_the_failure_and_runs_back_into_the_calls_of_that_line(broker, agent, project):
    session = session_of(agent.start(FAILS, record=["*"]))
    with on_websocket(broker) as editor:
        editor.attach(recording=session, breakpoints={"main.py": [project.line("fee")]})
        assert (editor.stop()["line"], editor.stopped["reason"]) == (project.line("assert"), "exception")
        assert editor.ask("exceptionInfo", threadId=editor.thread)["description"] == "too little"
        assert editor.move("reverseContinue")["line"] == project.line("fee")
        assert (editor.move("continue")["line"], editor.stopped["reason"]) == (
            project.line("assert"),
            "exception",
        )


def test_the_local_file_is_shown_only_while_it_is_as_it_ran(broker, agent, project, tmp_path):
    session = session_of(agent.start(FAILS, record=["*"]))
    ran = (project.root / "main.py").read_text()
    with on_stdio(project.root, environment(broker, tmp_path)) as editor:
        assert editor.attach(recording=session).stop()["source"] == {
            "name": "main.py",
            "path": project.full(),
        }
        project.write("edited = True")
        source = editor.move("stepBack")["source"]
        assert (
            editor.ask("source", source=source, sourceReference=source["sourceReference"])["content"] == ran
        )


def test_it_is_for_those_who_may_open_the_recording(broker, agent):
    guest, token = broker.new_user(role="observer", inspection="strict")
    session = session_of(agent.start(CART, record=["*"]))
    with on_websocket(broker, token) as editor:
        refusal = editor.begin("attach", recording=session)["message"]
        assert refusal == f"There is no recording of {session}: it was not recorded, or that has expired."
    broker.ask("PUT", f"/api/v1/sessions/{session}/shares/{guest}", agent.token)
    with on_websocket(broker, token) as editor:
        editor.attach(session=f"{session}:1").stop()
        editor.move("continue")
        assert "hidden" in editor.locals()["result"]["value"]
        assert editor.evaluate("result", "hover")["result"] == "9"
        broker.ask("DELETE", f"/api/v1/sessions/{session}/shares/{guest}", agent.token)
        assert "no recording" in editor.refused("stepBack", threadId=editor.thread)


def test_a_live_program_does_not_go_back(broker, agent, project):
    agent.start(CART, "add")
    with on_websocket(broker) as editor:
        editor.attach().stop()
        assert editor.event("capabilities")["capabilities"] == {"supportsStepBack": False}
        assert "attach with `recording`" in editor.refused("stepBack", threadId=editor.thread)
        assert editor.stop()["line"] == project.line("add")
