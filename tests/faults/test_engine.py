"""The engine goes away, or a build is cut off.

Other tests share the real engine, so the broker reaches it through a socket that the test can take away.
"""

import os
import secrets
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.faults.conftest import assert_clean_end
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, build_image, container_of, eventually

pytestmark = pytest.mark.container

PAUSES = "import os\nn = os.urandom(4).hex()\npass  # @here"
UNREACHABLE = "Cannot reach a Docker engine"


class Switch:
    """Relays a Unix socket to the engine's."""

    def __init__(self, path, engine_path):
        self.path, self._engine_path, self._open = path, engine_path, set()
        self.holds_starts, self.held_a_start = False, threading.Event()

    def on(self):
        self._server = socketserver.ThreadingUnixStreamServer(str(self.path), self._relay)
        self._server.daemon_threads = True
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def off(self):
        self._server.shutdown()
        self._server.server_close()
        self.path.unlink()
        for connection in list(self._open):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def outage(self):
        self.off()
        try:
            yield
        finally:
            self.on()

    def _relay(self, client, *_):
        self._open.add(client)
        with suppress(OSError), socket.socket(socket.AF_UNIX) as engine:
            engine.connect(self._engine_path)
            other = {client: engine, engine: client}
            while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                if self.holds_starts and ready is client and b"/start HTTP/" in data:
                    self.held_a_start.set()
                else:
                    other[ready].sendall(data)
        self._open.discard(client)


@pytest.fixture
def switch(tmp_path_factory, engine):
    real = engine.api.get_adapter(engine.api.base_url).socket_path
    (switch := Switch(tmp_path_factory.mktemp("switch") / "s", real)).on()
    yield switch
    switch.off()


@pytest.fixture
def broker(tmp_path, projects, switch, python_image):
    served = HostBroker(tmp_path, projects, "docker", reconcile_seconds=0.5, pool_size=0, wait_seconds=2)
    served.env["DOCKER_HOST"] = f"unix://{switch.path}"
    yield served.start()
    served.stop()


def test_while_it_is_unreachable_calls_say_so_and_afterwards_programs_are_as_they_were(
    broker, switch, sparing
):
    with sparing(broker) as (agent, _):
        kept, stopped = (session_of(agent.start(PAUSES, "here")) for _ in range(2))
        drawn = agent.value("n", session=kept)
        before = set(broker.leftovers())
        with switch.outage():
            refusal = agent.fails_to_start(program="main.py")
            assert UNREACHABLE in refusal
            eventually(lambda: UNREACHABLE in agent.attempt("get_status", session=kept, wait_seconds=0)[0])
            assert UNREACHABLE in agent.attempt("evaluate", session=kept, expressions=["n := 0"])[0]
            assert "closed" in agent.call("stop_debugging", session=stopped)
        assert headline(agent.settled(agent.call("get_status", session=kept))).startswith("paused")
        assert agent.value("n", session=kept) == drawn
        eventually(lambda: set(broker.leftovers()) < before)
        assert "exited with code 0" in agent.call(
            "restart_debugging", session=session_of(refusal), wait_seconds=50
        )


def test_a_restart_ends_its_containers_and_sessions_run_again(broker, switch, engine, project):
    with connect(broker, project) as agent:
        paused = agent.start(PAUSES, "here")
        with switch.outage():
            container_of(engine, broker, session_of(paused)).kill()
        assert "the sandbox is gone" in agent.settled(agent.attempt("get_status", wait_seconds=50)[0])
        assert headline(agent.call("restart_debugging", wait_seconds=50)) == headline(paused)
    assert_clean_end(broker)


@pytest.mark.parametrize("remover", ["next broker", pytest.param("cleanup", marks=pytest.mark.cleanup)])
def test_a_container_that_a_killed_broker_never_started_is_removed(broker, switch, engine, project, remover):
    switch.holds_starts = True
    with connect(broker, project) as agent:
        agent.start(PAUSES, "here", wait_seconds=0)
        eventually(switch.held_a_start.is_set)
    broker.kill()
    (name,) = (leftover[1:] for leftover in broker.leftovers() if leftover.startswith("/"))
    assert engine.containers.get(name).status == "created"
    if remover == "cleanup":
        broker.cli("cleanup")
        assert broker.leftovers() == []
    else:
        broker.start()
        eventually(lambda: not broker.leftovers())


class HeldBuild:
    """A project whose image takes until `let_finish` to get its system packages."""

    def __init__(self, engine, project, python_image):
        self._engine, self._package = engine, f"made-up-{secrets.token_hex(4)}"
        waits = "#!/bin/sh\\nuntil [ -e /tmp/go ]; do sleep 0.1; done\\n"
        steps = f"USER root\nRUN cd /usr/local/bin && printf '{waits}' > apt-get && chmod +x apt-get"
        image = build_image("debug-broker-test-held", f"FROM {python_image}\n{steps}")
        project.write(f'image = "{image}"\nsystem_packages = ["{self._package}"]', ".debug-broker.toml")

    def steps(self, **options):
        return [
            container["Id"]
            for container in self._engine.api.containers(**options)
            if self._package in container["Command"]
        ]

    def let_finish(self):
        self._engine.containers.get(eventually(self.steps)[0]).exec_run("touch /tmp/go")


@pytest.fixture
def build(engine, project, python_image):
    return HeldBuild(engine, project, python_image)


def test_a_build_that_loses_the_engine_fails_and_can_be_run_again(broker, switch, build, sparing):
    with sparing(broker) as (agent, _):
        agent.start(PAUSES, "here", wait_seconds=0)
        eventually(build.steps)
        with switch.outage():
            assert UNREACHABLE in agent.fails("get_status", wait_seconds=50)
            eventually(lambda: not build.steps(all=True))
        agent.call("restart_debugging", wait_seconds=0)
        build.let_finish()
        assert headline(agent.settled(agent.call("get_status"))).startswith("paused at main.py:3")


def test_a_build_that_loses_the_broker_leaves_nothing(broker, build, project):
    files = set(os.listdir(broker.data))
    with connect(broker, project) as agent:
        agent.start(PAUSES, "here", wait_seconds=0)
        eventually(build.steps)
    broker.kill()
    eventually(lambda: not build.steps(all=True))
    with connect(broker.start(), project) as agent:
        assert "Call restart_debugging" in agent.fails("get_status")
        agent.call("restart_debugging", wait_seconds=0)
        build.let_finish()
        assert headline(agent.settled(agent.call("get_status"))).startswith("paused at main.py:3")
    assert set(os.listdir(broker.data)) == files
    assert_clean_end(broker)


def test_a_build_does_not_hold_up_a_shutdown(broker, build, project):
    with connect(broker, project) as agent:
        agent.start(PAUSES, "here", wait_seconds=0)
        eventually(build.steps)
    broker.stop()
    eventually(lambda: not build.steps(all=True))
