"""Which threads are parked, which stop the broker is looking at, and what resumes them.

A stop suspends every thread. Two threads can reach breakpoints in the same instant: the broker is told
of one, and the other waits its turn, so that no hit is lost. A thread is known by the system's id for it,
which a library of green threads does not change.
"""

from __future__ import annotations

import itertools
import sys
import threading
import weakref
from _queue import SimpleQueue
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any

from . import clocks, places, values
from .frames import outwards
from .private import thread, time
from .raises import Past
from .stepping import Step
from .untraced import own_threads
from .wire import Message, Refusal, Wire

_PAUSE_GRACE_NANOSECONDS = 100_000_000


class Parking:
    """Where a suspended thread waits. `reason` is None if it waits only because another stopped."""

    def __init__(self, frame: FrameType, reason: str | None = None, description: str | None = None) -> None:
        self.thread = thread.get_ident()
        self.frame = frame
        self.reason = reason
        self.description = description
        # If it is not the frame's own: a statement may begin to run on a later line of it.
        self.line: int | None = None
        self.hits: list[int] = []
        self.error: BaseException | None = None
        self.trace: TracebackType | None = None
        # Only at a failure, whose frames have already ended.
        self.rewind: Callable[[], Past] | None = None
        # While that failure is the stop that is shown, and so while no other thread runs.
        self.past: Past | None = None
        self.returned: dict[str, object] = {}
        # Work for the thread, and then None to let it go.
        self.inbox: SimpleQueue[Callable[[], object] | None] = SimpleQueue()


class Threads:
    def __init__(self, wire: Wire, on_change: Callable[[], None], describe: Callable[[int], Message]) -> None:
        """`on_change` is called when other events are needed. `describe` adds to a thread's `stopped`."""
        self._wire = wire
        self._on_change = on_change
        self._describe = describe
        self._lock = thread.allocate_lock()
        self._counter = itertools.count(1)
        self._numbers: dict[int, int] = {}
        self._tasks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._task_numbers: dict[int, int] = {}
        self._parked: dict[int, Parking] = {}
        self._queued: list[Parking] = []
        self._is_shown = False
        self.main = thread.get_ident()
        self.is_suspending = False
        self.step: Step | None = None
        # Whatever was handed out by number during this stop.
        self.handles: dict[Any, Any] = {}
        self.number(self.main)

    def all(self) -> list[int]:
        alive = sys._current_frames().keys() - own_threads
        in_order_of_start = [ident for ident in list(vars(threading)["_active"]) if ident in alive]
        for ident in in_order_of_start:
            self.number(ident)
        return sorted(alive, key=self.number)

    def name(self, ident: int) -> str:
        known = vars(threading)["_active"].get(ident)
        name = dict(values.fields(known)).get("_name") if known is not None else None
        return str(name or ("MainThread" if ident == self.main else f"Thread {ident}"))

    def number(self, thread_or_task: Any) -> int:
        if type(thread_or_task) is int:
            return self._numbers.get(thread_or_task) or self._numbers.setdefault(
                thread_or_task, next(self._counter)
            )
        if self._tasks.get(self._task_numbers.get(id(thread_or_task), 0)) is not thread_or_task:
            self._task_numbers[id(thread_or_task)] = number = next(self._counter)
            self._tasks[number] = thread_or_task
        return self._task_numbers[id(thread_or_task)]

    def find(self, number: int) -> Any:
        """A thread's id, or a task."""
        found = next(
            (candidate for candidate in self.all() if self.number(candidate) == number),
            self._tasks.get(number),
        )
        if found is None:
            raise Refusal("That thread has ended. get_stack with all_threads lists them.")
        return found

    def parking(self, thread_or_task: Any) -> Parking | None:
        return self._parked.get(thread_or_task) if type(thread_or_task) is int else None

    def park(self, parking: Parking) -> None:
        """Called on the thread that is to wait."""
        with self._lock:
            is_wanted = parking.hits or parking.error or parking.reason == "breakpoint"
            if not (parking.reason or self.is_suspending):
                return
            self._parked[parking.thread] = parking
            if parking.reason and not self._is_shown:
                self._suspend()
                self._show(parking)
            elif is_wanted:
                self._queued.append(parking)
        self._serve(parking)

    def pause(self, request: Message) -> None:
        """Prefers a thread that is running code. One that is blocked in C never parks."""
        with self._lock:
            self._wire.respond(request)
            if self._is_shown:
                return
            self._suspend()
        deadline = clocks.real_ns() + _PAUSE_GRACE_NANOSECONDS
        while clocks.real_ns() < deadline and self.main not in self._parked and not self._is_shown:
            time.sleep(0.002)
        with self._lock:
            if not self._is_shown:
                threads = self.all()
                parked = [self._parked[number] for number in threads if number in self._parked]
                blocked = Parking(sys._getframe(), description="paused while blocked in a call")
                blocked.thread = threads[0]
                if parked and parked[0] in self._queued:
                    self._queued.remove(parked[0])
                self._show(parked[0] if parked else blocked)

    def resume(self, request: Message) -> None:
        with self._lock:
            ident = self.find(request["arguments"]["threadId"])
            if type(ident) is not int:
                raise Refusal(
                    "A waiting task cannot be moved by itself. Set a breakpoint in it, and continue."
                )
            step = self._step_for(request["command"], ident)
            self._forget_stop()
            self._wire.respond(request)
            self._queued = [parking for parking in self._queued if not (step and parking.thread == ident)]
            if self._queued and not step:
                self._show(self._queued.pop(0))
            else:
                self._release(step)

    def detach(self) -> None:
        """Nobody is left to resume them."""
        with self._lock:
            self._queued.clear()
            self._forget_stop()
            self._release(None)

    def _forget_stop(self) -> None:
        self.handles.clear()
        for parking in self._parked.values():
            if parking.past:
                parking.past.close()
                parking.past = None

    def _step_for(self, command: str, ident: int) -> Step | None:
        parking = self._parked.get(ident)
        if command == "continue" or (parking and parking.rewind):  # a failure's frames cannot be stepped
            return None
        if parking:
            return Step(command, ident, parking.frame)
        blocked = outwards(sys._current_frames().get(ident))
        frame = next((frame for frame in blocked if places.is_steppable(frame.f_code.co_filename)), None)
        return Step(command, ident, frame)

    def _release(self, step: Step | None) -> None:
        leaving = [parking for parking in self._parked.values() if parking not in self._queued]
        for parking in leaving:
            del self._parked[parking.thread]
        self._is_shown = self.is_suspending = False
        self.step = step
        self._on_change()
        clocks.start()
        for parked in leaving:
            parked.inbox.put(None)

    def _serve(self, parking: Parking) -> None:
        """What a signal's handler raises meanwhile is the program's to catch, once it goes on."""
        interruption = None
        while True:
            try:
                if (work := parking.inbox.get()) is None:
                    break
                work()
            except BaseException as error:
                interruption = error
            work = None
        if interruption:
            raise interruption

    def _suspend(self) -> None:
        clocks.stop()
        self.is_suspending, self.step = True, None
        if self.all() != [thread.get_ident()]:
            self._on_change()

    def _show(self, parking: Parking) -> None:
        self._is_shown = True
        parking.past = parking.rewind() if parking.rewind else None
        number = self.number(parking.thread)
        self._wire.event(
            "stopped",
            reason=parking.reason or "pause",
            description=parking.description,
            text=values.describe_failure(parking.error) if parking.error else None,
            note=parking.past.note if parking.past else None,
            threadId=number,
            hitBreakpointIds=parking.hits,
            allThreadsStopped=True,
            **self._describe(number),
        )
