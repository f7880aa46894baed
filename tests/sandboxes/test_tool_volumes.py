"""Several brokers may share an engine, and so the volumes that hold their tools."""

import asyncio
import uuid
from contextlib import closing

import docker
import pytest

from broker.environments.tool_volumes import ToolVolumes
from broker.sandboxes.docker.engine import Engine

pytestmark = pytest.mark.container

FOLDER = "/opt/debug-broker"


@pytest.fixture
def client():
    with closing(docker.from_env()) as opened:
        yield opened


@pytest.fixture
def image(client, python_image):
    """Python's, under a tag that has no volume yet."""
    tag = uuid.uuid4().hex[:12]
    client.api.tag(python_image, "debug-broker-test-tools", tag)
    yield f"debug-broker-test-tools:{tag}"
    client.api.remove_volume(f"debug-broker-tools-{tag}")
    client.api.remove_image(f"debug-broker-test-tools:{tag}")


@pytest.fixture
def files(client, image):
    """Lists a folder at once, in a container that has the volume at /mnt."""
    volume = f"debug-broker-tools-{image.partition(':')[2]}"
    container = client.containers.run(image, "sleep infinity", detach=True, volumes=[f"{volume}:/mnt:ro"])
    yield lambda folder: sorted(container.exec_run(f"find {folder} -printf '%P %y\\n'").output.splitlines())
    container.remove(force=True)


async def fill_and_list(image, files, delay=0):
    with closing(Engine()) as engine:
        await asyncio.sleep(delay)
        await ToolVolumes(engine).filled(image, FOLDER)
    return await asyncio.to_thread(files, "/mnt")


def test_each_of_the_brokers_that_fill_a_volume_at_once_finds_it_whole(image, files):
    async def together():
        return await asyncio.gather(*(fill_and_list(image, files, delay) for delay in (0, 0, 0.05, 0.1)))

    assert [found == files(FOLDER) for found in asyncio.run(together())] == [True] * 4


def test_a_broker_that_was_killed_as_it_filled_one_holds_up_no_other(client, image, files):
    client.containers.create(image, name=f"debug-broker-tools-{image.partition(':')[2]}")
    assert asyncio.run(fill_and_list(image, files)) == files(FOLDER)
    assert not client.containers.list(all=True, filters={"name": image.partition(":")[2]})
