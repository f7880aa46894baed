"""The audit log on disk: each record's keyed hash covers the record and the hash before it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import Connection, delete, insert, select

from broker.auth.keys import Keys
from broker.store.database import Database
from broker.store.schema import audit, audit_head, timestamp

Outcome = Literal["sent", "ok", "error", "timeout", "unknown", "refused"]

_HASHED_COLUMNS = ("seq", "time", "user", "session", "action", "expression", "outcome", "detail")


@dataclass(frozen=True)
class Entry:
    """Something that happened. Its text must already be masked."""

    user: str | None
    session: str | None
    action: str
    outcome: Outcome
    expression: str | None = None
    detail: Mapping[str, Any] = field(default_factory=dict)
    time: str = field(default_factory=timestamp)


@dataclass(frozen=True)
class Head:
    seq: int
    hash: str


@dataclass(frozen=True)
class Verdict:
    records: int
    head: Head
    problem: str | None


_START = Head(0, "")


class Chain:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._keys = keys

    def begin(self) -> None:
        """Called once, with a new key. From then on a missing head means tampering."""
        with self._database.writing() as connection:
            if connection.execute(select(audit_head)).first() is None:
                self._write_head(connection, _START)

    def append(self, entries: Sequence[Entry]) -> Head:
        """Commit the entries durably, as consecutive records."""
        with self._database.writing() as connection:
            head = self._read_head(connection) or self._head_past_damage(connection)
            rows = []
            for entry in entries:
                row = _to_row(entry, head.seq + 1)
                head = Head(head.seq + 1, self._hash(head, row))
                rows.append({**row, "hash": head.hash})
            connection.execute(insert(audit), rows)
            self._write_head(connection, head)
        return head

    def export(self) -> Iterator[dict[str, Any]]:
        with self._database.reading() as connection:
            for row in _rows(connection):
                try:
                    yield {**row, "detail": json.loads(row["detail"])}
                except ValueError:  # an edited record is still evidence
                    yield row

    def verify(self) -> Verdict:
        reached = _START

        def failed(problem: str) -> Verdict:
            return Verdict(reached.seq, reached, problem)

        with self._database.reading() as connection:
            for row in _rows(connection):
                if row["seq"] != reached.seq + 1:
                    return failed(f"record {reached.seq + 1} is missing")
                if row["hash"] != self._hash(reached, row):
                    return failed(f"record {row['seq']} was changed, or was written with another key")
                reached = Head(row["seq"], row["hash"])
            sealed = self._read_head(connection)
        if sealed is None:
            return failed(f"the log's end marker is damaged, so record {reached.seq + 1} may be missing")
        if sealed != reached:
            return failed(f"record {reached.seq + 1} is missing: the log was sealed at record {sealed.seq}")
        return Verdict(reached.seq, reached, None)

    def digest(self, result: str) -> str:
        """Lets whoever holds the key check a claimed result; keyed, so that others cannot guess it."""
        return self._keys.sign("audit result", result)[:32]

    def _hash(self, previous: Head, row: Mapping[str, Any]) -> str:
        fields = [previous.hash, *(row[column] for column in _HASHED_COLUMNS)]
        return self._keys.sign("audit record", json.dumps(fields, default=repr))

    def _seal(self, head: Head) -> str:
        return self._keys.sign("audit head", f"{head.seq}:{head.hash}")

    def _read_head(self, connection: Connection) -> Head | None:
        row = connection.execute(select(audit_head)).first()
        return Head(row.seq, row.hash) if row and row.seal == self._seal(Head(row.seq, row.hash)) else None

    def _head_past_damage(self, connection: Connection) -> Head:
        """Skip a number, so that writing on does not hide that the head was tampered with."""
        last = connection.execute(select(audit.c.seq, audit.c.hash).order_by(audit.c.seq.desc())).first()
        return Head(last.seq + 1, last.hash) if last else Head(1, "")

    def _write_head(self, connection: Connection, head: Head) -> None:
        connection.execute(delete(audit_head))
        row = {"id": 1, "seq": head.seq, "hash": head.hash, "seal": self._seal(head)}
        connection.execute(insert(audit_head), row)


def _rows(connection: Connection) -> Iterator[dict[str, Any]]:
    query = select(audit).order_by(audit.c.seq).execution_options(yield_per=1000)
    return (dict(row) for row in connection.execute(query).mappings())


def _storable(text: str | None) -> str | None:
    """JSON can carry lone surrogates and NULs, which a database refuses or cuts at."""
    return text and text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def _to_row(entry: Entry, seq: int) -> dict[str, Any]:
    return {
        "seq": seq,
        "time": entry.time,
        "user": entry.user,
        "session": _storable(entry.session),
        "action": _storable(entry.action),
        "expression": _storable(entry.expression),
        "outcome": entry.outcome,
        "detail": json.dumps(entry.detail, separators=(",", ":")),
    }
