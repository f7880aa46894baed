"""Answers `query_recording`."""

import numpy as np

from broker.errors import NotFound
from broker.recording.jobs import Answer, Question
from broker.recording.model import Call, Function, Recording
from broker.recording.picks import pick_in
from broker.recording.rows import Row, note, size_of
from broker.recording.store.table import Array
from broker.recording.views import origin
from broker.recording.views.diff import diff
from broker.recording.views.finding import calls_of, find_call, find_function, picked_calls, with_callees
from broker.recording.views.history import history
from broker.recording.views.lines import call_lines
from broker.recording.views.tree import call_tree, list_calls
from broker.recording.views.unwatched import partly_watched


def answer(recording: Recording, question: Question, other: Recording | None = None) -> Answer:
    view = question.view
    try:
        if not recording.size:
            rows = [note("it is empty")]
        elif other:
            is_narrowed = question.function or question.call
            tops = (chosen_call(recording, question), chosen_call(other, question)) if is_narrowed else None
            rows = diff(recording, other, tops, question.other or "", question.start, question.room)
        else:
            view, rows = _answer(recording, question)
    except NotFound as absence:
        if not recording.notes:
            raise
        # What was not recorded may still have happened.
        raise NotFound(f"{absence} Not all of the run was watched: {'; '.join(recording.notes)}.") from None
    return summary(recording, view, rows)


def summary(recording: Recording, view: str, rows: list[Row]) -> Answer:
    calls = sum(function.calls for function in recording.functions)
    return Answer(view, recording.lines, calls, tuple(recording.notes), tuple(rows))


def chosen_call(recording: Recording, question: Question) -> Call:
    if not recording.size:
        raise NotFound("This recording is empty: nothing that ran matched `record`.")
    function, picked = chosen_calls(recording, question.function)
    if picked is not None and pick_in(question.function or "") and question.call is None:
        return recording.call(picked[0])
    return find_call(recording, function, question.call)


def chosen_calls(recording: Recording, given: str | None) -> tuple[Function | None, Array | None]:
    if not given:
        return None, None
    is_label = any(function.label == given for function in recording.functions)
    pick = None if is_label else pick_in(given)
    function = find_function(recording, pick.function if pick else given)
    return function, picked_calls(recording, function, pick) if pick else calls_of(recording, function)


def _answer(recording: Recording, question: Question) -> tuple[str, list[Row]]:
    view, start, room = question.view, question.start, question.room
    function, calls = chosen_calls(recording, question.function)
    # A function that was called once is shown line by line, which saves a second query.
    if function and calls is not None and question.is_implied and view == "calls":
        is_one = len(calls) == 1 and (function.calls == 1 or pick_in(question.function or ""))
        view = "call" if is_one else view
    if view == "call" or question.call:
        calls = np.array([chosen_call(recording, question).index])
    if view == "call":
        assert calls is not None
        remarks = (
            [note(unwatched)] if (unwatched := partly_watched(recording, _table(recording, calls))) else []
        )
        return view, call_lines(recording.call(calls[0]), start, room - size_of(remarks)) + remarks
    if view == "calls":
        if calls is not None and not question.call:
            return view, list_calls(recording, calls, start, room)
        if start is None:
            return view, call_tree(recording, calls, room)
        beneath = recording.roots if calls is None else recording.call(calls[0]).callees
        return view, list_calls(recording, beneath, start, room)
    own = None if calls is None else _table(recording, calls)
    if view == "history":
        return view, history(recording, own, question.variable or "", start, room)
    if question.value:
        within = None if calls is None else with_callees(recording, calls)
        return view, origin.of_value(recording, within, question.value, start, room)
    if question.variable:
        return view, origin.of_variable(recording, own, question.variable, start, room)
    return view, origin.of_failure(recording, room)


def _table(recording: Recording, calls: Array) -> Array:
    table = np.zeros(len(recording.calls("parent")), bool)
    table[calls] = True
    return table
