"""Where a recorded run went wrong, as far as the ends of its calls show."""

from collections.abc import Iterator

from broker.recording.model import Call, Recording


def failures(recording: Recording) -> Iterator[Call]:
    yield from (call for call in recording.calls if _has_failed_a_subtest(recording, call))
    for call in recording.roots:
        if call.outcome == "unfinished" or (call.outcome == "raised" and not _is_clean_exit(call)):
            while inner := _cause(call):
                call = inner
            yield call


def _has_failed_a_subtest(recording: Recording, call: Call) -> bool:
    """A test with a failed subtest continues and returns normally, so its outcome hides the failure."""
    has_failed = "test" in call.function.name and any(
        step.error and step.error.startswith("AssertionError") for step in call.steps
    )
    return has_failed and any("subtest" in recording.code(call, step.line).lower() for step in call.steps)


def _is_clean_exit(call: Call) -> bool:
    return call.result in ("SystemExit", "SystemExit: 0", "SystemExit: None", "StopIteration")


def _cause(call: Call) -> Call | None:
    """The callee that the call's error came from, or that it was still in."""
    if call.outcome == "unfinished":
        callees = call.steps[-1].callees if call.steps else []
        return next((callee for callee in reversed(callees) if callee.outcome == "unfinished"), None)
    same = (
        callee
        for callee in reversed(call.callees)
        if (callee.outcome, callee.result) == ("raised", call.result)
    )
    # A test runner that the program calls exits because of an error that it has caught.
    is_exit = (call.result or "").startswith("SystemExit") and call.steps
    tests = (callee for callee in (call.steps[-1].callees if is_exit else ()) if callee.outcome == "raised")
    return next(same, None) or next(tests, None)
