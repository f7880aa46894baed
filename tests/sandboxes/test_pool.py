"""Which sandboxes are kept ready, for whom, and for how long."""

import os
import signal
from contextlib import closing

import docker
import pytest

from broker.auth.keys import Keys
from broker.store.folder import DataFolder
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import eventually
from tests.support.servers import package_index, web_server

pytestmark = pytest.mark.slow

PAUSES = "import os\npass  # @here"


@pytest.fixture
def index():
    with web_server(package_index) as server:
        yield server


def run(agent, broker, source=PAUSES):
    """What the audit log says of a session's start. The pool has refilled by the time it returns."""
    session = session_of(agent.start(source, "here"))
    agent.call("stop_debugging", session=session)
    broker.filled_pool()
    return broker.starts(session)[0]


@pytest.mark.smoke
def test_it_fills_as_an_image_is_used_and_each_sandbox_serves_one_session(own_broker, project, backend):
    broker = own_broker(backend)
    assert broker.filled_pool()["sandboxes"] == 0
    litters = """
        import os, tempfile
        for folder in ".", os.path.expanduser("~"), tempfile.gettempdir():
            open(f"{folder}/litter", "x").close()
        pass  # @here
    """
    with connect(broker, project) as agent:
        starts = []
        for _ in range(4):
            reply = agent.start(litters, "here")
            assert project.place("here") in headline(reply)
            agent.call("stop_debugging")
            broker.filled_pool()
            starts += broker.starts(session_of(reply))
    assert [start["warm"] for start in starts] == [False, True, True, True]
    assert len({start["sandbox"] for start in starts}) == 4
    assert broker.filled_pool()["sandboxes"] == 2


def test_a_prebuilt_language_is_ready_for_the_first_start(own_broker, project, backend):
    broker = own_broker(backend, prebuild="python")
    eventually(lambda: broker.filled_pool()["sandboxes"])
    with connect(broker, project) as agent:
        assert run(agent, broker)["warm"]


def test_a_size_of_zero_prepares_nothing(own_broker, project):
    broker = own_broker(pool_size=0)
    with connect(broker, project) as agent:
        session = session_of(agent.start(PAUSES, "here"))
        assert broker.filled_pool()["memory_bytes"] == 0
        agent.call("restart_debugging")
    assert [start["warm"] for start in broker.starts(session)] == [False, False]


def test_the_next_run_is_prepared_while_the_program_is_paused(own_broker, project, backend):
    broker = own_broker(backend)
    with connect(broker, project) as agent:
        session = session_of(agent.start("word = 'old'\npass  # @here", "here"))
        eventually(lambda: broker.filled_pool()["next_runs"] == 1)
        project.write("word = 'new'\npass  # @here")
        assert "word = 'new'" in agent.call("restart_debugging")
        first, second = broker.starts(session)
        assert (first["warm"], second["warm"], first["sandbox"]) == (False, True, second["sandbox"])
        agent.call("stop_debugging")
    eventually(lambda: broker.filled_pool()["next_runs"] == 0)


def test_a_projects_dependencies_are_kept_ready_for_its_owner_alone(own_broker, project, backend, index):
    broker = own_broker(backend, mirrors=f"python={index.url}/simple")
    project.write("madea==1.5", "requirements.txt")
    source = "import madea\nassert madea.VERSION == 1.5\npass  # @here"
    colleague = broker.cli("token", "create", "colleague").stdout.strip()
    with connect(broker, project) as agent, connect(broker, project, colleague) as other:
        starts = [run(user, broker, source) for user in (agent, other, agent, other)]
    assert [start["warm"] for start in starts] == [False, False, True, True]
    prepared = [record for record in broker.audit() if record["action"] == "prepare_sandbox"]
    owners = {record["detail"]["sandbox"]: record["user"] for record in prepared}
    assert [owners[start["sandbox"]] for start in starts[2:]] == ["admin", "colleague"]


def test_it_stays_within_its_memory(own_broker, project, backend):
    limit = 150 << 20
    broker = own_broker(backend, pool_size=8, pool_memory_bytes=limit)
    with connect(broker, project) as agent:
        for _ in range(6):
            agent.start(PAUSES, "here")
        agent.stop_all()
    status = eventually(lambda: (seen := broker.filled_pool())["next_runs"] == 0 and seen)
    assert 0 < status["sandboxes"] < 6
    assert 20 << 20 < status["memory_bytes"] <= limit


@pytest.mark.container
def test_a_waiting_sandbox_that_was_killed_is_not_handed_out(own_broker, project, python_image):
    broker = own_broker("docker")
    label = f"debug-broker.deployment={Keys.load(DataFolder(broker.data)).deployment}"
    with connect(broker, project) as agent, closing(docker.from_env()) as engine:
        used = run(agent, broker)["sandbox"]
        listed = engine.containers.list(filters={"label": label}, ignore_removed=True)
        (waiting,) = [item for item in listed if item.labels["debug-broker.sandbox"] != used]
        waiting.kill()
        assert project.place("here") in headline(agent.start(PAUSES, "here"))


def test_a_waiting_interpreter_that_the_program_killed_is_replaced(own_broker, project):
    broker = own_broker()
    with connect(broker, project) as agent:
        session = session_of(agent.start(PAUSES, "here"))
        eventually(lambda: broker.filled_pool()["next_runs"] == 1)
        program, supervisor = int(agent.value("os.getpid()")), int(agent.value("os.getppid()"))
        with open(f"/proc/{supervisor}/task/{supervisor}/children") as children:
            (waiting,) = set(map(int, children.read().split())) - {program}
        os.kill(waiting, signal.SIGKILL)
        eventually(lambda: not os.path.exists(f"/proc/{waiting}"))
        assert project.place("here") in headline(agent.call("restart_debugging"))
    assert not broker.starts(session)[1]["warm"]
