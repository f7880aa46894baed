"""The sandboxes that this broker has in use, on whichever backend."""

import asyncio
import hashlib
import secrets
from collections.abc import Awaitable, Callable

import structlog

from broker.auth.keys import Keys
from broker.errors import BrokerError, InvalidRequest, Unavailable
from broker.link.client import Channel, Link
from broker.sandboxes.backend import Backend, Image, MountsLayers
from broker.sandboxes.sandbox import Sandbox
from broker.settings import Settings
from broker.tasks import Tasks

log = structlog.get_logger()

# More would only take the CPUs from sessions that are under way.
_REMOVALS_AT_ONCE = 3


class Sandboxes:
    def __init__(self, backend: Backend, keys: Keys, settings: Settings) -> None:
        self.backend = backend
        # This goes in the name of each sandbox made here, so that other replicas leave it alone.
        self.mark = secrets.token_hex(3)
        self._keys = keys
        self._settings = settings
        self._tasks = Tasks()
        self._starts: dict[str, asyncio.Task[Channel]] = {}
        self._links: dict[str, Link] = {}
        self._removals = asyncio.Semaphore(_REMOVALS_AT_ONCE)

    async def open(self, name: str, image: Image, on_lost: Callable[[str], None]) -> Sandbox:
        """Whether or not this succeeds, the caller must `discard` the name."""
        verifier = hashlib.sha256(self._keys.sign("link", name).encode()).hexdigest()
        self._starts[name] = self._tasks.spawn(self.backend.start(name, image, verifier))
        sandbox, uid = await self._greet(name, on_lost, 0)
        if uid == 0 and image.user:
            raise InvalidRequest(f"The user {image.user} is root in {image.name}. Name another, or none.")
        return sandbox

    async def reach(self, name: str, lease: int, on_lost: Callable[[str], None]) -> Sandbox:
        """Connects to a sandbox that is already running. The caller must `discard` or `release` the name."""

        async def channel() -> Channel:
            if found := await self.backend.reach(name):
                return found
            raise BrokerError("its container or supervisor ended")

        await self.release(name)
        self._starts[name] = self._tasks.spawn(channel())
        return (await self._greet(name, on_lost, lease))[0]

    async def release(self, name: str) -> None:
        """Disconnects from the sandbox, and leaves it running."""
        self._starts.pop(name, None)
        if link := self._links.pop(name, None):
            await link.close()

    async def freeze(self, name: str) -> None:
        """Makes a layer ready to be mounted. The caller must still `discard` the name."""
        assert isinstance(self.backend, MountsLayers)
        await self._links[name].close()
        await self.backend.freeze(name)

    def new_name(self, kind: str) -> str:
        return f"{kind}-{secrets.token_hex(4)}-{self.mark}"

    async def _greet(self, name: str, on_lost: Callable[[str], None], lease: int) -> tuple[Sandbox, int]:
        link = self._links[name] = Link(await asyncio.shield(self._starts[name]), on_lost, lease)
        greeting = await link.greet(self._keys.sign("link", name), self._settings.sandbox_silence_seconds)
        places = (str(greeting[key]) for key in ("workspace", "home", "scratch", "path"))
        return Sandbox(link, self.backend.tools, self.backend.supervisor, *places), greeting["uid"]

    def discard_soon(self, name: str) -> None:
        self._tasks.spawn(self.discard(name))

    async def close(self) -> None:
        await self._tasks.drain()

    async def discard(self, name: str) -> None:
        """Never fails: what cannot be removed now is an orphan for the next sweep."""
        start = self._starts.get(name)
        if start is None:
            return
        # Wait for the start, which cannot be cancelled and could create the container after its removal.
        await asyncio.wait([start])
        if link := self._links.pop(name, None):
            await link.close()
        elif start.exception() is None:
            start.result().writer.close()
        await self._remove(name)
        self._starts.pop(name, None)

    async def sweep(self, spared: Callable[[set[str]], Awaitable[set[str]]]) -> list[str]:
        """Remove this deployment's sandboxes that are not in use here, less those that are `spared`."""
        in_use = set(self._starts)
        strays = await self.backend.names() - in_use - set(self._starts)
        others = await spared(strays) if strays else set()
        orphans = sorted(strays - others - set(self._starts))
        return [name for name in orphans if await self._remove(name)]

    async def _remove(self, name: str) -> bool:
        try:
            async with self._removals:
                await self.backend.remove(name)
        except Unavailable as error:
            log.warning("could not remove a sandbox; will try again", sandbox=name, cause=str(error))
            return False
        return True
