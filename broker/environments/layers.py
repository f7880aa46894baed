"""Opens sandboxes that start with cached archives' files. A large one is unpacked once, and then mounted."""

import asyncio
import time
from collections.abc import AsyncIterable, Callable, Sequence
from dataclasses import dataclass, replace

import structlog

from broker.environments.archives import Archives
from broker.environments.growing_file import GrowingFile
from broker.environments.shared_work import SharedWork
from broker.errors import NotFound, Unavailable
from broker.sandboxes.backend import Image, MountsLayers
from broker.sandboxes.in_use import Sandboxes
from broker.sandboxes.sandbox import Sandbox
from broker.settings import Settings
from broker.settings.kinds import MIB

log = structlog.get_logger()

# Unpacking less takes no longer than the engine needs for the mounts.
_SMALLEST_BYTES = 16 * MIB


@dataclass
class _Layer:
    name: str
    used: float


class Layers:
    def __init__(self, sandboxes: Sandboxes, archives: Archives, settings: Settings) -> None:
        self._sandboxes, self._archives, self._settings = sandboxes, archives, settings
        backend = sandboxes.backend
        self._can_mount = (
            isinstance(backend, MountsLayers) and backend.can_mount_layers and settings.pool_size > 0
        )
        # By the archive, and the image, which decides whose the files are.
        self._layers: dict[tuple[str, str], _Layer] = {}
        self._work = SharedWork()

    async def to_mount(self, archives: Sequence[str]) -> list[str]:
        sizes = (
            await asyncio.to_thread(self._archives.sizes, archives) if self._can_mount and archives else {}
        )
        return [archive for archive in archives if sizes.get(archive, 0) >= _SMALLEST_BYTES]

    async def open(
        self, name: str, image: Image, archives: Sequence[str], on_lost: Callable[[str], None]
    ) -> Sandbox:
        """Whether or not this succeeds, the caller must discard the name."""
        mounted = await self.to_mount(archives)
        layers = tuple([await self._layer(archive, image) for archive in mounted])
        try:
            sandbox = await self._sandboxes.open(name, replace(image, layers=layers), on_lost)
        except (Unavailable, NotFound) as error:
            if not mounted:
                raise
            await self._sandboxes.discard(name)
            await self._remove([(archive, image.identity) for archive in mounted])
            sandbox, mounted = await self._sandboxes.open(name, image, on_lost), []
            if isinstance(error, Unavailable):
                log.warning("the engine cannot mount overlays, so archives are unpacked", cause=str(error))
                self._can_mount = False
        await self.unpack([archive for archive in archives if archive not in mounted], sandbox)
        return sandbox

    async def unpack(self, archives: Sequence[str], sandbox: Sandbox) -> None:
        for archive in archives:
            await sandbox.unpack(self._archives.parts(archive))

    def fill_early(self, archive: str, image: Image, draft: GrowingFile, size: int) -> None:
        """Fills an archive's layer while it is being written, so that a session need not wait for both."""
        if self._can_mount and size >= _SMALLEST_BYTES:
            parts = draft.parts()
            self._work.start(repr((archive, image.identity)), lambda _: self._fill(archive, image, parts))

    async def evict(self) -> None:
        """Removes the layers that are idle, or whose archive is gone."""
        if self._layers:
            stored = await asyncio.to_thread(self._archives.sizes, [archive for archive, _ in self._layers])
            oldest = time.monotonic() - self._settings.pool_idle_seconds
            await self._remove(
                [key for key, layer in self._layers.items() if layer.used < oldest or key[0] not in stored]
            )

    async def close(self) -> None:
        await self._work.cancel()
        await self._sandboxes.close()  # a layer can go only after the sandboxes that have it mounted
        await self._remove(list(self._layers))

    async def _layer(self, archive: str, image: Image) -> str:
        key = archive, image.identity
        while key not in self._layers:
            await self._work.join(
                repr(key), lambda _: self._fill(archive, image, self._archives.parts(archive)), lambda _: None
            )
        self._layers[key].used = time.monotonic()
        return self._layers[key].name

    async def _fill(self, archive: str, image: Image, parts: AsyncIterable[bytes]) -> None:
        """A sandbox does the unpacking, since the archive's content came from the project's code."""
        name = self._sandboxes.new_name("layer")
        try:
            sandbox = await self._sandboxes.open(name, replace(image, is_layer=True), lambda _: None)
            await sandbox.unpack(parts)
            await self._sandboxes.freeze(name)
        except BaseException:
            self._sandboxes.discard_soon(name)
            raise
        self._layers[archive, image.identity] = _Layer(name, time.monotonic())

    async def _remove(self, keys: Sequence[tuple[str, str]]) -> None:
        """One that is still mounted is left as an orphan, which the reconciler removes when it is free."""
        for key in keys:
            if layer := self._layers.pop(key, None):
                await self._sandboxes.discard(layer.name)
