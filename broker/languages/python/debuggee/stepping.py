"""One step: the frame that it follows, and where it ends."""

from __future__ import annotations

from types import CodeType, FrameType

from . import places
from .copies import Copies
from .frames import outwards, read_locals

# CO_COROUTINE, CO_ITERABLE_COROUTINE and CO_ASYNC_GENERATOR.
_AWAITS = 0x80 | 0x100 | 0x200
_MOST_OBJECTS_IN_A_RESULT = 500
_MOST_RESULTS = 200


class Step:
    def __init__(self, command: str, thread: int, frame: FrameType | None, reason: str = "step") -> None:
        """`command` is next, stepIn or stepOut. With no frame, it ends at the thread's next line."""
        self.thread = thread
        self.reason = reason
        self.frame = frame
        self.skips_packages = False
        self._enters_calls = command == "stepIn"
        self._ends_in_frame = command != "stepOut"
        self._skips_platform = frame is None or places.is_steppable(frame.f_code.co_filename)
        self._began_in_test = frame is not None and not places.is_between_tests(frame)
        self._results: dict[str, Copies] = {}
        self._results_seen = 0

    def may_end_in(self, code: CodeType) -> bool:
        """Whether it needs to hear of this code's lines."""
        if self.frame is None or self._enters_calls:
            return self._is_shown(code)
        return self.frame.f_code is code

    def ends_at_line(self, frame: FrameType, thread: int) -> bool:
        if frame is self.frame:
            return self._ends_in_frame and self._may_stop_in(frame)
        if self.frame is None:
            return thread == self.thread and self._may_stop_in(frame)
        return self._enters_calls and self._may_stop_in(frame) and self.frame in outwards(frame)

    def leaves(self, frame: FrameType, how: str) -> bool:
        """Whether its frame's `return`, `yield` or `unwind` takes it elsewhere. If not, it waits there."""
        is_followed_out = self._enters_calls or not self._ends_in_frame
        return how != "yield" or (is_followed_out and not frame.f_code.co_flags & _AWAITS)

    def climb(self, frame: FrameType, how: str) -> FrameType | None:
        """Follows the frame out. Returns the caller, if the step ends there, in the middle of its line."""
        below, self.frame, self._ends_in_frame = frame, None, False
        for caller in outwards(frame.f_back):
            if not self._may_stop_in(caller):
                if frame.f_code.co_flags & _AWAITS:  # a task has ended, and its event loop may never return
                    return None
                below = caller
            elif below is not frame:
                self.frame = None if self._enters_calls else below
                return None
            elif how == "unwind":
                self.frame, self._ends_in_frame = caller, True
                return None
            else:
                return caller
        return None

    def notice_result(self, code: CodeType, value: object) -> None:
        """Of a call that its frame made. It is copied, since holding it would put off its finalizer."""
        self._results_seen += 1
        self._results.pop(code.co_name, None)
        if self._results_seen <= _MOST_RESULTS and self._is_shown(code) and code.co_name[0] != "<":
            self._results[code.co_name] = Copies([value], _MOST_OBJECTS_IN_A_RESULT)

    def results(self, frame: FrameType) -> dict[str, object]:
        living = list(dict(read_locals(frame)).values()) if self._results else []
        return {name: result.rebuild(living)[0] for name, result in self._results.items()}

    def forget_results(self) -> None:
        self._results.clear()

    def _is_shown(self, code: CodeType) -> bool:
        if self._skips_platform:
            return places.is_steppable(code.co_filename)
        return not places.is_debuggers(code.co_filename)

    def _may_stop_in(self, frame: FrameType) -> bool:
        if not self._is_shown(frame.f_code):
            return False
        if not self._skips_platform or places.is_users(frame.f_code.co_filename):
            return True
        # A step off the end of a test or of the program is not meant for what some package runs next.
        return not (self.skips_packages or (self._began_in_test and places.is_between_tests(frame)))
