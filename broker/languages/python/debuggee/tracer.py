"""Decides, for each of the interpreter's events, whether a thread stops there."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import FrameType, TracebackType

from . import clocks, places, source
from .breakpoints import Breakpoints
from .private import thread
from .raises import Raises, entries
from .threads import Parking, Threads


class Tracer:
    def __init__(
        self,
        breakpoints: Breakpoints,
        threads: Threads,
        on_change: Callable[[], None],
        is_connected: Callable[[], bool],
    ) -> None:
        """`on_change` is called when other events are needed. `is_connected` may wait until it is so."""
        self.breakpoints = breakpoints
        self.threads = threads
        self.pauses_at_failures = False
        self.pauses_at_raises = False
        self._on_change = on_change
        self._is_connected = is_connected
        self._raises = Raises()
        # The ids of frames that a function breakpoint stops at their first line.
        self._entering: set[int] = set()

    @property
    def needs_every_line(self) -> bool:
        return self.threads.is_suspending or self.threads.step is not None

    def on_call(self, frame: FrameType) -> None:
        """A function that has a function breakpoint has been called."""
        self._entering.add(id(frame))

    def on_line(self, frame: FrameType, offset: int, *, is_same_line: bool = False) -> bool:
        """Returns whether this place is of any interest, until the next change."""
        code, threads = frame.f_code, self.threads
        sites = self.breakpoints.sites(code)
        line, points = sites.at.get(offset, (None, ())) if sites else (None, ())
        if sites and sites.on_call and id(frame) in self._entering:
            self._entering.discard(id(frame))
            points = (*points, *sites.on_call)
        step = threads.step
        if not (points or step or threads.is_suspending):
            return bool(sites and sites.on_call)
        if clocks.is_evaluating():
            return True
        hits = [point.id for point in points if point.should_stop(frame)]
        ends_step = bool(
            step and step.ends_at_line(frame, thread.get_ident()) and (not is_same_line or _is_loop(frame))
        )
        may_wait = threads.is_suspending and places.is_safe_to_wait_in(code.co_filename)
        if hits or ends_step or may_wait:
            parking = Parking(frame, "breakpoint" if hits else step.reason if step and ends_step else None)
            parking.hits, parking.line = hits, line if hits else None
            if step and (ends_step or frame is step.frame):
                parking.returned = step.results(frame)
            step = None  # it holds a frame
            self._park(parking)
            return True
        return bool(points or (sites and sites.on_call) or (step and step.may_end_in(code)))

    def on_leave(self, frame: FrameType, how: str, value: object) -> bool:
        """`how` is return, yield or unwind. Returns whether this place is of any interest."""
        step = self.threads.step
        if step is None or step.frame is None:
            return False
        if frame is not step.frame:
            is_result = how == "return" and frame.f_back is step.frame
            if is_result:
                step.notice_result(frame.f_code, value)
            return is_result or frame.f_code is step.frame.f_code
        if step.leaves(frame, how):
            step.forget_results()
            if caller := step.climb(frame, how):
                parking = Parking(caller, step.reason)
                if how == "return" and frame.f_code.co_name[0] != "<":
                    parking.returned = {frame.f_code.co_name: value}
                self._park(parking)
            else:
                step.thread = thread.get_ident()
                self._on_change()
        return True

    def on_raise(self, frame: FrameType, error: BaseException, trace: TracebackType) -> None:
        """An exception has reached a frame of the user's."""
        if self.pauses_at_failures:
            self._raises.notice(frame, error, trace)
        if self.pauses_at_raises and _is_new_error(error, trace) and not clocks.is_evaluating():
            parking = Parking(frame, "exception", "raised exception")
            parking.error, parking.trace = error, trace
            self._park(parking)

    def on_failure(self, frame: FrameType, error: BaseException, description: str) -> None:
        if not (self.pauses_at_failures and error.__traceback__) or clocks.is_evaluating():
            return
        # A group is raised far from the trouble, and its first member has the frames that matter.
        while (members := _members(error)) and members[0].__traceback__:
            error = members[0]
        parking = Parking(frame, "exception", description)
        parking.error, parking.trace = error, error.__traceback__
        parking.rewind = partial(self._raises.rewind, error)
        self._park(parking)

    def on_breakpoint_call(self, frame: FrameType) -> None:
        if not clocks.is_evaluating():
            self._park(Parking(frame, "breakpoint", "breakpoint() in the code"))

    def _park(self, parking: Parking) -> None:
        if self._is_connected():
            self.threads.park(parking)


def _is_loop(frame: FrameType) -> bool:
    """Else the line comes round again for a comprehension, which one step passes."""
    found = source.find(places.real_path(frame.f_code.co_filename))
    return found is None or found.begins_loop(frame.f_lineno)


def _is_new_error(error: BaseException, trace: TracebackType) -> bool:
    """A raised exception stops once: in the first frame of the user's code that it reaches."""
    kind = type(error)
    if not issubclass(kind, Exception) or issubclass(kind, (StopIteration, StopAsyncIteration)):
        return False
    return not any(places.is_users(entry.tb_frame.f_code.co_filename) for entry in entries(trace.tb_next))


def _members(error: BaseException) -> tuple[BaseException, ...]:
    is_group = any(base.__name__ == "BaseExceptionGroup" for base in type(error).__mro__)
    return getattr(error, "exceptions", ()) if is_group else ()
