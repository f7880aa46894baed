"""The way out. The policy is checked with no traffic, and the tunnel against servers started here."""

import hashlib
import random
from ipaddress import ip_address

import pytest

from broker.errors import Forbidden
from broker.outbound.policy import Policy
from broker.settings import Settings
from tests.support.agent import connect
from tests.support.servers import web_server

SHARED = {"allowed_hosts": ["team.example"]}


def is_allowed(settings, port, address):
    policy = Policy(Settings(**settings))
    try:
        policy.check_destination("mirror.example", port)
        policy.check_address("mirror.example", port, ip_address(address))
    except Forbidden:
        return False
    return True


@pytest.mark.parametrize(
    ("settings", "port", "address", "allowed"),
    [
        ({}, 443, "93.184.216.34", True),
        ({}, 22, "93.184.216.34", False),
        ({}, 443, "10.1.2.3", True),
        (SHARED, 443, "10.1.2.3", False),
        (SHARED, 443, "fd12::1", False),
        (SHARED | {"outbound_private": ["10.1.0.0/16"]}, 443, "10.1.2.3", True),
        (SHARED | {"outbound_private": ["*.example"]}, 80, "10.1.2.3", True),
        (SHARED | {"mirrors": {"python": "http://mirror.example:3141/x"}}, 3141, "10.1.2.3", True),
        ({"outbound_hosts": ["other.example"]}, 443, "93.184.216.34", False),
        ({"outbound_hosts": ["*.example"]}, 443, "93.184.216.34", True),
        ({"outbound_private": ["mirror.example", "127.0.0.0/8"]}, 443, "127.0.0.1", False),
        ({"outbound_private": ["mirror.example:443"]}, 443, "127.0.0.1", True),
    ],
)
def test_the_policy(settings, port, address, allowed):
    assert is_allowed(settings, port, address) is allowed


@pytest.mark.parametrize(
    "address",
    [
        "169.254.169.254",
        "::ffff:169.254.169.254",
        "64:ff9b::a9fe:a9fe",
        "fe80::1",
        "fd00:ec2::254",
        "10.213.0.3",
        "0.0.0.0",
    ],
)
def test_no_setting_opens_a_metadata_or_sandbox_address(address):
    assert not is_allowed({"outbound_private": ["mirror.example:443", "0.0.0.0/0"]}, 443, address)


FETCH = """
    import hashlib, http.client, os, urllib.parse

    def fetch(url, body=None):
        proxy = urllib.parse.urlsplit(os.environ["HTTP_PROXY"])
        connection = http.client.HTTPConnection(proxy.hostname, proxy.port)
        connection.request("POST" if body else "GET", url, body)
        response = connection.getresponse()
        content = response.read()
        return response.status, hashlib.md5(content).hexdigest() if len(content) > 200 else content
    pass  # @here
"""


@pytest.mark.parametrize("backend", ["process", pytest.param("docker", marks=pytest.mark.container)])
def test_the_tunnel_reaches_what_is_named_and_nothing_else(own_broker, project, backend, request):
    if backend == "docker":
        request.getfixturevalue("python_image")
    big = random.Random(1).randbytes(30_000_000)

    def answer(asked):
        size = int(asked.headers.get("Content-Length", 0))
        return 200, {}, b"%d" % len(asked.rfile.read(size)) if size else big

    with web_server(answer) as named, web_server(answer) as unnamed:
        broker = own_broker(backend, outbound_private=named.address, outbound_for_programs=True)
        with connect(broker, project) as agent:
            agent.start(FETCH, "here")
            assert agent.value(f"fetch('{named.url}/a?b')") == f"(200, '{hashlib.md5(big).hexdigest()}')"
            assert agent.value(f"fetch('{named.url}/up', bytes(5_000_000))") == "(200, b'5000000')"
            for url in (unnamed.url, f"http://127.0.0.1:{named.server_port}"):
                assert agent.value(f"fetch('{url}')").startswith("(403, b'debug-broker refused")
            assert agent.value("fetch('/')").startswith("(400")
        assert (named.seen, unnamed.seen) == (["/a?b", "/up"], [])
    broker.stop()
    records = broker.audit()
    outcomes = {record["detail"].get("of"): record for record in records}
    connections = [
        (record["detail"]["to"], outcomes[record["seq"]])
        for record in records
        if record["action"] == "connect"
    ]
    assert [(to, record["outcome"]) for to, record in connections[1:3]] == [
        (named.address, "ok"),
        (unnamed.address, "refused"),
    ]
    assert connections[0][1]["detail"]["received"] > len(big)


def test_a_refused_install_says_which_setting_would_allow_it(agent, project):
    with web_server(lambda _: (404, {}, b"")) as unnamed:
        project.write(f"--index-url {unnamed.url}/simple\nmadea", "requirements.txt")
        project.write("")
        assert "BROKER_OUTBOUND_PRIVATE does not name it" in agent.fails_to_start(program="main.py")
        assert unnamed.seen == []
