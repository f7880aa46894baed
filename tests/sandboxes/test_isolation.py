"""What a container sandbox cannot do. Every address tried belongs to a server that the test starts."""

import socket
import threading
from ipaddress import ip_interface, ip_network

import docker
import pytest

from tests.support.agent import connect, session_of
from tests.support.brokers import container_of

pytestmark = pytest.mark.container

PROBE = """
    import os, socket, threading

    def serve(listener):
        while True:
            listener.accept()[0].sendall(b"hello")

    threading.Thread(target=serve, args=[socket.create_server(("", 8123))], daemon=True).start()

    def reach(host, port):
        try:
            return socket.create_connection((host, port), timeout=1).recv(5)
        except OSError:
            return "unreachable"

    def attempt(action):
        try:
            return action()
        except OSError as error:
            return error.strerror

    socket.create_connection(("127.0.0.1", 8123))
    pass  # @here
"""
DIAL = "import socket, sys; print(socket.create_connection((sys.argv[1], int(sys.argv[2])), 5).recv(5))"


@pytest.fixture(params=["attach", "network"])
def broker(request):
    return request.getfixturevalue(f"{request.param}_broker")


@pytest.fixture
def engine():
    client = docker.from_env()
    yield client
    client.close()


def dial_from(engine, image, network, host, port):
    output = engine.containers.run(
        image, ["python3", "-c", DIAL, host, str(port)], network=network, remove=True
    )
    return output.decode().strip()


def test_it_cannot_reach_a_server_on_its_host(agent, broker, engine, python_image):
    gateway = engine.networks.get("bridge").attrs["IPAM"]["Config"][0]
    host = gateway.get("Gateway") or str(ip_network(gateway["Subnet"])[1])
    with socket.create_server((host, 0)) as listener:
        port = listener.getsockname()[1]
        threading.Thread(target=lambda: listener.accept()[0].sendall(b"hello"), daemon=True).start()
        assert dial_from(engine, python_image, "bridge", host, port) == "b'hello'"
        threading.Thread(target=lambda: listener.accept()[0].sendall(b"hello"), daemon=True).start()
        session = session_of(agent.start(PROBE, "here"))
        assert agent.value(f"reach('{host}', {port})") == "'unreachable'"
        socket.create_connection((host, port)).close()
    # Nor does the host have an address on the sandbox's own network.
    for network in container_of(engine, broker, session).attrs["NetworkSettings"]["Networks"].values():
        if network["IPAddress"]:
            subnet = ip_interface(f"{network['IPAddress']}/{network['IPPrefixLen']}").network
            for address in subnet.hosts():
                with socket.socket() as probe, pytest.raises(OSError, match="Cannot assign"):
                    probe.bind((str(address), 0))


def test_it_cannot_reach_another_sandbox_and_the_broker_refuses_it(
    network_broker, project, engine, python_image
):
    with connect(network_broker, project) as agent:
        caller = session_of(agent.start(PROBE, "here"))
        project.write(PROBE.replace("pass  # @here", "input()"), "server.py")
        server = session_of(agent.start(program="server.py"))
        ((name, network),) = (
            container_of(engine, network_broker, server).attrs["NetworkSettings"]["Networks"].items()
        )
        assert dial_from(engine, python_image, name, network["IPAddress"], 8123) == "b'hello'"
        assert agent.value(f"reach('{network['IPAddress']}', 8123)", session=caller) == "'unreachable'"

        (own_network,) = container_of(engine, network_broker, caller).attrs["NetworkSettings"]["Networks"]
        address = engine.containers.get(network_broker.container).attrs["NetworkSettings"]["Networks"][
            own_network
        ]["IPAddress"]
        request = f"""
import http.client
connection = http.client.HTTPConnection("{address}", {network_broker.url.rpartition(":")[2]})
headers = {{"Host": "localhost", "Authorization": "Bearer {agent.token}"}}
connection.request("POST", "/api/v1/tools/list_sessions", headers=headers)
connection.getresponse().read()"""
        assert "sandbox_peer" in agent.call("evaluate", session=caller, expressions=[request])
        agent.stop_all()


def assert_unprivileged(agent):
    """Of a session that is paused in PROBE."""
    status = agent.value("open('/proc/self/status').read().split()")
    for setting in ("'CapBnd:', '0000000000000000'", "'NoNewPrivs:', '1'", "'Seccomp:', '2'"):
        assert setting in status
    assert agent.value("os.getuid()") == "10001"
    assert agent.value("attempt(lambda: open('/usr/x', 'w'))") == "'Read-only file system'"
    assert agent.value("attempt(lambda: open('/proc/1/environ').read())") == "'Permission denied'"


@pytest.mark.smoke
def test_it_is_hardened_and_sees_nothing_of_the_broker(agent, broker, engine, project):
    session = session_of(agent.start(PROBE, "here"))
    assert_unprivileged(agent)
    assert agent.value("attempt(lambda: open('/var/tmp/x', 'w'))") == "'Read-only file system'"
    assert agent.value("attempt(lambda: os.listdir('/proc/1/fd'))") == "'Permission denied'"
    for path in (project.root, "/projects", "/data", "/var/run/docker.sock"):
        assert agent.value(f"os.path.exists('{path}')") == "False"
    described = container_of(engine, broker, session).attrs
    assert {mount["Type"] for mount in described["Mounts"]} == {"volume"}
    assert not [name for name in described["Config"]["Env"] if "BROKER" in name]
    assert described["HostConfig"]["LogConfig"]["Type"] == "none"
    agent.call("evaluate", expressions=["os.kill(1, 15)", "os.kill(1, 9)"])
    assert agent.value("1 + 1") == "2"


def test_a_sandbox_removed_from_outside_is_reported_and_replaced(agent, broker, engine):
    container_of(engine, broker, session_of(agent.start("pass  # @here", "here"))).kill()
    agent.attempt("resume")
    assert "failed: the sandbox is gone" in agent.fails("get_status")
    assert "(breakpoint b1, hit 1)" in agent.call("restart_debugging")
