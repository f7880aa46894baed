"""Gets a release archive, from its maker or from the operator's folder, and checks it."""

import asyncio
import hashlib
import re
import shutil
from io import BufferedIOBase
from pathlib import Path
from typing import IO, cast

import httpx2

from broker.environments.toolchains import Archive, Download
from broker.errors import Unavailable
from broker.outbound.certificates import client_context
from broker.settings import Settings
from broker.settings.kinds import GIB

_CHECKSUM = re.compile(r"\b(?:[0-9a-f]{128}|[0-9a-f]{64})\b", re.IGNORECASE)
_LARGEST_BYTES = 2 * GIB
_SILENCE_SECONDS = 60


class Releases:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.adapter_archives
        self._ca_file = settings.ca_file

    def identity(self, archive: Archive) -> str:
        """Changes whenever the content does, and is known without a download."""
        local = self._local(archive)
        return _checksum_beside(local) if local else repr(archive)

    async def fetch(self, archive: Archive, architecture: str, target: IO[bytes]) -> None:
        if local := self._local(archive):
            await asyncio.to_thread(_copy, local, target)
            source, expected = str(local), _checksum_beside(local)
        else:
            download = archive.downloads.get(architecture) or archive.downloads.get("any")
            if download is None:
                raise Unavailable(f"{archive.name} has no release for {architecture}. {_by_hand(archive)}")
            await self._download(archive, download, target)
            source, expected = download.url, download.checksum
        found = await asyncio.to_thread(_digest, target, "sha256" if len(expected) == 64 else "sha512")
        if found != expected.lower():
            raise Unavailable(
                f"{source} has the checksum {found}, not {expected}, and was not used. "
                "It may be damaged or altered: get it again."
            )

    def _local(self, archive: Archive) -> Path | None:
        path = self._folder and self._folder / f"{archive.name}.tar.gz"
        return path if path and path.is_file() else None

    async def _download(self, archive: Archive, download: Download, target: IO[bytes]) -> None:
        trust = client_context(self._ca_file)
        try:
            async with (
                httpx2.AsyncClient(verify=trust, follow_redirects=True, timeout=_SILENCE_SECONDS) as http,
                http.stream("GET", download.url) as response,
            ):
                response.raise_for_status()
                async for chunk in response.aiter_raw():
                    if target.write(chunk) and target.tell() > _LARGEST_BYTES:
                        raise ValueError(f"it is over {_LARGEST_BYTES} bytes")
        except (httpx2.HTTPError, ValueError) as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise Unavailable(f"Cannot download {download.url}: {cause}. {_by_hand(archive)}") from None


def _copy(source: Path, target: IO[bytes]) -> None:
    with source.open("rb") as file:
        shutil.copyfileobj(file, target)


def _digest(file: IO[bytes], method: str) -> str:
    file.seek(0)
    return hashlib.file_digest(cast(BufferedIOBase, file), method).hexdigest()


def _by_hand(archive: Archive) -> str:
    name = f"{archive.name}.tar.gz"
    return f"Put it in the folder BROKER_ADAPTER_ARCHIVES as {name}, with its checksum in {name}.sha256."


def _listed(listing: str, name: str) -> str:
    lines = [line for line in listing.splitlines() if _CHECKSUM.search(line)]
    for line in lines:
        if (len(lines) == 1 or name in re.split(r"[\s*/]+", line)) and (found := _CHECKSUM.search(line)):
            return found[0]
    raise ValueError(f"no checksum is listed for {name}")


def _checksum_beside(archive: Path) -> str:
    beside = archive.with_name(f"{archive.name}.sha256")
    try:
        return _listed(beside.read_text(errors="replace"), archive.name)
    except (OSError, ValueError):
        raise Unavailable(
            f"{archive} has no checksum. Write it with `sha256sum {archive.name} > {beside.name}`."
        ) from None
