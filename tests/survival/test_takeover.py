"""Two replicas on PostgreSQL: either serves any call, and takes over when the other goes."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.brokers import eventually, free_port

pytestmark = pytest.mark.container

COUNTING = 'api_key = "made-up-key-0123456789"\nn = 0\nn += 1  # @here\n' + "n += 1\n" * 20 + "print(n)"


@pytest.fixture
def pair(own_broker, replica_settings, project):
    """An agent of one user's at each. Nothing here waits for a lease to run out unless it shortens it."""

    def start(backend="process", lease_seconds=600):
        brokers = [
            own_broker(
                backend,
                port=free_port(),
                replica_address=f"127.0.0.1:{free_port()}",
                lease_seconds=lease_seconds,
                **replica_settings,
            )
            for _ in range(2)
        ]
        return *brokers, *(clients.enter_context(connect(broker, project)) for broker in brokers)

    with ExitStack() as clients:
        yield start


def step(agent):
    assert "(step)" in headline(agent.call("resume", action="step_over", wait_seconds=50))
    return int(agent.value("n"))


def recoveries(broker):
    return [record["outcome"] for record in broker.audit() if record["action"] == "recover"]


def test_the_other_replica_forwards_every_kind_of_call(pair, project):
    one, other, here, there = pair()
    session = session_of(here.start(COUNTING, "here"))
    assert [step(replica) for replica in (there, here, there)] == [1, 2, 3]
    for tool in ("get_status", "get_stack", "get_variables", "list_breakpoints", "read_source"):
        assert there.call(tool) == here.call(tool)
        assert there.rest(tool).json() == here.rest(tool).json()
    assert "redacted" in there.value("api_key")
    assert there.fails("evaluate", expressions=["absent"]) == here.fails("evaluate", expressions=["absent"])
    assert there.rest("get_status", session="s_absent").status_code == 404
    assert "Did you mean `action`" in there.fails("resume", acton="continue")

    second = session_of(there.start(None, "here"))
    assert "Say which `session`" in there.fails("get_status")
    assert one.starts(second)[0]["replica"] == one.starts(session)[0]["replica"]
    there.call("stop_debugging", session=second)

    with connect(other, path="/mcp/debugmcp") as dialect:
        dialect.call("add_breakpoint", fileFullPath=project.full(), line=5)
        started = dialect.call("start_debugging", fileFullPath=project.full(), workingDirectory="")
        assert headline(started).startswith("paused at main.py:5")
        assert "n = 2" in dialect.call("get_variables_values", variableNames=["n"])
        dialect.call("stop_debugging")

    token = one.cli("token", "create", "bo", "--role", "observer").stdout.strip()
    with connect(other, token=token) as bo:
        assert bo.fails("get_status", session=session) == bo.fails("get_status", session="s_absent").replace(
            "s_absent", session
        )
        other.cli("share", session, "bo")
        assert session in bo.call("list_sessions")
        assert "n = 3" in bo.call("get_status")
        assert "developer role" in bo.fails("resume")
    assert recoveries(one) == []


@pytest.mark.parametrize("by", [signal.SIGKILL, signal.SIGTERM], ids=lambda number: number.name)
def test_a_call_takes_over_from_a_replica_that_has_gone(pair, backend, by):
    one, other, here, there = pair(backend)
    here.start(COUNTING, "here")
    assert step(there) == 1
    one.kill() if by == signal.SIGKILL else one.stop(by)
    assert step(there) == 2
    one.start()
    assert step(here) == 3
    other.kill()
    assert step(here) == 4
    assert headline(here.call("resume")) == "exited with code 0"
    assert recoveries(one) == ["ok", "ok"]
    one.cli("audit", "verify")


def test_a_replica_that_was_only_frozen_is_shut_out(pair):
    one, other, here, there = pair(lease_seconds=3)
    here.start(COUNTING, "here")
    one.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: recoveries(other) == ["ok"])  # with no call to prompt it
        assert step(there) == 1
    finally:
        one.process.send_signal(signal.SIGCONT)
    eventually(lambda: "n = 1" in here.attempt("get_status")[0])
    assert [step(replica) for replica in (here, there, here)] == [2, 3, 4]
    other.cli("audit", "verify")


def test_a_forwarded_expression_that_is_cut_off_is_not_sent_again(pair, tmp_path):
    one, other, here, there = pair()
    here.start("runs = []\npass  # @here", "here")
    code = f"runs.append(1), open('{tmp_path}/began', 'w'), [0 for _ in iter(int, 1) if 0]"
    with ThreadPoolExecutor() as pool:
        cut = pool.submit(there.fails, "evaluate", expressions=[code], timeout_seconds=50)
        eventually((tmp_path / "began").exists)
        one.kill()
    assert "may or may not have run" in cut.result()
    eventually(lambda: there.attempt("evaluate", expressions=["runs"])[0].endswith("runs = [1]"))
    (sent,) = (record["seq"] for record in other.audit() if record["expression"] == code)
    assert [record["outcome"] for record in other.audit() if record["detail"].get("of") == sent] == [
        "unknown"
    ]


def test_the_replicas_port_answers_nobody_without_the_key(pair):
    one, _, here, there = pair()
    here.start(COUNTING, "here")
    host, port = one.env["BROKER_REPLICA_ADDRESS"].split(":")
    question = b'{"tool": "resume", "arguments": {}, "caller": {"name": "admin"}}'
    for sent in (len(question).to_bytes(4, "big") + question, b"\xff" * 4, b"\0" * 4):
        with socket.create_connection((host, int(port)), timeout=60) as stranger:
            stranger.sendall(sent)
            assert len(stranger.makefile("rb").read()) == 16  # the challenge, and no more
    assert step(there) == 1
    assert '"level": "error"' not in one.log.read_text()
