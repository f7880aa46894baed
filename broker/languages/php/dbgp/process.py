"""One PHP process as one DAP connection, for as long as it lives.

One thread owns the state, and takes jobs from a queue. Others only wait: for the broker's requests, for the
running program to stop, and for the process to end.
"""

import os
import queue
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from xml.etree.ElementTree import Element

from broker.dap.codec import Message
from broker.languages.php.dbgp.breakpoints import Breakpoints
from broker.languages.php.dbgp.codec import ProtocolError
from broker.languages.php.dbgp.engine import Engine, EngineGone, Frame, Refused
from broker.languages.php.dbgp.inspector import Inspector
from broker.languages.php.dbgp.motion import Motion
from broker.languages.php.dbgp.throws import Throws
from broker.languages.php.dbgp.waits import Waits
from broker.languages.php.dbgp.wire import Wire

_STACK_SECONDS = 1
_THREAD = 1
_MOVES = {"continue": "run", "next": "step_over", "stepIn": "step_into", "stepOut": "step_out"}
_FEATURES = {"max_data": 0, "notify_ok": 1, "resolved_breakpoints": 1, "breakpoint_details": 1}
_CAPABILITIES = ("ConfigurationDoneRequest", "FunctionBreakpoints", "SetExpression", "CancelRequest")
_UNKNOWN = Frame(0, "(inside a built-in function, where Xdebug cannot be reached)", "?", 0)


@dataclass(frozen=True)
class Options:
    debug_socket: str
    workspace: str
    # Inspector.php
    library: str


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


