import sys
from contextlib import closing
from functools import cache

import docker
import pytest

from tests.attach.services import HostProcess, Service, deploy
from tests.languages.sample import archives
from tests.support.agent import connect
from tests.support.brokers import HostBroker, eventually, free_port

SERVICE_PORT, DEBUG_PORT = 8000, 9000


@pytest.fixture
def run_on_host():
    started = []

    def run(argv, cwd, service):
        started.append(HostProcess(argv, cwd))
        started[-1].wait_for(service)
        return started[-1].process

    yield run
    for program in started:
        program.end()


@pytest.fixture
def python_service(project, tmp_path, run_on_host):
    """Under a stock debugpy, which listens at `debugger`."""
    service = Service(free_port())
    service.debugger = f"127.0.0.1:{free_port()}"
    listen = [sys.executable, "-Xfrozen_modules=off", "-m", "debugpy", "--listen", service.debugger]
    folder = deploy(project, "doubler.py", tmp_path / "deployed")
    service.process = run_on_host([*listen, "doubler.py", service.address[1]], folder, service)
    return service


@pytest.fixture(scope="session")
def permissive_broker(tmp_path_factory, projects):
    """The engine chooses the loopback ports at which the tests' containers are published."""
    allowed = {
        "attach_addresses": "127.0.0.1:1024-65535",
        "attach_containers": True,
        "attach_core_files": True,
    }
    broker = HostBroker(
        tmp_path_factory.mktemp("permissive"),
        projects,
        "docker",
        pool_size=0,
        adapter_archives=archives(),
        **allowed,
    )
    try:
        yield broker.start()
    finally:
        broker.stop()


@pytest.fixture
def visitor(permissive_broker, project):
    with connect(permissive_broker, project) as agent:
        yield agent
        agent.stop_all()


@pytest.fixture(scope="session")
def image_of(permissive_broker):
    """A language's sandbox image has the compiler and the stock debug server that a target needs."""
    return cache(lambda language: permissive_broker.cli("images", "build", language).stdout.split()[-1])


@pytest.fixture
def run_container():
    made = []

    def run(image, command, **options):
        made.append(engine.containers.run(image, command, detach=True, **options))
        return made[-1]

    with closing(docker.from_env()) as engine:
        yield run
        for container in made:
            container.remove(force=True, v=True)


@pytest.fixture
def serve_in_container(run_container):
    def serve(image, command, **options):
        ports = {f"{port}/tcp": ("127.0.0.1", None) for port in (SERVICE_PORT, DEBUG_PORT)}
        container = run_container(image, command, ports=ports, environment={"HOME": "/tmp"}, **options)
        container.reload()
        service_port, debug_port = (int(container.ports[port][0]["HostPort"]) for port in ports)
        service = Service(service_port)
        service.container, service.debugger = container, f"127.0.0.1:{debug_port}"
        eventually(lambda: service.is_up() or container.reload() or container.status != "running", 300)
        assert container.status == "running", container.logs().decode()
        return service

    return serve
