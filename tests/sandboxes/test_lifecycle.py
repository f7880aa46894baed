"""Sessions end, brokers crash, and nothing is left behind."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import docker
import httpx2
import pytest

from broker.auth.keys import Keys
from broker.sandboxes.presence import address
from broker.store.folder import DataFolder
from broker.tasks import within
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, container_of, eventually

PAUSES = "n = 1\npass  # @here"


def paused_session(broker, project):
    with connect(broker, project) as agent:
        session = session_of(agent.start(PAUSES, "here"))
    assert broker.leftovers()
    return session


def test_an_idle_session_expires_and_says_so(own_broker, project, backend):
    broker = own_broker(backend, session_idle_seconds=2, pool_idle_seconds=2, reconcile_seconds=0.2)
    session = paused_session(broker, project)
    eventually(lambda: not broker.leftovers())
    with connect(broker) as agent:
        assert "it was idle for 2 s" in agent.fails("get_status", session=session)


def test_stopping_the_broker_removes_its_sandboxes(own_broker, project, backend):
    broker = own_broker(backend)
    paused_session(broker, project)
    broker.stop()
    assert broker.leftovers() == []


@pytest.mark.slow
def test_after_a_crash_the_next_start_removes_its_own_orphans_only(own_broker, project, backend):
    crashed, neighbour = own_broker(backend), own_broker(backend)
    session = paused_session(crashed, project)
    paused_session(neighbour, project)
    assert crashed.filled_pool()["sandboxes"]
    crashed.kill()
    crashed.start()
    with connect(crashed) as agent:
        assert agent.value("n", session=session) == "1"
        agent.stop_all()
    eventually(lambda: not crashed.leftovers())
    with connect(neighbour) as agent:
        assert agent.value("n") == "1"


@pytest.mark.cleanup
@pytest.mark.slow
def test_cleanup_spares_a_running_broker_and_clears_a_dead_one(own_broker, project, backend):
    broker = own_broker(backend)
    session = paused_session(broker, project)
    sandbox = broker.starts(session)[0]["sandbox"]
    assert sandbox not in broker.cli("cleanup").stdout
    broker.kill()
    assert sandbox in broker.cli("cleanup").stdout
    assert broker.leftovers() == []


@pytest.mark.cleanup
def test_cleanup_in_a_restored_copy_spares_the_running_broker(own_broker, project, backend, tmp_path):
    live = own_broker(backend, pool_size=0, reconcile_seconds=3600)
    session = paused_session(live, project)
    copy = HostBroker(tmp_path / "copy", project.root, backend)
    live.cli("backup", str(tmp_path / "backup"))
    copy.cli("restore", str(tmp_path / "backup"))
    if backend == "docker":
        with closing(docker.from_env()) as engine:
            running = container_of(engine, live, session)
            labels = running.labels | {"debug-broker.sandbox": "stopped"}
            engine.containers.run(
                running.image, "true", name=running.name.rpartition("-box-")[0] + "-stopped", labels=labels
            )
    before = sorted(live.leftovers())
    assert "is running" in copy.cli("cleanup").stderr
    HostBroker(tmp_path / "unrelated", project.root).cli("cleanup")
    lock = Path(address(Keys.load(DataFolder(live.data)).deployment).partition(":")[2])
    lock.rename(aside := lock.with_suffix(".aside"))  # as if the broker had a /tmp of its own
    copy.cli("cleanup")
    aside.rename(lock)
    assert sorted(live.leftovers()) == before
    with connect(live) as agent:
        assert agent.value("n") == "1"
    live.kill()
    copy.cli("cleanup")
    assert live.leftovers() == []


@pytest.mark.container
def test_a_container_whose_broker_is_silent_removes_itself(own_broker, project, python_image):
    broker = own_broker("docker", sandbox_silence_seconds=4)
    paused_session(broker, project)
    # A spare must end itself too. One that was never started cannot: see tests/faults/test_engine.py.
    assert broker.filled_pool()["sandboxes"]
    broker.kill()
    eventually(lambda: not broker.leftovers())


def test_a_burst_starts_up_to_the_quota_and_leaks_nothing(own_broker, project, backend):
    broker = own_broker(backend, max_sessions_per_user=6)
    project.write(PAUSES)
    with connect(broker, project) as agent, ThreadPoolExecutor(40) as pool:
        arguments = {"workspace": project.name, "program": "main.py", "breakpoints": [project.at("here")]}
        replies = list(
            pool.map(lambda _: agent.attempt("start_debugging", **arguments, wait_seconds=50)[0], range(40))
        )
        assert sum(" paused at " in reply for reply in replies) == 6
        assert sum("BROKER_MAX_SESSIONS_PER_USER" in reply for reply in replies) == 34
        agent.stop_all()
        agent.call("start_debugging", **arguments, wait_seconds=0)
        agent.call("stop_debugging")
    broker.stop()
    assert broker.leftovers() == []


def test_a_client_that_disconnects_mid_call_finds_its_session_as_it_was(agent, broker, project):
    agent.start(
        "print('before')  # @first\nword = input()\nprint('after')\npass  # @second", "first", "second"
    )
    agent.call("resume")

    async def hang_up():
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "get_status", "arguments": {}},
        }
        headers = {"Authorization": f"Bearer {broker.token}", "Accept": "application/json, text/event-stream"}
        async with httpx2.AsyncClient(headers=headers) as http:
            await within(0.5, http.post(f"{broker.url}/mcp", json=call))

    with pytest.raises(TimeoutError):
        asyncio.run(hang_up())
    agent.call("send_input", stdin="hi\n", wait_seconds=0)
    with connect(broker, project) as returned:
        reply = returned.call("get_status")
        assert project.place("second") in headline(reply)
        assert "word = 'hi'" in reply
        assert "after" in reply.split("output\n")[1]
