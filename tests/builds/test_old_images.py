"""Which images a broker removes. These have a kind of their own, so that no real one is touched."""

import secrets
import time
from contextlib import closing

import docker
import pytest

from broker.environments import old_images
from broker.sandboxes.docker.container import TOOLS_LABEL
from tests.support.brokers import build_image

pytestmark = [pytest.mark.slow, pytest.mark.container]

HOUR, MONTH = 3600, 30 * 86400


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(old_images, "_DERIVED", ("madeupderived",))
    with closing(docker.from_env()) as engine:
        yield engine.api
        for image in engine.api.images("debug-broker-madeup*"):
            for tag in image["RepoTags"]:
                engine.api.remove_image(tag, force=True)


def made(kind, base):
    name = secrets.token_hex(6)
    return build_image(f"debug-broker-{kind}:{name}", f"FROM {base}\nUSER root\nRUN touch /{name}")


def test_a_replaced_image_goes_with_what_was_made_from_it_once_nobody_uses_it(api, python_image):
    old, in_use = made("madeup", python_image), made("madeup", python_image)
    on_old, elsewhere = made("madeupderived", old), made("madeupderived", python_image)
    volume = api.create_volume(labels={TOOLS_LABEL: old})["Name"]
    container = api.create_container(in_use, "true")

    def removed_after(seconds, current):
        return set(old_images.remove_old(api, {"madeup": current}, MONTH, time.time() + seconds))

    try:
        assert not removed_after(2 * HOUR, "debug-broker-madeup:000000000000")
        current = made("madeup", python_image)
        assert not removed_after(HOUR / 2, current)
        assert removed_after(2 * HOUR, current) == {old, on_old}
        assert volume not in [found["Name"] for found in api.volumes()["Volumes"]]
    finally:
        api.remove_container(container)
    assert removed_after(2 * MONTH, current) == {in_use, elsewhere}
