"""Volumes with the broker's tools, for sandboxes whose image does not have them."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from docker.errors import APIError

from broker.sandboxes.docker.container import TOOLS_LABEL
from broker.sandboxes.docker.engine import Engine

_LONGEST_WAIT_SECONDS, _RETRY_SECONDS = 120, 0.1


class ToolVolumes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._filling = asyncio.Lock()
        # One that an earlier broker made may be empty, if that broker was killed meanwhile.
        self._filled: set[str] = set()

    async def filled(self, image: str, folder: str) -> str:
        """Returns the name of a volume that holds that folder of the image."""
        name = f"debug-broker-tools-{image.rpartition(':')[2]}"

        def fill(api: Any) -> None:
            api.create_volume(name, labels={TOOLS_LABEL: image})
            mounts = [{"Type": "volume", "Source": name, "Target": folder}]
            config = {
                "Image": image,
                "Cmd": ["true"],
                "HostConfig": {"Mounts": mounts, "NetworkMode": "none"},
            }
            # Docker fills an empty volume from the image at `create`, and Podman at `start`.
            if not self._engine.facts.is_podman:
                _create_in_turn(api, config, name)
                return
            container = api.create_container_from_config(config)["Id"]
            try:
                api.start(container)
                api.wait(container)
            finally:
                api.remove_container(container, force=True)

        async with self._filling:
            if not (
                name in self._filled
                and await self._engine.call_if_present(lambda api: api.inspect_volume(name))
            ):
                await self._engine.call(fill)
                self._filled.add(name)
        return name


def _create_in_turn(api: Any, config: dict[str, Any], name: str) -> None:
    """Docker takes a volume that another process is still filling for a full one, so the name is a lock.

    A container can be removed only once it has been made, so anyone may remove it.
    """
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while True:
        try:
            api.create_container_from_config(config, name)
            return
        except APIError as error:
            if error.status_code != 409 or time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_SECONDS)
        finally:
            with suppress(APIError):
                api.remove_container(name, force=True)
