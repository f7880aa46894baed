"""Where two runs first take different paths, and where they first hold different values."""

from dataclasses import replace

from broker.recording.flow import Flow, Use
from broker.recording.model import Recording
from broker.recording.rows import Row, bindings, fitting, is_cut, note
from broker.recording.views.comparison import Comparison, Difference, Pair, Side
from broker.recording.views.describing import call_row, event_row, inputs_row

_TITLES = {
    "value": "value that differs",
    "rounds": "loop that differs in length",
    "path": "branch that differs",
    "incidental": "value that may differ by itself",
}


def diff(
    ours: Recording, theirs: Recording, tops: Pair | None, other: str, start: int | None, room: int
) -> list[Row]:
    comparison = Comparison(ours, theirs)
    found = comparison.differences(iter([tops]) if tops else comparison.paired(ours.roots, theirs.roots))
    if not comparison.compared:
        return [note(f"it and {other} have no function in common; give both the same `record`")]
    found.sort(key=lambda difference: difference.kind == "incidental")
    is_partial = comparison.met_cut or is_cut(ours.notes) or is_cut(theirs.notes)
    as_far = " as far as both were recorded" if is_partial else ""
    as_far = " as far as they were compared" if comparison.is_spent else as_far
    but = as_far and f",{as_far}"
    if comparison.met_long_value:
        but += "; of long values, only the start is compared"
    if not found:
        return [note(f"no difference from {other} in {comparison.compared} calls{but}")]

    def rows_of(difference: Difference, is_first: bool) -> list[Row]:
        cause = f", since it comes from {difference.cause}" if difference.cause else ""
        return [
            note(f"{'the first' if is_first else 'a'} {_TITLES[difference.kind]}{cause}"),
            *_rows(comparison.flows[0], difference.ours, "here"),
            *_rows(comparison.flows[1], difference.theirs, f"in {other}"),
        ]

    firsts = {
        kind: next((difference for difference in found if difference.kind == kind), None) for kind in _TITLES
    }
    is_only_incidental = found[0].kind == "incidental"
    wanted = [first for kind, first in firsts.items() if is_only_incidental or kind != "incidental"]
    chosen = [difference for difference in found if difference in wanted] if start is None else found[start:]
    rows: list[Row] = []
    if is_only_incidental and start is None:
        rows.append(note(f"no difference from {other} in {comparison.compared} calls but such as this{but}"))
    shown = 0
    for difference in chosen:
        more = rows_of(difference, difference in firsts.values())
        if shown and len(fitting(rows + more, room)) < len(rows + more):
            break
        rows, shown = rows + more, shown + 1
    if not (firsts["rounds"] or firsts["path"] or is_only_incidental) and start is None:
        rows.append(note(f"the path is the same{as_far}"))
    if left := len(found) - (start or 0) - shown:
        following = 1 if start is None else start + shown
        rows.append(note(f"{left} more places: start={following}" if left > 0 else f"there are {len(found)}"))
    if comparison.is_spent:
        rows.append(note("they differ too often to compare to the end; `function` and `call` start later"))
    return rows


def _rows(flow: Flow, side: Side, where: str) -> list[Row]:
    call, step = side.call, side.step
    if step is None:
        return [replace(call_row(call, 1, is_brief=False, remark=where), values=bindings(side.values))]
    return [
        replace(event_row(call, step.line, side.values, where), depth=1),
        *inputs_row(flow, step.site.source, Use(step, step.end), 2),
        *([note(f"then {side.then}", 2)] if side.then else []),
    ]
