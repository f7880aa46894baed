"""One process's debugger: routes the broker's requests, and is told of the program's failures."""

from __future__ import annotations

import ctypes
import socket
import traceback
from collections.abc import Callable
from typing import Any

from _pydevd_bundle.pydevd_api import PyDevdAPI
from _pydevd_bundle.pydevd_constants import PYDEVD_USE_SYS_MONITORING

from .breakpoints import Breakpoints
from .evaluation import Evaluator
from .inspection import Inspector
from .private import os
from .threads import Threads
from .wire import Message, Refusal, Wire


class _Untraced:
    """Our own work on one of the program's threads: it must not be paused while it holds a lock."""

    def __init__(self, py_db: Any) -> None:
        self._py_db = py_db

    def __enter__(self) -> None:
        if PYDEVD_USE_SYS_MONITORING:  # whose events have no switch for one thread but this
            ctypes.pythonapi.PyThreadState_EnterTracing(_thread_state())
        else:
            self._py_db.disable_tracing()

    def __exit__(self, *_: object) -> None:
        if PYDEVD_USE_SYS_MONITORING:
            ctypes.pythonapi.PyThreadState_LeaveTracing(_thread_state())
        else:
            self._py_db.enable_tracing()


def _thread_state() -> ctypes.c_void_p:
    return ctypes.c_void_p(ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))())


class Debugger:
    # The process's, which a forked child's new debugger goes on with.
    recorder: Any = None

    def __init__(self, py_db: Any, connection: socket.socket, title: str) -> None:
        self._py_db = py_db
        self._connection = connection
        self._untraced = _Untraced(py_db)
        self._pauses_at_failures = False
        self._stop_on_entry = False
        self._forsaken = False
        self.recording_options: Message = {}
        self.wire = Wire(connection)
        self.breakpoints = Breakpoints(py_db)
        self.threads = Threads(py_db, self.wire, self.breakpoints)
        inspector = Inspector(self.threads)
        evaluator = Evaluator(py_db, self.wire, self.threads, inspector)
        self._answered: dict[str, Callable[[Message], Message]] = {
            "setBreakpoints": self.breakpoints.set_in_file,
            "setFunctionBreakpoints": self.breakpoints.set_on_functions,
            "setExceptionBreakpoints": self._set_exception_filters,
            "tally": lambda _: self.breakpoints.tally(),
            "endRecording": self._end_recording,
            "threads": inspector.list_threads,
            "stackTrace": inspector.stack_trace,
            "scopes": inspector.scopes,
            "variables": inspector.variables,
            "cancel": evaluator.cancel,
        }
        # These respond for themselves: later, or ahead of the stop that they cause.
        self._delegated: dict[str, Callable[[Message], None]] = {
            "evaluate": evaluator.evaluate,
            "setExpression": evaluator.assign,
            "pause": self.threads.pause,
            **dict.fromkeys(("continue", "next", "stepIn", "stepOut"), self.threads.resume),
        }
        self.wire.event("process", name=title, systemProcessId=os.getpid())

    def serve(self, request: Message) -> bool:
        """Answer a request, or return False to leave it to pydevd."""
        command = request["command"]
        try:
            if command in self._answered:
                self.wire.respond(request, self._answered[command](request["arguments"]))
            elif command in self._delegated:
                self._delegated[command](request)
            else:
                self._stop_on_entry |= bool(request["arguments"].pop("stopOnEntry", False))
                self.recording_options = request["arguments"].pop("record", None) or self.recording_options
                return False
        except Refusal as refusal:
            self.wire.respond(request, error=str(refusal))
        except Exception:
            self.wire.respond(request, error=f"The debugger failed:\n{traceback.format_exc()}")
        return True

    def enter(self) -> None:
        if self._stop_on_entry:
            self.threads.step_reason = "entry"
            PyDevdAPI().stop_on_entry()

    def leave(self) -> None:
        """A step off the end of the program is not meant for some package's exit handler."""
        self.threads.skips_packages = True

    def pause_at_failure(self, error: BaseException, description: str) -> None:
        if self._pauses_at_failures and error.__traceback__ and not self._py_db.pydb_disposed:
            with self._untraced:
                self.threads.park_at_failure(error, description)

    def report_failed_launch(self, cause: str) -> None:
        with self._untraced:
            self.wire.event("launchFailed", cause=cause)

    def say_goodbye(self) -> None:
        if not self._forsaken:
            self._untraced.__enter__()  # for good: the process is ending
            self.wire.event("tally", **self.breakpoints.tally())

    def forsake(self) -> None:
        """In a forked child, the connection is the parent's."""
        self._forsaken = True
        if self._connection.fileno() >= 0:
            os.close(self._connection.detach())

    def _end_recording(self, _: Message) -> Message:
        if self.recorder:
            self.recorder.is_on = False
        return {}

    def _set_exception_filters(self, arguments: Message) -> Message:
        self._pauses_at_failures = "uncaught" in arguments["filters"]
        api = PyDevdAPI()
        api.remove_all_exception_breakpoints(self._py_db)
        if "raised" in arguments["filters"]:
            api.add_python_exception_breakpoint(
                self._py_db,
                "Exception",
                condition=None,
                expression=None,
                notify_on_handled_exceptions=True,
                notify_on_unhandled_exceptions=False,
                notify_on_user_unhandled_exceptions=False,
                notify_on_first_raise_only=False,
                ignore_libraries=True,
            )
        return {}
