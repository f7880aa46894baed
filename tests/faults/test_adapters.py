"""An adapter that sends garbage, too much, or nothing."""

from pathlib import Path

import pytest

from tests.support.agent import headline

pytestmark = pytest.mark.slow

FRAME_LIMIT = 100_000


@pytest.fixture
def broker(own_broker):
    return own_broker(max_dap_frame_bytes=FRAME_LIMIT, pool_size=0).cap_memory()


def scripted(agent, fault):
    """The arguments that start the project under the scripted adapter."""
    agent.project.write("pass")
    agent.project.write(Path(__file__).with_name("scripted_adapter.py").read_text(), "rig/sitecustomize.py")
    return {"program": "main.py", "env": ["PYTHONPATH=rig", f"FAULT={fault}"]}


def provoke(agent, fault, seconds):
    assert headline(agent.start(**scripted(agent, fault))).startswith("paused at main.py:1")
    return agent.fails("evaluate", expressions=["anything"], timeout_seconds=seconds)


@pytest.mark.smoke
def test_one_that_breaks_the_protocol_ends_its_own_run(broker, sparing):
    complaints = {
        "garbage": "no Content-Length header",
        "not_json": "a message that is not JSON",
        "mistyped": "a message with missing or mistyped fields",
        "huge": "a message of 999999999999 bytes",
        FRAME_LIMIT + 1: f"a message of {FRAME_LIMIT + 1} bytes; the limit is {FRAME_LIMIT}",
        "endless_stops": "over 2000 stops without being resumed",
    }
    with sparing(broker) as (agent, _):
        for fault, complaint in complaints.items():
            assert "get_status" in provoke(agent, fault, 50)
            assert f"the debugger broke down: python sent {complaint}" in agent.fails("get_status")
            agent.call("stop_debugging")


@pytest.mark.parametrize("fault", ["endless_events", "endless_requests", "silence", FRAME_LIMIT])
def test_one_that_never_answers_holds_up_only_its_own_caller(broker, sparing, fault):
    with sparing(broker) as (agent, bystander):
        assert "call restart_debugging or stop_debugging" in provoke(agent, fault, 1)
        assert [bystander.value(f"{number} + 1") for number in range(5)] == list("12345")
        agent.project.write("", "rig/sitecustomize.py")
        assert headline(agent.call("restart_debugging", wait_seconds=50)) == "exited with code 0"


def test_a_continue_that_gets_no_answer_does_not_bring_the_old_stop_back(broker, sparing):
    with sparing(broker) as (agent, _):
        agent.start(**scripted(agent, "silence"))
        assert "did not answer `continue`" in agent.fails("resume")
        assert headline(agent.call("get_status", wait_seconds=0)).startswith("running")


def test_one_that_never_says_anything_is_given_up_on(broker, sparing):
    with sparing(broker) as (agent, _):
        assert "did not answer `initialize` in 120 s" in agent.fails_to_start(**scripted(agent, "mute"))
