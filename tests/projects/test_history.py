"""A build that asks git gets the true answer, and nothing else of the repository."""

import pytest

from broker.cli.client import Client
from broker.cli.sync import sync
from tests.support.agent import connect
from tests.support.repositories import git, repository
from tests.support.servers import git_host, web_server

ASKS = """
    import subprocess
    asked = "describe --tags --dirty", "rev-list --count HEAD", "ls-files", "remote -v", "branch --list other"
    for words in asked:
        print(words, "=", subprocess.getoutput("git " + words).split())
    search = "git cat-file --batch-all-objects --batch | grep -a Zq[s]; grep -rla Zq[s] .git"
    print("leaked:", subprocess.getoutput(search))
"""


@pytest.fixture
def committed(project):
    """It has a tag, a deleted file, a remote with a password, a hook and another branch."""
    project.write(ASKS)
    root = repository(project.root, {"Makefile": "VERSION = $(shell git describe)", "gone.txt": "Zqsecret"})
    git(root, "tag", "-a", "v1.2.3", "-m", "release")
    git(root, "rm", "-q", "gone.txt")
    git(root, "commit", "-q", "-m", "second")
    git(root, "remote", "add", "origin", "https://me:Zqsecret@example.invalid/r")
    git(root, "branch", "other", git(root, "commit-tree", "HEAD^{tree}", "-m", "Zqsecret").strip())
    (root / ".git/hooks/post-index-change").write_text("echo Zqsecret")
    return root


def is_true(reply, root):
    assert [line.strip() for line in reply.splitlines()[-6:]] == [
        f"describe --tags --dirty = {git(root, 'describe', '--tags', '--dirty').split()}",
        "rev-list --count HEAD = ['2']",
        "ls-files = ['Makefile', 'main.py']",
        "remote -v = []",
        "branch --list other = []",
        "leaked:",
    ], reply
    return True


def test_a_folder(agent, project, committed):
    assert is_true(agent.start(), committed)
    project.write(ASKS + "\n")
    reply = agent.call("restart_debugging", wait_seconds=50)
    assert is_true(reply, committed) and "-dirty" in reply


def test_an_upload_and_a_clone(own_broker, backend, committed, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with web_server(git_host(committed.parent, "")) as host:
        broker = own_broker(backend, outbound_private=host.address)
        sync(Client(broker.url, broker.token), committed, "uploaded")
        with connect(broker) as agent:
            for workspace in ("uploaded", f"{host.url}/{committed.name}"):
                reply = agent.call("start_debugging", workspace=workspace, program="main.py", wait_seconds=50)
                assert is_true(reply, committed)


def test_a_project_that_does_not_ask_gets_no_history(agent, project):
    project.write("import os\nprint(os.path.exists('.git'))")
    repository(project.root, {"Makefile": "all:"})
    assert agent.start().endswith("False")


@pytest.mark.slow
def test_setuptools_scm_finds_the_version_and_an_edit_costs_no_install(agent, broker, project):
    manifest = """
        build-system = { requires = ["setuptools", "setuptools-scm"] }
        project = { name = "app", dynamic = ["version"] }
        tool.setuptools.packages = ["app"]
        tool.setuptools_scm = {}
    """
    project.write(manifest, "pyproject.toml")
    project.write("import importlib.metadata as about\nprint(about.version('app'))")
    git(repository(project.root, {"app/__init__.py": ""}), "tag", "v2.5.0")
    reply = agent.start()
    assert reply.endswith("2.5.0")
    installs = broker.audit(action="install")
    project.write("import app\nprint('edited')")
    assert agent.call("restart_debugging", wait_seconds=50).endswith("edited")
    assert installs and broker.audit(action="install") == installs
