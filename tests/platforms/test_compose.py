"""The README's compose commands, on other people's machines."""

import subprocess
from contextlib import closing, contextmanager
from ipaddress import ip_network
from pathlib import Path

import docker
import pytest
import yaml

from broker.environments import contexts
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from tests.platforms.servers import web_proxy
from tests.support.brokers import ROOT, clean_environment, docker_things, eventually, free_port
from tests.support.checkouts import run
from tests.support.servers import package_index, web_server

TEST = "tests/test_checkout.py::test_mixed_teas_earn_the_discount"
EXPLAIN = f"exec -T broker debug-broker explain --workspace shop {TEST}"


@contextmanager
def composed(folder, up="up -d --wait", **variables):
    project = f"debug-broker-test-{(port := free_port())}"
    env = clean_environment(port=port) | {"COMPOSE_PROJECT_NAME": project} | variables

    def compose(words):
        done = subprocess.run(
            ["docker", "compose", *words.split()], cwd=folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0 or " explain " in words, done.stdout + done.stderr
        return done.stdout + done.stderr

    compose.project = project
    try:
        compose(up)
        eventually(lambda: "serving;" in compose("logs broker"))
        yield compose
    finally:
        compose("down --volumes")


def with_crlf(folder):
    for path in Path(folder).rglob("*"):
        if path.is_file() and ".git" not in path.parts and b"\0" not in (content := path.read_bytes()):
            path.write_bytes(content.replace(b"\n", b"\r\n"))


def test_a_windows_checkout_has_no_crlf(checkout, tmp_path):
    run("git", "clone", "--config", "core.autocrlf=true", checkout, tmp_path / "windows")
    assert "w/crlf" not in run("git", "ls-files", "--eol", cwd=tmp_path / "windows")


def test_an_image_is_the_same_from_files_with_crlf(checkout, monkeypatch):
    usual = contexts.toolchain_files(TOOLS_TOOLCHAIN)
    with_crlf(checkout)
    monkeypatch.setattr(contexts, "PACKAGE", checkout / "broker")
    monkeypatch.setattr(contexts, "bundled", checkout.joinpath)
    assert contexts.toolchain_files.__wrapped__(TOOLS_TOOLCHAIN) == usual


@pytest.mark.parametrize("file", ["compose.yaml", ".devcontainer/example/.devcontainer/compose.yaml"])
def test_selinux_lets_each_service_at_its_bind_mounts(file):
    """Under SELinux, a confined container may use neither the engine's socket nor an unlabelled folder."""
    services = yaml.safe_load((ROOT / file).read_text())["services"].values()
    binding = [
        service for service in services if any(str(mount)[0] in "$.{" for mount in service.get("volumes", ()))
    ]
    assert len(binding) >= 2
    assert all("label=disable" in service["security_opt"] for service in binding)


@pytest.mark.container
@pytest.mark.slow
def test_from_files_with_crlf_and_behind_a_proxy(checkout, python_image):
    (project := checkout / "examples/needy").mkdir()
    (project / "requirements.txt").write_text("madeone\n")
    (project / "main.py").write_text("import madeone\nprint('version', madeone.VERSION)\n")
    with closing(docker.from_env()) as engine:
        bridge = engine.networks.get("bridge").attrs["IPAM"]["Config"][0]
    host = bridge.get("Gateway") or str(ip_network(bridge["Subnet"])[1])
    with web_proxy(host) as proxy, web_server(package_index) as index:
        (checkout / ".env").write_text(
            f"BROKER_MIRRORS=python=http://outside.test:{index.server_port}/simple\n"
        )
        # Else the engine may have every step of the broker's image, and fetch nothing.
        (checkout / "LICENSE").write_text(proxy.id)
        with_crlf(checkout)
        with composed(checkout, http_proxy=proxy.url, https_proxy=proxy.url) as compose:
            # Only the image's build has run so far.
            assert any("CONNECT" in request for request in proxy.requests())
            assert "Bearer" in compose("exec -T broker debug-broker setup --print")
            assert "1. shop/catalog.py:23 in load_catalog" in compose(EXPLAIN)
            start = '{"workspace":"needy","program":"main.py","wait_seconds":50}'
            assert "version 2.0" in compose(f"exec -T broker debug-broker call start_debugging {start}")
            said = compose("exec -T broker debug-broker doctor")
            assert "warn  checkout: This checkout has CRLF" in said and "ok    proxy" in said
    assert docker_things(f"debug-broker.compose-project={compose.project}") == []
