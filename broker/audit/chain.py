"""The audit log on disk: each record's keyed hash covers the record and the hash before it."""

import json
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import Connection, Result, Row, bindparam, delete, func, insert, select

from broker.auth.keys import Keys
from broker.errors import InvalidRequest, Unavailable, WrongState
from broker.store.database import Database
from broker.store.schema import audit, audit_head, audit_start, timestamp

Outcome = Literal["sent", "ok", "error", "timeout", "unknown", "refused"]
# A row, with its `detail` parsed.
Record = dict[str, Any]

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

    @classmethod
    def parse(cls, text: str) -> "Head":
        if not (found := re.fullmatch(r"([1-9][0-9]{0,17}):([0-9a-f]{64})", text.strip().lower())):
            raise InvalidRequest(
                "A head is a record's number, a colon and its hash of 64 hex digits, "
                "as `debug-broker audit head` prints it."
            )
        return cls(int(found[1]), found[2])

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash}"


@dataclass(frozen=True)
class Verdict:
    # The number of intact records, and the last of them.
    records: int
    head: Head
    problem: str | None
    # The number of earlier records that retention removed.
    pruned: int = 0


class Broken(WrongState):
    """The hash chain does not verify. The message says where."""


class InDoubt(Unavailable):
    """A commit was sent and not answered. `Chain.holds(head)` tells whether it took effect."""

    def __init__(self, message: str, head: Head) -> None:
        super().__init__(message)
        self.head = head


_encode = json.JSONEncoder(default=repr).encode

_START = Head(0, "")
_HASH_AT = select(audit.c.hash).where(audit.c.seq == bindparam("seq"))
_READ_HEAD = select(audit_head.c.seq, audit_head.c.hash, audit_head.c.seal)
_DROP_HEAD, _ADD_HEAD, _ADD_RECORD = delete(audit_head), insert(audit_head), insert(audit)
_READ_START = select(audit_start.c.seq, audit_start.c.hash, audit_start.c.seal)
_DROP_START, _ADD_START = delete(audit_start), insert(audit_start)
_RECORDS = select(*audit.c[_HASHED_COLUMNS], audit.c.hash).order_by(audit.c.seq)
_LAST_RECORD = select(audit.c.seq, audit.c.hash).where(
    audit.c.seq == select(func.max(audit.c.seq)).scalar_subquery()
)


