"""Many clients start `connect` with few variables, so `setup` passes on those of the engine and the proxy."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from broker.cli import saved_variables
from broker.cli.doctor.findings import Caution
from broker.cli.doctor.machine import check_saved_variables
from broker.settings import Settings
from tests.support.brokers import COMMAND, eventually

ENGINE, PROXY = "unix:///home/ada/.colima/work/docker.sock", "http://ada:made-up-7@127.0.0.1:3128"


def test_they_reach_the_broker_and_no_file_of_the_repository(machine):
    machine.export(DOCKER_HOST=ENGINE, HTTPS_PROXY=PROXY)
    said = str(machine.setup("claude", "gemini", "--yes"))
    assert "DOCKER_HOST, HTTPS_PROXY" in said and "made-up-7" not in said
    own = (machine.home / ".gemini/settings.json").read_text()
    assert json.loads(own)["mcpServers"]["debug-broker"]["env"] == {"DOCKER_HOST": ENGINE}
    assert "colima" not in (machine.project / ".mcp.json").read_text()
    assert saved_variables.location().stat().st_mode & 0o077 == 0

    lock = machine.home / ".local/share/debug-broker/serve.lock"
    ping = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_sessions"}}\n'
    command, env = [*COMMAND, "connect", "--backend", "process"], {"HOME": str(machine.home)}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdin.write(ping)
        client.stdin.flush()
        client.stdout.readline()
        pid = int(eventually(lambda: lock.exists() and lock.read_text()))
        variables = Path(f"/proc/{pid}/environ").read_text().split("\0")
        os.kill(pid, signal.SIGINT)
    assert {f"DOCKER_HOST={ENGINE}", f"HTTPS_PROXY={PROXY}"} <= set(variables)

    machine.setup("--remove", "--yes")
    assert not saved_variables.location().exists()


def test_a_clients_own_choice_of_engine_wins(machine):
    saved_variables.save({"DOCKER_HOST": ENGINE, "HTTPS_PROXY": PROXY})
    machine.export(DOCKER_CONTEXT="other")
    assert saved_variables.missing() == {"HTTPS_PROXY": PROXY}
    with pytest.raises(Caution, match="gets the DOCKER_HOST, HTTPS_PROXY in"):
        check_saved_variables(Settings())
