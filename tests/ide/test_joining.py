"""A person in an agent's session, over the WebSocket itself."""

import json
import signal

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.ide.conftest import CART
from tests.ide.editor import on_websocket, websocket
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import eventually, free_port


@pytest.fixture
def editor(broker):
    """On the agent's own token, as a person and their agent often are."""
    with on_websocket(broker) as opened:
        yield opened


def ids(agent):
    return [point["id"] for point in agent.rest("list_breakpoints").json()["breakpoints"]]


def test_it_sees_the_stop_and_all_that_is_there(agent, editor, project):
    agent.start(CART, "add")
    top = editor.attach().stop()
    assert (top["name"], top["source"]["path"], top["line"]) == ("total", "main.py", project.line("add"))
    announced = editor.event("breakpoint")
    assert (announced["reason"], announced["breakpoint"]["line"]) == ("new", project.line("add"))
    assert editor.stopped["hitBreakpointIds"] == [announced["breakpoint"]["id"]]
    assert editor.ask("threads") == {"threads": [{"id": 1, "name": "MainThread"}]}
    assert [frame["name"] for frame in editor.frames] == ["total", "main", "<module>"]
    page = editor.ask("stackTrace", threadId=1, startFrame=1, levels=1)
    assert ([frame["name"] for frame in page["stackFrames"]], page["totalFrames"]) == (["main"], 3)
    assert editor.output("stdout") == "loading\n"

    jam = editor.inside(editor.locals(frame=1)["items"])["[1]"]
    (price,) = (value for name, value in editor.inside(jam).items() if "price" in name)
    assert (price["value"], price["type"]) == ("5", "int")
    in_main = {"frameId": editor.frames[1]["id"], "context": "hover"}
    assert editor.ask("evaluate", expression=price["evaluateName"], **in_main)["result"] == "5"
    of_module = editor.scope(which=1)
    assert editor.inside(of_module)["TAX"]["value"] == "2"
    editor.ask("setVariable", variablesReference=of_module["variablesReference"], name="TAX", value="3")
    assert editor.inside(of_module)["TAX"]["value"] == "3"
    assert "redacted" in editor.locals()["api_key"]["value"]
    assert "redacted" in editor.evaluate("'is ' + api_key")["result"]
    source = editor.ask("source", sourceReference=top["source"]["sourceReference"])["content"]
    assert source.splitlines()[top["line"] - 1].endswith("# @add")
    assert "0123456789abcdef" not in json.dumps(editor.heard)


def test_each_side_is_told_what_the_other_did(agent, editor, project):
    agent.start(CART, "first")
    editor.attach(editor={"supportsInvalidatedEvent": True}).stop()
    editor.move("next")
    assert editor.move("next")["line"] == project.line("add")
    order = [message.get("command") or message["event"] for message in editor.heard]
    assert [item for item in order if item in ("next", "stopped")] == ["stopped", *["next", "stopped"] * 2]
    scope = editor.scope()
    editor.inside(scope)
    changed = editor.ask(
        "setVariable", variablesReference=scope["variablesReference"], name="subtotal", value="70"
    )
    assert changed["value"] == "70"
    assert editor.evaluate("len(api_key + 'made-up-0123456789abcdef')")["result"] == "48"
    editor.evaluate("subtotal + 1", "watch")

    reply = agent.call("get_variables", names=["subtotal"]).splitlines()
    assert reply[1:4] == [
        "note: admin, in an editor, joined",
        "note: admin, in an editor, stepped over (2 times)",
        "note: admin, in an editor, assigned to subtotal",
    ]
    assert reply[4].startswith("note: admin, in an editor, evaluated len(api_key + '<redacted")
    assert reply[5:] == [
        f"note: it is now paused at {project.place('add')}; get_status shows the stop",
        "subtotal = 70",
    ]
    assert "note:" not in agent.call("get_status")

    agent.call("set_variable", name="subtotal", value="80")
    editor.event("output", "admin assigned to subtotal")
    editor.event("invalidated")
    assert editor.inside(scope)["subtotal"]["value"] == "80"
    agent.call("resume", until=project.place("return"))
    editor.event("continued")
    assert editor.stop()["line"] == project.line("return")
    assert editor.output("stdout") == "loading\ntotal 89\n"
    assert "not one of this stop's" in editor.refused(
        "variables", variablesReference=scope["variablesReference"]
    )

    editor.ask("continue", threadId=1)
    assert editor.event("exited") == {"exitCode": 0}
    assert "note: admin, in an editor, continued" in agent.fails("evaluate", expressions=["1"])
    agent.call("restart_debugging")
    assert editor.stop()["line"] == project.line("first")
    assert editor.output("stdout").count("loading") == 2
    agent.call("stop_debugging")
    editor.event("terminated")


