"""Sandbox images: the broker's own, built on first use; a project's own; and either with more packages."""

import asyncio
import math
import re
import shlex
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import IO, Protocol

from broker.environments.builds import CHECK_REGISTRIES, Builds, Confinement
from broker.environments.contexts import broker_files, digest, files_digest, pack, toolchain_files
from broker.environments.logins import Logins
from broker.environments.old_images import RENEWAL_SECONDS, remove_old, renew
from broker.environments.releases import Releases
from broker.environments.shared_work import Progress
from broker.environments.tool_volumes import ToolVolumes
from broker.environments.toolchains import ADAPTER_FOLDER, TOOLS_TOOLCHAIN, Archive, Toolchain
from broker.errors import InvalidRequest, Unavailable
from broker.sandboxes.backend import Image
from broker.sandboxes.docker.container import SANDBOX_LABEL
from broker.sandboxes.docker.engine import Engine, EngineRefusal
from broker.sandboxes.layout import TOOLS
from broker.settings import Settings
from broker.store.folder import DataFolder

INSTALLING_PACKAGES = "installing system packages"
_IMAGE_NAME = re.compile(r"[a-zA-Z0-9][\w.:/@-]{0,254}")
_WITH_PACKAGES = """
FROM {image}
USER root
RUN if command -v apt-get; then apt-get update && apt-get install -y --no-install-recommends {packages}; \\
    elif command -v apk; then apk add --no-cache {packages}; \\
    elif command -v dnf; then dnf install -y {packages}; \\
    else echo "The image has no apt-get, apk or dnf."; exit 1; fi
"""


@dataclass(frozen=True)
class Defaults:
    """How an image runs by itself. The entry point is None if that cannot be known."""

    entrypoint: tuple[str, ...] | None = None
    command: tuple[str, ...] = ()
    user: str | None = None
    folder: str | None = None


class Images(Protocol):
    async def is_ready(self, toolchain: Toolchain) -> bool: ...

    async def builtin(self, toolchain: Toolchain, progress: Progress) -> Image: ...

    async def own(self, name: str, user: str | None, toolchain: Toolchain, progress: Progress) -> Image: ...

    async def with_packages(self, image: Image, packages: Sequence[str], progress: Progress) -> Image: ...

    async def service(self, name: str, progress: Progress) -> tuple[Image, Defaults]: ...


class HostToolchains:
    """The process backend has only the broker's own Python."""

    async def is_ready(self, toolchain: Toolchain) -> bool:
        return toolchain == TOOLS_TOOLCHAIN

    async def builtin(self, toolchain: Toolchain, progress: Progress) -> Image:
        if toolchain != TOOLS_TOOLCHAIN:
            raise InvalidRequest(
                "The process backend debugs only Python. Use a broker with the docker backend."
            )
        return Image(toolchain.name, f"{sys.executable} {sys.version}")

    async def own(self, name: str, user: str | None, toolchain: Toolchain, progress: Progress) -> Image:
        raise InvalidRequest("The process backend cannot run an image. Use a broker with the docker backend.")

    async def with_packages(self, image: Image, packages: Sequence[str], progress: Progress) -> Image:
        return image

    async def service(self, name: str, progress: Progress) -> tuple[Image, Defaults]:
        return await self.own(name, None, TOOLS_TOOLCHAIN, progress), Defaults()


