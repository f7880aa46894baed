"""One process's debugger: keeps its connection, and routes the broker's requests."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from . import wire
from .breakpoints import Breakpoints
from .descriptors import Descriptor
from .evaluation import Evaluator
from .inspection import Inspector
from .private import os, thread
from .stepping import Step
from .threads import Threads
from .tracer import Tracer
from .untraced import Untraced, start_thread
from .wire import Message, Refusal, Wire

if TYPE_CHECKING:
    from .monitoring import Events

_LOST = b"debug-broker: the program closed the debugger's connection, and is no longer debugged\n"


class Debugger:
    # The process's, which a forked child's new debugger goes on with.
    recorder: Any = None

    def __init__(self, events: Events, socket: str, title: str) -> None:
        self._events = events
        self._title = title
        self._stop_on_entry = False
        self._is_detached = False
        self._connecting = thread.allocate_lock()
        # Held until the broker has set its breakpoints.
        self._configuring = thread.allocate_lock()
        self.recording_options: Message = {}
        self.wire = Wire(socket)
        self.breakpoints = Breakpoints(partial(events.refresh, breakpoints_changed=True))
        self.threads = Threads(self.wire, events.refresh, self._describe_stop)
        self.tracer = events.tracer = Tracer(self.breakpoints, self.threads, events.refresh, self.connect)
        self._inspector = inspector = Inspector(self.threads)
        evaluator = Evaluator(self.wire, self.threads, inspector)
        self._answered: dict[str, Callable[[Message], Message]] = {
            "initialize": lambda _: {},
            "launch": self._launch,
            "setBreakpoints": self.breakpoints.set_in_file,
            "setFunctionBreakpoints": self.breakpoints.set_on_functions,
            "setExceptionBreakpoints": self._set_exception_filters,
            "tally": lambda _: self.breakpoints.tally(events.files_run),
            "endRecording": self._end_recording,
            "threads": inspector.list_threads,
            "stackTrace": inspector.stack_trace,
            "scopes": inspector.scopes,
            "variables": inspector.variables,
            "cancel": evaluator.cancel,
        }
        # These respond for themselves: later, or ahead of what they cause.
        self._delegated: dict[str, Callable[[Message], None]] = {
            "configurationDone": self._begin,
            "evaluate": evaluator.evaluate,
            "setExpression": evaluator.assign,
            "pause": self.threads.pause,
            **dict.fromkeys(("continue", "next", "stepIn", "stepOut"), self.threads.resume),
        }

    def connect(self) -> bool:
        """Also again, if the program has closed the connection as a daemon does. Returns whether it is up."""
        with self._connecting:
            if not self._is_detached and not self.wire.descriptor.is_open:
                try:
                    self.wire.connect()
                except OSError:
                    self._is_detached = True
                    with suppress(OSError):
                        os.write(2, _LOST)
                    return False
                self.breakpoints.restart_tally()
                self._configuring.acquire(blocking=False)
                self.wire.event("process", name=self._title, systemProcessId=os.getpid())
                start_thread(partial(self._read, self.wire.descriptor))
                self._configuring.acquire()
                self._configuring.release()
            return not self._is_detached

    def enter(self) -> None:
        if self._stop_on_entry:
            self.threads.step = Step("stepIn", thread.get_ident(), None, "entry")
            self._events.refresh()

    def leave(self) -> None:
        if self.threads.step:
            self.threads.step.skips_packages = True

    def report_failed_launch(self, cause: str) -> None:
        with Untraced():
            self.wire.event("launchFailed", cause=cause)

    def report_unwatched(self, reason: str) -> None:
        with Untraced():
            self.wire.event("unwatched", reason=reason)

    def check_events(self) -> None:
        if self._events.resume():
            self.report_unwatched("the program turned Python's trace function off, or set its own")

    def send_tally(self) -> None:
        """The process is ending, or becoming another program."""
        with Untraced():
            if self.connect():
                self.wire.event("tally", **self.breakpoints.tally(self._events.files_run))

    def detach(self) -> None:
        self._is_detached = True

    def forsake(self) -> None:
        """In a forked child, the connection is the parent's, and so are the threads that held the locks."""
        self._is_detached = True
        self._connecting = thread.allocate_lock()
        self.threads.is_suspending, self.threads.step = False, None
        self.wire.descriptor.close()

    def _read(self, descriptor: Descriptor) -> None:
        for request in wire.requests(descriptor):
            self._serve(request)
        if descriptor is not self.wire.descriptor:
            return
        self._is_detached |= descriptor.is_open  # then it was the broker that closed it
        self.threads.detach()
        self._end_configuration()
        self.connect()

    def _serve(self, request: Message) -> None:
        command = request["command"]
        try:
            if command in self._delegated:
                self._delegated[command](request)
            else:
                self.wire.respond(request, self._answered[command](request["arguments"]))
        except Refusal as refusal:
            self.wire.respond(request, error=str(refusal))
        except Exception:
            self.wire.respond(request, error=f"The debugger failed:\n{traceback.format_exc()}")

    def _launch(self, arguments: Message) -> Message:
        self._stop_on_entry = arguments["stopOnEntry"]
        self.recording_options = arguments["record"] or {}
        self.wire.event("initialized")
        return {}

    def _begin(self, request: Message) -> None:
        self.wire.respond(request)
        self._end_configuration()

    def _end_configuration(self) -> None:
        if self._configuring.locked():
            self._configuring.release()

    def _describe_stop(self, number: int) -> Message:
        return {"tally": self.breakpoints.tally(None), "stack": self._inspector.whole_stack(number)}

    def _end_recording(self, _: Message) -> Message:
        if self.recorder:
            self.recorder.log.is_open = False
        return {}

    def _set_exception_filters(self, arguments: Message) -> Message:
        self.tracer.pauses_at_failures = "uncaught" in arguments["filters"]
        self.tracer.pauses_at_raises = "raised" in arguments["filters"]
        return {}
