"""How engines are found, logged in to and built with."""

import asyncio
import hashlib
import io
import json
import resource
import socket
import subprocess
import tarfile
from base64 import b64encode
from contextlib import asynccontextmanager, closing
from dataclasses import replace

import docker
import pytest
from typer.testing import CliRunner

from broker.cli import images
from broker.environments.builds import Builds
from broker.environments.contexts import pack
from broker.environments.images import DockerImages
from broker.environments.logins import Logins
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.errors import Unavailable
from broker.sandboxes.docker import sockets
from broker.sandboxes.docker.engine import Engine
from broker.sandboxes.docker.facts import EngineFacts
from broker.settings import Settings
from broker.store.folder import DataFolder
from tests.platforms.servers import private_registry
from tests.support.agent import connect
from tests.support.brokers import COMMAND, HostBroker, free_port
from tests.support.engines import other_engine

pytestmark = [pytest.mark.container, pytest.mark.slow]

LOGIN = {"username": "ada", "password": "made-up-7"}


@pytest.fixture(params=["usual", "buildkit", "docker", "podman"])
def engine(request, monkeypatch):
    if request.param in ("docker", "podman"):
        monkeypatch.setenv("DOCKER_HOST", other_engine(request.param))
    with closing(Engine()) as opened:
        # Docker 20.10 has BuildKit, and does not prefer it.
        if request.param == "buildkit":
            opened.facts = replace(opened.facts, prefers_buildkit=True)
        opened.kind = request.param
        yield opened


@pytest.fixture(scope="module")
def client():
    with closing(docker.from_env()) as opened:
        yield opened


@pytest.fixture(scope="module")
def registry(client):
    with private_registry(*LOGIN.values()) as address:
        yield address
    for tag in [tag for image in client.images.list() for tag in image.tags if tag.startswith(address)]:
        client.images.remove(tag)


@pytest.fixture
def desktops_config(tmp_path, monkeypatch):
    """As Docker Desktop writes it, with helpers that are not on the PATH."""
    config = {"auths": {"other.example": {}}, "credsStore": "desktop", "credHelpers": {"a.example": "gone"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))


async def build(engine, folder, dockerfile, **options):
    @asynccontextmanager
    async def context(_):
        pack({"Dockerfile": dockerfile.encode()}, {}, packed := io.BytesIO())
        yield packed

    builds, steps = Builds(engine, Logins(DataFolder(folder))), []
    await builds.build("debug-broker-test-build", context, {}, "building", steps.append, **options)
    await asyncio.sleep(0)
    return steps


async def test_a_build_shows_its_steps_and_why_it_failed(engine, tmp_path, desktops_config):
    assert engine.kind == "usual" or engine.facts.prefers_buildkit is (engine.kind != "podman")
    steps = await build(engine, tmp_path, f"FROM debian:trixie-slim\nRUN echo {free_port()}")
    assert "building, which happens once (step 2/2)" in steps
    with pytest.raises(Unavailable, match="the reason is 42") as failure:
        await build(engine, tmp_path, "FROM debian:trixie-slim\nRUN echo the reason is $((6 * 7)); exit 1")
    assert engine.kind != "buildkit" or "[2/2] RUN" in str(failure.value)


def test_a_devcontainer_is_built_where_buildkit_is_the_default(newer_docker_broker, project):
    image = newer_docker_broker.cli("images", "build", "python").stdout.strip()
    project.write('{"build": {"dockerfile": "Dockerfile"}}', ".devcontainer/devcontainer.json")
    project.write(f"FROM {image}\nUSER root\nRUN ls /sys/class/net >/links", ".devcontainer/Dockerfile")
    with connect(newer_docker_broker, project) as agent:
        assert "links ['lo']" in agent.start("print('links', open('/links').read().split())")
        agent.stop_all()


def test_a_program_may_open_more_than_the_engines_1024_files(newer_docker_broker, project):
    with closing(docker.DockerClient(other_engine("docker"))) as client:
        assert client.containers.run("debian:trixie-slim", "sh -c 'ulimit -n'", remove=True) == b"1024\n"
    with connect(newer_docker_broker, project) as agent:
        assert "opened 3000" in agent.start("print('opened', len([open('/dev/null') for _ in range(3000)]))")
        agent.stop_all()


def test_the_broker_raises_its_own_limit_on_open_files(tmp_path):
    broker = HostBroker(tmp_path, tmp_path)
    broker.command = ["prlimit", "--nofile=256:3000", *COMMAND]
    try:
        assert resource.prlimit(broker.start().process.pid, resource.RLIMIT_NOFILE) == (3000, 3000)
        assert "warn  open files: The hard limit is 3000" in broker.cli("doctor").stdout
    finally:
        broker.stop()


