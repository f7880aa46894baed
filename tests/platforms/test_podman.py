"""Rootless Podman, where it differs from Docker. The sandbox contract runs on it too."""

import os
import shutil
import socket
import tempfile
import threading
from contextlib import closing

import docker
import pytest

from tests.attach.services import attach, in_deployed
from tests.attach.test_containers import C_SERVICE, LABEL
from tests.platforms.test_compose import EXPLAIN, composed
from tests.sandboxes.test_isolation import PROBE, assert_unprivileged
from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, container_of, eventually
from tests.support.engines import broker_on, other_engine

pytestmark = [pytest.mark.container, pytest.mark.slow]


@pytest.fixture
def broker(podman_broker):
    return podman_broker


@pytest.fixture
def podman():
    with closing(docker.DockerClient(other_engine("podman"))) as client:
        yield client


def things(podman, label):
    # Unless sparse, each container is inspected, and Podman answers 500 for one that is being removed.
    containers = podman.containers.list(all=True, filters={"label": label}, sparse=True)
    return containers + podman.volumes.list(filters={"label": label})


def test_a_sandbox_is_confined_and_leaves_nothing(agent, broker, podman):
    session = session_of(agent.start(PROBE, "here"))
    assert_unprivileged(agent)
    assert agent.value("os.listdir('/sys/class/net')") == "['lo']"
    label = f"debug-broker.sandbox={container_of(podman, broker, session).labels['debug-broker.sandbox']}"
    assert len(things(podman, label)) == 4  # a container and three volumes
    agent.call("stop_debugging")
    eventually(lambda: not things(podman, label))


def test_a_paused_program_outlives_two_brokers_and_restarts(broker, project):
    with connect(broker, project) as agent:
        paused = agent.start("x = 41\npass  # @here\nprint('x' * 3_000_000)", "here")
    for _ in range(2):
        broker.kill()
        with connect(broker.start(), project) as agent:
            assert headline(agent.call("get_status")) == headline(paused)
            assert agent.value("x + 1") == "42"
            for _ in range(2):
                assert headline(agent.call("resume")) == "exited with code 0"
                assert headline(agent.call("restart_debugging")) == headline(paused)
    with connect(broker, project) as agent:
        agent.stop_all()


def test_a_projects_own_image_gets_the_tools_and_its_dependencies(agent, broker, project):
    image = broker.cli("images", "build", "python").stdout.strip()
    project.write(f'image = "{image}"', ".debug-broker.toml")
    project.write("six==1.17.0", "requirements.txt")
    agent.start("import os, six\npass  # @here", "here")
    assert agent.value("os.getcwd(), six.__version__") == "('/sandbox/workspace', '1.17.0')"


def test_a_dockerfiles_steps_have_only_the_installs_way_out(agent, broker, project):
    image = broker.cli("images", "build", "python").stdout.strip()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        threading.Thread(target=listener.accept, daemon=True).start()
        dial = f"import socket; print(socket.socket().connect_ex(('127.0.0.1', {port})) != 0)"
        project.write('{"build": {"dockerfile": "Dockerfile"}}', ".devcontainer/devcontainer.json")
        steps = f'RUN python3 -c "{dial}" >/closed\nRUN apt-get update -o APT::Update::Error-Mode=any'
        project.write(f"FROM {image}\nUSER root\n{steps}", ".devcontainer/Dockerfile")
        reply = agent.start("print('closed', open('/closed').read())")
        assert "closed True" in reply, reply
        socket.create_connection(("127.0.0.1", port)).close()


def test_it_attaches_to_a_container(tmp_path, projects, project, podman):
    broker = broker_on("podman", tmp_path, projects, attach_containers=True)
    image = broker.cli("images", "build", "c").stdout.strip()
    command = in_deployed(project, "doubler.c", C_SERVICE)
    target = podman.containers.run(image, command, detach=True, labels={LABEL: "true"}, network_mode="none")
    try:
        eventually(lambda: target.exec_run("cat /proc/1/comm").output == b"doubler\n")
        with connect(broker.start(), project) as agent:
            attach(agent, container=target.name)
            assert "main services/doubler.c" in agent.call("get_stack")
            assert "detached and left running" in agent.call("stop_debugging")
        assert b"TracerPid:\t0\n" in target.exec_run("cat /proc/1/status").output
    finally:
        broker.stop()
        target.remove(force=True)


def test_a_shared_broker_starts_only_if_the_engine_has_limits(tmp_path, projects, podman):
    broker = HostBroker(tmp_path, projects, "docker", allowed_hosts="team.example")
    broker.env["DOCKER_HOST"] = other_engine("podman")
    said = broker.cli("doctor", check=False).stdout
    assert "Podman 5" in said and "rootless" in said
    assert ("A shared broker needs limits" in said) is (podman.info()["CgroupVersion"] == "1")


def test_compose_explains_the_example_and_down_leaves_nothing(checkout, podman, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", other_engine("podman"))
    monkeypatch.setenv("DOCKER_SOCKET", other_engine("podman").removeprefix("unix://"))
    monkeypatch.setenv("DOCKER_BUILDKIT", "0")  # as `podman compose` sets it
    # The engine's user cannot see into the tests' own temporary folder.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        # Podman leaves health checks to systemd, which a test machine may lack, so `--wait` could hang.
        with composed(shutil.copytree(checkout, f"{folder}/checkout"), "up -d") as compose:
            assert "1. shop/catalog.py:23 in load_catalog" in compose(EXPLAIN)
            label = f"debug-broker.compose-project={compose.project}"
            assert things(podman, label)
        assert things(podman, label) == []
        with composed(f"{folder}/checkout", "up -d") as compose:
            start = '{"workspace":"shop","program":"main.py","stop_on_entry":true,"wait_seconds":50}'
            assert "paused" in compose(f"exec -T broker debug-broker call start_debugging {start}")
            compose("stop")
            label = f"debug-broker.compose-project={compose.project}"
            assert things(podman, label)
        eventually(lambda: not things(podman, label))
