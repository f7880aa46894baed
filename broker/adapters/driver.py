"""A driver speaks DAP on one connection to one adapter.

This class follows the specification. Each adapter's subclass overrides what differs, so nothing above this
package knows of the difference. The handshake is `greet` and `start` (not awaited), then after the
`initialized` event `prepare`, the breakpoints, `catch` and `begin`.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from broker.adapters.failures import AdapterRefused
from broker.adapters.model import (
    Ask,
    Binding,
    Host,
    Pause,
    Place,
    Position,
    Setup,
    StackFrame,
    StepGuards,
    Value,
    Verdict,
)
from broker.adapters.reader import Reader
from broker.dap.codec import Message

# The timeout of a request that should be answered at once, so that silence means a stuck program.
PROMPT_SECONDS = 3
START_SECONDS = 120
FRAMES_SEARCHED = 60


class Driver(Reader):
    # For each value of `exceptions`, the filters to set.
    exception_filters: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    # The categories of `output` events that carry the program's own output.
    output_categories: ClassVar[tuple[str, ...]] = ()
    # Whether the debugger is in the program's process. A separate one may end before or after it.
    runs_in_program = False
    # Whether stacks can be read while the program runs. If not, the broker pauses it to read them.
    reads_running_stacks = False
    # False for a connection that only announces others.
    can_stop = True
    stack_seconds: float = 10
    # A dataclass of the state to save for the next broker. Leave out caches, which can be read again.
    state: Any = None

    def __init__(self, setup: Setup, host: Host) -> None:
        self.setup = setup
        self.host = host

    @property
    def main_thread(self) -> int | None:
        return None

    def simplify(self, place: Place, next_statement: int | None) -> Place:
        """A breakpoint as the adapter is to get it. The broker serves the options that this leaves out."""
        return Place(0, place.path, next_statement, place.function)

    def can_test(self, condition: str) -> bool:
        """Whether the adapter can take over a condition, for speed, once it has proved valid and false."""
        return True

    async def guard_step(self, guards: StepGuards) -> None:
        """Before a recorded step, asks for the guards without which this adapter might lose it."""

    async def greet(self, ask: Ask, adapter_id: str) -> None:
        offers = ("linesStartAt1", "columnsStartAt1", "supportsVariableType", "supportsVariablePaging")
        serves = ("supportsRunInTerminalRequest", "supportsStartDebuggingRequest")
        greeting = {"adapterID": adapter_id, "clientID": "debug-broker", "pathFormat": "path"}
        await ask("initialize", greeting | dict.fromkeys(offers + serves, True), START_SECONDS)

    async def start(self, ask: Ask, request: str) -> None:
        await ask(request, self.setup.arguments, START_SECONDS)

    async def prepare(self, ask: Ask) -> None:
        """A hook for drivers that must learn the program's paths before they can place breakpoints."""

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        points = [{"line": place.line, **_condition(place)} for place in places]
        answer = await ask("setBreakpoints", {"source": {"path": path}, "breakpoints": points})
        return [self.binding(described) for described in answer["breakpoints"]]

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        points = [{"name": place.function, **_condition(place)} for place in places]
        answer = await ask("setFunctionBreakpoints", {"breakpoints": points})
        return [self.binding(described) for described in answer["breakpoints"]]

    def binding(self, described: Message) -> Binding:
        is_verified = bool(described.get("verified"))
        return Binding(
            None if described.get("id") is None else int(described["id"]),
            is_verified,
            int(described["line"]) if is_verified and described.get("line") else None,
        )

    async def catch(self, ask: Ask) -> None:
        filters = self.exception_filters.get(self.setup.exceptions, ())
        await ask("setExceptionBreakpoints", {"filters": list(filters)})

    async def begin(self, ask: Ask) -> None:
        await ask("configurationDone", {}, START_SECONDS)

    async def finish(self, ask: Ask) -> None:
        await ask("disconnect", {}, PROMPT_SECONDS)

    def on_event(self, event: str, body: Message) -> None:
        """Receives every event, immediately and in order. It must not block."""
        if event == "output" and body.get("category", "console") in self.output_categories:
            self.host.print(str(body["output"]))
        elif event == "process" and "systemProcessId" in body:
            self.host.identify(int(body["systemProcessId"]), str(body["name"]))
        elif event == "breakpoint" and body["reason"] != "removed":
            self.host.bound(self.binding(body["breakpoint"]))
        elif event == "exited":
            self.host.exited(int(body["exitCode"]))
        elif event == "terminated":
            self.host.terminated()

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        """Interprets a `stopped` event. An event that comes while the program is stopped is dropped."""
        thread, reason = int(stopped["threadId"]), str(stopped["reason"])
        if "breakpoint" in reason:
            return Pause(thread, "breakpoint", breakpoints=tuple(stopped.get("hitBreakpointIds") or ()))
        if reason in ("step", "pause", "entry"):
            return Pause(thread, "step" if reason == "step" else "pause" if reason == "pause" else "entry")
        text = stopped.get("text") or stopped.get("description") or reason
        return Pause(thread, "exception", "exception", str(text))

    def may_be_at_breakpoint(self, pause: Pause) -> bool:
        """Whether to check for breakpoints at this stop. Most adapters report none after a step."""
        return pause.reason in ("breakpoint", "step", "entry")

    async def position(self, ask: Ask, thread: int) -> Position | None:
        """The broker uses the position to finish a step that a skipped stop interrupted."""
        frames, depth = await self.stack(ask, thread, 0, 1)
        return Position(depth, frames[0].path, frames[0].line) if frames else None

    async def frames_above_own_code(self, ask: Ask, thread: int) -> int | None:
        """Returns the number of frames above the project's topmost frame, or None if there is none."""
        frames, _ = await self.stack(ask, thread, 0, FRAMES_SEARCHED)
        return next((index for index, frame in enumerate(frames) if self.host.is_own(frame.path)), None)

    async def resume(self, ask: Ask, command: str, thread: int) -> None:
        """`command` is continue, next, stepIn or stepOut."""
        await ask(command, {"threadId": thread})

    async def pause(self, ask: Ask, thread: int | None) -> None:
        if thread is None and (thread := self.main_thread) is None:
            with suppress(AdapterRefused):
                thread = next(iter(await self.threads(ask)), None)
        await ask("pause", {"threadId": thread or 0}, PROMPT_SECONDS)

    async def threads(self, ask: Ask) -> dict[int, str]:
        answer = await ask("threads", {}, PROMPT_SECONDS)
        return {int(thread["id"]): str(thread["name"]) for thread in answer["threads"]}

    async def stack(self, ask: Ask, thread: int, start: int, count: int) -> tuple[list[StackFrame], int]:
        """A page of frames, and the true depth."""
        answer = await ask(
            "stackTrace", {"threadId": thread, "startFrame": start, "levels": count}, self.stack_seconds
        )
        frames = [self.frame(frame) for frame in answer["stackFrames"][:count]]
        return frames, int(answer.get("totalFrames") or start + len(frames))

    def frame(self, described: Message) -> StackFrame:
        path = (described.get("source") or {}).get("path") or "?"
        line, column = int(described.get("line", 0)), int(described.get("column") or 1)
        return StackFrame(described["id"], str(described["name"]), str(path), line, column)

    async def end_recording(self, ask: Ask) -> None:
        """A hook for an adapter that `records_itself`, or that steps differently while recording."""

    async def preview_return(self, ask: Ask, frame: int, expression: str) -> list[Value]:
        """Predicts a `return`'s values without running code, for an adapter that never reports them."""
        return []

    async def refresh_counts(self, ask: Ask) -> None:
        """Fetches the current hit counts, from a debugger that counts them itself."""


def _condition(place: Place) -> Message:
    return {"condition": place.condition} if place.condition else {}