def test_output_that_an_editor_was_shown_is_still_news_to_the_agent(agent, editor):
    agent.start(CART, "print")
    editor.attach().stop()
    editor.move("next")
    editor.move("next")
    assert "total 9" in editor.output("stdout")
    assert "total 9" in agent.call("get_status")


def test_breakpoints_stand_beside_the_agents_and_leave_with_the_editor(agent, editor, project):
    project.write(CART)
    add, printing, returning = map(project.line, ("add", "print", "return"))
    agent.start(breakpoints=[project.at("first"), project.at("add", condition="subtotal < 0")])
    editor.attach(breakpoints={"main.py": [printing]}).stop()
    assert ids(agent) == ["b1", "b2", "ide-admin-1"]
    shown = editor.event("breakpoint", "b2")["breakpoint"]
    assert shown["message"] == "b2, set by another client, if subtotal < 0"

    # It sends b2 back without its condition, and has cleared b1.
    editor.events.clear()
    echo, own, lost, odd = editor.set(
        "main.py",
        add,
        {"line": returning, "condition": "subtotal == 9"},
        999,
        {"line": 1, "hitCondition": "%2"},
    )
    assert (echo, own["verified"]) == (shown, True)
    assert (lost["verified"], odd["verified"]) == (False, False)
    assert "no line 999" in lost["message"]
    assert "A hit count is N" in odd["message"]
    assert editor.event("breakpoint", "b1")["reason"] == "new"
    assert "outside the workspace" in editor.set("/elsewhere/main.py", add)[0]["message"]
    assert editor.move("continue")["line"] == returning
    assert editor.stopped["hitBreakpointIds"] == [own["id"]]
    assert "(breakpoint ide-admin-2, hit 1)" in agent.call("get_status")

    agent.call("remove_breakpoints", ids=["b2", "ide-admin-2"])
    assert editor.event("breakpoint", "removed it")["breakpoint"]["id"] == own["id"]
    assert editor.event("breakpoint", '"removed"')["breakpoint"]["id"] == shown["id"]
    (on_function,) = editor.ask("setFunctionBreakpoints", breakpoints=[{"name": "main"}])["breakpoints"]
    assert on_function["verified"]

    editor.ask("disconnect", terminateDebuggee=True)
    assert editor.event("breakpoint", "b1")["reason"] == "removed"
    status = agent.call("get_status")
    assert headline(status).startswith(f"paused at {project.place('return')}")
    assert "in an editor, left" in status
    assert ids(agent) == ["b1"]


def test_it_pauses_a_running_program_and_keeps_up_with_a_flood(agent, editor):
    program = """
        import threading, time
        threading.Thread(target=time.sleep, args=[600], name="napper", daemon=True).start()
        print("x" * 99, *["y" * 99] * 20_000, "the end", sep="\\n", flush=True)
        while True:
            time.sleep(0.01)
    """
    agent.start(program, wait_seconds=0)
    eventually(lambda: "the end" in agent.call("read_output", tail=1))
    editor.attach().event("output", "the end")
    assert "bytes of output are not shown" in editor.output("console")
    assert len(editor.output("stdout")) <= 256 * 1024
    (thread,) = editor.ask("threads")["threads"]
    assert editor.refused("next", threadId=thread["id"]) == "The program is not paused."
    editor.ask("pause", threadId=thread["id"])
    editor.stop()
    assert editor.stopped["reason"] == "pause"
    assert [thread["name"] for thread in editor.ask("threads")["threads"]] == ["MainThread", "napper"]
    assert "in an editor, paused it" in agent.call("get_status")


def test_a_secret_that_is_printed_in_halves_is_masked_in_both(agent, editor):
    program = """
        def main():
            api_key = "made-up-0123456789abcdef"
            print("it is", api_key[:16], end="", flush=True)  # @first
            print(api_key[16:], "and no more")
            return
        main()
    """
    agent.start(program, "first")
    editor.attach().stop()
    editor.move("next")
    assert editor.output("stdout").startswith("it is ")
    editor.move("next")
    assert editor.output("stdout").endswith(" and no more\n")
    assert "01234567" not in editor.output("stdout") and "89abcdef" not in editor.output("stdout")


