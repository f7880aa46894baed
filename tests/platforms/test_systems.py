"""What macOS, Apple's processors, older clusters and GitHub need, by the behaviour that each specifies."""

import json
import re
import runpy
import ssl
import tempfile
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

import docker
import pytest
import yaml

from broker.cli.client import _authorities
from broker.cli.doctor import machine
from broker.errors import BrokerError, Unavailable
from broker.outbound.certificates import client_context
from broker.sandboxes.kubernetes.cluster import Cluster
from broker.settings import Settings
from tests.support.agent import connect
from tests.support.brokers import COMMAND, ROOT, HostBroker, free_port
from tests.support.servers import private_authority, web_server

REGISTER_SETS = ROOT / "broker/languages/native/image/adapter/debugger/register_sets.py"


@pytest.mark.parametrize("length", [32, 33, 48])
def test_every_socket_fits_the_104_bytes_of_macos(tmp_path, projects, project, length):
    """macOS's own temporary folder has 48 characters."""
    with tempfile.TemporaryDirectory(prefix="t" * (length - 13), dir="/tmp") as temp:
        broker = HostBroker(tmp_path, projects)
        broker.env["TMPDIR"], broker.command = temp, COMMAND
        try:
            with connect(broker.start(), project) as agent:
                agent.start("import os\npass  # @here", "here")
                root = agent.value("os.getcwd()").strip("'").rsplit("/", 2)[0]
                paths = re.findall(rf"{root}/.*", Path("/proc/net/unix").read_text())
        finally:
            broker.stop()
    assert root.startswith(temp) is (length == 32)
    assert {"link", ".debug"} <= {Path(path).name.partition("-")[0] for path in paths}
    assert max(map(len, paths)) + len("service") - len("box") < 104


def test_sme_without_sve_is_recognised(tmp_path):
    has_sme_without_sve = runpy.run_path(REGISTER_SETS)["has_sme_without_sve"]
    sve, sme = {16: 1 << 22}, {26: 1 << 23}
    assert [has_sme_without_sve(auxv) for auxv in ({}, sve, sme, sve | sme)] == [False, False, True, False]
    (cpuinfo := tmp_path / "cpuinfo").write_text("Features\t: fp asimd sve2 svei8mm bf16 afp sme sme2\n")
    assert "SME without SVE" in machine.check_processor(Settings(), cpuinfo)


@pytest.mark.container
@pytest.mark.slow
def test_gdb_debugs_on_without_a_register_set_that_is_hidden_from_it(tmp_path, python_image):
    """With this processor's own optional set, XSAVE, in the place of SME's."""
    image = HostBroker(tmp_path, tmp_path).cli("images", "build", "c").stdout.strip()
    script = """
        cd /tmp; echo 'int main(void) { double half = 0.5; return half > 1; }' | gcc -g -x c -o main -
        runtime=/opt/debug-adapter/runtime
        $runtime/ld.so --library-path $runtime/lib $runtime/bin/gdb -nx -batch main \
            -ex "python from debugger import register_sets; register_sets.hide($0)" \
            -ex start -ex 'print $ymm0' -ex 'print 6 * 7 + $sp - $sp' 2>&1"""
    options = {"remove": True, "cap_drop": ["ALL"], "security_opt": ["no-new-privileges"]}
    options["environment"] = {"PYTHONHOME": "/opt/debug-adapter/runtime", "PYTHONPATH": "/opt/debug-adapter"}
    with closing(docker.from_env()) as engine:
        usual, hidden = (
            engine.containers.run(image, ["sh", "-c", script, sets], **options).decode()
            for sets in ("register_sets.SME_SETS", "[0x202]")
        )
    assert "v8_float" in usual and "$1 = void" in hidden, usual + hidden
    assert re.search(r"\$2 = .*(42|0x2a)", hidden) and "Python" not in usual + hidden


@pytest.fixture
def strict_as_python_3_13(monkeypatch):
    usual = ssl.create_default_context

    def strict(*arguments, **options):
        context = usual(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


async def test_a_clusters_older_authority_is_accepted_and_still_verified(
    tmp_path, monkeypatch, strict_as_python_3_13
):
    """The test's authority lacks a key usage and key identifiers, like MicroK8s's and early EKS's."""
    (other := tmp_path / "other").mkdir()
    (authority, certificate), (stranger, _) = private_authority(tmp_path), private_authority(other)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")  # which is not for the cluster

    async def pods(url, trusted):
        config = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": url, "certificate-authority": str(trusted)}}],
            "users": [{"name": "it", "user": {"token": "made-up"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        cluster = Cluster("sandboxes")
        try:
            return await cluster.pods({})
        finally:
            await cluster.close()

    with web_server(lambda _: (200, {}, b'{"metadata": {}, "items": []}'), certificate) as server:
        strict = ssl.create_default_context(cafile=authority)
        with pytest.raises(ssl.SSLCertVerificationError):
            HTTPSConnection(server.address, context=strict).connect()
        assert await pods(server.url, authority) == []
        for url, trusted in (
            (server.url, stranger),
            (server.url.replace("localhost", "127.0.0.1"), authority),
        ):
            with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
                await pods(url, trusted)
        # An issuer's, a download's and the broker's own are verified in the same way.
        for context in (client_context(authority), _authorities(authority)):
            with closing(HTTPSConnection(server.address, context=context)) as connection:
                connection.connect()


def test_doctor_knows_that_entra_needs_an_audience():
    settings = Settings(
        public_url="https://debug.example",
        oidc_issuer="https://login.microsoftonline.com/tenant/v2.0",
        oidc_default_role="developer",
    )
    with pytest.raises(BrokerError, match="Set BROKER_OIDC_AUDIENCES"):
        machine.check_issuer(settings)


def test_the_workflow_has_no_retired_runner_or_action():
    """These are each action's first versions for Node 24, which is the only one that runners have."""
    least = {"checkout": 5, "setup-python": 6, "setup-node": 5, "setup-micromamba": 3}
    (job,) = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text())["jobs"].values()
    used = dict(step["uses"].partition("/")[2].split("@v") for step in job["steps"] if "uses" in step)
    assert used.keys() == least.keys() and all(int(used[name]) >= least[name] for name in least)
    assert job["runs-on"] >= "ubuntu-24.04"
