"""The link as it is in a Pod, against a real supervisor on this machine."""

import asyncio
import hashlib
import json
import os
import random
import re
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from broker.auth.keys import Keys
from broker.link.client import Channel, Link, LinkLost
from broker.sandboxes.kubernetes.certificates import Certificates
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import run_to_end
from broker.supervisor.pod import IDENTITY_VARIABLE
from broker.supervisor.tls import load_identity
from tests.support.brokers import ROOT, eventually, free_port

KEY, SECRET, POD = b"tls tests", "made-up", "sandbox-one"


@pytest.fixture
async def dial(tmp_path):
    """Opens a link with that context. Each call knows the secret, so only TLS can refuse it."""
    certificates, port = Certificates(Keys(KEY)), free_port()
    options = {
        **{name: str(tmp_path / name) for name in ("workspace", "home", "scratch")},
        "silence_seconds": 600,
        "disk_bytes": 1 << 30,
        "port": port,
        "authority": certificates.authority,
        "verifier": hashlib.sha256(SECRET.encode()).hexdigest(),
    }
    (tmp_path / "openssl.cnf").write_text("config_diagnostics = 1\nopenssl_conf = absent\n")
    env = os.environ | {
        IDENTITY_VARIABLE: certificates.identity(POD),
        "OPENSSL_CONF": str(tmp_path / "openssl.cnf"),
    }
    command = [sys.executable, "-I", "-S", ROOT / "broker/supervisor/__main__.py", json.dumps(options)]
    links = []

    async def connect(context, name=POD):
        opened = await asyncio.open_connection(
            "127.0.0.1", port, ssl=context, server_hostname=context and name
        )
        links.append(link := Link(Channel.over(*opened), lambda _: None))
        await link.greet(SECRET, 600)
        return link

    with subprocess.Popen(command, env=env) as supervisor:
        try:
            # In the listening state, since a connection that has closed may still hold the number.
            listening = re.compile(rf":{port:04X} 0+:0000 0A ")
            eventually(lambda: listening.search("".join(map(Path.read_text, Path("/proc/net").glob("tcp*")))))
            yield connect
        finally:
            for link in links:
                await link.close()
            supervisor.terminate()


def trusting_anyone(identity=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if identity:
        load_identity(context, identity)
    return context


async def test_another_broker_with_the_key_gets_in_and_moves_megabytes(dial, tmp_path):
    link = await dial(Certificates(Keys(KEY)).client)
    sandbox, data = (
        Sandbox(link, {}, (), "", "", str(tmp_path / "scratch"), ""),
        random.Random(1).randbytes(3_000_000),
    )
    assert await sandbox.read_file(await sandbox.write_scratch("big", [data]), len(data)) == data


async def test_a_program_gets_its_images_variables_and_not_the_key(dial, tmp_path):
    said = bytearray()
    await run_to_end(await dial(Certificates(Keys(KEY)).client), ["env"], "/", {}, said.extend)
    assert f"OPENSSL_CONF={tmp_path}/openssl.cnf" in said.decode()
    assert "PRIVATE KEY" not in said.decode()


@pytest.mark.parametrize("caller", ["no certificate", "another sandbox", "another deployment"])
async def test_nobody_else_gets_in_or_disturbs_the_broker(dial, caller):
    ours, theirs = Certificates(Keys(KEY)), Certificates(Keys(b"another key"))
    theirs.client.check_hostname, theirs.client.verify_mode = False, ssl.CERT_NONE
    contexts = {
        "no certificate": trusting_anyone(),
        "another sandbox": trusting_anyone(ours.identity("sandbox-two")),
        "another deployment": theirs.client,
    }
    link = await dial(ours.client)
    with pytest.raises((LinkLost, OSError)):
        await dial(contexts[caller])
    await link.request("ping")


async def test_a_caller_without_tls_is_hung_up_on(dial):
    with pytest.raises(LinkLost):
        await dial(None)


async def test_the_broker_does_not_take_one_sandbox_for_another(dial):
    with pytest.raises(ssl.SSLCertVerificationError, match="sandbox-two"):
        await dial(Certificates(Keys(KEY)).client, "sandbox-two")
    with pytest.raises(ssl.SSLCertVerificationError):
        await dial(Certificates(Keys(b"another key")).client)
