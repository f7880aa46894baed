"""An editor's walk through a recording. It is always paused, at a moment that only this connection knows."""

import asyncio
from functools import partial
from typing import Any

from broker.api.ide import arguments
from broker.api.ide.editor import Editor, Handler
from broker.api.ide.inspecting import HIDDEN, MOST_NUMBERED, WHOLE_FILE, exception_body
from broker.api.ide.replay_breakpoints import ReplayBreakpoints
from broker.api.wording import for_people
from broker.dap.answers import event, remark
from broker.dap.codec import Message
from broker.errors import BrokerError, MovedOn, NotFound, WrongState
from broker.recording.moments import Moment, Move, Outline, RecordedFrame, RecordedValue

_MOVES: dict[str, Move] = {
    "next": "over",
    "stepIn": "into",
    "stepOut": "out",
    "stepBack": "back_over",
    "continue": "continue",
    "reverseContinue": "reverse",
}
_STOPS = {
    "step": {"reason": "step"},
    "breakpoint": {"reason": "breakpoint"},
    "failure": {"reason": "exception", "description": "Paused where it failed"},
    "start": {"reason": "entry", "description": "Paused at the start of the recording"},
    "end": {"reason": "pause", "description": "Paused at the end of the recording"},
}
# A recording's threads are walked as one, whose name follows the moment.
_THREAD = 1


