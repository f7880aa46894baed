"""Reads the audit log: a page at a time, each in short reads that hold nothing open in between."""

import json
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from sqlalchemy import ColumnElement, func, or_, select

from broker.audit.chain import Outcome, Record, as_record, storable
from broker.audit.outcomes import as_actions, with_outcomes
from broker.auth.identity import Caller, Role
from broker.auth.restrictions import parse_moment
from broker.errors import InvalidRequest
from broker.store.database import Database
from broker.store.schema import audit, audit_start, sessions, timestamp

MOST_A_PAGE = 1000
# No statement looks at more records than this, so none outlasts the database's time limits.
_WINDOW = 50_000
_LAST_SEQ = 2**63 - 2
_WHEN = "A duration ago such as 90m or 7d, or an ISO 8601 date or time (UTC unless it says otherwise)."


class Query(BaseModel):
    """A record must meet every condition that is given."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    user: str | None = Field(None, min_length=1, max_length=64)
    session: str | None = Field(None, min_length=1, max_length=32)
    action: str | None = Field(None, min_length=1, max_length=64)
    outcome: Outcome | None = None
    text: str | None = Field(None, min_length=1, max_length=1000, description="In the expression or detail.")
    since: str | None = Field(None, description=f"From this time on. {_WHEN}")
    until: str | None = Field(None, description=f"Before this time. {_WHEN}")
    after: int | None = Field(None, ge=0, le=_LAST_SEQ, description="Only records with a higher `seq`.")
    before: int | None = Field(None, ge=0, le=_LAST_SEQ, description="Only records with a lower `seq`.")
    order: Literal["asc", "desc"] = Field("asc", description="By `seq`.")
    watching: bool = Field(True, description="False leaves out what pages and editors read by themselves.")

    @field_validator("since", "until")
    @classmethod
    def _as_stored(cls, text: str | None) -> str | None:
        return None if text is None else parse_past(text)


class Search(Query):
    order: Literal["asc", "desc"] = Field("desc", description="By `seq`.")
    limit: int = Field(100, ge=1, le=MOST_A_PAGE)
    joined: bool = Field(False, description="Give each `outcome` record as its action's `concluded`.")


class Export(Query):
    format: Literal["jsonl", "csv"] = "jsonl"


Q = TypeVar("Q", bound=Query)


@dataclass(frozen=True)
class Page:
    records: list[Record]
    # The next page's `before`, or its `after` in ascending order. None on the last page.
    next: int | None


def parse_past(text: str) -> str:
    try:
        return timestamp(parse_moment(text, -1))
    except (ValueError, OverflowError):
        raise InvalidRequest(
            f"{text[:40]!r} is not a time. Give a duration such as 90m, 12h or 30d, "
            "or a date or time such as 2030-06-01 or 2030-06-01T12:00Z."
        ) from None


def parse_query(kind: type[Q], given: Mapping[str, object]) -> Q:
    try:
        query = kind.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        is_unknown = problem["type"] == "extra_forbidden"
        advice = f"There is no such parameter. Use {', '.join(kind.model_fields)}" if is_unknown else None
        raise InvalidRequest(f"`{str(*problem['loc'][:1])[:40]}`: {advice or problem['msg']}.") from None
    if query.since and query.until and query.since > query.until:
        raise InvalidRequest(f"`since` ({query.since}) is later than `until` ({query.until}). Swap them.")
    return query


def search(database: Database, query: Search, viewer: Caller | None = None) -> Page:
    """This blocks. If `viewer` is None, every record is visible."""
    found: list[tuple[int, Record]] = []
    for batch in _matches(database, query, viewer):
        found += batch
        if len(found) > query.limit:
            break
    records = [record for _, record in found[: query.limit]]
    return Page(records, found[query.limit - 1][0] if len(found) > query.limit else None)


def _matches(database: Database, query: Search, viewer: Caller | None) -> Iterator[list[tuple[int, Record]]]:
    """Each comes with the `seq` at which it was found."""
    size = query.limit + 1
    if not query.joined or query.action == "outcome":
        yield from ([(one["seq"], one) for one in batch] for batch in batches(database, query, viewer, size))
    elif query.outcome in (None, "sent"):
        for batch in batches(database, query, viewer, size, audit.c.action != "outcome"):
            with database.querying() as connection:
                joined = with_outcomes(connection, batch)
            yield [(one["seq"], one) for one in joined if not (query.outcome and "concluded" in one)]
    else:
        # The outcome is in one record, and the action and its expression are in another.
        of_actions = list(_conditions(Query.model_validate(query.model_dump(include={"action", "text"}))))
        for batch in batches(database, query.model_copy(update={"action": None, "text": None}), viewer):
            with database.querying() as connection:
                actions = as_actions(connection, batch, of_actions)
            yield actions


def batches(
    database: Database,
    query: Query,
    viewer: Caller | None = None,
    size: int = MOST_A_PAGE,
    *more: ColumnElement[bool],
) -> Generator[list[Record], None, None]:
    """Yield every match that existed at the start and is not pruned meanwhile. This blocks."""
    matching = select(audit).where(*_conditions(query), *_visible(database, viewer), *more).limit(size)
    is_rising = query.order == "asc"
    matching = matching.order_by(audit.c.seq if is_rising else audit.c.seq.desc())
    low, high = _bounds(database, query)
    while low <= high:
        first, last = (low, min(low + _WINDOW, high)) if is_rising else (max(high - _WINDOW, low), high)
        with database.querying() as connection:
            rows = connection.execute(matching.where(audit.c.seq.between(first, last))).all()
            if len(rows) == size:
                first = last = rows[-1].seq
            # Jump to the next existing record, since an edited log may have a gap of any width.
            if is_rising:
                low = connection.scalar(select(func.min(audit.c.seq)).where(audit.c.seq > last)) or high + 1
            else:
                high = connection.scalar(select(func.max(audit.c.seq)).where(audit.c.seq < first)) or 0
        if rows:
            yield [as_record(row) for row in rows]


def _bounds(database: Database, query: Query) -> tuple[int, int]:
    with database.reading() as connection:
        # Records that are pruned and not yet deleted are outside the chain, so nothing vouches for them.
        low = max(connection.scalar(select(func.max(audit_start.c.seq))) or 0, query.after or 0) + 1
        high = connection.scalar(select(func.max(audit.c.seq))) or 0
        if query.since:
            # Times need not rise with `seq`. The `+ 0` makes the planner use the index on time.
            span = select(func.min(audit.c.seq + 0), func.max(audit.c.seq + 0)).where(*_period(query))
            first, last = connection.execute(span).one()
            low, high = max(low, first or 0), last or 0
    return low, high if query.before is None else min(high, query.before - 1)


def _period(query: Query, time: ColumnElement[str] = audit.c.time) -> Iterator[ColumnElement[bool]]:
    if query.since:
        yield time >= query.since
    if query.until:
        yield time < query.until


def _conditions(query: Query) -> Iterator[ColumnElement[bool]]:
    for name in ("user", "session", "action", "outcome"):
        if wanted := getattr(query, name):
            yield audit.c[name] == storable(wanted)
    # The `+ ""` makes SQLite scan the `seq` window instead of the index on time.
    yield from _period(query, audit.c.time + "")
    if not query.watching:
        is_a_look = audit.c.detail.contains('"onlooking":true') & audit.c.action.not_in(["join", "leave"])
        is_a_look |= audit.c.action.in_(["audit_search", "audit_verify"]) & (audit.c.outcome == "ok")
        yield ~is_a_look | (audit.c.outcome == "refused")
    if query.text:
        yield or_(
            audit.c.expression.icontains(storable(query.text), autoescape=True),
            audit.c.detail.icontains(storable(query.text), autoescape=True),
            audit.c.detail.icontains(json.dumps(query.text)[1:-1], autoescape=True),
        )


def _visible(database: Database, viewer: Caller | None) -> Iterator[ColumnElement[bool]]:
    if viewer is None:
        return
    if viewer.role is not Role.ADMIN:
        own = select(sessions.c.id).where(sessions.c.owner == viewer.name)
        yield or_(audit.c.user == viewer.name, audit.c.session.in_(own))
    if viewer.workspaces is not None:
        # A record outside any session may be about any workspace, so a scope hides it.
        names = list(filter(viewer.may_use, database.column(select(sessions.c.workspace).distinct())))
        yield audit.c.session.in_(select(sessions.c.id).where(sessions.c.workspace.in_(names)))
