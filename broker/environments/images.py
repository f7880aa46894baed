"""Sandbox images: the broker's own, built on first use; a project's own; and either with more packages."""

import asyncio
import hashlib
import io
import re
import shlex
import sys
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

from broker.environments.builds import Builds
from broker.environments.shared_work import Progress
from broker.errors import InvalidRequest
from broker.resources import PACKAGE, bundled
from broker.sandboxes.backend import Image
from broker.sandboxes.docker.container import TOOLS, TOOLS_LABEL
from broker.sandboxes.docker.engine import Engine, EngineRefusal

# Its image holds the tools that every sandbox needs, and git.
TOOLS_TOOLCHAIN = "python"

# The part of this package that runs inside a sandbox.
_SANDBOX_CODE = ("__init__.py", "link/__init__.py", "link/frames.py", "supervisor/*.py", "debuggee/*.py")
_IMAGE_NAME = re.compile(r"[a-zA-Z0-9][\w.:/@-]{0,254}")
_WITH_PACKAGES = """
FROM {image}
USER root
RUN if command -v apt-get; then apt-get update && apt-get install -y --no-install-recommends {packages}; \\
    elif command -v apk; then apk add --no-cache {packages}; \\
    elif command -v dnf; then dnf install -y {packages}; \\
    else echo "The image has no apt-get, apk or dnf."; exit 1; fi
"""


class Images(Protocol):
    async def is_ready(self, toolchain: str) -> bool: ...

    async def builtin(self, toolchain: str, progress: Progress) -> Image: ...

    async def own(self, name: str, user: str | None, progress: Progress) -> Image: ...

    async def with_packages(self, image: Image, packages: Sequence[str], progress: Progress) -> Image: ...


class HostToolchains:
    """The process backend uses what is installed on the machine."""

    async def is_ready(self, toolchain: str) -> bool:
        return True

    async def builtin(self, toolchain: str, progress: Progress) -> Image:
        return Image(toolchain, f"{sys.executable} {sys.version}")

    async def own(self, name: str, user: str | None, progress: Progress) -> Image:
        raise InvalidRequest("The process backend cannot run an image. Use a broker with the docker backend.")

    async def with_packages(self, image: Image, packages: Sequence[str], progress: Progress) -> Image:
        return image


class DockerImages:
    def __init__(self, engine: Engine, base_image: str) -> None:
        self._engine = engine
        self._base_image = base_image
        self._builds = Builds(engine)
        self._filling_volume = asyncio.Lock()

    def tag(self, toolchain: str) -> str:
        """Named after its content, so that an upgraded broker never meets an old supervisor."""
        return f"debug-broker-{toolchain}:{_digest(self._base_image.encode() + _context(toolchain))}"

    async def is_ready(self, toolchain: str) -> bool:
        return await self._identity(self.tag(toolchain)) is not None

    async def builtin(self, toolchain: str, progress: Progress) -> Image:
        title = f"building the {toolchain} image"
        return await self._built(self.tag(toolchain), _context(toolchain), title, progress)

    async def own(self, name: str, user: str | None, progress: Progress) -> Image:
        if not _IMAGE_NAME.fullmatch(name):
            raise InvalidRequest(f"{name[:100]!r} is not an image's name, such as python:3.12-slim.")
        if await self._identity(name) is None:
            await self._builds.pull(name, progress)
        volume = await self._tools_volume(await self.builtin(TOOLS_TOOLCHAIN, progress))
        return Image(name, f"{await self._identity(name)} {volume} {user}", volume, user)

    async def with_packages(self, image: Image, packages: Sequence[str], progress: Progress) -> Image:
        dockerfile = _WITH_PACKAGES.format(image=image.name, packages=shlex.join(sorted(packages))).encode()
        tag = f"debug-broker-packages:{_digest(image.identity.encode() + dockerfile)}"
        built = await self._built(
            tag, _tar({"Dockerfile": dockerfile}), "installing system packages", progress
        )
        return replace(image, name=built.name, identity=built.identity)

    async def close(self) -> None:
        await self._builds.close()

    async def _identity(self, name: str) -> str | None:
        found = await self._engine.call_if_present(lambda api: api.inspect_image(name))
        return found["Id"] if found else None

    async def _built(self, tag: str, context: bytes, title: str, progress: Progress) -> Image:
        if await self._identity(tag) is None:
            await self._builds.build(tag, context, {"BASE_IMAGE": self._base_image}, title, progress)
        return Image(tag, tag)

    async def _tools_volume(self, source: Image) -> str:
        name = f"debug-broker-tools-{source.name.rpartition(':')[2]}"

        def fill(api: Any) -> None:
            # The engine fills an empty volume from the image as it creates a container; none need run.
            options = {"Labels": {TOOLS_LABEL: source.name}}
            mount = {"Type": "volume", "Source": name, "Target": TOOLS, "VolumeOptions": options}
            config = {"Image": source.name, "Cmd": ["true"], "HostConfig": {"Mounts": [mount]}}
            api.remove_container(api.create_container_from_config(config)["Id"])

        async with self._filling_volume:
            try:
                await self._engine.call(lambda api: api.inspect_volume(name))
            except EngineRefusal:
                await self._engine.call(fill)
        return name


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


@cache
def _context(toolchain: str) -> bytes:
    """A build context that is the same bytes wherever the package is installed."""
    files = {path.name: path for path in (bundled("images") / toolchain).iterdir() if path.is_file()}
    for pattern in _SANDBOX_CODE:
        files |= {f"broker/{path.relative_to(PACKAGE).as_posix()}": path for path in PACKAGE.glob(pattern)}
    return _tar({name: path.read_bytes() for name, path in files.items()})


def _tar(files: Mapping[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()
