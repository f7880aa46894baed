"""Volumes with the broker's tools, for sandboxes whose image does not have them."""

import asyncio
from typing import Any

from broker.sandboxes.docker.container import TOOLS_LABEL
from broker.sandboxes.docker.engine import Engine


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
            container = api.create_container_from_config(config)["Id"]
            try:
                # Docker fills an empty volume from the image at `create`, and Podman at `start`.
                if self._engine.facts.is_podman:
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
