"""How engines are found, logged in to and built with."""

import asyncio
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


@pytest.fixture(params=["usual", "docker", "podman"])
def engine(request, monkeypatch):
    if request.param != "usual":
        monkeypatch.setenv("DOCKER_HOST", other_engine(request.param))
    with closing(Engine()) as opened:
        yield opened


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
    assert engine.facts.prefers_buildkit is (not engine.facts.is_podman and engine.facts.version >= "23")
    steps = await build(engine, tmp_path, f"FROM debian:trixie-slim\nRUN echo {free_port()}")
    assert "building, which happens once (step 2/2)" in steps
    with pytest.raises(Unavailable, match="the reason is 42"):
        await build(engine, tmp_path, "FROM debian:trixie-slim\nRUN echo the reason is $((6 * 7)); exit 1")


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
    tmp_path, projects, project, python_image, desktops_config
):
    broker = HostBroker(tmp_path, projects, "docker")
    with private_registry("ada", "made-up-7") as registry, closing(docker.from_env()) as client:
        client.images.get("debian:trixie-slim").tag(name := f"{registry}/private:1")
        client.images.push(name, auth_config={"username": "ada", "password": "made-up-7"})
        client.images.remove(name)
        project.write(f'image = "{name}"', ".debug-broker.toml")
        project.write("print(1)")

        def log_in(password):
            return subprocess.run(
                [*COMMAND, "images", "login", registry, "-u", "ada"],
                env=broker.env,
                input=password,
                capture_output=True,
                text=True,
            )

        assert "docker-credential-desktop, which could not be run" in broker.cli("doctor").stdout
        try:
            with connect(broker.start(), project) as agent:
                assert "docker-credential-desktop" in agent.fails_to_start(program="main.py")
                assert "Nothing was saved" in log_in("wrong").stderr
                assert log_in("made-up-7\n").returncode == 0
                assert "The image has no python3" in agent.fails_to_start(program="main.py")
        finally:
            broker.stop()
            client.images.remove(name, force=True)
    assert (broker.data / "registry-logins.json").stat().st_mode & 0o077 == 0
    broker.cli("images", "logout", registry)
    assert "There is no login" in broker.cli("images", "logout", registry, check=False).stderr


def test_a_login_in_dockers_file_is_used_although_its_helper_is_missing(tmp_path, monkeypatch):
    config = {"auths": {"registry.example": {"auth": b64encode(b"ada:pw").decode()}}, "credsStore": "desktop"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    login, problem = Logins(DataFolder(tmp_path)).for_image("registry.example/team/app:1")
    assert (login["username"], login["password"], problem) == ("ada", "pw", "")


async def test_images_for_another_platform_start_from_its_base(tmp_path):
    """The base has no programs, so the build gets as far as an engine with no emulator does."""
    with private_registry("ada", "made-up-7") as registry, closing(Engine()) as engine:
        with closing(docker.from_env()) as client:
            with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
                (shell := tarfile.TarInfo("bin/sh")).mode = 0o755
                tar.addfile(shell)
            query = {"fromSrc": "-", "repo": f"{registry}/base", "platform": "linux/arm64"}
            client.api.post(f"{client.api.base_url}/images/create", params=query, data=packed.getvalue())
            client.images.push(f"{registry}/base", auth_config={"username": "ada", "password": "made-up-7"})
            client.images.get("debian:trixie-slim").tag(f"{registry}/base", force=True)
        Logins(DataFolder(tmp_path)).save(registry, "ada", "made-up-7")
        settings = Settings(data_dir=tmp_path, base_image=f"{registry}/base")
        foreign = DockerImages(engine, settings, "linux/arm64")
        assert foreign._tag(TOOLS_TOOLCHAIN) != DockerImages(engine, settings)._tag(TOOLS_TOOLCHAIN)
        with pytest.raises(Unavailable, match=r"cannot run linux/arm64.*QEMU"):
            await foreign.builtin(TOOLS_TOOLCHAIN, lambda _: None)
        await build(engine, tmp_path, f"FROM {registry}/base\nENV A=1", platform="linux/arm64")
        assert (await engine.call(lambda api: api.inspect_image("debug-broker-test-build")))[
            "Architecture"
        ] == "arm64"
        await engine.call(
            lambda api: [api.remove_image(name) for name in ("debug-broker-test-build", f"{registry}/base")]
        )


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
