"""Where a recorded run went wrong, as far as the ends of its calls show."""

from collections.abc import Iterator

from broker.recording.model import Call, Recording


def failures(recording: Recording) -> Iterator[Call]:
    yield from (each for each in recording.calls if _has_failed_a_subtest(recording, each))
    for call in recording.roots:
        if call.outcome == "unfinished" or (call.outcome == "raised" and not _is_clean_exit(call)):
            while inner := _cause(call):
                call = inner
            yield call


def _has_failed_a_subtest(recording: Recording, call: Call) -> bool:
    """Such a test goes on, and returns."""
    has_failed = "test" in call.function.name and any(
        each.error and each.error.startswith("AssertionError") for each in call.steps
    )
    return has_failed and any("subtest" in recording.code(call, each.line).lower() for each in call.steps)


def _is_clean_exit(call: Call) -> bool:
    return call.result in ("SystemExit", "SystemExit: 0", "SystemExit: None", "StopIteration")


def _cause(call: Call) -> Call | None:
    """The callee that the call's error came from, or that it was still in."""
    if call.outcome == "unfinished":
        callees = call.steps[-1].callees if call.steps else []
        return next((each for each in reversed(callees) if each.outcome == "unfinished"), None)
    same = (each for each in reversed(call.callees) if (each.outcome, each.result) == ("raised", call.result))
    # A test runner that the program calls exits because of an error that it has caught.
    is_exit = (call.result or "").startswith("SystemExit") and call.steps
    tests = (each for each in (call.steps[-1].callees if is_exit else ()) if each.outcome == "raised")
    return next(same, None) or next(tests, None)
