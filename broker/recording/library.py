"""All of a broker's recordings: those that are still being made, and those in the archive."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from broker.audit.chain import Entry
from broker.audit.log import AuditLog
from broker.recording.archive import Archive, Label
from broker.recording.copies import Copies
from broker.recording.workers import Workers
from broker.store.blobs import Blobs, disk_failure

_MOST_ASSEMBLED_AT_ONCE = 2


class _Live(NamedTuple):
    # Writes the recording so far to a file. It returns False if the recording has been stored meanwhile.
    so_far: Callable[[Path], Awaitable[bool]]
    is_closed: asyncio.Event


class Library:
    def __init__(self, archive: Archive, blobs: Blobs, audit: AuditLog) -> None:
        self.workers = Workers()
        # Each takes up to BROKER_MAX_RECORDING_BYTES of the disk until it is stored.
        self.assembling = asyncio.Semaphore(_MOST_ASSEMBLED_AT_ONCE)
        self._archive, self._blobs, self._audit = archive, blobs, audit
        self._live: dict[Label, _Live] = {}
        self._copies = Copies(self.open)

    async def close(self) -> None:
        await self.workers.close()
        await self._copies.close()

    def open_live(self, label: Label, so_far: Callable[[Path], Awaitable[bool]]) -> None:
        self._live[label] = _Live(so_far, asyncio.Event())
        self.workers.warm()

    def close_live(self, label: Label) -> None:
        if live := self._live.pop(label, None):
            live.is_closed.set()

    async def settled(self, label: Label) -> None:
        """After a run has ended, wait until its recording is stored or storing has failed."""
        if live := self._live.get(label):
            await live.is_closed.wait()

    async def of(self, owner: str) -> list[Label]:
        """Return the owner's recordings, oldest first."""
        live = [label for label in self._live if label.owner == owner]
        return list(dict.fromkeys([*await asyncio.to_thread(self._archive.of, owner), *live]))

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """A temporary folder. It is removed on a thread, since it may hold thousands of files."""
        made = ExitStack()
        try:
            yield made.enter_context(self._blobs.scratch())
        except OSError as error:
            raise disk_failure(error) from None
        finally:
            await asyncio.to_thread(made.close)

    @asynccontextmanager
    async def open(self, label: Label) -> AsyncIterator[Path]:
        """Yields a local file with the recording, for a worker to read."""
        async with self.scratch() as folder:
            file = folder / "recording"
            if not ((live := self._live.get(label)) and await live.so_far(file)):
                await asyncio.to_thread(self._archive.copy, label, file)
            yield file

    def open_to_browse(self, label: Label) -> AbstractAsyncContextManager[Path]:
        """Like `open`, for a person, whose questions come in quick succession."""
        return self.open(label) if label in self._live else self._copies.open(label)

    async def keep(
        self, label: Label, file: Path, lines: int, program: str | None = None, verdict: str | None = None
    ) -> None:
        """`program` is what ran, unless it is the session's latest start. `verdict` is an explanation's."""
        displaced = await asyncio.to_thread(self._archive.keep, label, file)
        detail = {"recording": label.number, "lines": lines} | ({"explained": verdict} if verdict else {})
        self._audit.record(Entry(label.owner, label.session, "store_recording", "ok", program, detail))
        self._note_deleted(displaced, "its owner has too many")

    async def expire(self) -> None:
        self._note_deleted(await asyncio.to_thread(self._archive.expire), "it expired")

    def _note_deleted(self, labels: list[Label], why: str) -> None:
        for label in labels:
            self._copies.forget(label)
            detail = {"recording": label.number, "owner": label.owner, "why": why}
            self._audit.record(Entry(None, label.session, "delete_recording", "ok", detail=detail))