class Process:
    def __init__(self, pid: int, name: str, options: Options) -> None:
        self._pid, self._name, self._options = pid, name, options
        self._wire = Wire(options.debug_socket)
        self._jobs: queue.Queue[Callable[[], object] | None] = queue.Queue()
        self._breakpoints = Breakpoints(options.workspace)
        self._engine: Engine | None = None
        # None until the present engine has been set up.
        self._motion: Motion | None = None
        self._is_configured = self._is_paused = self._stops_on_entry = False
        self._interruptible: int | None = None
        # Requests for the stack of the running script, which is being stopped for a moment.
        self._stack_requests: list[Message] = []

    def serve(self) -> None:
        in_background(self._read_requests)
        try:
            while job := self._jobs.get():
                try:
                    job()
                except (EngineGone, ProtocolError, Refused):
                    self._drop_engine()
        finally:  # after a fault too, so that the script runs on and the broker says so
            self._drop_engine()
            self._wire.close()

    def adopt(self, engine: Engine) -> None:
        self._jobs.put(partial(self._take_engine, engine))

    def end(self) -> None:
        self._jobs.put(None)

    def _read_requests(self) -> None:
        for request in self._wire.requests():
            if request["command"] == "cancel":  # must not wait behind the request that it cancels
                self._cancel(request)
            else:
                self._jobs.put(partial(self._answer, request))
        self.end()

    def _cancel(self, request: Message) -> None:
        if self._interruptible is not None and self._interruptible == request["arguments"].get("requestId"):
            with suppress(OSError):
                os.kill(self._pid, signal.SIGURG)
        self._wire.answer(request, {})

    def _answer(self, request: Message) -> None:
        if request["command"] == "stackTrace" and self._motion and not self._is_paused:
            self._stack_while_running(request, self._motion)
            return
        try:
            self._interruptible = request["seq"]
            body = self._perform(request["command"], request.get("arguments") or {})
        except (Refused, LookupError, ValueError) as error:
            self._wire.refuse(request, str(error))
        except (EngineGone, ProtocolError):
            self._wire.refuse(request, "the PHP script has ended")
            raise
        else:
            self._wire.answer(request, body or {})
        finally:
            self._interruptible = None

    def _perform(self, command: str, arguments: Message) -> Message | None:
        match command:
            case "initialize":
                return {f"supports{capability}": True for capability in _CAPABILITIES}
            case "launch" | "attach":
                self._stops_on_entry = bool(arguments.get("stopOnEntry"))
                if self._stops_on_entry and "tests" in arguments:
                    self._breakpoints.set_entry(arguments["tests"])
                    self._stops_on_entry = False
                self._wire.announce("process", name=self._name, systemProcessId=self._pid)
                self._wire.announce("initialized")
            case "setBreakpoints" | "setFunctionBreakpoints" | "setExceptionBreakpoints":
                return self._set_breakpoints(command, arguments)
            case "configurationDone":
                self._is_configured = True
                self._jobs.put(self._start)
            case "threads":
                return {"threads": [{"id": _THREAD, "name": "main"}] if self._motion else []}
            case "pause":
                self._pause()
            case _ if command in _MOVES:
                self._paused().begin(_MOVES[command])
                self._resume(_MOVES[command])
            case _:
                return self._inspect(command, arguments, self._paused().inspector)
        return None

    def _set_breakpoints(self, command: str, arguments: Message) -> Message:
        points = arguments.get("breakpoints", [])
        answers = []
        if command == "setBreakpoints":
            answers = self._breakpoints.set_lines(arguments["source"]["path"], points)
        elif command == "setFunctionBreakpoints":
            answers = self._breakpoints.set_functions(points)
        else:
            self._breakpoints.exception_filters = frozenset(arguments["filters"])
        self._jobs.put(self._deliver_breakpoints)
        return {"breakpoints": answers}

    def _deliver_breakpoints(self) -> None:
        if self._engine and self._is_paused:
            self._breakpoints.apply(self._engine)
        elif self._motion and not self._breakpoints.is_applied():
            self._interrupt()

    def _inspect(self, command: str, arguments: Message, inspector: Inspector) -> Message:
        frames = inspector.frames()
        if command == "stackTrace":
            return _page(frames, arguments)
        if command == "variables":
            selection = arguments.get("start", 0), arguments.get("count") or None, arguments.get("name")
            return {"variables": inspector.children(arguments["variablesReference"], *selection)}
        frame = frames[arguments.get("frameId", 0)]
        if command == "scopes":
            return {"scopes": inspector.scopes(frame)}
        if command == "evaluate":
            result = inspector.evaluate(frame, arguments["expression"])
            return {"result": result.pop("value"), **result}
        if command == "setExpression":
            return inspector.evaluate(frame, f"{arguments['expression']} = ({arguments['value']})")
        raise Refused(f"the PHP bridge does not take {command}")

    def _stack_while_running(self, request: Message, motion: Motion) -> None:
        self._stack_requests.append(request)
        if motion.waits.stack or not self._interrupt():
            self._answer_stack_requests(motion.waits.stack)
        else:
            threading.Timer(_STACK_SECONDS, self._jobs.put, [partial(self._give_up, request)]).start()

    def _give_up(self, request: Message) -> None:
        if request in self._stack_requests:
            self._answer_stack_requests(None)

    def _answer_stack_requests(self, frames: list[Frame] | None) -> None:
        while self._stack_requests:
            request = self._stack_requests.pop()
            self._wire.answer(request, _page(frames or [_UNKNOWN], request["arguments"]))

    def _paused(self) -> Motion:
        if not self._motion or not self._is_paused:
            raise Refused("the PHP script is not paused")
        return self._motion

    def _pause(self) -> None:
        if not self._motion:
            raise Refused("no PHP script is running in this process; a server runs one for each request")
        if not self._is_paused:
            if not self._interrupt():
                raise Refused("a fork cannot be paused, nor can Xdebug before 3.3; set a breakpoint")
            self._motion.wants_pause = True
            if waiting := self._motion.waits.stack:
                raise Refused(f"PHP is blocked in {waiting[0].function}(), and pauses when that returns")

    def _interrupt(self) -> bool:
        assert self._engine and self._motion
        if self._motion.waits.stack:  # it stops as the function returns
            return True
        self._motion.is_interrupted = self._motion.is_interrupted or self._engine.interrupt()
        return self._motion.is_interrupted

    def _take_engine(self, engine: Engine) -> None:
        self._drop_engine()
        self._engine = engine
        engine.on_notice = self._on_notice
        self._start()

    def _start(self) -> None:
        if not self._engine or self._motion or not self._is_configured:
            return
        for name, value in _FEATURES.items():
            self._engine.ask("feature_set", n=name, v=value)
        inspector = Inspector(self._engine, self._options.library)
        throws = Throws(inspector, self._options.workspace)
        self._motion = Motion(inspector, throws, Waits(self._engine), self._breakpoints)
        if self._stops_on_entry:
            self._motion.step, self._stops_on_entry = "entry", False
        self._resume("step_into" if self._motion.step else "run")

    def _resume(self, command: str) -> None:
        assert self._engine and self._motion
        self._motion.inspector.forget()
        self._breakpoints.apply(self._engine)
        self._is_paused = False
        self._engine.send(command)
        in_background(partial(self._await_stop, self._engine))

    def _await_stop(self, engine: Engine) -> None:
        answer = None
        with suppress(EngineGone, ProtocolError):
            answer = engine.receive()
        self._jobs.put(partial(self._on_stop, engine, answer))

    def _on_notice(self, notice: Element) -> None:
        for point in self._breakpoints.bind(notice):
            self._wire.announce("breakpoint", reason="changed", breakpoint=point)

    def _on_stop(self, engine: Engine, answer: Element | None) -> None:
        if engine is not self._engine or not self._motion:
            return
        if answer is None or answer.get("status") != "break":
            raise EngineGone
        # First, since a breakpoint that was set meanwhile may be on this very line.
        self._breakpoints.apply(engine)
        outcome = self._motion.judge(answer)
        if self._stack_requests:
            self._answer_stack_requests(self._motion.waits.stack or self._motion.inspector.frames())
        if isinstance(outcome, str):
            self._resume(outcome)
        else:
            self._is_paused, self._motion.wants_pause = True, False
            with suppress(Refused, LookupError, ValueError):  # after a fatal error, no code runs
                self._motion.inspector.suspend_alarm()
            self._wire.announce("stopped", threadId=_THREAD, allThreadsStopped=True, **outcome)

    def _drop_engine(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine, self._motion, self._is_paused = None, None, False
        self._breakpoints.forget_engine()
        self._answer_stack_requests(None)


def _page(frames: list[Frame], arguments: Message) -> Message:
    start = arguments.get("startFrame", 0)
    page = frames[start : start + (arguments.get("levels") or len(frames))]
    described = [_describe(number, frame) for number, frame in enumerate(page, start)]
    return {"stackFrames": described, "totalFrames": len(frames)}


def _describe(number: int, frame: Frame) -> Message:
    name = frame.function.replace("->", "::")
    return {"id": number, "name": name, "source": {"path": frame.path}, "line": frame.line, "column": 1}