def test_a_private_image_is_pulled_with_the_brokers_own_login(
    tmp_path, projects, project, python_image, registry, client, desktops_config
):
    def log_in(password):
        command = [*COMMAND, "images", "login", registry, "-u", "ada"]
        return subprocess.run(command, env=broker.env, input=password, capture_output=True, text=True)

    client.images.get("debian:trixie-slim").tag(name := f"{registry}/private:1")
    client.images.push(name, auth_config=LOGIN)
    client.images.remove(name)
    project.write(f'image = "{name}"', ".debug-broker.toml")
    project.write("print(1)")
    broker = HostBroker(tmp_path, projects, "docker")
    assert "docker-credential-desktop, which could not be run" in broker.cli("doctor").stdout
    try:
        with connect(broker.start(), project) as agent:
            assert "docker-credential-desktop" in agent.fails_to_start(program="main.py")
            assert "Nothing was saved" in log_in("wrong").stderr
            assert log_in(f"{LOGIN['password']}\n").returncode == 0
            assert "The image has no python3" in agent.fails_to_start(program="main.py")
    finally:
        broker.stop()
    assert (broker.data / "registry-logins.json").stat().st_mode & 0o077 == 0
    broker.cli("images", "logout", registry)
    assert "There is no login" in broker.cli("images", "logout", registry, check=False).stderr


def test_a_login_in_dockers_file_is_used_although_its_helper_is_missing(tmp_path, monkeypatch):
    config = {"auths": {"registry.example": {"auth": b64encode(b"ada:pw").decode()}}, "credsStore": "desktop"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    login, problem = Logins(DataFolder(tmp_path)).for_image("registry.example/team/app:1")
    assert (login["username"], login["password"], problem) == ("ada", "pw", "")


def arm_image(name):
    """As `docker save` writes one. Its shell is an empty file, which no kernel can run."""

    def tar(files):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
            for path, content in files.items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(content), 0o755
                archive.addfile(member, io.BytesIO(content))
        return packed.getvalue()

    layer = tar({"bin/sh": b""})
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    config = {"architecture": "arm64", "os": "linux", "config": {}, "rootfs": layers}
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    return tar(
        {
            "layer.tar": layer,
            "config.json": json.dumps(config).encode(),
            "manifest.json": json.dumps(manifest).encode(),
        }
    )


async def test_an_image_for_another_platform_is_of_that_platform_or_is_not_made(tmp_path, registry, client):
    arm, amd = f"{registry}/base:arm", f"{registry}/base:amd"
    client.images.load(arm_image(arm))
    client.images.get("debian:trixie-slim").tag(amd)
    for name in (arm, amd):
        client.images.push(name, auth_config=LOGIN)
    client.images.get("debian:trixie-slim").tag(arm, force=True)  # as a native build leaves it
    Logins(DataFolder(tmp_path)).save(registry, *LOGIN.values())

    async def build_on(base, step):
        foreign = DockerImages(engine, Settings(data_dir=tmp_path, base_image=base), "linux/arm64")
        files = {"Dockerfile": f"ARG BASE_IMAGE\nFROM $BASE_IMAGE\n{step}".encode()}
        await foreign._build(tag := f"{registry}/built:{free_port()}", files, (), "building", lambda _: None)
        return client.images.get(tag).attrs["Architecture"]

    with closing(Engine()) as engine:
        assert await build_on(arm, "COPY Dockerfile /") == "arm64"
        with pytest.raises(Unavailable, match=r"cannot run linux/arm64.*QEMU"):
            await build_on(arm, "RUN true")
        with pytest.raises(Unavailable, match="linux/amd64"):
            await build_on(amd, "RUN true")
        native, foreign = (DockerImages(engine, Settings(), platform) for platform in (None, "linux/arm64"))
        assert foreign._tag(TOOLS_TOOLCHAIN) != native._tag(TOOLS_TOOLCHAIN)


def test_an_arm_laptop_must_name_the_clusters_platform(monkeypatch):
    read = EngineFacts.read
    monkeypatch.setattr(EngineFacts, "read", lambda api: replace(read(api), platform="linux/arm64"))
    done = CliRunner().invoke(images.app, ["build", "python", "--registry", "127.0.0.1:1/team", "--push"])
    assert "Pass --platform linux/amd64" in str(done.exception)


def test_an_engine_is_found_at_its_usual_place_unless_one_is_named(monkeypatch, tmp_path_factory):
    home = tmp_path_factory.mktemp("h")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    others = sockets.usual_sockets()[3:]
    monkeypatch.setattr(sockets, "usual_sockets", lambda: others)
    assert "DOCKER_HOST" not in sockets.engine_environment()
    (colima := home / ".colima/default/docker.sock").parent.mkdir(parents=True)
    with socket.create_server(str(colima), family=socket.AF_UNIX):
        assert sockets.engine_environment()["DOCKER_HOST"] == f"unix://{colima}"
        monkeypatch.setenv("DOCKER_HOST", "unix:///named.sock")
        assert sockets.engine_environment()["DOCKER_HOST"] == "unix:///named.sock"