class Chain:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._fast_path = database.fast_path()
        self._keys = keys
        self.is_shared = database.is_shared

    def begin(self) -> None:
        """Called once, with a new key. From then on a missing head means tampering."""
        with self._fast_path.writing():
            if not self._fast_path.read(_READ_HEAD):
                self._write_head(_START)

    def append(self, entries: Sequence[Entry]) -> Head:
        """Commit the entries durably, as consecutive records."""
        sent = None
        try:
            with self._fast_path.writing():
                sent = self._extend(entries)
        except Unavailable as error:
            if sent is None:
                raise
            raise InDoubt(str(error), sent) from error
        return sent

    def holds(self, head: Head) -> bool:
        """Take the write lock to check, so that any commit in flight has finished first."""
        with self._fast_path.writing():
            return any(hash == head.hash for (hash,) in self._fast_path.read(_HASH_AT, seq=head.seq))

    @staticmethod
    def is_absent(database: Database) -> bool:
        with database.reading() as connection:
            return not connection.execute(_READ_HEAD).all() and not connection.execute(_LAST_RECORD).all()

    def fits_key(self) -> bool:
        """Whether this key signed the log's head or its first record. One of the two may be damaged."""
        with self._database.reading() as connection:
            first = connection.execute(_RECORDS.limit(1)).first()
            is_sealed = self.unseal(connection.execute(_READ_HEAD).all()) is not None
        return is_sealed or (first is not None and first.hash == self._hash(_START.hash, first[:-1]))

    def export(self) -> Iterator[Record]:
        """Yield every record from one read transaction, so the consumer must not be slow."""
        with self._database.reading() as connection:
            yield from map(as_record, _rows(connection, self.start(connection)))

    def head(self) -> Head:
        if head := self.unseal(self._fast_path.read(_READ_HEAD)):
            return head
        raise Broken("The log's end marker is damaged. Run `debug-broker audit verify`.")

    def start(self, connection: Connection) -> Head:
        """Return the head that precedes the first record, which is the last pruned record if any."""
        return self._start(connection.execute(_READ_START).all())

    def walk(
        self, connection: Connection, start: Head, most: int | None = None
    ) -> Generator[Row[Any], None, None]:
        """Yield the records after `start`, and raise Broken at the first that does not verify."""
        seq, hash = start.seq, start.hash
        with _rows(connection, start, most) as rows:
            for row in rows:
                if row.seq != seq + 1:
                    raise Broken(f"record {seq + 1} is missing")
                if row.hash != self._hash(hash, row[:-1]):
                    raise Broken(f"record {row.seq} was changed, or was written with another key")
                seq, hash = row.seq, row.hash
                yield row

    def verify(self, saved: Sequence[Head] = ()) -> Verdict:
        """`saved` holds earlier heads, which are the only way to detect a rollback to an older copy."""
        start = reached = _START
        problem = None
        saved_seqs = {head.seq for head in saved}
        try:
            with self._database.reading() as connection:
                start = reached = self.start(connection)
                _compare(start, saved)
                for row in self.walk(connection, start):
                    here = Head(row.seq, row.hash)
                    if here.seq in saved_seqs:
                        _compare(here, saved)
                    reached = here
                sealed = self.unseal(connection.execute(_READ_HEAD).all())
            _check_end(reached, sealed, max(saved_seqs, default=0))
        except Broken as broken:
            problem = str(broken)
        if not problem and saved and min(saved_seqs) < start.seq:
            raise WrongState(
                f"The chain is intact, but the head at record {min(saved_seqs)} cannot be checked: "
                f"the records up to {start.seq} were pruned. Give a later head."
            )
        return Verdict(reached.seq - start.seq, reached, problem, start.seq)

    def move_start(self, old: Head, new: Head, entry: Entry) -> bool:
        """Move the chain's start to `new` and append `entry`. Return False if another pruner moved it."""
        with self._fast_path.writing():
            if self._start(self._fast_path.read(_READ_START)) != old:
                return False
            self._extend([entry])
            self._fast_path.write(_DROP_START)
            self._fast_path.write(_ADD_START, [{"id": 1, **vars(new), "seal": self.seal(new, "start")}])
        return True

    def digest(self, result: str) -> str:
        """Hash a result with the key, so that only the key's holder can check a guess against it."""
        return self._keys.sign("audit result", result)[:32]

    def _extend(self, entries: Sequence[Entry]) -> Head:
        head = self.unseal(self._fast_path.read(_READ_HEAD)) or self._head_past_damage()
        rows = []
        for entry in entries:
            row = _to_row(entry, head.seq + 1)
            head = Head(head.seq + 1, self._hash(head.hash, [row[name] for name in _HASHED_COLUMNS]))
            rows.append({**row, "hash": head.hash})
        self._fast_path.write(_ADD_RECORD, rows)
        self._write_head(head)
        return head

    def _hash(self, previous: str, fields: Sequence[Any]) -> str:
        return self._keys.of_record(fields[0]).sign("audit record", _encode([previous, *fields]))

    def seal(self, head: Head, kind: str = "head") -> str:
        """The seal covers the marker's kind, or an old head could pass for a start marker."""
        return self._keys.sign(f"audit {kind}", str(head))

    def unseal(self, rows: Sequence[Sequence[Any]], kind: str = "head") -> Head | None:
        for seq, hash, seal in rows[:1]:
            if seal == self.seal(head := Head(seq, hash), kind):
                return head
        return None

    def _start(self, rows: Sequence[Sequence[Any]]) -> Head:
        start = self.unseal(rows, "start") if rows else _START
        if start is None or len(rows) > 1:
            raise Broken("the marker of what was pruned is damaged, so the first records may be missing")
        return start

    def _head_past_damage(self) -> Head:
        """Skip a sequence number, so that new records do not hide that the head was tampered with."""
        ((seq, hash),) = self._fast_path.read(_LAST_RECORD) or [(0, "")]
        return Head(seq + 1, hash)

    def _write_head(self, head: Head) -> None:
        self._fast_path.write(_DROP_HEAD)
        self._fast_path.write(_ADD_HEAD, [{"id": 1, **vars(head), "seal": self.seal(head)}])


def as_record(row: Row[Any]) -> Record:
    record = dict(zip(row._fields, row, strict=True))
    with suppress(ValueError, TypeError):  # an edited record is still evidence
        record["detail"] = json.loads(record["detail"])
    return record


def _rows(connection: Connection, start: Head, most: int | None = None) -> Result[Any]:
    query = _RECORDS.where(audit.c.seq > start.seq).limit(most)
    return connection.execute(query.execution_options(yield_per=1000))


def _compare(found: Head, saved: Sequence[Head]) -> None:
    if any(head.seq == found.seq and head != found for head in saved):
        raise Broken(
            f"record {found.seq} is not the one in the saved head: the log was rolled back to some "
            "earlier record and written on, or that head is another log's"
        )


def _check_end(reached: Head, sealed: Head | None, saved: int) -> None:
    missing = f"record {reached.seq + 1}"
    if sealed is None:
        raise Broken(f"the log's end marker is damaged, so {missing} may be missing")
    if sealed != reached:
        raise Broken(f"{missing} is missing: the log was sealed at record {sealed.seq}")
    if saved > reached.seq:
        raise Broken(f"{missing} is missing: the saved head is at record {saved}")


def storable(text: str | None, longest: int | None = None) -> str | None:
    """JSON can carry lone surrogates and NULs, which a database refuses or cuts at.

    PostgreSQL also refuses what is too long for its column, and one such record would hold up all the rest.
    """
    return text and text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")[:longest]


def _to_row(entry: Entry, seq: int) -> dict[str, Any]:
    return {
        "seq": seq,
        "time": entry.time,
        "user": storable(entry.user, 64),
        "session": storable(entry.session, 32),
        "action": storable(entry.action, 64),
        "expression": storable(entry.expression),
        "outcome": entry.outcome,
        "detail": json.dumps(entry.detail, separators=(",", ":")),
    }


def detail_of(stored: str) -> dict[str, Any]:
    try:
        return dict(json.loads(stored))
    except (ValueError, TypeError):  # the record was edited, which `audit verify` reports
        return {}
