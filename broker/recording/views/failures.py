"""Where a recorded run went wrong, as far as the ends of its calls show."""

from collections.abc import Iterator

import numpy as np

from broker.recording.model import Call, Recording, Step
from broker.recording.sites import Kind
from broker.recording.store.calls import OUTCOMES

_MOST_SEARCHED = 50
_DEEPEST = 20_000
_CLEAN_EXITS = ("SystemExit", "SystemExit: 0", "SystemExit: None", "StopIteration")


def failures(recording: Recording) -> list[Call]:
    """The innermost calls in which a test failed, an error was not handled, or the run broke off."""
    return recording.once(_find, recording)


def failed_step(call: Call) -> tuple[Step, int, str] | None:
    """The statement at which a call failed, the exact line, and the error."""
    recording, end = call.recording, call.last + 1
    error = None
    if call.outcome != "unfinished":
        error = recording.first(call.having(Kind.FAIL), call.first, end)
        step = error and call.step_at(error.row)
        # A test runner may tell of a failure only as a later statement ends.
        raised = recording.last(call.having(Kind.RAISE), call.first, error.row if error else end)
        is_cause = raised and (not error or raised.text.split("\n")[0] == error.text.split("\n")[0])
        error = raised if is_cause or not step else error
    step = call.step_at(error.row if error else call.last)
    line = error.holder if error and error.site.kind == Kind.RAISE else 0
    return (step, line or step.line, error.text if error else "") if step else None


def _find(recording: Recording) -> list[Call]:
    return list(dict.fromkeys([*map(recording.call, recording.failed), *_unhandled(recording)]))


def _unhandled(recording: Recording) -> Iterator[Call]:
    outcomes = recording.calls("outcome")[recording.roots]
    is_wrong = np.isin(outcomes, [OUTCOMES.index("unfinished"), OUTCOMES.index("raised")])
    for call in map(recording.call, recording.roots[is_wrong][:_MOST_SEARCHED]):
        if call.outcome == "unfinished" or call.result not in _CLEAN_EXITS:
            for _ in range(_DEEPEST):
                if (inner := _cause(call)) is None:
                    break
                call = inner
            yield call


def _cause(call: Call) -> Call | None:
    """The callee that the call's error came from, or that it was still in."""
    recording = call.recording
    alike = call.callees[recording.calls("outcome")[call.callees] == OUTCOMES.index(call.outcome)]
    callees = list(map(recording.call, alike[: -_MOST_SEARCHED - 1 : -1]))
    if same := next((one for one in callees if call.outcome == "raised" and one.result == call.result), None):
        return same
    # A test runner that the program calls exits because of an error that it has caught.
    if callees and (call.outcome == "unfinished" or (call.result or "").startswith("SystemExit")):
        step = call.step_at(call.last)
        return callees[0] if step is None or callees[0].first > step.row else None
    return None
