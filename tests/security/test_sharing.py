"""A session that its owner has shared."""

import httpx2
import pytest

from tests.support.agent import connect, headline, session_of

PROGRAM = "print('first')\nn = 1  # @first\nprint('second')\nn = 2  # @second\nn = 3"


@pytest.fixture(scope="module")
def tokens(process_broker):
    roles = {"watcher": "observer", "partner": "developer", "stranger": "admin"}
    return {
        name: process_broker.cli("token", "create", name, "--role", role).stdout.strip()
        for name, role in roles.items()
    }


def test_an_observer_reads_and_changes_nothing(agent, broker, project, tokens):
    session = session_of(agent.start(PROGRAM, "first", "second", share=["watcher"], watch=["6 * 7"]))
    with connect(broker, token=tokens["watcher"]) as watcher:
        assert watcher.call("list_sessions").endswith("shared by admin")
        agent.call("resume", wait_seconds=0)
        seen = watcher.call("get_status")
        assert project.place("second") in headline(seen) and "6 * 7 = 42" in seen
        assert watcher.call("get_variables", names=["n"]).endswith("n = 1")
        for tool in ("get_stack", "list_breakpoints", "read_output", "read_source"):
            watcher.call(tool)
        for tool, arguments in {
            "evaluate": {"expressions": ["n"]},
            "set_variable": {"name": "n", "value": "9"},
            "set_breakpoints": {"breakpoints": [project.at("first", condition="n")]},
            "resume": {},
            "send_input": {"stdin": "x"},
            "stop_debugging": {},
        }.items():
            assert "needs the developer role" in watcher.fails(tool, session=session, **arguments)
        assert "second" in agent.call("get_status").partition("output\n")[2]
        assert "Name the user" in broker.cli("share", session, "--remove", check=False).stderr
        assert "nobody" in broker.cli("share", session, "watcher", "--remove").stdout
        assert "There is no session" in watcher.fails("get_status", session=session)
    by_watcher = {
        record["action"]
        for record in broker.audit()
        if record["user"] == "watcher" and record["outcome"] != "refused"
    }
    assert "variables" in by_watcher and "evaluate" not in by_watcher


def test_a_developer_steers_under_their_own_name_and_cannot_end_or_pass_it_on(agent, broker, tokens):
    session = session_of(agent.start(PROGRAM, "first"))
    broker.cli("share", session, "partner")
    with (
        connect(broker, token=tokens["partner"]) as partner,
        connect(broker, token=tokens["stranger"]) as stranger,
    ):
        assert "n = 1" in partner.call("resume", action="step_over")
        assert partner.value("n + 100") == "101"
        partner.call("set_breakpoints", breakpoints=[agent.project.at("first", condition="n > 77")])
        assert ("partner", "n > 77") in [(record["user"], record["expression"]) for record in broker.audit()]
        for tool in ("stop_debugging", "restart_debugging"):
            assert "Only admin, whose session it is" in partner.fails(tool)
        assert "There is no session" in stranger.fails("get_status", session=session)
    passing_on = httpx2.put(
        f"{broker.url}/api/v1/sessions/{session}/shares/stranger",
        headers={"Authorization": f"Bearer {tokens['partner']}"},
    )
    assert passing_on.status_code == 403
    assert [record["user"] for record in broker.audit() if record["expression"] == "n + 100"] == ["partner"]


def test_a_guest_reads_that_sessions_recording_and_no_other(agent, broker, tokens):
    private = session_of(agent.start(PROGRAM, record=["*"]))
    agent.start(PROGRAM, record=["*"], share=["watcher"])
    with connect(broker, token=tokens["watcher"]) as watcher:
        assert "n = 3" in watcher.call("query_recording", variable="n")
        assert "There is no recording" in watcher.fails("query_recording", session=private)
