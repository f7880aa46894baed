"""A real web proxy, ssh server and image registry, in containers."""

import json
import os
import subprocess
from contextlib import closing, contextmanager

import docker

from tests.support.brokers import build_image, eventually, free_port

PROXY_PASSWORD = "made-up-7proxy"
DOCKERFILE = """
    FROM debian:trixie-slim
    RUN apt-get update && apt-get install -y --no-install-recommends \\
        apache2-utils docker-registry git openssh-server tinyproxy-bin
    RUN useradd -m -p '*' git && mkdir -p /run/sshd && git config --system safe.directory '*'
"""


@contextmanager
def running(script, ready, **options):
    image = build_image("debug-broker-test-network", DOCKERFILE)
    with closing(docker.from_env()) as engine:
        container = engine.containers.run(image, ["sh", "-ec", script], detach=True, **options)
        try:
            eventually(lambda: ready in container.logs())
            yield container
        finally:
            container.remove(force=True)


@contextmanager
def web_proxy(listen="127.0.0.1"):
    """It wants a password. As on a company's network, only it can resolve outside.test, to its loopback."""
    port = free_port()
    settings = f"Port {port}\nListen {listen}\nBasicAuth ada {PROXY_PASSWORD}\nLogLevel Info"
    script = f"echo '{settings}' >/tmp/conf; exec tinyproxy -d -c /tmp/conf"
    hosts = {"outside.test": "127.0.0.1"}
    with running(script, b"Accepting connections", network_mode="host", extra_hosts=hosts) as proxy:
        proxy.url = f"http://ada:{PROXY_PASSWORD}@{listen}:{port}"
        proxy.requests = lambda: [line for line in proxy.logs().decode().splitlines() if "Request (" in line]
        yield proxy


@contextmanager
def ssh_server(folder, repositories):
    """Serves /repositories to the holder of `folder/key`. Its own key goes in `folder/known_hosts`."""
    for name in ("key", "host"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    port = free_port()
    script = """
        mkdir ~git/.ssh; echo "$USER_KEY" >~git/.ssh/authorized_keys; (umask 077; echo "$HOST_KEY" >/tmp/host)
        cp -r /given /repositories; chmod -R a+rX /repositories
        exec /usr/sbin/sshd -D -e -h /tmp/host"""
    options = {
        "environment": {
            "USER_KEY": (folder / "key.pub").read_text(),
            "HOST_KEY": (folder / "host").read_text(),
        },
        "ports": {22: ("127.0.0.1", port)},
        "volumes": [f"{os.fspath(repositories)}:/given:ro"],
    }
    names = ",".join(f"[{name}]:{port}" for name in ("localhost", "outside.test"))
    (folder / "known_hosts").write_text(f"{names} {(folder / 'host.pub').read_text()}")
    with running(script, b"Server listening", **options):
        yield port


@contextmanager
def private_registry(user, password):
    config = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": "/tmp/images"}},
        "http": {"addr": ":5000"},
        "auth": {"htpasswd": {"realm": "test", "path": "/tmp/users"}},
    }
    script = f"""
        htpasswd -cbB /tmp/users {user} {password}; echo '{json.dumps(config)}' >/tmp/config
        exec docker-registry serve /tmp/config"""
    with running(script, b"listening on", ports={5000: ("127.0.0.1", port := free_port())}):
        yield f"127.0.0.1:{port}"
