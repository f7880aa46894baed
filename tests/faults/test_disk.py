"""The data folder is on a small file system of its own, and that fills up."""

import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from tests.projects.test_remote import api, tar_of
from tests.support.agent import headline
from tests.support.brokers import COMMAND, HostBroker, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def broker(tmp_path, projects):
    """Mounts in a namespace take no privilege, and go with its last process."""
    (disk := tmp_path / "data").mkdir()
    script = 'mount -t tmpfs -o size=8m,mode=700 none "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "this test needs user namespaces"
        served = HostBroker(tmp_path, projects, reconcile_seconds=0.5)
        inside = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        served.command = [*inside, f"--wd={Path.cwd()}", *COMMAND]
        served.data = Path(f"/proc/{holder.pid}/root{disk}")
        try:
            yield served.start()
        finally:
            served.stop()


@contextmanager
def full(folder):
    with (folder / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
        while True:
            ballast.write(bytes(4096))
    try:
        yield
    finally:
        (folder / "ballast").unlink()


def test_nothing_runs_unrecorded_and_all_works_when_there_is_room(broker, sparing):
    with sparing(broker) as (agent, _):
        agent.start("ran = []\npass  # @here", "here")
        with full(broker.data):
            # The write-ahead log is written over, until the database itself has to grow.
            for count in range(2000):
                reply, is_error = agent.attempt(
                    "evaluate", expressions=[f"ran.append({count}) # {'x' * 3000}"]
                )
                if is_error:
                    break
            assert "nothing was run" in reply and "disk is full" in reply, reply
            assert httpx2.get(f"{broker.url}/readyz").status_code == 503
            assert "disk is full" in agent.fails_to_start(program="main.py")
            upload = api(broker, "PUT", "workspaces/late", content=tar_of(("./main.py", b"#" * 100_000)))
            assert (upload.status_code, "disk" in upload.text) == (503, True), upload.text
            assert headline(agent.call("get_status")).startswith("paused")
        eventually(lambda: httpx2.get(f"{broker.url}/readyz").is_success)
        assert agent.value(f"ran == list(range({count}))") == "True"
        assert "late" not in agent.call("list_workspaces")
    tried = [
        record["outcome"]
        for record in broker.audit()
        if (record["expression"] or "").startswith("ran.append")
    ]
    assert tried == ["sent"] * count + ["refused"]
