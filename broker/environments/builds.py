"""Builds, pulls and pushes images with the Docker engine, and reports progress."""

import asyncio
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import IO, Any

import structlog

from broker.environments.shared_work import Progress, SharedWork
from broker.errors import InvalidRequest, Unavailable
from broker.sandboxes.docker.engine import Engine, EngineRefusal

log = structlog.get_logger()

CHECK_REGISTRIES = "\nCheck that the engine can reach package registries."
_LINES_OF_FAILURE = 15

# Makes the tar file to build from.
Context = Callable[[Progress], AbstractAsyncContextManager[IO[bytes]]]


class Builds:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._work = SharedWork()
        self._closed = False

    async def build(
        self,
        tag: str,
        context: Context,
        arguments: Mapping[str, str],
        title: str,
        progress: Progress,
        **limits: object,
    ) -> None:
        async def build(tell: Progress) -> None:
            def events(api: Any) -> Any:
                source = {"fileobj": packed, "custom_context": True, "buildargs": dict(arguments)}
                return api.build(tag=tag, forcerm=True, decode=True, timeout=None, **source, **limits)

            async with context(tell) as packed:
                failure = await self._follow(events, f"{title}, which happens once", tell)
            if failure:
                raise Unavailable(f"{title} failed: {failure}{CHECK_REGISTRIES}")
            log.info("built an image", image=tag)

        await self._work.join(tag, build, progress)

    async def pull(self, name: str, progress: Progress) -> None:
        async def pull(tell: Progress) -> None:
            try:
                failure = await self._follow(
                    lambda api: api.pull(name, stream=True, decode=True), f"pulling {name}", tell
                )
            except EngineRefusal as refusal:
                failure = str(refusal)
            if failure:
                raise InvalidRequest(
                    f"The image {name} is not here and cannot be pulled. "
                    f"Check its name, or `docker pull` it. {failure}"
                )

        await self._work.join(name, pull, progress)

    async def push(self, name: str, progress: Progress) -> None:
        if failure := await self._follow(
            lambda api: api.push(name, stream=True, decode=True), f"pushing {name}", progress
        ):
            raise Unavailable(
                f"Could not push {name}: {failure}\nCheck the registry's name, and `docker login` to it."
            )

    async def close(self) -> None:
        self._closed = True
        await self._work.cancel()

    async def _follow(
        self, events: Callable[[Any], Iterable[dict[str, Any]]], title: str, tell: Progress
    ) -> str | None:
        """Reports progress. On failure, returns the error with the last lines before it."""
        loop = asyncio.get_running_loop()

        def announce(step: str) -> None:
            log.info(title, step=step)
            tell(f"{title} ({step})")

        def follow(api: Any) -> str | None:
            recent: deque[str] = deque(maxlen=_LINES_OF_FAILURE)
            for event in events(api):
                if "error" in event or self._closed:
                    return "\n  ".join([str(event.get("error", "the broker is stopping"))[-200:], *recent])
                text = re.sub(r"\x1b\[\d+m", "", event.get("stream", "")).strip()
                recent.extend(line[:200] for line in text.splitlines())
                if text.startswith("Step "):
                    loop.call_soon_threadsafe(announce, text.partition(" : ")[0].lower())
            return None

        tell(title)
        return await self._engine.call(follow, is_build=True)
