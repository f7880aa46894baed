"""Brings a sandbox's copy of a workspace up to date, by sending only what changed."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

from broker.errors import InvalidRequest
from broker.link.client import Link
from broker.link.frames import MAX_PAYLOAD_BYTES, Header
from broker.workspaces.manifest import Manifest

_FILES_PER_BATCH = 500

_Batch = tuple[list[Header], bytes]


async def send_changes(link: Link, root: Path, sent: Manifest, current: Manifest) -> None:
    """`sent` is what the sandbox holds. It is kept true even if this fails halfway."""
    removed = [path for path in sent if path not in current]
    for start in range(0, len(removed), _FILES_PER_BATCH):
        await link.request("remove_files", paths=removed[start : start + _FILES_PER_BATCH])
    changed = {path: entry for path, entry in current.items() if sent.get(path) != entry}
    for path in removed:
        del sent[path]
    batches = _batches(root, changed)
    while batch := await asyncio.to_thread(next, batches, None):
        await link.request("write_files", batch[1], entries=batch[0])
    sent.update(changed)


def _batches(root: Path, files: Manifest) -> Iterator[_Batch]:
    entries: list[Header] = []
    payload = bytearray()
    for entry, content in _pieces(root, files):
        if len(payload) + len(content) > MAX_PAYLOAD_BYTES or len(entries) == _FILES_PER_BATCH:
            yield entries, bytes(payload)
            entries, payload = [], bytearray()
        entries.append(entry)
        payload += content
    if entries:
        yield entries, bytes(payload)


def _pieces(root: Path, files: Manifest) -> Iterator[tuple[Header, bytes]]:
    for path, entry in files.items():
        if entry.link is not None:
            yield {"path": path, "link": entry.link}, b""
            continue
        try:
            with open(root / path, "rb", opener=_open_plain_file) as file:
                # A file that is still growing is sent at the size that was checked against the limit.
                for offset in range(0, max(entry.size, 1), MAX_PAYLOAD_BYTES):
                    content = file.read(min(MAX_PAYLOAD_BYTES, entry.size - offset))
                    where = {"path": path, "offset": offset, "size": len(content)}
                    yield {**where, "executable": entry.executable}, content
        except FileNotFoundError:
            continue
        except OSError as error:
            raise InvalidRequest(
                f"Cannot read {path}: {error.strerror}. Fix that, or list it in .debug-brokerignore."
            ) from None


def _open_plain_file(path: str, flags: int) -> int:
    """It was a regular file when listed, and may have been swapped for a link or a pipe since."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
