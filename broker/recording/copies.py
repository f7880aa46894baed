"""Local copies of stored recordings, kept between one step of a walk and the next."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from broker.recording.archive import Label
from broker.tasks import Tasks

_IDLE_SECONDS = 120
_MOST_KEPT = 8


@dataclass
class _Copy:
    file: asyncio.Future[Path] = field(default_factory=asyncio.Future)
    readers: int = 0
    last_read: float = field(default_factory=time.monotonic)


class Copies:
    """It checks nobody's access, so a caller must first have found the label among the reader's."""

    def __init__(self, make: Callable[[Label], AbstractAsyncContextManager[Path]]) -> None:
        self._make = make
        # The least recently read first.
        self._kept: dict[Label, _Copy] = {}
        self._tasks = Tasks()

    @asynccontextmanager
    async def open(self, label: Label) -> AsyncIterator[Path]:
        if (copy := self._kept.pop(label, None)) is None:
            self._tasks.spawn(self._keep(label, copy := _Copy()))
        self._kept[label] = copy
        if len(self._kept) > _MOST_KEPT:
            self.forget(next(iter(self._kept)))
        copy.readers += 1
        try:
            yield await asyncio.shield(copy.file)
        finally:
            copy.readers -= 1
            copy.last_read = time.monotonic()

    def forget(self, label: Label) -> None:
        self._kept.pop(label, None)

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _keep(self, label: Label, copy: _Copy) -> None:
        try:
            async with self._make(label) as file:
                copy.file.set_result(file)
                while copy.readers or self._kept.get(label) is copy:
                    await asyncio.sleep(1)
                    if not copy.readers and time.monotonic() > copy.last_read + _IDLE_SECONDS:
                        self._drop(label, copy)
        except Exception as error:
            if copy.file.done():
                raise
            copy.file.set_exception(error)
        finally:
            copy.file.cancel()
            self._drop(label, copy)

    def _drop(self, label: Label, copy: _Copy) -> None:
        if self._kept.get(label) is copy:
            self.forget(label)