def test_large_values_are_paged_and_nothing_is_run_unasked(agent, broker, editor):
    program = """
        calls = []
        def made():
            calls.append(1)
            return {"outer": {"inner": [7]}}
        def main():
            numbers = list(range(1000))
            raise KeyError("tea")
        main()
    """
    agent.start(program)
    editor.attach().stop()
    assert editor.stopped["reason"] == "exception"
    info = editor.ask("exceptionInfo", threadId=1)
    assert (info["exceptionId"], info["description"]) == ("KeyError", "'tea'")
    first = editor.inside(editor.locals()["numbers"])
    assert (len(first), first["…"]["value"]) == (101, "900 more")
    assert editor.inside(first["…"])["[100]"]["value"] == "100"

    assert "not a stored variable" in editor.refused("evaluate", expression="made()", context="hover")
    (outer,) = editor.inside(editor.evaluate("made()")).values()
    (inner,) = editor.inside(outer).values()
    assert editor.inside(inner)["[0]"] == {
        "name": "[0]",
        "value": "7",
        "type": "int",
        "variablesReference": 0,
    }
    assignment = {"variablesReference": inner["variablesReference"], "name": "[0]", "value": "1"}
    assert "not a variable of the program's" in editor.refused("setVariable", **assignment)
    assert editor.evaluate("calls", "watch")["result"] == "[1]"
    assert "ZeroDivisionError" in editor.refused("evaluate", expression="1 / 0")

    with on_websocket(broker) as paging:
        options = {"supportsVariablePaging": True, "linesStartAt1": False}
        assert paging.attach(editor=options).stop()["line"] == editor.frames[0]["line"] - 1
        numbers = paging.locals()["numbers"]
        assert numbers["indexedVariables"] == 1000
        assert paging.inside(numbers, filter="named") == {}
        assert list(paging.inside(numbers, filter="indexed", start=998, count=2)) == ["[998]", "[999]"]


def test_with_none_named_it_joins_the_newest_that_is_alive(agent, editor, broker, project):
    assert "admin has no session to join" in editor.refused("attach")
    older, newer = (session_of(agent.start(CART, "add")) for _ in range(2))
    agent.start()
    assert "in the workspace empty" in editor.refused("attach", workspace="empty")
    editor.attach(workspace=project.name).event("output", f"session {newer}")
    assert "has its session" in editor.refused("attach", session=older)
    with on_websocket(broker) as second:
        second.attach(session=older).event("output", f"session {older}")


def test_an_observer_looks_and_is_refused_the_rest(agent, broker, project):
    name, token = broker.new_user(role="observer")
    session = session_of(agent.start(CART, "add"))
    with on_websocket(broker, token) as editor:
        assert f"`debug-broker share SESSION {name}`" in editor.refused("attach", session=session)
        broker.ask("PUT", f"/api/v1/sessions/{session}/shares/{name}", broker.token)
        editor.attach(breakpoints={"main.py": [project.line("print")]}).stop()
        lacking = f"needs the developer role, and {name} has observer"
        assert lacking in editor.first_breakpoints[0][0]["message"]
        assert editor.evaluate("subtotal", "watch")["result"] == "0"
        for command in ("continue", "next", "stepIn", "stepOut"):
            assert lacking in editor.refused(command, threadId=1)
            assert editor.stop()["line"] == project.line("add")
        scope = editor.scope()
        editor.inside(scope)
        assignment = {"variablesReference": scope["variablesReference"], "name": "subtotal", "value": "1"}
        assert lacking in editor.refused("setVariable", **assignment)
        assert lacking in editor.refused("pause", threadId=1)
        assert lacking in editor.refused("evaluate", expression="items.clear()", context="watch")

        broker.ask("DELETE", f"/api/v1/sessions/{session}/shares/{name}", broker.token)
        editor.event("terminated")
        assert "no session" in editor.refused("source", sourceReference=1)
    with on_websocket(broker, token) as editor:
        assert lacking in editor.begin("launch", workspace=project.name, program="main.py")["message"]
    assert (ids(agent), agent.value("len(items)")) == (["b1"], "2")
    refusals = [
        record for record in broker.audit() if (record["user"], record["outcome"]) == (name, "refused")
    ]
    assert {"resume", "pause", "set_breakpoints", "start_debugging"} < {
        refusal["action"] for refusal in refusals
    }
    assert "items.clear()" in [refusal["expression"] for refusal in refusals]


def test_a_strict_token_is_shown_a_value_only_by_name(agent, broker):
    name, token = broker.new_user(inspection="strict")
    agent.start(CART, "print", share=[name])
    with on_websocket(broker, token) as editor:
        editor.attach().stop()
        assert {variable["value"] for variable in editor.locals().values()} == {
            "<hidden: hover over it, or watch it>"
        }
        assert editor.evaluate("subtotal", "hover")["result"] == "9"


def test_revoking_a_token_ends_its_connection_and_takes_its_breakpoints(agent, broker, project):
    name, token = broker.new_user()
    agent.start(CART, "add", share=[name])
    with on_websocket(broker, token) as editor:
        editor.attach(breakpoints={"main.py": [project.line("print")]}).stop()
        assert ids(agent) == ["b1", f"ide-{name}-1"]
        broker.ask("DELETE", f"/api/v1/tokens/{name}", broker.token)
        editor.until_closed()
        assert editor.socket.close_code == 1008
        assert "revoked" in editor.socket.close_reason
    eventually(lambda: ids(agent) == ["b1"])
    with pytest.raises(InvalidStatus, match="401"):
        websocket(broker, token)


