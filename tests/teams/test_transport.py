"""TLS, directly and behind a proxy."""

import ssl
import subprocess
import sys

import httpx2
import pytest
from starlette.datastructures import Headers

from broker.api.peers import Peers
from broker.api.refusals import HttpRefusal
from broker.settings import Settings
from tests.ide.editor import on_stdio
from tests.support.brokers import COMMAND, ROOT, HostBroker, clean_environment
from tests.support.servers import private_authority


def trusting(authority):
    context = ssl.create_default_context(cafile=authority)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def test_direct_tls_serves_every_client_and_follows_a_renewal(own_broker, tmp_path):
    authority, certificate = private_authority(tmp_path)
    broker = own_broker(tls_cert_file=certificate)
    assert broker.url.startswith("https://127.0.0.1:")
    public = broker.url.replace("127.0.0.1", "localhost")

    def from_afar(**settings):
        env = clean_environment(url=public, token=broker.token, **settings)
        return subprocess.run([*COMMAND, "call", "list_sessions"], env=env, capture_output=True, text=True)

    assert "no sessions" in broker.cli("call", "list_sessions").stdout
    assert "no sessions" in from_afar(ca_file=authority).stdout
    assert "set BROKER_CA_FILE" in from_afar().stderr
    with on_stdio(tmp_path, clean_environment(url=public, token=broker.token, ca_file=authority)) as editor:
        assert "no session to join" in editor.begin("attach")["message"]
    subprocess.run([sys.executable, "-S", ROOT / "images/broker/healthcheck.py"], env=broker.env, check=True)
    with pytest.raises(httpx2.TransportError):
        httpx2.get(broker.url.replace("https", "http") + "/healthz")
    assert "PRIVATE KEY" not in (broker.data / "broker.crt").read_text()

    old = trusting(authority)
    certificate.write_text("half written")
    assert httpx2.get(f"{public}/healthz", verify=old).text == "ok"
    private_authority(tmp_path)
    assert "no sessions" in broker.cli("call", "list_sessions").stdout
    assert httpx2.get(f"{public}/healthz", verify=trusting(authority)).text == "ok"


def test_a_certificate_that_cannot_be_used_stops_the_start(tmp_path):
    authority, _ = private_authority(tmp_path)
    refused = HostBroker(tmp_path, tmp_path, tls_cert_file=authority).cli("serve", check=False)
    assert (refused.returncode, "and its unencrypted key" in refused.stderr) == (1, True)


PEERS = Peers(Settings(public_url="https://Broker.Example:443/", trusted_proxies="10.1.0.0/16, ::1"))


def request(peer, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return {"client": (peer, 1)}, Headers({"host": "broker.example", **named})


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("192.0.2.1", "198.51.100.1", "192.0.2.1"),
        ("10.1.0.1", "198.51.100.1", "198.51.100.1"),
        ("::ffff:10.1.0.1", "198.51.100.1:4711", "198.51.100.1"),
        ("::1", "[2001:db8::1]:4711", "2001:db8::1"),
        ("10.1.0.1", "203.0.113.1, 198.51.100.1, 10.1.0.2", "198.51.100.1"),
        ("10.1.0.1", "198.51.100.1, nonsense", "10.1.0.1"),
        ("10.1.0.1", "", "10.1.0.1"),
    ],
)
def test_only_named_proxies_say_who_the_client_is(peer, forwarded, client):
    assert str(PEERS.client(*request(peer, x_forwarded_for=forwarded))) == client


@pytest.mark.parametrize(
    ("header", "code"),
    [({"x_forwarded_proto": "http"}, "plain_http"), ({"x_forwarded_host": "evil.example"}, "foreign_host")],
)
def test_what_a_named_proxy_says_of_the_request_is_checked(header, code):
    PEERS.check_target(*request("10.1.0.1", x_forwarded_proto="https", x_forwarded_host="broker.example"))
    PEERS.check_target(*request("192.0.2.1", **header))
    with pytest.raises(HttpRefusal) as refused:
        PEERS.check_target(*request("10.1.0.1", **header))
    assert refused.value.code == code


def test_a_forwarded_host_does_not_excuse_a_foreign_one():
    with pytest.raises(HttpRefusal):
        PEERS.check_target(*request("192.0.2.1", host="evil.example", x_forwarded_host="broker.example"))


def test_a_sandboxs_address_is_refused_except_in_a_cluster_where_it_is_anybodys():
    scope, _ = request("::ffff:10.213.0.2")
    Peers(Settings(backend="kubernetes")).check_peer(scope)
    with pytest.raises(HttpRefusal, match="BROKER_SANDBOX_SUBNET"):
        PEERS.check_peer(scope)
