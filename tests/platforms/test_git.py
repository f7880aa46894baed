"""Clones over ssh, and with Git LFS."""

import hashlib
import json
import subprocess
from contextlib import nullcontext
from functools import partial

import httpx2
import pytest

from broker import git_urls
from broker.errors import InvalidRequest
from tests.platforms.servers import ssh_server, web_proxy
from tests.projects.test_remote import client_command
from tests.support.agent import connect
from tests.support.brokers import HostBroker
from tests.support.servers import git_host, web_server


def repository(folder, files):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    settings = ["user.name=test", "user.email=test@example.invalid"]
    settings += ["filter.lfs.process=", "filter.lfs.clean=cat", "filter.lfs.required=false"]
    options = [word for setting in settings for word in ("-c", setting)]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "First"]):
        subprocess.run(["git", *options, *command], cwd=folder, check=True, capture_output=True)


@pytest.mark.container
@pytest.mark.slow
@pytest.mark.parametrize("host", ["localhost", "outside.test"], ids=["direct", "by-proxy"])
def test_a_clone_over_ssh_needs_the_users_key_and_the_servers(tmp_path, projects, python_image, host):
    repository(tmp_path / "served/shop", {"main.py": "import os\nprint('cloned', os.listdir('/tmp'))"})
    with (
        ssh_server(tmp_path, tmp_path / "served") as port,
        web_proxy() if host == "outside.test" else nullcontext() as proxy,
    ):
        broker = HostBroker(
            tmp_path, projects, "docker", outbound_private=f"{host}:{port}", log_level="debug"
        )
        broker.env |= {"HTTPS_PROXY": proxy.url} if proxy else {}
        url, key = f"ssh://git@{host}:{port}/repositories/shop", (tmp_path / "key").read_text()
        arguments = {"workspace": url, "program": "main.py", "wait_seconds": 50}

        def store(known_hosts, given):
            return client_command(
                broker, "git-credential", "set", url, "--known-hosts", known_hosts, input=given
            )

        (other := tmp_path / "other_hosts").write_text(
            f"[{host}]:{port} {(tmp_path / 'key.pub').read_text()}"
        )
        try:
            with connect(broker.start()) as agent:
                assert f"git-credential set ssh://{host}:{port}" in agent.fails(
                    "start_debugging", **arguments
                )
                store(str(other), key)
                assert "Host key verification failed" in agent.fails("start_debugging", **arguments)
                store(str(tmp_path / "known_hosts"), (tmp_path / "host").read_text())
                assert "Permission denied" in agent.fails("start_debugging", **arguments)
                store(str(tmp_path / "known_hosts"), key.replace("\n", "\r\n").strip())
                reply = agent.call("start_debugging", **arguments)
                assert "cloned [" in reply and "ssh-key" not in reply
        finally:
            broker.stop()
    kept = [path.read_bytes() for path in (broker.log, *broker.data.rglob("*")) if path.is_file()]
    assert not [content for content in kept if key.splitlines()[3].encode() in content]


def test_a_key_that_cannot_work_is_refused_when_it_is_stored(process_broker, tmp_path):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "phrase", "-f", tmp_path / "locked"], check=True
    )
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "open"], check=True)
    public, private = (tmp_path / "open.pub").read_text().strip(), (tmp_path / "open").read_text()
    with connect(process_broker) as agent:
        for body, advice in [
            (
                {"private_key": (tmp_path / "locked").read_text(), "host_keys": [public]},
                "without a passphrase",
            ),
            ({"private_key": public, "host_keys": [public]}, "not an ssh private key"),
            ({"private_key": private}, "`host_keys` lists"),
            ({"password": "token"}, "an ssh one a `private_key`"),
        ]:
            reply = httpx2.put(
                f"{agent.url}/api/v1/git-credentials",
                json={"server": "git@git.example:a/b", **body},
                headers={"Authorization": f"Bearer {agent.token}"},
            )
            assert reply.status_code == 400 and advice in reply.text


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("git@Git.Example:team/shop.git", "ssh://git.example"),
        ("ssh://git@git.example:22/team/shop", "ssh://git.example"),
        ("ssh://git.example:7999/team/shop", "ssh://git.example:7999"),
        ("git.example:8443", "https://git.example:8443"),
        ("ssh://git:password@git.example/shop", None),
        ("ssh://-oOption=1/shop", None),
        ("git://git.example/shop", None),
    ],
)
def test_a_credential_is_for_one_server(url, origin):
    with nullcontext() if origin else pytest.raises(InvalidRequest):
        assert git_urls.origin_of(url) == origin


@pytest.mark.container
@pytest.mark.slow
def test_files_in_git_lfs_are_fetched_or_named(own_broker, tmp_path, python_image, monkeypatch):
    def pointer(content, size=None):
        oid = hashlib.sha256(content).hexdigest()
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size or len(content)}\n"

    def answer(request):
        """The batch API of Git LFS, for one object, beside git's own server."""
        if request.path == "/object":
            return 200, {}, b"the real table"
        if "/info/lfs/" not in request.path or "Authorization" not in request.headers:
            return git(request)
        objects = json.loads(request.rfile.read(int(request.headers["Content-Length"])))["objects"]
        here = {"authenticated": True, "actions": {"download": {"href": f"{host.url}/object"}}}
        gone = {"error": {"code": 404, "message": "gone"}}
        listed = [entry | (here if entry["oid"] in files["my table.bin"] else gone) for entry in objects]
        return 200, {"Content-Type": "application/vnd.git-lfs+json"}, json.dumps({"objects": listed}).encode()

    files = {
        ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
        "my table.bin": pointer(b"the real table"),
        "lost.bin": pointer(b"lost"),
        "main.py": "print(open('my table.bin').readline())",
    }
    repository(tmp_path / "served/small", files)
    repository(tmp_path / "served/large", files | {"lost.bin": pointer(b"lost", 10**12)})
    git = git_host(tmp_path / "served", "made-up-token")
    # git-lfs would go round any proxy for localhost, and a sandbox has no other way out.
    with web_server(answer) as host, web_proxy() as proxy:
        host.url = f"http://outside.test:{host.server_port}"
        monkeypatch.setenv("http_proxy", proxy.url)
        broker = own_broker("docker", outbound_private=host.url.removeprefix("http://"))
        monkeypatch.delenv("http_proxy")
        client_command(broker, "git-credential", "set", host.url, input="made-up-token")
        with connect(broker) as agent:
            start = partial(agent.call, "start_debugging", program="main.py", wait_seconds=50)
            reply = start(workspace=f"{host.url}/small")
            assert "the real table" in reply and "only its pointer: lost.bin. " in reply, reply
            assert "only its pointer: lost.bin, my table.bin. " in start(workspace=f"{host.url}/large")