def test_the_guard_stands_before_the_websocket(broker):
    for options, status in [
        ({"token": "wrong"}, 401),
        ({"origin": "https://elsewhere.example"}, 403),
        ({"path": "/mcp"}, 404),
        ({"path": "/healthz"}, 404),
    ]:
        with pytest.raises(InvalidStatus) as refusal:
            websocket(broker, **options)
        assert refusal.value.response.status_code == status
        assert json.loads(refusal.value.response.body)["error"]["message"]


def test_bad_requests_are_answered_and_change_nothing(agent, editor, broker):
    session = session_of(agent.start(CART, "add"))
    assert "sent once, after attach or launch" in editor.refused("configurationDone")
    assert "no session yet" in editor.refused("pause")
    assert "`pathFormat`" in editor.refused("initialize", pathFormat="uri")
    assert "`session`" in editor.refused("attach", session=["x"])
    editor.attach().stop()
    for command, arguments, expected in [
        ("goto", {"threadId": 1, "targetId": 1}, "does not serve 'goto'"),
        ("readMemory", {}, "does not serve"),
        ("\ud800", {}, "does not serve"),
        ("next", {}, "`threadId`: Field required"),
        ("next", {"threadId": 99}, "no thread 99"),
        ("stackTrace", {"threadId": -1}, "`threadId`"),
        ("scopes", {"frameId": 12345}, "not one of this stop's"),
        ("variables", {"variablesReference": editor.frames[0]["id"]}, "not one of this stop's"),
        ("source", {"sourceReference": 77}, "outside the workspace"),
        ("source", {"source": {"path": "../x.py"}}, "outside the workspace"),
        ("evaluate", {"expression": "1" * 20_000}, "BROKER_MAX_EXPRESSION_BYTES"),
        ("setBreakpoints", {"source": {}, "breakpoints": [{"line": "x"}]}, "`breakpoints.0.line`"),
        ("exceptionInfo", {"threadId": 1}, "not paused at an exception"),
    ]:
        assert expected in editor.refused(command, **arguments)
    assert "200" in editor.set("main.py", *range(1, 202))[0]["message"]
    assert "200 breakpoints" in editor.set("main.py", *range(101, 301))[0]["message"]
    for text, code in [("{", 1007), ("[]", 1007), ('{"type": "request"}', 1007), ("x" * 5 * 2**20, 1009)]:
        with websocket(broker) as opened, pytest.raises(ConnectionClosed) as closed:
            opened.send(text)
            opened.recv()
        assert closed.value.rcvd.code == code if closed.value.rcvd else code == 1009
    assert agent.call("get_status").startswith(f"{session} paused at main.py:7")
    assert ids(agent) == ["b1"]


def test_after_a_restart_of_the_broker_an_editor_joins_again(own_broker, project):
    broker = own_broker(pool_size=0)
    with connect(broker, project) as agent, on_websocket(broker) as editor:
        agent.start(CART, "first")
        editor.attach(breakpoints={"main.py": [project.line("add"), project.line("print")]}).stop()
        broker.stop(signal.SIGTERM)
        editor.until_closed()
    with connect(broker.start(), project) as agent, on_websocket(broker) as editor:
        editor.attach(breakpoints={"main.py": [project.line("return")]}).stop()
        assert editor.move("continue")["line"] == project.line("return")
        assert ids(agent) == ["b1", "ide-admin-1"]
    assert '"level": "error"' not in broker.log.read_text()


@pytest.mark.container
def test_an_editor_at_one_replica_joins_a_session_at_another(own_broker, replica_settings, project):
    one, other = (
        own_broker(**replica_settings, pool_size=0, replica_address=f"127.0.0.1:{free_port()}")
        for _ in range(2)
    )
    token = one.cli("token", "create", "bob").stdout.strip()
    with connect(one, project) as agent, on_websocket(other, token) as editor:
        agent.start(CART, "first", share=["bob"])
        editor.attach(breakpoints={"main.py": [project.line("print")]}).stop()
        assert editor.move("continue")["line"] == project.line("print")
        assert len(editor.inside(editor.locals()["items"])) == 2
        assert editor.ask("threads")["threads"] == [{"id": 1, "name": "MainThread"}]
        assert editor.evaluate("subtotal * 2")["result"] == "18"
        assert "bob, in an editor, continued" in agent.call("resume", action="step_over")
        assert editor.stop()["line"] == project.line("return")
        editor.event("output", "total 9")
        editor.ask("disconnect")
        assert ids(agent) == ["b1"]
        agent.stop_all()
