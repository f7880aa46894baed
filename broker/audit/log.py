"""A running broker's one writer of the audit log. Records that nobody waits for are batched."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import structlog

from broker.audit.chain import Chain, Entry, Head, InDoubt
from broker.errors import Unavailable
from broker.tasks import Tasks

log = structlog.get_logger()

_BATCH_SECONDS = 0.05
_RETRY_SECONDS = 1
# A commit this quick runs on the event loop, since handing it to a thread would cost as much.
_QUICK_SECONDS = 0.002
_PUBLISH_HEAD_SECONDS = 60
_MOST_WAITING = 10_000

# Each entry, with a future for its sequence number if a caller is waiting.
_Batch = list[tuple[Entry, asyncio.Future[int] | None]]


class AuditLog:
    def __init__(self, chain: Chain) -> None:
        self.digest = chain.digest
        self._chain = chain
        self._thread = ThreadPoolExecutor(1, "audit")
        self._tasks = Tasks()
        self._waiting: _Batch = []
        # A batch whose commit was not answered, and the head that it would have made.
        self._in_doubt: tuple[_Batch, Head] | None = None
        self._writing = asyncio.Lock()
        self._has_work = asyncio.Event()
        self._is_quick = False
        self._head: Head | None = None
        self._published: Head | None = None
        self.failure: str | None = None
        # Verifying uses a core for a time proportional to the log's size, so callers take turns.
        self.verifying = asyncio.Lock()

    def start(self) -> None:
        self._tasks.spawn(self._write_batches())
        self._tasks.spawn(self._publish_heads())

    async def close(self) -> None:
        await self._write()
        await self._tasks.cancel()
        if unwritten := len(self._waiting) + len(self._in_doubt[0] if self._in_doubt else ()):
            log.error("stopping with audit records that could not be written", records=unwritten)
        self._publish_head()
        self._thread.shutdown()

    async def commit(self, entry: Entry) -> int:
        """Return the record's number once it is on disk. If this raises, the log shows it as never run."""
        committed: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting.append((entry, committed))
        if self._is_quick and not self._writing.locked():
            await self._write(in_place=True)
        else:
            self._tasks.spawn(self._write())
        return await committed

    def record(self, entry: Entry) -> None:
        """Write soon, and keep trying if the database fails."""
        self._waiting.append((entry, None))
        self._has_work.set()

    async def record_now(self, entry: Entry) -> None:
        """Like `record`, but wait for one attempt."""
        self.record(entry)
        await self._tasks.finish(self._write())

    def has_room(self) -> bool:
        return len(self._waiting) < _MOST_WAITING

    def require_room(self) -> None:
        """Refuse new work rather than let unwritten records pile up without bound."""
        if not self.has_room():
            raise _refusal(self.failure or "It is too far behind.")

    async def _write(self, *, in_place: bool = False) -> None:
        async with self._writing:
            loop = asyncio.get_running_loop()
            if self._in_doubt:
                try:
                    self._settle(
                        await loop.run_in_executor(self._thread, self._chain.holds, self._in_doubt[1])
                    )
                except Exception as error:
                    self._fail(self._take(), error)
                    return
            if not (batch := self._take()):
                return
            append = partial(self._append, [entry for entry, _ in batch])
            try:
                self._head = append() if in_place else await loop.run_in_executor(self._thread, append)
            except Exception as error:  # on any error, every waiter must be told of the failure
                self._fail(batch, error)
                return
            self.failure = None
            for seq, (_, committed) in enumerate(batch, self._head.seq - len(batch) + 1):
                if committed and not committed.done():
                    committed.set_result(seq)

    def _take(self) -> _Batch:
        batch, self._waiting = self._waiting, []
        return batch

    def _append(self, entries: list[Entry]) -> Head:
        self._is_quick, began = False, time.perf_counter()
        head = self._chain.append(entries)
        # Across a network, one quick commit says nothing of the next.
        self._is_quick = not self._chain.is_shared and time.perf_counter() - began < _QUICK_SECONDS
        return head

    def _fail(self, batch: _Batch, error: Exception) -> None:
        cause = str(error)
        if self.failure is None:
            log.error("the audit log cannot be written; requests that run code are refused", cause=cause)
        self.failure = cause
        for _, committed in batch:
            if committed and not committed.done():
                committed.set_exception(_refusal(cause))
        if isinstance(error, InDoubt):
            self._in_doubt = batch, error.head
        else:
            self._waiting[:0] = [item for item in batch if item[1] is None]
        self._has_work.set()

    def _settle(self, was_written: bool) -> None:
        assert self._in_doubt
        (batch, head), self._in_doubt = self._in_doubt, None
        if not was_written:
            self._waiting[:0] = [item for item in batch if item[1] is None]
            return
        self._head, self.failure = head, None
        # These records were written as `sent`, but their callers were refused, so add that outcome.
        refusals = [
            Entry(entry.user, entry.session, "outcome", "refused", None, {"of": seq, "why": "unavailable"})
            for seq, (entry, committed) in enumerate(batch, head.seq - len(batch) + 1)
            if committed
        ]
        self._waiting[:0] = [(refusal, None) for refusal in refusals]

    async def _write_batches(self) -> None:
        while await self._has_work.wait():
            await asyncio.sleep(_RETRY_SECONDS if self.failure else _BATCH_SECONDS)
            self._has_work.clear()
            await self._tasks.finish(self._write())

    async def _publish_heads(self) -> None:
        while True:
            await asyncio.sleep(_PUBLISH_HEAD_SECONDS)
            self._publish_head()

    def _publish_head(self) -> None:
        """Log the head, since a copy outside the database reveals a rollback of the whole database."""
        if self._head and self._head != self._published:
            log.info("audit head", head=str(self._head))
            self._published = self._head


def _refusal(cause: str) -> Unavailable:
    return Unavailable(
        f"Refused, and nothing was run: the audit log cannot be written. {cause} stop_debugging still works."
    )
