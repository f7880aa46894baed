"""A network that requires a proxy."""

from contextlib import closing
from ipaddress import ip_address

import pytest

from broker.errors import InvalidRequest
from broker.outbound.upstream import Upstream
from broker.sandboxes.docker.engine import Engine
from tests.platforms.servers import PROXY_PASSWORD, web_proxy
from tests.platforms.test_engines import build
from tests.support.agent import connect
from tests.support.brokers import HostBroker, free_port
from tests.support.servers import package_index, private_authority, web_server

real = [pytest.mark.container, pytest.mark.slow]


@pytest.fixture(scope="module")
def proxy():
    with web_proxy() as running:
        yield running


@pytest.fixture
def behind(tmp_path, projects):
    made = []

    def start(variables, backend="process", **settings):
        (folder := tmp_path / f"broker{len(made)}").mkdir()
        made.append(HostBroker(folder, projects, backend, **settings))
        made[-1].env |= variables
        return made[-1].start()

    yield start
    for broker in made:
        broker.stop()


def install(broker, project):
    project.write("madeone", "requirements.txt")
    project.write("import madeone\nprint('version', madeone.VERSION)")
    with connect(broker, project) as agent:
        return agent.settled(agent.attempt("start_debugging", workspace=project.name, program="main.py")[0])


@pytest.mark.parametrize("scheme", [pytest.param(scheme, marks=real) for scheme in ("http", "https")])
def test_an_install_goes_through_it_and_never_sees_its_password(behind, proxy, project, tmp_path, scheme):
    authority, certificate = private_authority(tmp_path, "outside.test")
    with web_server(package_index, certificate if scheme == "https" else None) as index:
        address = f"outside.test:{index.server_port}"
        mirrors = f"python={scheme}://{address}/simple"
        broker = behind({f"{scheme.upper()}_PROXY": proxy.url}, mirrors=mirrors, ca_file=authority)
        assert "version 2.0" in install(broker, project)
    assert any(address in request for request in proxy.requests())
    assert {record["detail"].get("to", address) for record in broker.audit(action="connect")} == {address}
    assert PROXY_PASSWORD not in broker.log.read_text() + str(broker.audit())
    project.write('install = "env; exit 1"', ".debug-broker.toml")
    assert PROXY_PASSWORD not in install(broker, project)


@pytest.mark.container
@pytest.mark.slow
def test_the_policy_holds_behind_it(behind, proxy, python_image):
    def refusal(broker, url):
        with connect(broker) as agent:
            return agent.fails("start_debugging", workspace=f"{url}/shop", program="main.py", wait_seconds=50)

    before, variables = proxy.requests(), dict.fromkeys(("http_proxy", "https_proxy"), proxy.url)
    narrowed = behind(variables, outbound_hosts="*.example")
    assert "BROKER_OUTBOUND_HOSTS does not name it" in refusal(narrowed, "https://outside.test")
    assert "is not 80 or 443" in refusal(narrowed, f"http://outside.test:{free_port()}")
    shared = behind(variables, "docker", allowed_hosts="team.example")
    assert "cannot be looked up and checked" in refusal(shared, "http://outside.test")
    assert "the broker's own loopback" in refusal(shared, "http://localhost")
    assert proxy.requests() == before


@pytest.mark.container
@pytest.mark.slow
def test_a_wrong_password_or_address_is_named(behind, proxy, project):
    mirrors = f"python=https://outside.test:{free_port()}/simple"
    wrong = behind({"HTTPS_PROXY": proxy.url.replace(PROXY_PASSWORD, "other")}, mirrors=mirrors)
    assert "wants a login" in install(wrong, project)
    wrong.env["HTTPS_PROXY"] = f"127.0.0.1:{free_port()}"
    assert "FAIL  proxy: the proxy 127.0.0.1:" in wrong.cli("doctor", check=False).stdout
    wrong.env["HTTPS_PROXY"] = proxy.url
    said = wrong.cli("doctor").stdout
    assert "ok    proxy" in said and PROXY_PASSWORD not in said


@pytest.mark.container
@pytest.mark.slow
def test_system_packages_come_through_it_and_the_policy(behind, proxy, project, python_image):
    project.write(f'system_packages = ["absent-{free_port()}"]', ".debug-broker.toml")
    broker = behind({"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url}, "docker")
    reply = install(broker, project)
    assert "Unable to locate package absent-" in reply and PROXY_PASSWORD not in reply
    assert any("InRelease" in request for request in proxy.requests())
    assert broker.audit(action="connect")


@pytest.mark.container
@pytest.mark.slow
async def test_the_brokers_own_images_are_built_through_it(proxy, tmp_path, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url.removeprefix("http://"))
    with web_server(lambda _: (200, {}, b"made up")) as server, closing(Engine()) as engine:
        url = f"http://outside.test:{server.server_port}/file"
        await build(
            engine,
            tmp_path,
            f"FROM debian:trixie-slim\nRUN /usr/lib/apt/apt-helper download-file {url} /file",
        )
        history = await engine.call(lambda api: api.history("debug-broker-test-build"))
    assert server.seen == ["/file"] and PROXY_PASSWORD not in str(history)


def test_a_proxy_that_cannot_work_stops_only_what_needs_it(behind, project):
    broker = behind({"https_proxy": "socks5://127.0.0.1:1"})
    with connect(broker, project) as agent:
        assert "exited with code 0" in agent.start("print(1)")
        reply = agent.fails("start_debugging", workspace="https://outside.test/shop", program="main.py")
    assert "HTTPS_PROXY must be an http or https URL" in reply


@pytest.mark.parametrize(
    ("no_proxy", "host", "address", "is_direct"),
    [
        ("", "index.example", "10.1.2.3", False),
        ("", "localhost", "127.0.0.1", True),
        ("*", "index.example", "10.1.2.3", True),
        ("other.example, EXAMPLE", "index.example", "10.1.2.3", True),
        (".example", "index.example", "10.1.2.3", True),
        ("*.example", "index.example", "10.1.2.3", True),
        ("dex.example", "index.example", "10.1.2.3", False),
        ("index.example:443", "index.example", "10.1.2.3", True),
        ("index.example:8443", "index.example", "10.1.2.3", False),
        ("localhost 10.0.0.0/8", "index.example", "10.1.2.3", True),
        ("10.0.0.0/16", "index.example", "10.1.2.3", False),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, host, address, is_direct):
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (Upstream.configured().proxy_for("https", host, 443, [ip_address(address)]) is None) is is_direct


@pytest.mark.parametrize(
    "url", ["socks5://ada:s3cret@proxy.example:1080", "http://ada:s3c/ret@proxy.example"]
)
def test_an_address_that_cannot_work_is_refused_without_its_password(monkeypatch, url):
    monkeypatch.setenv("https_proxy", url)
    with pytest.raises(InvalidRequest, match="HTTPS_PROXY must be") as refusal:
        Upstream.configured()
    assert "s3c" not in str(refusal.value)
