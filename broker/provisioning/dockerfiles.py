"""Builds a devcontainer's Dockerfile. Its steps share a sandbox's network, which has only an install's proxy.

The engine itself would fetch what `ADD` and `FROM` name. So each instruction is checked, and the engine gets
those instructions written out again, in case it would have read the file in another way.
"""

import asyncio
import io
import json
import posixpath
import re
import tarfile
import time
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import IO

from dockerfile_parse import DockerfileParser

from broker.environments.archives import digest
from broker.environments.images import DockerImages, check_image_name
from broker.environments.jobs import Requester
from broker.environments.permissions import is_allowed, require_allowed
from broker.errors import Forbidden, InvalidRequest
from broker.languages.folders import prefix_of
from broker.provisioning.confined_builds import build_confined
from broker.provisioning.facilities import Facilities
from broker.provisioning.interpolation import fill
from broker.workspaces.config import ImageBuild
from broker.workspaces.snapshot import Snapshot

_AS_THEY_ARE = ("ARG", "CMD", "ENTRYPOINT", "ENV", "EXPOSE", "LABEL", "SHELL", "USER", "WORKDIR")
# These have no bearing on a sandbox.
_DROPPED = ("COMMENT", "HEALTHCHECK", "MAINTAINER", "STOPSIGNAL", "VOLUME")
_FLAGS = re.compile(r"(?:--\S+\s+)*")
_RETRY_SECONDS = 600

# When and why each build last failed, so that every start does not wait for it to fail again.
_failures: dict[str, tuple[float, str]] = {}


async def build_image(
    build: ImageBuild, snapshot: Snapshot, facilities: Facilities, requester: Requester
) -> str:
    """Returns the image's name."""
    settings, images = facilities.settings, facilities.images
    if not isinstance(images, DockerImages):
        raise InvalidRequest("Only the docker backend builds a Dockerfile.")
    if not is_allowed(settings.allow_dockerfiles, settings):
        raise Forbidden("This broker builds no Dockerfile (BROKER_ALLOW_DOCKERFILES).")
    recipe = await asyncio.to_thread(Recipe, build, snapshot)
    for name in recipe.images:
        check_image_name(name)
        require_allowed(name, settings)
    tag = f"debug-broker-devcontainer:{digest([requester.caller.name, recipe.identity])[:16]}"
    if await images.has(tag):
        await images.keep(tag)
        return tag
    when, reason = _failures.get(tag, (0, ""))
    if reason and time.monotonic() < when + _RETRY_SECONDS:
        raise InvalidRequest(reason)
    try:
        for name in recipe.images:
            await images.pull(name, requester.progress)
        title = f"building {build.dockerfile}"
        async with requester.trail.attempt(requester.caller, "install", recipe.text, file=build.dockerfile):
            await build_confined(images, facilities.jobs, requester, tag, recipe.pack, build.arguments, title)
    except InvalidRequest as error:
        _failures[tag] = time.monotonic(), str(error)
        raise
    return tag


class Recipe:
    """A Dockerfile up to its target, with the images and the files that it uses."""

    def __init__(self, build: ImageBuild, snapshot: Snapshot) -> None:
        self._build, self._snapshot = build, snapshot
        self.images: list[str] = []
        self._stages: list[str] = []
        self._arguments = dict(build.arguments)
        # The patterns that are copied, each with its `--chmod`. The engine's builder has no such flag.
        self._sources: dict[str, int | None] = {}
        if (text := snapshot.read(build.dockerfile)) is None:
            raise InvalidRequest(f"There is no {build.dockerfile}.")
        parser = DockerfileParser(fileobj=io.BytesIO(text.encode()), build_args=build.arguments)
        self.text = "".join(f"{line}\n" for line in self._instructions(parser))
        self._files = sorted(filter(self._patterns_for, snapshot.files))
        self.identity = [
            text,
            build.target,
            build.arguments,
            [(file, snapshot.digest(file)) for file in self._files],
        ]

    def pack(self, packed: IO[bytes]) -> None:
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for file in self._files:
                entry = self._snapshot.files[file]
                member = tarfile.TarInfo(file.removeprefix(prefix_of(self._build.context)))
                modes = filter(None, map(self._sources.get, self._patterns_for(file)))
                member.size, member.mode = entry.size, next(modes, 0o755 if entry.executable else 0o644)
                with self._snapshot.open(file) as content:
                    tar.addfile(member, content)
            member = tarfile.TarInfo("Dockerfile")
            member.size = len(self.text.encode())
            tar.addfile(member, io.BytesIO(self.text.encode()))
        packed.seek(0)

    def _instructions(self, parser: DockerfileParser) -> Iterator[str]:
        try:
            structure = parser.structure
        except (ValueError, LookupError, TypeError):
            raise InvalidRequest(f"{self._build.dockerfile} could not be read.") from None
        for step in structure:
            name, value = step["instruction"], " ".join(step["value"].splitlines()).rstrip("\\ \t")
            flags = (_FLAGS.match(value) or [""])[0]
            rest = value.removeprefix(flags)
            if name == "FROM" and self._stages[-1:] == [(self._build.target or "").lower() or None]:
                return
            if name == "FROM":
                parent = self._image("".join(rest.split()[:1]))
                self._stages.append("".join(rest.split()[2:3]).lower() or f"stage{len(self._stages)}")
                yield f"FROM {parent} AS {self._stages[-1]}"
            elif name in ("ADD", "COPY"):
                yield self._copy(name, flags.split(), rest)
            elif name == "RUN":  # its flags ask for mounts, caches or the host's network
                yield f"RUN {rest}"
            elif name in _AS_THEY_ARE:
                if name == "ARG":
                    variable, _, default = value.partition("=")
                    self._arguments.setdefault(variable, fill(default.strip("\"'"), self._arguments))
                yield f"{name} {value}"
            elif name not in _DROPPED:
                raise InvalidRequest(
                    f"{self._build.dockerfile} has `{name[:40]}`, which this broker does not build."
                )

    def _image(self, name: str) -> str:
        name = fill(name, self._arguments)
        if name.lower() not in (*self._stages, "scratch") and not name.isdecimal():
            self.images.append(name)
        return name

    def _copy(self, name: str, flags: list[str], rest: str) -> str:
        paths = rest.split()
        with suppress(ValueError, TypeError):
            paths = list(map(str, json.loads(rest))) if rest.startswith("[") else paths
        # The engine removes quotes and fills in variables before it looks for an address.
        if name == "ADD" and any(re.search(r"[:$@]|\.git\b", source) for source in paths[:-1]):
            raise InvalidRequest(
                f"{self._build.dockerfile} has `ADD` with an address. Use `RUN curl` in its place."
            )
        stages = [f"--from={self._image(flag[7:])}" for flag in flags if flag.startswith("--from=")]
        owners = [flag for flag in flags if re.fullmatch(r"--chown=[\w:${}.-]+", flag)]
        if not stages:
            mode = next(
                (int(flag[8:], 8) for flag in flags if re.fullmatch("--chmod=[0-7]{3,4}", flag)), None
            )
            self._sources |= {posixpath.normpath(f"/{source}").lstrip("/"): mode for source in paths[:-1]}
        return " ".join([name, *stages, *owners, json.dumps(paths)])

    def _patterns_for(self, file: str) -> list[str]:
        prefix = prefix_of(self._build.context)
        name = file.removeprefix(prefix)
        if not file.startswith(prefix) or self._snapshot.files[file].link is not None or name == "Dockerfile":
            return []
        return [
            source
            for source in self._sources
            if "$" in source or not source or fnmatchcase(f"{name}/", f"{source}/*")
        ]
