"""What an exception, a panic, a failed check, a fatal signal or an exit leaves in a recording."""

import itertools
import re
import signal
from pathlib import Path

import gdb

from debugger import failures, frames
from debugger.recording.calls import Call
from debugger.recording.process import Process
from debugger.recording.watching import thread_pointer

_MOST_FAILURES_SHOWN, _MOST_FRAMES_SHOWN = 20, 10
_LONGEST_ERROR = 480


class _Place:
    """The stopped thread's calls. Their frames are read at once, since explaining an error may call code."""

    def __init__(self, process: Process, *, is_failure: bool) -> None:
        self._process = process
        found = process.locate()
        self.stack = process.calls.stacks.get(thread_pointer(gdb.newest_frame()), []) if found else []
        self._line: int = found[0][1].find_sal().line if found else 0
        self.level: int = found[0][1].level() if found else 0
        process.failures += is_failure and bool(found)
        if is_failure and process.failures <= _MOST_FAILURES_SHOWN:
            for call, frame in reversed(found[:_MOST_FRAMES_SHOWN]):
                process.watcher.show(call, frame)
            gdb.newest_frame().select()

    def add(self, kind: str, text: str) -> None:
        if self.stack:
            line = self._line if kind == "raise" else 0
            self._process.calls.add(self.stack[-1], kind, text[:_LONGEST_ERROR], line)

    def throw(self, text: str, *, is_expected: bool = False) -> None:
        """Each call ends with this error, unless it is seen to go on."""
        self.add("raise", text)
        for call in self.stack:
            call.error, call.expects_error = text[:_LONGEST_ERROR], is_expected


def note_trap(process: Process, trap: failures.Trap) -> None:
    is_panic = trap.description == "panic"
    is_expected = is_panic and not failures.is_unexpected_panic()
    place = _Place(process, is_failure=not is_expected and trap.description != "exception raised")
    if not place.stack:
        return
    beneath = itertools.islice(frames.walk(), place.level)
    # What follows a call that never returns may be its clean-up, which would pass for the usual way on.
    if is_panic and not any("catch_unwind" in (frame.name() or "") for frame in beneath):
        place.stack[-1].routes = {}
    text = _explained(process, failures.of_trap(trap))
    if trap.description == "test failed":
        place.add("raise", text)
    else:
        place.throw(text, is_expected=is_expected)
    if trap.description in ("test failed", "sanitizer report"):
        place.add("fail", text)
    # It ends the process by a system call of its own.
    if trap.description == "sanitizer report" and text.startswith("AddressSanitizer"):
        process.calls.end_all()


def note_signal(process: Process, name: str, meaning: str) -> None:
    place = _Place(process, is_failure=True)
    failure = failures.of_signal(name, meaning)
    text = _explained(process, failure)
    if failure.description == "test failed":
        place.add("raise", text)
        place.add("fail", text)
    elif name != "SIGTRAP":
        # A runtime aborts after an error that it has reported, or a crash that it has handled.
        if not (_has_error(place.stack) and text in (f"SIGABRT: {meaning}", place.stack[-1].error)):
            place.throw(text)
        if not _is_handled(name, process.id):
            process.calls.end_all()


def note_exit(process: Process, code: int) -> None:
    process.catch_up()
    if process.is_following:
        stack = process.calls.stacks.get(thread_pointer(gdb.newest_frame()), [])
        is_failure = bool(code) and not _has_error(stack)
        place = _Place(process, is_failure=is_failure)
        if is_failure:
            place.throw(f"exit({code})")
    process.calls.end_all()


def _explained(process: Process, failure: failures.Failure) -> str:
    process.ring.take()  # an exception's `what` may be instrumented
    return failure.text


def _has_error(stack: list[Call]) -> bool:
    return bool(stack) and stack[-1].error is not None


def _is_handled(name: str, process: int) -> bool:
    caught = re.findall(r"SigCgt:\s*(\w+)", Path(f"/proc/{process}/status").read_text())[0]
    return bool(int(caught, 16) >> (signal.Signals[name] - 1) & 1)