class DockerImages:
    def __init__(self, engine: Engine, settings: Settings, platform: str | None = None) -> None:
        """With a `platform` other than the engine's, the images are for another machine."""
        self._engine = engine
        self._platform = platform or engine.facts.platform
        self._foreign_platform = [self._platform] if self._platform != engine.facts.platform else []
        self._settings = settings
        self._releases = Releases(settings)
        self._builds = Builds(engine, Logins(DataFolder(settings.data_dir)))
        self._volumes = ToolVolumes(engine)
        self._renewed: dict[str, float] = {}

    async def is_ready(self, toolchain: Toolchain) -> bool:
        try:
            tags = {self._tag(toolchain), self._tag(TOOLS_TOOLCHAIN)}
        except Unavailable:  # the first use reports the error
            return False
        return all([await self._identity(tag) for tag in tags])

    async def builtin(self, toolchain: Toolchain, progress: Progress) -> Image:
        tag, title = self._tag(toolchain), f"building the {toolchain.name} image"
        await self._build(tag, toolchain_files(toolchain), toolchain.archives, title, progress)
        if toolchain == TOOLS_TOOLCHAIN:
            return Image(tag, tag)
        return Image(tag, tag, (await self._volume(TOOLS_TOOLCHAIN, TOOLS, progress),))

    async def own(self, name: str, user: str | None, toolchain: Toolchain, progress: Progress) -> Image:
        await self.pull(name, progress)
        volumes = [await self._volume(TOOLS_TOOLCHAIN, TOOLS, progress)]
        if toolchain != TOOLS_TOOLCHAIN:
            volumes.append(await self._volume(toolchain, ADAPTER_FOLDER, progress))
        identity = f"{await self._identity(name)} {volumes} {user}"
        return Image(name, identity, tuple(volumes), is_foreign=True, user=user)

    async def with_packages(self, image: Image, packages: Sequence[str], progress: Progress) -> Image:
        tag, files = packages_build(image, packages)
        await self._build(tag, files, (), INSTALLING_PACKAGES, progress, on_base=False)
        return replace(image, name=tag, identity=tag)

    async def service(self, name: str, progress: Progress) -> tuple[Image, Defaults]:
        image = await self.own(name, None, TOOLS_TOOLCHAIN, progress)
        config = (await self._engine.call(lambda api: api.inspect_image(name)))["Config"]
        entrypoint, command = (tuple(config.get(key) or ()) for key in ("Entrypoint", "Cmd"))
        return replace(image, is_service=True), Defaults(
            entrypoint, command, config.get("User"), config.get("WorkingDir")
        )

    async def has(self, name: str) -> bool:
        return await self._identity(name) is not None

    async def keep(self, tag: str) -> None:
        """Marks an image that a broker has built as in use."""
        if time.monotonic() - self._renewed.get(tag, -math.inf) > RENEWAL_SECONDS:
            self._renewed[tag] = time.monotonic()
            await self._engine.call(lambda api: renew(api, tag))

    async def remove_old(self, toolchains: Iterable[Toolchain]) -> list[str]:
        current = {}
        for toolchain in toolchains:
            with suppress(Unavailable):  # its first use reports the error
                current[toolchain.name] = await asyncio.to_thread(self._tag, toolchain)
        unused = self._settings.dependency_cache_seconds
        return await self._engine.call(lambda api: remove_old(api, current, unused, time.time()))

    async def pull(self, name: str, progress: Progress) -> None:
        check_image_name(name)
        if not await self.has(name):
            await self._builds.pull(name, progress)

    async def build_confined(
        self,
        tag: str,
        pack_into: Callable[[IO[bytes]], None],
        arguments: Mapping[str, str],
        beside: str,
        title: str,
        progress: Progress,
    ) -> None:
        """Its steps have the network of the sandbox `beside`, and a sandbox's memory."""

        @asynccontextmanager
        async def context(_: Progress) -> AsyncIterator[IO[bytes]]:
            with self._scratch_file() as packed:
                await asyncio.to_thread(pack_into, packed)
                yield packed

        (container,) = await self._engine.call(
            lambda api: api.containers(filters={"label": f"{SANDBOX_LABEL}={beside}"})
        )
        confinement = Confinement(container["Id"], self._settings.sandbox_memory_bytes)
        try:
            await self._builds.build(tag, context, arguments, title, progress, confinement=confinement)
        except (Unavailable, EngineRefusal) as error:
            first, *output = str(error).removesuffix(CHECK_REGISTRIES).split("\n")
            said = [
                line.strip() for line in output if not re.match(r"\s*(-+>|Removing|(?i:step) \d|$)", line)
            ]
            raise InvalidRequest(
                f"{title} failed: {' '.join(said[-1:])} ({first.partition(' failed: ')[2]})"
            ) from None

    async def broker(self, progress: Progress) -> str:
        """Builds the broker's own image, and returns its name."""
        files = await asyncio.to_thread(broker_files)
        content = repr([self._settings.base_image, files, *self._foreign_platform])
        tag = f"debug-broker:{digest(content.encode())}"
        await self._build(tag, files, (), "building the broker's image", progress)
        return tag

    async def publish(self, local: str, name: str, progress: Progress, *, push: bool) -> None:
        repository, _, tag = name.rpartition(":")
        await self._engine.call(lambda api: api.tag(local, repository, tag))
        if push:
            await self._builds.push(name, progress)

    async def close(self) -> None:
        await self._builds.close()

    def _tag(self, toolchain: Toolchain) -> str:
        """The tag hashes the content, so an upgraded broker never runs an old supervisor or adapter."""
        archives = [self._releases.identity(archive) for archive in toolchain.archives]
        content = repr(
            [self._settings.base_image, files_digest(toolchain), archives, *self._foreign_platform]
        )
        return f"debug-broker-{toolchain.name}:{digest(content.encode())}"

    async def _identity(self, name: str) -> str | None:
        found = await self._engine.call_if_present(lambda api: api.inspect_image(name))
        return found["Id"] if found else None

    async def _build(
        self,
        tag: str,
        files: Mapping[str, bytes],
        archives: Sequence[Archive],
        title: str,
        report: Progress,
        *,
        on_base: bool = True,
    ) -> None:
        @asynccontextmanager
        async def context(tell: Progress) -> AsyncIterator[IO[bytes]]:
            with ExitStack() as scratch:
                fetched = {archive.name: scratch.enter_context(self._scratch_file()) for archive in archives}
                for archive in archives:
                    tell(f"{title}, which happens once (fetching {archive.name})")
                    await self._releases.fetch(archive, self._platform.split("/")[1], fetched[archive.name])
                packed = scratch.enter_context(self._scratch_file())
                await asyncio.to_thread(pack, files, fetched, packed)
                yield packed

        if await self._identity(tag) is None:
            arguments = {"BASE_IMAGE": await self._base(report)} if on_base else {}
            platform = self._platform if on_base else None
            await self._builds.build(tag, context, arguments, title, report, platform=platform)
            # An engine uses a base that has only one platform, whichever it was asked for.
            if self._foreign_platform and (built := await self._platform_of(tag)) not in (None, platform):
                await self._engine.call(lambda api: api.remove_image(tag))
                raise Unavailable(f"BROKER_BASE_IMAGE is for {built}. Name one for {platform}.")
        await self.keep(tag)

    async def _base(self, progress: Progress) -> str:
        """An engine may keep one platform under a name, so a build for another has to pull it again."""
        name = self._settings.base_image
        if await self._platform_of(name) != self._platform:
            try:
                await self._builds.pull(name, progress, self._platform)
            except InvalidRequest as error:
                raise Unavailable(f"BROKER_BASE_IMAGE is needed for {self._platform}. {error}") from None
        return name

    async def _platform_of(self, name: str) -> str | None:
        found = await self._engine.call_if_present(lambda api: api.inspect_image(name))
        return f"{found['Os']}/{found['Architecture']}" if found and found["Architecture"] else None

    @contextmanager
    def _scratch_file(self) -> Iterator[IO[bytes]]:
        """The file has no name, so a killed build leaves nothing. A container's /tmp would use memory."""
        try:
            self._settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self._settings.data_dir) as file:
                yield file
        except OSError as error:
            raise Unavailable(f"The image's files cannot be gathered: {error}. Check the disk.") from None

    async def _volume(self, toolchain: Toolchain, folder: str, progress: Progress) -> tuple[str, str]:
        """A volume with that folder of the toolchain's image, and where to mount it."""
        source = (await self.builtin(toolchain, progress)).name
        return await self._volumes.filled(source, folder), folder


def packages_build(image: Image, packages: Sequence[str]) -> tuple[str, dict[str, bytes]]:
    """Returns the tag of the image with those packages, and the files that it is built from."""
    dockerfile = _WITH_PACKAGES.format(image=image.name, packages=shlex.join(sorted(packages))).encode()
    return f"debug-broker-packages:{digest(image.identity.encode() + dockerfile)}", {"Dockerfile": dockerfile}


def check_image_name(name: str) -> None:
    if not _IMAGE_NAME.fullmatch(name):
        raise InvalidRequest(f"{name[:100]!r} is not an image's name, such as python:3.12-slim.")