class Replay:
    def __init__(self, editor: Editor, id: str, moment: Moment) -> None:
        self._editor, self._id, self._moment = editor, id, moment
        self._breakpoints = ReplayBreakpoints(editor, partial(_ask, editor, id))
        self._events: list[Message] = []
        # A frame and a path, by number. Numbers are never reused, so that none is taken for a later stop's.
        self._numbered: dict[int, tuple[int, str | None]] = {}
        self._last_number = 0
        self.handlers: dict[str, Handler] = {
            "configurationDone": (arguments.Arguments, self._say_stopped),
            "pause": (arguments.Arguments, self._say_stopped),
            "setBreakpoints": (arguments.SetBreakpoints, self._breakpoints.set_in_file),
            "setFunctionBreakpoints": (arguments.SetFunctionBreakpoints, self._breakpoints.set_on_functions),
            "threads": (arguments.Arguments, self._threads),
            "stackTrace": (arguments.StackTrace, self._stack_trace),
            "scopes": (arguments.Scopes, self._scopes),
            "variables": (arguments.Variables, self._variables),
            "evaluate": (arguments.Evaluate, self._evaluate),
            "setVariable": (arguments.Arguments, self._set_variable),
            "exceptionInfo": (arguments.OfThread, self._exception_info),
            "source": (arguments.ReadSource, self._source),
            **{name: (arguments.OfThread, partial(self._move, move)) for name, move in _MOVES.items()},
        }

    @classmethod
    async def open(cls, editor: Editor, wanted: str) -> "Replay":
        outline: Outline = await _ask(editor, None if wanted == "latest" else wanted, "look_at_outline")
        replay = cls(editor, outline.id, await _ask(editor, outline.id, "look_at_moment"))
        await editor.send(remark(f"Opened recording {outline.id}, of {outline.steps:,} lines."))
        await editor.send(*(remark(f"Note: {note}") for note in outline.notes))
        return replay

    def take_events(self) -> list[Message]:
        """Those that must follow the last response."""
        events, self._events = self._events, []
        return events

    async def _move(self, move: Move, _: arguments.OfThread) -> Message | None:
        points = self._breakpoints.points() if move in ("continue", "reverse") else []
        try:
            self._moment = await self._ask("look_at_moment", at=self._moment.at, move=move, points=points)
        finally:  # an editor assumes that the program runs as soon as it asks, even if that fails
            await self._say_stopped(_)
        return {"allThreadsContinued": True} if move == "continue" else None

    async def _say_stopped(self, _: arguments.Arguments) -> None:
        moment, body = self._moment, dict[str, object](_STOPS[self._moment.reason])
        self._numbered.clear()
        if moment.reason == "failure" and moment.error:
            body["text"] = moment.error
        if moment.hit:
            body["hitBreakpointIds"] = self._breakpoints.numbers(moment.hit)
        self._events.append(event("stopped", **body, threadId=_THREAD, allThreadsStopped=True))

    async def _threads(self, _: arguments.Arguments) -> Message:
        return {"threads": [{"id": _THREAD, "name": self._moment.thread or f"recording {self._id}"}]}

    async def _stack_trace(self, request: arguments.StackTrace) -> Message:
        frames = list(enumerate(self._moment.frames))
        page = frames[request.start_frame :][: request.levels or None]
        return {"stackFrames": [self._frame(*frame) for frame in page], "totalFrames": len(frames)}

    async def _scopes(self, request: arguments.Scopes) -> Message:
        number = self._number(self._known(request.frame_id)[0], None)
        scope = {"name": "Locals", "presentationHint": "locals", "expensive": False}
        return {"scopes": [scope | {"variablesReference": number}]}

    async def _variables(self, request: arguments.Variables) -> Message:
        frame, path = self._known(request.variables_reference)
        values = self._moment.values if (frame, path) == (0, None) else await self._read(frame, path)
        page = (values[0].parts if path else values)[request.start :][: request.count or None]
        shown = [{"name": one.name, "evaluateName": one.path, **self._value(frame, one)} for one in page]
        return {"variables": [] if request.filter == "indexed" else shown}

    async def _evaluate(self, request: arguments.Evaluate) -> Message:
        frame = self._known(request.frame_id)[0] if request.frame_id else 0
        try:
            (found,) = await self._read(frame, request.expression.strip())
        except NotFound as error:
            raise NotFound(f"{error} A recording runs no code: give a variable, or a path in one.") from None
        value = self._value(frame, found)
        return {"result": value.pop("value"), **value}

    async def _set_variable(self, _: arguments.Arguments) -> None:
        raise WrongState("A recording cannot be changed.")

    async def _exception_info(self, _: arguments.OfThread) -> Message:
        if not self._moment.error:
            raise NotFound("Nothing failed at this line.")
        return exception_body(self._moment.error)

    async def _source(self, request: arguments.ReadSource) -> Message:
        file = self._editor.file_asked_for(request)
        page = await self._ask("look_at_recorded_source", file=file, count=WHOLE_FILE)
        return {"content": "".join(f"{line.code}\n" for line in page.lines)}

    async def _read(self, frame: int, path: str | None) -> tuple[RecordedValue, ...]:
        found = await self._ask("look_at_values", at=self._moment.at, frame=frame, variable=path)
        return tuple(found.values)

    async def _ask(self, tool: str, **given: object) -> Any:
        return await _ask(self._editor, self._id, tool, **given)

    def _frame(self, index: int, frame: RecordedFrame) -> Message:
        source = self._editor.source(frame.file) | {"origin": f"recording {self._id}"}
        if frame.digest:
            source["checksums"] = [{"algorithm": "SHA256", "checksum": frame.digest}]
        return {
            "id": self._number(index, None),
            "name": frame.function,
            "source": source,
            "line": self._editor.line_out(frame.line),
            "column": int(self._editor.client.columns_start_at1),
        }

    def _value(self, frame: int, value: RecordedValue) -> Message:
        text = HIDDEN if value.value is None else value.value
        return {
            "value": f"{text} (may have changed since)" if value.may_be_older else text,
            "variablesReference": self._number(frame, value.path) if value.has_parts else 0,
        }

    def _number(self, frame: int, path: str | None) -> int:
        self._last_number += 1
        self._numbered[self._last_number] = frame, path
        if len(self._numbered) > MOST_NUMBERED:
            del self._numbered[next(iter(self._numbered))]
        return self._last_number

    def _known(self, number: int) -> tuple[int, str | None]:
        if number not in self._numbered:
            raise MovedOn("That frame or variable is not one of this stop's. Read the stack again.")
        return self._numbered[number]


async def _ask(editor: Editor, recording: str | None, tool: str, **given: object) -> Any:
    try:
        return await asyncio.shield(editor.begin(tool, session=recording, **given))
    except BrokerError as error:
        error.args = (for_people(str(error)),)
        raise
