"""The tools of the DebugMcp plugin for IntelliJ IDEA."""

import pytest

from tests.dialects.conftest import every_transport, signatures
from tests.support.agent import connect, headline, session_of

DIALECT = "intellij"


def test_the_names_are_that_servers(agent):
    listed = signatures(agent)
    assert set(listed) == {
        "ping", "list_projects", "set_breakpoint", "remove_breakpoint", "list_breakpoints",
        "toggle_breakpoint", "list_sessions", "get_debug_status", "get_stack_trace", "resume", "pause",
        "step_over", "step_into", "step_out", "read_variables", "read_variable", "evaluate_expression",
        "list_consoles", "read_console", "start_debugging", "stop_debugging",
    }  # fmt: skip
    assert listed["set_breakpoint"] == "condition file* line* project"


@every_transport
def test_the_usual_workflow(agent, project):
    assert agent.call("ping") == "pong"
    assert project.name in agent.call("list_projects").splitlines()
    assert agent.call("get_debug_status") == "no_session"
    assert "bp-1 main.py:18" in agent.call("set_breakpoint", file="main.py", line=18, project=project.name)
    assert "bp-2" in agent.call("set_breakpoint", file=project.full(), line=project.line("done"))
    session = session_of(agent.call("start_debugging", project=project.name, program="main.py"))
    assert agent.call("get_debug_status").startswith(f"paused\n{session} paused at {project.place('add')}")
    assert agent.call("list_sessions").startswith(f"{session} paused")
    assert "#0 total" in agent.call("get_stack_trace", session=session)
    assert "item = Item(name='oolong', price=4)" in agent.call("read_variables")
    assert "items[1].price = 3" in agent.call("read_variable", name="items")
    assert "sencha" not in agent.call("read_variable", name="items", max_children=1)
    assert agent.call("evaluate_expression", expression="fee * 2", frame=1).endswith("Decimal('3.00')")
    assert project.place("scale") in headline(agent.call("step_into"))
    assert project.place("add") in headline(agent.call("step_out"))
    assert "subtotal = 8" in agent.call("step_over")
    assert headline(agent.call("pause")).startswith("paused")
    assert "disabled" in agent.call("toggle_breakpoint", id="bp-1")
    assert project.place("done") in headline(agent.call("resume"))
    assert agent.call("toggle_breakpoint", file="main.py", line=18).startswith("enabled bp-1")
    assert agent.call("remove_breakpoint", id="bp-2").startswith("removed bp-2")
    assert [line.split()[0] for line in agent.call("list_breakpoints").splitlines()] == ["bp-1"]
    assert headline(agent.call("resume")) == "exited with code 0"
    assert agent.call("get_debug_status").startswith("no_session\n")
    assert agent.call("list_consoles").startswith(session)
    assert agent.call("read_console", target=session, lines=1).endswith("\ntotal 14")
    assert "closed" in agent.call("stop_debugging")
    assert "list_breakpoints shows them" in agent.fails("remove_breakpoint", id="bp-2")
    assert "`id`, or its `file` and `line`" in agent.fails("toggle_breakpoint")


@pytest.mark.slow
def test_it_picks_among_several_sessions_and_joins_one_started_elsewhere(agent, broker, project, token):
    project.write("import time\nprint('idling', flush=True)\nwhile True: time.sleep(0.01)", "idle.py")
    with connect(broker, project, token) as native:
        first = session_of(native.start(None, "add"))
    second = session_of(agent.call("start_debugging", program=project.full("idle.py"), wait_seconds=0))
    assert agent.call("get_debug_status").startswith(f"running\n{second}")
    assert agent.call("get_debug_status", session=first).startswith("paused\n")
    assert agent.call("get_debug_status", project="empty") == "no_session"
    agent.call("set_breakpoint", file="idle.py", line=3)
    assert "idle.py:3" in headline(agent.call("resume"))
    assert agent.call("read_console", target=project.full("idle.py")).endswith("idling")
    agent.call("set_breakpoint", file="main.py", line=project.line("scale"))
    assert project.place("scale") in headline(agent.call("resume", session=first))
    assert "There is no session s_nobody" in agent.fails("resume", session="s_nobody")
    again = session_of(agent.call("start_debugging", program=project.full("idle.py")))
    assert {line.split()[0] for line in agent.call("list_sessions").splitlines()} == {first, again}
