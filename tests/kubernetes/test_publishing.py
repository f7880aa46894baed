"""`images build --registry`, against a real registry on loopback."""

from contextlib import closing, suppress

import docker
import httpx2
import pytest

from broker.environments.registry import published_name
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from tests.kubernetes.cluster import build_images
from tests.support.brokers import build_image, eventually, free_port
from tests.support.servers import web_server

DOCKERFILE = r"""
    FROM debian:trixie-slim
    RUN apt-get update && apt-get install -y --no-install-recommends docker-registry
    RUN printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: /tmp}}\nhttp: {addr: ":5000"}' >/config
    CMD ["docker-registry", "serve", "/config"]
"""


@pytest.fixture
def engine():
    with closing(docker.from_env()) as client:
        yield client


@pytest.fixture
def registry(engine):
    port = free_port()
    image = build_image("debug-broker-test-registry", DOCKERFILE)
    server = engine.containers.run(image, detach=True, ports={5000: ("127.0.0.1", port)})
    try:
        eventually(lambda: b"listening on" in server.logs())
        yield f"127.0.0.1:{port}"
    finally:
        server.remove(force=True)
        for image in engine.images.list(f"127.0.0.1:{port}/team/*"):
            for tag in [tag for tag in image.tags if tag.startswith(f"127.0.0.1:{port}/")]:
                with suppress(docker.errors.APIError):
                    engine.images.remove(tag)


@pytest.mark.container
@pytest.mark.slow
def test_they_are_pushed_under_the_names_that_a_broker_asks_for(registry, engine, tmp_path):
    names = build_images(
        tmp_path, "python", "--registry", f"{registry}/team", "--tag", "rc1", "--push"
    ).stdout.split()
    assert names == [f"{registry}/team/debug-broker:rc1", published_name(f"{registry}/team", TOOLS_TOOLCHAIN)]
    for name in names:
        path, tag = name.removeprefix(registry).split(":")
        accept = {"Accept": "application/vnd.docker.distribution.manifest.v2+json"}
        manifest = httpx2.get(f"http://{registry}/v2{path}/manifests/{tag}", headers=accept).json()
        assert manifest["config"]["digest"] == engine.images.get(name).id


@pytest.mark.container
@pytest.mark.slow
def test_a_refused_push_says_what_to_do(engine, tmp_path):
    with web_server(lambda _: (403, {}, b"")) as server:
        registry = f"127.0.0.1:{server.server_port}"
        done = build_images(tmp_path, "python", "--registry", registry, "--no-broker", "--push", check=False)
    engine.images.remove(published_name(registry, TOOLS_TOOLCHAIN))
    assert (done.returncode, done.stdout) == (1, "")
    assert "`docker login`" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--push"], "need --registry"),
        (["--registry", "https://registry.example"], "no scheme"),
        (["--registry", "registry.example", "--tag", "a:b"], "is not a tag"),
    ],
)
def test_a_bad_destination_is_refused_before_any_build(tmp_path, arguments, advice):
    done = build_images(tmp_path, "python", *arguments, check=False)
    assert done.returncode == 1
    assert advice in done.stderr
