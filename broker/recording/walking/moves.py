"""Where each move leads from a step."""

from collections.abc import Sequence

import numpy as np

from broker.errors import InvalidRequest, NotFound
from broker.recording.moments import Move, Point, Reason
from broker.recording.sites import Kind
from broker.recording.store.table import Array
from broker.recording.views.finding import find_function
from broker.recording.walking.index import Index


def moved(index: Index, step: int, move: Move, stops: Sequence[Array]) -> tuple[int, Reason]:
    """`stops` has the steps at which each breakpoint stops."""
    last = len(index.rows) - 1
    reached, reason = _target(index, step, move, stops)
    if reached < 0 or reached > last:
        return (0, "start") if reached < 0 else (last, "end")
    return reached, reason


def hits_of(index: Index, point: Point) -> Array:
    """The steps at which a point was reached."""
    recording = index.recording
    if point.function:
        try:
            function = find_function(recording, point.function)
        except (InvalidRequest, NotFound):
            return np.empty(0, np.int32)
        steps = np.flatnonzero(recording.calls("function")[index.calls] == function.index)
        return np.sort(steps[np.unique(index.calls[steps], return_index=True)[1]])
    functions = [function.index for function in recording.functions if function.file == point.file]
    sites = np.flatnonzero((recording.kinds == Kind.LINE) & (recording.site_lines == (point.line or 0)))
    are_there = np.zeros(len(recording.sites), bool)
    are_there[[site for site in sites if recording.sites[site].function in functions]] = True
    return np.flatnonzero(are_there[index.sites[index.rows]]) if are_there.any() else np.empty(0, np.int32)


def _target(index: Index, step: int, move: Move, stops: Sequence[Array]) -> tuple[int, Reason]:
    match move:
        case "first" | "last":
            return -1 if move == "first" else len(index.rows), "step"
        case "failure":
            return (next(iter(index.failures)), "failure") if index.failures else (step, "step")
        case "forward" | "back":
            return step + (1 if move == "forward" else -1), "step"
        case "into":
            return _into(index, step), "step"
        case "continue" | "reverse":
            return _run(index, step, stops, is_back=move == "reverse")
    is_back = move.startswith("back")
    return _nearest(index, step, is_back=is_back, leaves=move.endswith("out")), "step"


def _nearest(index: Index, step: int, *, is_back: bool, leaves: bool) -> int:
    """The nearest statement of this call, or else of the nearest caller that has one."""
    own = index.call(step)
    call = own.parent if leaves else own
    while call:
        steps = index.steps_by_call.between(call.index, *((0, step) if is_back else (step + 1,)))
        if len(steps):
            return int(steps[-1 if is_back else 0])
        call = call.parent
    # No caller has one, so it is whatever ran before or after all of the outermost call.
    roots = index.ancestry[1]
    together = np.flatnonzero(roots[index.calls] == roots[own.index])
    return int(together[0]) - 1 if is_back else int(together[-1]) + 1


def _into(index: Index, step: int) -> int:
    """Other threads' statements are passed over."""
    over, roots = _nearest(index, step, is_back=False, leaves=False), index.ancestry[1]
    are_ours = roots[index.calls[step + 1 : over]] == roots[index.calls[step]]
    return step + 1 + int(are_ours.argmax()) if are_ours.any() else over


def _run(index: Index, step: int, stops: Sequence[Array], *, is_back: bool) -> tuple[int, Reason]:
    """A failure stops it too, as it does a live program."""
    kinds: list[tuple[Array, Reason]] = [(steps, "breakpoint") for steps in stops]
    kinds.append((np.array(sorted(index.failures), np.int32), "failure"))
    found: list[tuple[int, Reason]] = []
    for steps, reason in kinds:
        nearest = steps[steps < step][-1:] if is_back else steps[steps > step][:1]
        found += [(int(one), reason) for one in nearest]
    beyond: tuple[int, Reason] = (-1 if is_back else len(index.rows), "step")
    return min(found, key=lambda one: abs(one[0] - step), default=beyond)
