"""Our own Python debugger, `broker.languages.python.debuggee`, which runs inside the program.

It counts hits and writes previews itself, without a round trip.
"""

from collections.abc import Sequence
from dataclasses import replace

from broker.adapters.base import Adapter
from broker.adapters.driver import PROMPT_SECONDS, Driver
from broker.adapters.model import (
    Ask,
    Binding,
    Page,
    Pause,
    Place,
    Position,
    ScopeKind,
    StackFrame,
    Value,
    Verdict,
)
from broker.adapters.paged import PAGED_REQUESTS, PagedDriver
from broker.dap.codec import Message


class PythonDriver(PagedDriver):
    runs_in_program = True
    # The thread and stack from the last `stopped` event, kept until they are first read.
    _last_stack: tuple[int, list[StackFrame]] | None = None

    async def start(self, ask: Ask, request: str) -> None:
        stops = self.setup.stop_on_entry and self.setup.is_first_connection
        await ask(request, {"stopOnEntry": stops, "record": self.setup.recording})

    async def end_recording(self, ask: Ask) -> None:
        await ask("endRecording", {}, PROMPT_SECONDS)

    def simplify(self, place: Place, next_statement: int | None) -> Place:
        return place

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        return await self._set(ask, "setBreakpoints", {"source": {"path": path}}, places)

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        return await self._set(ask, "setFunctionBreakpoints", {}, places)

    async def _set(
        self, ask: Ask, command: str, arguments: Message, places: Sequence[Place]
    ) -> list[Binding]:
        answer = await ask(command, arguments | {"breakpoints": [_on_the_wire(place) for place in places]})
        return [
            replace(self.binding(bound), id=place.number, error=_text(bound, "message"), proves_loaded=False)
            for place, bound in zip(places, answer["breakpoints"], strict=False)
        ]

    def on_event(self, event: str, body: Message) -> None:
        if event == "tally":
            self.host.counted(body)
        elif event == "stopped":
            self.host.counted(body["tally"])
            frames = body["stack"] and [self.frame(frame) for frame in body["stack"]["stackFrames"]]
            self._last_stack = (int(body["threadId"]), frames) if frames else None
        elif event == "unwatched":
            self.host.unwatched(str(body["reason"]))
        elif event == "launchFailed":
            self.host.failed(str(body["cause"]))
        elif event == "process":
            super().on_event(event, body)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        pause = await Driver.explain(self, ask, stopped)
        assert isinstance(pause, Pause)
        if stopped.get("note"):
            self.host.note(str(stopped["note"]))
        hit = tuple(map(int, stopped.get("hitBreakpointIds") or ()))
        description, text = _text(stopped, "description"), _text(stopped, "text")
        return replace(pause, description=description, exception=text, hit_numbers=hit)

    def may_be_at_breakpoint(self, pause: Pause) -> bool:
        """The debugger inside the program has already tested its breakpoints."""
        return False

    async def position(self, ask: Ask, thread: int) -> Position | None:
        """The broker skips none of this debugger's stops, so it never has to finish a step."""
        return None

    async def resume(self, ask: Ask, command: str, thread: int) -> None:
        self._last_stack = None
        await super().resume(ask, command, thread)

    async def stack(self, ask: Ask, thread: int, start: int, count: int) -> tuple[list[StackFrame], int]:
        sent, self._last_stack = self._last_stack, None
        if sent and sent[0] == thread:
            return sent[1][start : start + count], len(sent[1])
        return await super().stack(ask, thread, start, count)

    async def refresh_counts(self, ask: Ask) -> None:
        self.host.counted(await ask("tally", {}))

    async def variables(self, ask: Ask, frame: int, kind: ScopeKind, start: int, count: int) -> Page:
        answer = await ask("variables", {"frameId": frame, "scope": kind, "start": start, "count": count})
        return self.values(answer["variables"][:count]), int(answer["total"])

    def value(self, described: Message) -> Value:
        return replace(super().value(described), text=str(described["value"]))


def _text(message: Message, name: str) -> str | None:
    return str(message[name]) if message.get(name) else None


def _on_the_wire(place: Place) -> Message:
    wanted = {
        "id": place.number,
        "line": place.line,
        "name": place.function,
        "path": place.path if place.function else None,
        "condition": place.condition,
        "hitCondition": place.hit_count and f">={place.hit_count}",
        "logMessage": place.log,
    }
    return {name: value for name, value in wanted.items() if value is not None}


PYTHON_DEBUGGER = Adapter(
    name="python",
    driver=PythonDriver,
    transport="connects",
    requests=PAGED_REQUESTS | {"tally", "endRecording"},
    records_itself=True,
    stack_dump_signal="SIGURG",
)
