"""Breakpoints in the audit log. A record says where each was then, since it may later move or go."""

from collections.abc import Sequence

from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.replies import BreakpointView

_MOST_DESCRIBED = 20
_LONGEST = 300


def note_breakpoints(trail: Trail, caller: Caller, action: str, points: Sequence[BreakpointView]) -> None:
    if points:
        places = [trail.redactor.mask(_place(one), code=True)[:_LONGEST] for one in points[:_MOST_DESCRIBED]]
        trail.note(caller, action, "ok", ids=[point.id for point in points], places=places)


def note_changes(
    trail: Trail, caller: Caller, before: Sequence[BreakpointView], after: Sequence[BreakpointView]
) -> None:
    were, ids = {point.id: _place(point) for point in before}, {point.id for point in after}
    note_breakpoints(trail, caller, "remove_breakpoints", [one for one in before if one.id not in ids])
    note_breakpoints(
        trail, caller, "set_breakpoints", [one for one in after if were.get(one.id) != _place(one)]
    )


def _place(point: BreakpointView) -> str:
    terms = (
        point.function or f"{point.file}:{point.line}",
        point.condition and f"if {point.condition}",
        point.hit_count and f"from hit {point.hit_count}",
        point.log and f"log {point.log}",
        None if point.enabled else "disabled",
    )
    return " ".join(str(term) for term in terms if term)
