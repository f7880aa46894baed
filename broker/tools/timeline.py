"""A session's timeline from its audit records: the users' actions, without the requests that served them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from sqlalchemy import Row, func, select

from broker.audit.chain import detail_of
from broker.store.database import Database
from broker.store.schema import audit
from broker.tools.call import Call
from broker.tools.requests import Index, SessionRequest

_MOST_RECORDS = 2000
_LONGEST_CODE = 1000

# Maps an audit action to its kind, its title, and the detail field that holds its subject.
_SHOWN: dict[str, tuple[str, str, str | None]] = {
    "start": ("run", "Started", None),
    "clone": ("run", "Cloned", "url"),
    "install": ("run", "Installed dependencies", None),
    "start_service": ("run", "Started the service", "service"),
    "build": ("run", "Built", None),
    "recover": ("run", "Taken up by another broker process", None),
    "store_recording": ("tree", "Kept the recording", None),
    "stop": ("end", "Ended", "why"),
    "continue": ("onward", "Continued", None),
    "next": ("move", "Stepped over", None),
    "stepIn": ("move", "Stepped into", None),
    "stepOut": ("move", "Stepped out", None),
    "pause": ("pause", "Paused", None),
    "signal": ("move", "Sent a signal", "name"),
    "set_breakpoints": ("breakpoint", "Set", "ids"),
    "remove_breakpoints": ("breakpoint", "Removed", "ids"),
    "evaluate": ("code", "Evaluated", None),
    "setExpression": ("code", "Assigned", None),
    "setVariable": ("code", "Assigned", None),
    "input": ("code", "Sent input", None),
    "http_request": ("code", "Requested", None),
    "read_variables": ("read", "Looked at", "names"),
    "read_stack": ("read", "Read the stack", None),
    "read_source": ("read", "Read", "file"),
    "read_output": ("read", "Read the output", None),
    "query_recording": ("read", "Queried the recording", "view"),
    "join": ("people", "Joined from an editor", None),
    "leave": ("people", "Left the session", None),
    "share": ("people", "Shared it with", "guest"),
    "unshare": ("people", "Stopped sharing it with", "guest"),
}


class LookAtTimeline(SessionRequest):
    # The `revision` of the last answer. If nothing has been recorded since, there are no moments.
    revision: Index | None = None


@dataclass(frozen=True)
class Moment:
    seq: int
    time: str
    user: str | None
    kind: str
    title: str
    subject: str | None
    code: str | None
    # None unless it failed, timed out or was refused.
    problem: str | None
    # The type of an expression's result. The audit log does not hold the value.
    type: str | None = None
    times: int = 1


@dataclass(frozen=True)
class Timeline:
    revision: int
    # The oldest first, or None if nothing has changed since the request's `revision`.
    moments: tuple[Moment, ...] | None
    is_cut: bool = False


async def look_at_timeline(call: Call, request: LookAtTimeline) -> Timeline:
    session = call.session
    members = {session.owner.name, *session.guests}
    database = call.broker.installation.database
    return await asyncio.to_thread(read_timeline, database, session.id, members, request.revision)


def read_timeline(database: Database, session: str, members: set[str], known: int | None = None) -> Timeline:
    ours = audit.c.session == session
    # Only members' refusals are shown, since anyone can put one with their own text under any session id.
    is_shown = (audit.c.action.in_([*_SHOWN, "outcome"]) & (audit.c.outcome != "refused")) | (
        (audit.c.outcome == "refused") & audit.c.user.in_(members)
    )
    is_noise = audit.c.detail.contains('"onlooking":true') & audit.c.action.not_in(["join", "leave"])
    is_noise |= audit.c.detail.contains('"automatic":true')
    newest = select(audit).where(ours, is_shown, ~is_noise).order_by(audit.c.seq.desc())
    with database.reading() as connection:
        revision = connection.scalar(select(func.max(audit.c.seq)).where(ours)) or 0
        if revision == known:
            return Timeline(revision, None)
        rows = list(connection.execute(newest.limit(_MOST_RECORDS)))
        if is_cut := len(rows) == _MOST_RECORDS:
            earlier = newest.where(audit.c.action == "start", audit.c.seq < rows[-1].seq)
            rows += connection.execute(earlier.limit(1))
    return Timeline(revision, tuple(_moments(rows[::-1])), is_cut)


def _moments(rows: Sequence[Row[Any]]) -> list[Moment]:
    details = [detail_of(row.detail) for row in rows]
    outcomes = {
        detail.get("of"): (row.outcome, detail.get("type"))
        for row, detail in zip(rows, details, strict=True)
        if row.action == "outcome"
    }
    moments: list[Moment] = []
    for row, detail in zip(rows, details, strict=True):
        if row.action == "outcome":
            continue
        moment = _moment(row, detail, *outcomes.get(row.seq, (row.outcome, None)))
        if moments and replace(moments[-1], seq=moment.seq, time=moment.time, times=1) == moment:
            moment = replace(moment, seq=moments[-1].seq, times=moments.pop().times + 1)
        moments.append(moment)
    return moments


def _moment(row: Row[Any], detail: dict[str, Any], outcome: str, type: str | None) -> Moment:
    kind, title, about = _SHOWN.get(row.action, ("code", row.action, None))
    subject = detail.get(about or "")
    if outcome == "refused":
        kind, title, subject = "refusal", "Tried", row.action
    elif isinstance(subject, list):
        title += " breakpoints" if len(subject) > 1 else " breakpoint"
        places = zip_longest(subject, detail.get("places", ()), fillvalue="")
        subject = ", ".join(f"{id} {place}".strip() for id, place in places)
    elif row.action == "set_breakpoints":  # the record of the code in them, before they are set
        title = "Sent breakpoint conditions"
    elif row.action == "remove_breakpoints":
        title, subject = "Removed all breakpoints", None
    elif row.action == "stop" and subject:
        subject = f"because {subject}"
    elif row.action == "read_variables" and not subject:
        title = "Read the variables"
    elif row.action == "start" and "record" in detail:
        title, subject = "Started, recording", detail["record"]
    elif row.action == "query_recording":
        subject = " ".join(str(detail[key]) for key in ("view", "function", "variable") if key in detail)
    # Install and build commands are left out, since they are long and the broker wrote them.
    code = None if row.action in ("install", "build") else row.expression
    if code and len(code) > _LONGEST_CODE:
        code = code[:_LONGEST_CODE] + "…"
    problem = None if outcome in ("ok", "sent") else str(detail.get("why") or outcome).replace("_", " ")
    return Moment(row.seq, row.time, row.user, kind, title, subject and str(subject), code, problem, type)
