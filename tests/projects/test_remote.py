"""Workspaces that the broker cannot see: synced, uploaded as a tar file, or cloned."""

import hashlib
import io
import os
import sqlite3
import subprocess
import tarfile
from pathlib import Path

import httpx2
import pytest

from broker.cli.client import Client
from broker.cli.sync import sync
from broker.errors import Unavailable
from tests.support.agent import Project, connect, headline
from tests.support.brokers import COMMAND, TRUST, clean_environment, eventually
from tests.support.servers import git_host, web_server

PASSWORD = "Zqmade7up7git7token"


@pytest.fixture
def broker(process_broker):
    return process_broker


@pytest.fixture
def local(tmp_path, monkeypatch):
    """A project outside every broker's folders."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Project(tmp_path / "elsewhere" / tmp_path.name)


def client_command(broker, *arguments, token=None, **options):
    env = clean_environment(url=broker.url, token=token or broker.token)
    done = subprocess.run([*COMMAND, *arguments], env=env, capture_output=True, text=True, **options)
    return done.stdout + done.stderr


def api(broker, method, path, token=None, **options):
    headers = {"Authorization": f"Bearer {token or broker.token}"}
    url = f"{broker.url}/api/v1/{path}"
    return httpx2.request(method, url, headers=headers, timeout=60, verify=TRUST, **options)


def tar_of(*members):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, content in members:
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
            else:
                member.type, member.linkname = content
                tar.addfile(member)
    return archive.getvalue()


@pytest.mark.container
def test_a_client_that_shares_no_disk_syncs_debugs_edits_and_restarts(network_broker, local):
    local.write("from app import rules\nprint(rules.price(2))")
    local.write("def price(count):\n    return count * 3  # @price", "app/rules.py")
    rules = str(local.root / "app/rules.py")
    assert "2 files" in client_command(network_broker, "sync", cwd=local.root)
    with connect(network_broker) as agent:
        where = {"workspace": str(local.root), "cwd": str(local.root), "program": str(local.root / "main.py")}
        reply = agent.call("start_debugging", **where, breakpoints=[{"file": rules, "line": 2}])
        assert headline(reply).startswith("paused at app/rules.py:2")
        assert "note" not in reply
        local.write("def price(count):\n    return count * 4", "app/rules.py")
        assert "sent 1." in client_command(network_broker, "sync", cwd=local.root)
        agent.call("restart_debugging")
        assert "count * 4" in agent.call("read_source", file=rules)
        assert agent.call("resume").endswith("\n  8")
        agent.stop_all()


def test_sync_carries_links_modes_removals_and_includes_but_nothing_ignored(agent, broker, local):
    local.write("import os\nprint(sorted(os.listdir()), os.access('tool', os.X_OK), os.readlink('link'))")
    for name in ("tool", "gone", "private.env", "wanted.env"):
        local.write(name, name)
    local.write("*.env", ".gitignore")
    local.write('include = ["wanted.env"]', ".debug-broker.toml")
    (local.root / "tool").chmod(0o755)
    (local.root / "link").symlink_to("tool")
    client = Client(broker.url, broker.token)
    sync(client, local.root, local.name)
    (local.root / "gone").unlink()
    assert sync(client, local.root, local.name).endswith("sent 0.")
    reply = agent.call("start_debugging", program=str(local.root / "main.py"))
    assert reply.endswith(
        "['.debug-broker.toml', '.gitignore', 'link', 'main.py', 'tool', 'wanted.env'] True tool"
    )
    assert "Deleted" in client_command(broker, "sync", "--delete", cwd=local.root)
    assert "no uploaded workspace" in agent.fails("restart_debugging")
    assert sync(client, local.root, local.name).endswith("sent 5.")


def test_an_interrupted_sync_changes_nothing_and_goes_on_where_it_stopped(agent, broker, local, capsys):
    class Dropping(Client):
        def send(self, method, path, *rest):
            if path.endswith("/files") and "sent" in capsys.readouterr().err:
                raise Unavailable("the connection dropped")
            return super().send(method, path, *rest)

    local.write("print('old')")
    sync(Client(broker.url, broker.token), local.root, local.name)
    for number in range(3):
        (local.root / f"{number}.bin").write_bytes(os.urandom(9 << 20))
    (local.root / "main.py").rename(local.root / "moved.py")
    with pytest.raises(Unavailable):
        sync(Dropping(broker.url, broker.token), local.root, local.name)
    assert agent.call("start_debugging", workspace=local.name, program="main.py").endswith("old")
    assert sync(Client(broker.url, broker.token), local.root, local.name).endswith("sent 2.")


def test_a_folder_of_the_same_name_does_not_replace_a_workspace_unasked(broker, local, tmp_path):
    local.write("")
    twin = Project(tmp_path / "other" / local.name)
    twin.write("")
    assert "Synced" in client_command(broker, "sync", cwd=local.root)
    assert f"is a copy of {local.root}" in client_command(broker, "sync", cwd=twin.root)
    assert "Synced" in client_command(broker, "sync", "--name", local.name, cwd=twin.root)


def test_a_tar_upload_with_plain_curl(agent, broker, local):
    local.write("import os\nprint(sorted(os.listdir()))")
    local.write("", ".git/HEAD")
    url = f"{broker.url}/api/v1/workspaces/curled"
    upload = f"tar cz . | curl -sSf -T - -H 'Authorization: Bearer {broker.token}' {url}"
    subprocess.run(upload, shell=True, cwd=local.root, check=True)
    point = {"file": str(local.root / "main.py"), "line": 2}
    assert "paused" in agent.call("start_debugging", program="/home/x/curled/main.py", breakpoints=[point])
    assert agent.call("resume").endswith("['main.py']")


@pytest.mark.parametrize(
    "members",
    [
        [("../escaped", b"x")],
        [("{outside}/escaped", b"x")],
        [("link", (tarfile.SYMTYPE, "{outside}")), ("link/escaped", b"x")],
        [("link", (tarfile.SYMTYPE, "{outside}")), ("link/escaped", (tarfile.SYMTYPE, "x"))],
        [("copy", (tarfile.LNKTYPE, "{outside}/private"))],
        [("a" * 70_000, b"x")],
    ],
    ids=["parent", "absolute", "through-link", "link-through-link", "hard-link", "long-name"],
)
def test_a_tar_with_a_path_that_leaves_the_root_is_refused_whole(agent, broker, tmp_path, members):
    def placed(text):
        return text.format(outside=tmp_path)

    (tmp_path / "private").write_text("private")
    assert api(
        broker, "PUT", "workspaces/guarded", content=tar_of(("top/main.py", b"print('old')"))
    ).is_success
    members = [
        (placed(name), entry if entry == b"x" else (entry[0], placed(entry[1]))) for name, entry in members
    ]
    assert (
        api(
            broker, "PUT", "workspaces/guarded", content=tar_of(("main.py", b"print('new')"), *members)
        ).status_code
        == 400
    )
    assert [path.name for path in tmp_path.iterdir()] == ["private"]
    assert agent.call("start_debugging", workspace="guarded", program="main.py").endswith("old")


@pytest.mark.parametrize(
    "body", [b"", b"not a tar", tar_of(("a", os.urandom(9000)))[:4000]], ids=["empty", "text", "cut"]
)
def test_what_is_not_a_whole_tar_is_refused(broker, body):
    assert "not a whole, usable tar file" in api(broker, "PUT", "workspaces/broken", content=body).text


def test_an_unsound_manifest_or_file_is_refused(broker):
    entry = [1, hashlib.sha256(b"x").hexdigest(), False, None]
    for changed in (
        {"../a": entry},
        {"/a": entry},
        {"a": [0, "x", False, "/"], "a/b/c": entry},
        {"a": [1, "../x", False, None]},
    ):
        assert (
            api(broker, "POST", "workspaces/unsound/manifest", json={"changed": changed}).status_code == 400
        )
    assert api(broker, "POST", "workspaces/unsound/manifest", json={"changed": {"a": entry}}).json()[
        "missing"
    ] == [entry[1]]
    assert api(broker, "POST", "workspaces/unsound/files", content=f"{entry[1]} 1\ny").status_code == 409
    assert api(broker, "POST", "workspaces/unsound/files", content=f"{'0' * 64} 1\nx").status_code == 400


def test_uploads_have_owners_quotas_and_expiry(own_broker):
    limits = {"max_uploads_per_user": 2, "max_upload_bytes_per_user": 1500, "max_workspace_bytes": 1000}
    broker = own_broker(**limits, max_workspace_files=3, reconcile_seconds=0.2)

    def upload(name, size, files=1, token=None):
        members = [(f"./{number}.py", b"#" * size) for number in range(files)]
        return api(broker, "PUT", f"workspaces/{name}", token, content=tar_of(*members)).text

    assert "BROKER_MAX_WORKSPACE_BYTES" in upload("bomb", 10_000_000)
    assert "BROKER_MAX_WORKSPACE_FILES" in upload("many", 1, files=4)
    assert "revision" in upload("first", 1000)
    assert "BROKER_MAX_UPLOAD_BYTES_PER_USER" in upload("second", 501)
    assert "revision" in upload("second", 500)
    assert "BROKER_MAX_UPLOADS_PER_USER" in upload("third", 0)

    other = broker.cli("token", "create", "other").stdout.strip()
    assert "first" not in api(broker, "POST", "tools/list_workspaces", other).text
    assert (
        api(
            broker, "POST", "tools/start_debugging", other, json={"workspace": "first", "program": "0.py"}
        ).status_code
        == 404
    )
    assert api(broker, "DELETE", "workspaces/first", other).status_code == 404
    assert "needs the developer role" in upload(
        "x", 1, token=broker.cli("token", "create", "o", "--role", "observer").stdout.strip()
    )

    with sqlite3.connect(broker.data / "broker.db") as database:
        database.execute("UPDATE uploads SET used = '2020' WHERE name = 'first'")
    eventually(lambda: "first" not in api(broker, "POST", "tools/list_workspaces").text)
    # It is withdrawn first, so that a deletion that is cut short offers nobody half of it.
    eventually(lambda: len(list((broker.data / "blobs/uploads").iterdir())) == 1)
    assert "second" in api(broker, "POST", "tools/list_workspaces").text


@pytest.mark.parametrize("backend", ["process", pytest.param("docker", marks=pytest.mark.container)])
def test_a_private_repository_is_cloned_with_a_credential_that_goes_nowhere_else(
    own_broker, local, backend, request
):
    if backend == "docker":
        request.getfixturevalue("python_image")

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=local.root, text=True).strip()

    def commit(word):
        local.write(f"import os\nprint('{word}', sorted(os.listdir()), '7up7' in str(os.environ))")
        local.write("*.py", ".gitignore")
        git("add", "--force", "main.py", ".gitignore")
        git("commit", "-m", word)

    git("init", "-b", "main")
    commit("first")
    first = git("rev-parse", "--short", "HEAD")
    commit("second")
    with web_server(git_host(local.root.parent, PASSWORD)) as host:
        broker = own_broker(backend, outbound_private=host.address, log_level="debug")
        arguments = {"workspace": f"{host.url}/{local.name}", "program": "main.py", "wait_seconds": 50}
        with connect(broker) as agent:
            assert "git-credential set" in agent.fails("start_debugging", **arguments)
            assert "Stored" in client_command(broker, "git-credential", "set", host.url, input=PASSWORD)
            assert agent.call("start_debugging", **arguments).endswith(
                "second ['.gitignore', 'main.py'] False"
            )
            commit("third")
            assert "third" in agent.call("restart_debugging", wait_seconds=50)
            assert "first [" in agent.call("start_debugging", **arguments, ref=first)
            assert "couldn't find remote ref" in agent.fails("start_debugging", **arguments, ref="absent")
            assert "no user or password" in agent.fails(
                "start_debugging", workspace=f"http://x:{PASSWORD}@{host.address}/r", program="a"
            )
        with connect(broker, token=broker.cli("token", "create", "other").stdout.strip()) as other:
            assert "git-credential set" in other.fails("start_debugging", **arguments)
        assert client_command(broker, "git-credential", "list").strip() == host.url
        client_command(broker, "git-credential", "remove", host.url)
        assert client_command(broker, "git-credential", "list") == ""
    kept = [path for path in Path(broker.log.parent).rglob("*") if path.is_file()]
    assert not [path for path in kept if PASSWORD.encode() in path.read_bytes()]
