"""Joins the record of an action that was `sent` with the later one that says how it went."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, select

from broker.audit.chain import Record, as_record
from broker.store.schema import audit

# How many records after an action its outcome is looked for.
_REACH = 20_000


def with_outcomes(connection: Connection, records: Sequence[Record]) -> list[Record]:
    """Each that has an outcome gets that whole record as `concluded`."""
    spans: dict[str | None, list[list[int]]] = defaultdict(list)
    for seq, session in sorted((one["seq"], one["session"]) for one in records if one["outcome"] == "sent"):
        if spans[session] and seq <= spans[session][-1][1]:
            spans[session][-1][1] = seq + _REACH
        else:
            spans[session].append([seq, seq + _REACH])
    outcomes: dict[int | None, Record] = {}
    for session, ranges in spans.items():
        query = select(audit).where(audit.c.session == session, audit.c.action == "outcome")
        for first, last in ranges:
            found = map(as_record, connection.execute(query.where(audit.c.seq.between(first, last))))
            outcomes |= {announcement_of(outcome): outcome for outcome in found}
    return [one | {"concluded": outcomes[one["seq"]]} if one["seq"] in outcomes else one for one in records]


def as_actions(
    connection: Connection, records: Sequence[Record], conditions: Sequence[ColumnElement[bool]]
) -> list[tuple[int, Record]]:
    """Puts each outcome's action in its place, and keeps those that meet the conditions.

    Each comes with the `seq` of the record that was given for it.
    """
    seqs = [announcement_of(record) or record["seq"] for record in records]
    rows = connection.execute(select(audit).where(audit.c.seq.in_(seqs), *conditions))
    actions = {row.seq: as_record(row) for row in rows}
    return [
        (record["seq"], record if seq == record["seq"] else actions[seq] | {"concluded": record})
        for seq, record in zip(seqs, records, strict=True)
        if seq in actions
    ]


def announcement_of(record: Record) -> int | None:
    detail = record["detail"]
    seq = detail.get("of") if record["action"] == "outcome" and isinstance(detail, dict) else None
    return seq if isinstance(seq, int) and 0 < seq < record["seq"] else None
