"""One editor's requests, from `initialize` to `disconnect`.

    attach:  initialize → attach → (initialized) → breakpoints → configurationDone → events
    launch:  the same, but the program is started by configurationDone, and `launch` is answered then

Each request has a task. Those that change anything hold the event sender's lock, so they keep their order.
"""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from broker.api.ide import arguments
from broker.api.ide.breakpoints import EditorBreakpoints
from broker.api.ide.editor import Editor, Handler
from broker.api.ide.events import EventSender
from broker.api.ide.inspecting import Inspector
from broker.api.ide.joining import join
from broker.api.ide.replay import Replay
from broker.dap.answers import CAPABILITIES, event, failure, remark, success
from broker.dap.codec import Message
from broker.errors import BrokerError, InvalidRequest, MovedOn, WrongState
from broker.tasks import Tasks
from broker.tools.editors import Joined
from broker.tools.execution import COMMANDS

log = structlog.get_logger()

_MOVES = {command: action for action, command in COMMANDS.items()}
_BACKWARDS = ("stepBack", "reverseContinue")
_SETS_BREAKPOINTS = ("setBreakpoints", "setFunctionBreakpoints")


class Dispatcher:
    def __init__(self, editor: Editor, tasks: Tasks) -> None:
        self._editor = editor
        self._tasks = tasks
        self._breakpoints = EditorBreakpoints(editor)
        inspector = Inspector(editor)
        self._events = EventSender(editor, self._breakpoints, inspector)
        # The launch request and its parsed arguments, once it has arrived.
        self._launch: tuple[Message, arguments.Launch] | None = None
        self._starting: asyncio.Task[Joined] | None = None
        self._replay: Replay | None = None
        self._is_configured = False
        self._ends_its_session = True
        self._leaving: asyncio.Task[None] | None = None
        self._reads: dict[str, Handler] = {
            "threads": (arguments.Arguments, inspector.threads),
            "stackTrace": (arguments.StackTrace, inspector.stack_trace),
            "scopes": (arguments.Scopes, inspector.scopes),
            "variables": (arguments.Variables, inspector.variables),
            "exceptionInfo": (arguments.OfThread, inspector.exception_info),
            "source": (arguments.ReadSource, inspector.source),
            # The session serialises these two itself, and output must keep flowing while they run.
            "evaluate": (arguments.Evaluate, inspector.evaluate),
            "setVariable": (arguments.SetVariable, inspector.set_variable),
        }
        self._changes: dict[str, Handler] = {
            "initialize": (arguments.Initialize, self._initialize),
            "attach": (arguments.Attach, self._attach),
            "configurationDone": (arguments.Arguments, self._configuration_done),
            "setBreakpoints": (arguments.SetBreakpoints, self._breakpoints.set_in_file),
            "setFunctionBreakpoints": (arguments.SetFunctionBreakpoints, self._breakpoints.set_on_functions),
            "setExceptionBreakpoints": (arguments.Arguments, self._no_filters),
            **dict.fromkeys(_BACKWARDS, (arguments.Arguments, self._only_forwards)),
            "pause": (arguments.Arguments, self._pause),
            **{name: (arguments.OfThread, partial(self._move, action)) for name, action in _MOVES.items()},
        }

    async def answer(self, request: Message) -> None:
        command = request["command"]
        if self._replay and command in self._replay.handlers:
            async with self._events.lock:
                await self._respond(request, self._replay.handlers[command])
                await self._editor.send(*self._replay.take_events())
            return
        if command in self._reads:
            await self._respond(request, self._reads[command])
            return
        async with self._events.lock:
            if command == "launch":
                await self._respond(request, (arguments.Launch, partial(self._prepare, request)))
            elif command in self._changes:
                await self._follow_up(command, await self._respond(request, self._changes[command]))
            else:
                await self._refuse(request)

    async def disconnect(self, request: Message) -> None:
        with suppress(InvalidRequest):  # a disconnect succeeds even with bad arguments
            asked = arguments.parse(arguments.Disconnect, "disconnect", request.get("arguments"))
            # VS Code answers `terminated` with a disconnect that asks to keep the ended program.
            self._ends_its_session = asked.terminate_debuggee or self._events.has_ended
        await self._tasks.cancel()
        await self._editor.send(*self._breakpoints.withdraw())
        await asyncio.shield(self.leave())
        await self._editor.send(success(request), event("terminated"))

    def leave(self) -> asyncio.Task[None]:
        """Clean up in a task that the broker owns, since the connection's task may be cancelled."""
        self._leaving = self._leaving or self._editor.broker.calls.spawn(self._leave())
        return self._leaving

    async def _leave(self) -> None:
        editor = self._editor
        with suppress(BrokerError):
            if self._starting:
                editor.session = (await self._starting).session
                if self._ends_its_session:
                    await editor.call("stop_debugging")
                    return
            await editor.wait_for_breakpoints()
            if self._breakpoints.has_set:
                await editor.call("set_breakpoints", breakpoints=[])
            await editor.call("leave")

    async def _respond(self, request: Message, handler: Handler) -> BrokerError | None:
        command, (kind, handle) = request["command"], handler
        try:
            body = await handle(arguments.parse(kind, command, request.get("arguments")))
        except BrokerError as error:
            problem = error
        except Exception as error:
            # The error's message is not logged, since it may quote one of the program's values.
            log.error("an editor's request failed", command=command, error=type(error).__name__)
            problem = BrokerError(f"{command} met an internal error, which the broker has logged.")
        else:
            await self._editor.send(event("initialized") if command == "launch" else success(request, body))
            return None
        is_shown = command in (*_MOVES, *_BACKWARDS, "pause", "attach", "launch")
        await self._editor.send(failure(request, str(problem), is_shown=is_shown))
        return problem

    async def _follow_up(self, command: str, problem: BrokerError | None) -> None:
        """Send the events that must follow a response."""
        editor = self._editor
        if command in _SETS_BREAKPOINTS:
            self._events.mark_stale()
            await self._events.restore_breakpoints()
        elif command in _MOVES or command in _BACKWARDS:
            self._events.mark_stale()
            if problem and editor.stop and not isinstance(problem, MovedOn):
                # An editor assumes that the program runs as soon as it asks, so the stop is sent again.
                await editor.send(self._events.stopped(editor.stop))
        elif command == "attach" and not problem:
            able = {"supportsSetVariable": False} if self._replay else {"supportsStepBack": False}
            await editor.send(event("capabilities", capabilities=able), event("initialized"))
        elif command == "configurationDone" and not problem:
            if self._launch:
                await self._start(*self._launch)
            if editor.session:
                self._tasks.spawn(self._events.run(ends_with_the_program=bool(self._launch)))

    async def _refuse(self, request: Message) -> None:
        # No tool has this name, so the attempt is counted and audited like any unknown tool's.
        with suppress(BrokerError):
            await asyncio.shield(self._editor.begin("an unknown DAP request"))
        await self._editor.send(failure(request, f"The broker does not serve {request['command'][:100]!r}."))

    async def _initialize(self, editor: arguments.Initialize) -> Message:
        self._require_no_session()
        self._editor.client = editor
        return CAPABILITIES

    async def _attach(self, request: arguments.Attach) -> None:
        self._require_no_session()
        session = request.session or ""
        if recording := request.recording or (":" in session and session):
            self._replay = await Replay.open(self._editor, recording)
        else:
            await join(self._editor, request)

    async def _prepare(self, request: Message, launch: arguments.Launch) -> None:
        self._require_no_session()
        self._launch = request, launch

    async def _configuration_done(self, _: arguments.Arguments) -> None:
        if self._is_configured or not (self._editor.session or self._launch):
            raise WrongState("configurationDone is sent once, after attach or launch.")
        self._is_configured = True

    async def _start(self, request: Message, launch: arguments.Launch) -> None:
        editor, asked = self._editor, launch.model_dump()
        if launch.no_debug:
            self._breakpoints.clear()
            asked |= {"exceptions": "none", "stop_on_entry": False}
        points = self._breakpoints.own()
        self._breakpoints.has_set = bool(points)
        self._starting = editor.begin("start_debugging", **asked, breakpoints=points)
        try:
            editor.session = (await asyncio.shield(self._starting)).session
        except BrokerError as error:
            await editor.send(failure(request, str(error), is_shown=True), event("terminated"))
            return
        await editor.send(
            success(request),
            event("capabilities", capabilities={"supportTerminateDebuggee": True, "supportsStepBack": False}),
            remark(f"Started session {editor.session}."),
        )

    async def _no_filters(self, _: arguments.Arguments) -> None:
        """No exception filters are offered, but some editors send an empty list anyway."""

    async def _move(self, action: str, request: arguments.OfThread) -> Message | None:
        thread = None if action == "continue" else request.thread_id
        await self._editor.call_at_stop("resume", action=action, thread=thread)
        self._editor.stop = None
        return {"allThreadsContinued": True} if action == "continue" else None

    async def _only_forwards(self, _: arguments.Arguments) -> None:
        raise WrongState("A live program cannot go back. To walk a recorded run, attach with `recording`.")

    async def _pause(self, _: arguments.Arguments) -> None:
        """The thread id is ignored: all threads stop, and the id may be only a placeholder."""
        await self._editor.call("pause")

    def _require_no_session(self) -> None:
        if self._editor.session or self._launch or self._replay:
            raise WrongState("This connection has its session. Open another connection for another.")
