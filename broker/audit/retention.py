"""Removes the oldest audit records, so that the rest still verify. Its calls block.

The start of the chain is moved first, under the key's seal, and only then are the rows before it deleted.
So the log verifies wherever this is cut short, and replicas may prune at the same time.
"""

import time
from collections.abc import Iterator
from contextlib import closing

from sqlalchemy import delete, func, select

from broker.audit.chain import Broken, Chain, Entry, Head
from broker.audit.streaming import Stream
from broker.store.database import Database
from broker.store.schema import audit

_CHECKED_AT_ONCE = 20_000
_DELETED_AT_ONCE = 500
# SQLite does not queue writers, so a writer that never pauses starves the others.
_PAUSE_SECONDS = 0.01


class Retention:
    def __init__(self, database: Database, chain: Chain, stream: Stream | None = None) -> None:
        """With a `stream`, a record is kept until it has been sent."""
        self._database = database
        self._chain = chain
        self._stream = stream

    def due(self, before: str) -> tuple[Head, Head]:
        """Return the chain's current start, and the start that pruning would leave."""
        start = reached = self._start()
        while (further := self._reach(reached, before)) != reached:
            reached = further
        return start, reached

    def prune(self, before: str) -> Iterator[int]:
        """Prune in short steps, and yield the number of records that each step pruned."""
        while True:
            start = self._start()
            yield from self._delete_up_to(start.seq)
            reached = self._reach(start, before)
            if reached == start:
                return
            detail = {"first": start.seq + 1, "last": reached.seq, "hash": reached.hash, "before": before}
            if self._chain.move_start(start, reached, Entry(None, None, "audit_prune", "ok", detail=detail)):
                yield reached.seq - start.seq

    def _start(self) -> Head:
        with self._database.reading() as connection:
            return self._chain.start(connection)

    def _reach(self, start: Head, before: str) -> Head:
        """Return the last record to prune. Each is verified, so a backdated one is kept as evidence."""
        reached, sent = start, self._stream.position().seq if self._stream else None
        with self._database.reading() as connection:
            # Another replica may have pruned past it, and the gap would look like a deletion.
            if (moved := self._chain.start(connection)).seq > start.seq:
                return moved
            try:
                with closing(self._chain.walk(connection, start, _CHECKED_AT_ONCE)) as rows:
                    for row in rows:
                        if row.time >= before or (sent is not None and row.seq > sent):
                            break
                        reached = Head(row.seq, row.hash)
            except Broken as broken:
                raise Broken(f"Pruning has stopped, to keep the evidence: {broken}.") from None
        return reached

    def _delete_up_to(self, last: int) -> Iterator[int]:
        while (first := self._database.value(select(func.min(audit.c.seq)))) is not None and first <= last:
            self._database.write(delete(audit).where(audit.c.seq <= min(first + _DELETED_AT_ONCE, last)))
            time.sleep(_PAUSE_SECONDS)
            yield 0
