"""Builds, pulls and pushes images with the engine, and reports progress."""

import asyncio
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import IO, Any

import structlog
from docker.utils.config import load_general_config
from docker.utils.json_stream import json_stream
from docker.utils.proxy import ProxyConfig

from broker.environments.build_log import BuildLog
from broker.environments.logins import Logins
from broker.environments.shared_work import Progress, SharedWork
from broker.errors import InvalidRequest, Unavailable
from broker.outbound.upstream import Upstream
from broker.sandboxes.docker.engine import Engine, EngineRefusal, require_success

log = structlog.get_logger()

CHECK_REGISTRIES = "\nCheck that the engine can reach package registries, or set HTTPS_PROXY for the broker."
_CLASSIC, _BUILDKIT = "1", "2"

# Makes the tar file to build from.
Context = Callable[[Progress], AbstractAsyncContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Confinement:
    """A build's steps have only this container's network, and this much memory."""

    container: str
    memory_bytes: int


class Builds:
    def __init__(self, engine: Engine, logins: Logins) -> None:
        self._engine = engine
        self._logins = logins
        self._work = SharedWork()
        self._closed = False

    async def build(
        self,
        tag: str,
        context: Context,
        arguments: Mapping[str, str],
        title: str,
        progress: Progress,
        *,
        platform: str | None = None,
        confinement: Confinement | None = None,
    ) -> None:
        """The images that it starts from must be there, since the engine is given no login."""

        async def attempt(packed: IO[bytes], builder: str, said: BuildLog, tell: Progress) -> str | None:
            def events(api: Any) -> Iterator[dict[str, Any]]:
                if confinement:
                    options = self._confined(api, confinement) | {"buildargs": json.dumps(dict(arguments))}
                else:
                    options = self._open(api, arguments)
                packed.seek(0)
                usual = {"t": tag, "version": builder, "forcerm": True, "platform": platform}
                return _post_build(api, packed, usual | options)

            return await self._follow(events, f"{title}, which happens once", tell, said)

        async def build(tell: Progress) -> None:
            # BuildKit cannot join a container's network.
            is_buildkit = self._engine.facts.prefers_buildkit and not confinement
            async with context(tell) as packed:
                failure = await attempt(
                    packed, _BUILDKIT if is_buildkit else _CLASSIC, said := BuildLog(), tell
                )
                # With containerd's image store, BuildKit takes no uploaded files before Docker 28.
                if failure and is_buildkit and not said.has_begun:
                    log.info("BuildKit could not begin, so the classic builder is used", cause=failure)
                    failure = await attempt(packed, _CLASSIC, BuildLog(), tell)
            if failure and "exec format error" in failure:
                raise Unavailable(
                    f"{title} failed: the engine cannot run {platform or 'the base image'}. Build on a "
                    "machine of that kind, or install QEMU's emulators (Debian's qemu-user-static)."
                )
            if failure:
                raise Unavailable(f"{title} failed: {failure}{CHECK_REGISTRIES}")
            log.info("built an image", image=tag)

        await self._work.join(tag, build, progress)

    async def pull(self, name: str, progress: Progress, platform: str | None = None) -> None:
        async def pull(tell: Progress) -> None:
            login, problem = await asyncio.to_thread(self._logins.for_image, name)
            options = {"auth_config": login, "platform": platform, "stream": True, "decode": True}
            try:
                failure = await self._follow(lambda api: api.pull(name, **options), f"pulling {name}", tell)
            except EngineRefusal as refusal:
                failure = str(refusal)
            if failure:
                advice = problem or "Check its name. A private one needs `debug-broker images login`."
                raise InvalidRequest(f"The image {name} is not here and cannot be pulled. {advice} {failure}")

        await self._work.join(name, pull, progress)

    async def push(self, name: str, progress: Progress) -> None:
        login, problem = await asyncio.to_thread(self._logins.for_image, name)
        if failure := await self._follow(
            lambda api: api.push(name, auth_config=login, stream=True, decode=True),
            f"pushing {name}",
            progress,
        ):
            advice = problem or "Check the registry's name, and `docker login` to it."
            raise Unavailable(f"Could not push {name}: {failure}\n{advice}")

    async def close(self) -> None:
        self._closed = True
        await self._work.cancel()

    def _open(self, api: Any, arguments: Mapping[str, str]) -> dict[str, object]:
        """The options of a build that has the engine's network, and the proxy if there is one."""
        upstream, proxies = Upstream.configured(), load_general_config().get("proxies", {})
        dockers = ProxyConfig.from_dict(proxies.get(api.base_url) or proxies.get("default", {}))
        variables = upstream.variables or dockers.get_environment()
        options: dict[str, object] = {"buildargs": json.dumps({**variables, **arguments})}
        if upstream.is_on_loopback:
            options["networkmode"] = "host"
        return options

    def _confined(self, api: Any, confinement: Confinement) -> dict[str, object]:
        capped = ("memory", "memswap") if self._engine.facts.has_limits else ()
        limits: dict[str, object] = dict.fromkeys(capped, confinement.memory_bytes)
        if not self._engine.facts.is_podman:
            return limits | {"networkmode": f"container:{confinement.container}"}
        # Podman takes that mode for the host's network, so it is given the namespace itself.
        namespace = f"/proc/{api.inspect_container(confinement.container)['State']['Pid']}/ns/net"
        return limits | {"nsoptions": json.dumps([{"Name": "network", "Path": namespace}])}

    async def _follow(
        self,
        events: Callable[[Any], Iterable[dict[str, Any]]],
        title: str,
        tell: Progress,
        build_log: BuildLog | None = None,
    ) -> str | None:
        """Reports progress. On failure, returns the error with the last lines before it."""
        loop = asyncio.get_running_loop()

        def announce(step: str) -> None:
            log.info(title, step=step)
            tell(f"{title} ({step})")

        def follow(api: Any) -> str | None:
            said = build_log or BuildLog()
            for event in events(api):
                error = event.get("error") or event.get("errorDetail", {}).get("message")
                if error or self._closed:
                    return "\n  ".join([str(error or "the broker is stopping").strip()[-200:], *said.recent])
                if step := said.read(event):
                    loop.call_soon_threadsafe(announce, step)
            return None

        tell(title)
        return await self._engine.call(follow, is_build=True)


def _post_build(api: Any, context: IO[bytes], options: Mapping[str, object]) -> Iterator[dict[str, Any]]:
    """The SDK's own call knows neither BuildKit nor Podman's options, and runs every credential helper."""
    url, headers = f"{api.base_url}/v{api.api_version}/build", {"Content-Type": "application/x-tar"}
    with api.post(url, params=options, data=context, headers=headers, stream=True, timeout=None) as response:
        require_success(response)
        events: Iterator[Any] = json_stream(response.iter_content(None))
        yield from events
