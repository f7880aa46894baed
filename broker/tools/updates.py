"""Tells a caller, in their next reply, what others have done to the session since their last."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from broker.replies import Reply, Report
from broker.tools.call import Call

_MOST_NOTES = 6


def with_updates(call: Call, result: Any) -> Any:
    notes = take_updates(call, says_where=isinstance(result, Report)) if isinstance(result, Reply) else ()
    return replace(result, notes=(*notes, *result.notes)) if notes else result


def take_updates(call: Call, *, says_where: bool = False) -> tuple[str, ...]:
    """Pass `says_where` if the reply already shows where the program is."""
    if call.entered is None or not call.takes_updates:
        return ()
    activity = call.session.activity.take_new(call.party)
    notes = []
    for (by, text), alike in groupby(activity, lambda action: (action.by, action.text)):
        times = len(list(alike))
        notes.append(f"{by} {text}" + (f" ({times} times)" if times > 1 else ""))
    if len(notes) > _MOST_NOTES:
        notes[: 1 - _MOST_NOTES] = ["others did more before this; list_breakpoints shows what is set now"]
    stop = call.session.run.stop
    if stop and not says_where and any(action.effect == "moves" for action in activity):
        where = f"at {stop.top[0].file}:{stop.top[0].line}" if stop.top else "elsewhere"
        notes.append(f"it is now paused {where}; get_status shows the stop")
    return tuple(notes)
