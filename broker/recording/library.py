"""All of a broker's recordings: those that are still being made, and those in the archive."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from broker.audit.chain import Entry
from broker.audit.log import AuditLog
from broker.recording.archive import Archive, Label
from broker.recording.model import Recording


class _Live(NamedTuple):
    so_far: Callable[[], Awaitable[Recording]]
    is_closed: asyncio.Event


class Library:
    def __init__(self, archive: Archive, audit: AuditLog) -> None:
        # One at a time, since a recording is tens of megabytes until it is stored.
        self.assembling = asyncio.Lock()
        self._archive = archive
        self._audit = audit
        self._live: dict[Label, _Live] = {}

    def open_live(self, label: Label, so_far: Callable[[], Awaitable[Recording]]) -> None:
        self._live[label] = _Live(so_far, asyncio.Event())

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

    async def open(self, label: Label) -> Recording:
        if live := self._live.get(label):
            return await live.so_far()
        return await asyncio.to_thread(self._archive.open, label)

    async def keep(self, label: Label, recording: Recording) -> None:
        displaced = await asyncio.to_thread(self._archive.keep, label, recording)
        detail = {"recording": label.number, "lines": recording.lines}
        self._audit.record(Entry(label.owner, label.session, "store_recording", "ok", detail=detail))
        self._note_deleted(displaced, "its owner has too many")

    async def expire(self) -> None:
        self._note_deleted(await asyncio.to_thread(self._archive.expire), "it expired")

    def _note_deleted(self, labels: list[Label], why: str) -> None:
        for label in labels:
            detail = {"recording": label.number, "owner": label.owner, "why": why}
            self._audit.record(Entry(None, label.session, "delete_recording", "ok", detail=detail))
