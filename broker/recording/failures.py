"""Where a recorded run went wrong, as far as the ends of its calls show."""

from collections.abc import Iterator

from broker.recording.model import Call, Recording


def failures(recording: Recording) -> Iterator[Call]:
    for call in recording.roots:
        if call.outcome == "unfinished" or (call.outcome == "raised" and not _is_clean_exit(call)):
            while inner := _cause(call):
                call = inner
            yield call


def _is_clean_exit(call: Call) -> bool:
    return call.result in ("SystemExit", "SystemExit: 0", "SystemExit: None", "StopIteration")


def _cause(call: Call) -> Call | None:
    """The callee that the call's error came from, or that it was still in."""
    if call.outcome == "unfinished":
        callees = call.steps[-1].callees if call.steps else []
        return next((each for each in reversed(callees) if each.outcome == "unfinished"), None)
    same = (each for each in reversed(call.callees) if (each.outcome, each.result) == ("raised", call.result))
    return next(same, None)
