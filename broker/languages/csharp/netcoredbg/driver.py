"""The netcoredbg driver: attaching, stacks, and deciding which exceptions to stop at."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from broker.adapters.driver import FRAMES_SEARCHED, Driver
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import (
    TEST_FAILED,
    Ask,
    Binding,
    Host,
    Pause,
    Place,
    ScopeKind,
    Setup,
    StackFrame,
    Value,
    Verdict,
)
from broker.dap.codec import Message
from broker.languages.csharp.netcoredbg.expressions import Expressions, NetcoredbgState
from broker.languages.csharp.netcoredbg.names import function_name
from broker.languages.csharp.netcoredbg.stacks import NO_FRAME, live_frames, trace_frames
from broker.languages.csharp.netcoredbg.values import ask_with_retry

_ANY_THREAD_IN_OWN_CODE = -1
_ASSERTION = re.compile(r"^Xunit\.Sdk\.|Assert\w*Exception$")
_NO_FAILURE = re.compile(r"(Skip|Ignore|Inconclusive|Success)\w*Exception$")
# Reflection, through which tests are called, throws this around what the method threw.
_WRAPPER = "System.Reflection.TargetInvocationException"
# These frames on the stack mean that a test expects the exception.
_EXPECTS = re.compile(
    r"\b(Assert\.(Throws|Catch|Record|That|IsThrows)|Record\.Exception|ExceptionHelper\.|Should\.Throw"
    r"|FluentAssertions\.Specialized\.)"
)
_UNREADABLE = {
    "0x80131304": "optimised code; build it in the Debug configuration",
    "0x80070057": "this async method outside the first block whose variables a lambda captures",
}


class NetcoredbgDriver(Expressions, Driver):
    # This carries only `Debug.WriteLine` and the like. Console output does not pass through the adapter.
    output_categories = ("stdout",)

    def __init__(self, setup: Setup, host: Host) -> None:
        Expressions.__init__(self)
        Driver.__init__(self, setup, host)
        self.state = NetcoredbgState()
        self._sources = frozenset(setup.arguments.get("sources", ()))
        # For this stop, the frames to show in place of a thread's own.
        self._traces: dict[int, list[StackFrame]] = {}

    @property
    def main_thread(self) -> int | None:
        return self.state.pid

    def can_test(self, condition: str) -> bool:
        return not self.state.has_rewritten

    def on_event(self, event: str, body: Message) -> None:
        # The relay sends this event before any message from the adapter.
        if event == "process":
            self.state.pid = int(body["systemProcessId"])
        # For a process that is not its child, the adapter's exit code is always 0.
        if event != "exited":
            super().on_event(event, body)

    async def start(self, ask: Ask, request: str) -> None:
        await ask(request, {"processId": self.main_thread})

    async def begin(self, ask: Ask) -> None:
        if self.setup.stop_on_entry and self.setup.is_first_connection:
            # Only `launch` takes the option. Nothing starts before configurationDone, and the last one wins.
            await ask("launch", {"program": "", "stopAtEntry": True})
            await self.start(ask, "attach")
        await super().begin(ask)

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        # A relative path is matched against the end of those in the symbols, wherever they were made.
        relative = path.removeprefix(f"{self.setup.workspace}/")
        return await super().set_breakpoints(ask, relative if relative in self._sources else path, places)

    async def catch(self, ask: Ask) -> None:
        """netcoredbg stops at an unhandled exception whatever the filters are."""
        filters = ["all"] if self.setup.exceptions == "raised" else []
        if self.setup.runs_tests and self.setup.exceptions != "none":
            # In an async test the compiler's own `catch` counts as the user's, so only the throw is seen.
            filters = ["all", "user-unhandled"]
        await ask("setExceptionBreakpoints", {"filters": filters})

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        thread = int(stopped["threadId"])
        self._traces.clear()
        if stopped["reason"] == "exception":
            return await self._explain_exception(ask, thread, str(stopped.get("text", "")))
        if stopped["reason"] != "pause":
            return await super().explain(ask, stopped)
        frames, _ = await self.stack(ask, thread, 0, FRAMES_SEARCHED)
        # A library's frames have neither source nor variables to show.
        hidden = next(iter(self._own(frames)), 0)
        waits_in = f"pause, inside {frames[hidden - 1].function}" if hidden else None
        return Pause(thread, "pause", waits_in, hidden_frames=hidden)

    async def _explain_exception(self, ask: Ask, thread: int, text: str) -> Verdict:
        if self.setup.exceptions == "none":
            return "pass"
        error = found[1] if (found := re.search("'(.+?)'", text)) else "exception"
        frames, _ = await self.stack(ask, thread, 0, FRAMES_SEARCHED)
        own = self._own(frames)
        is_uncaught = text.startswith("An unhandled")
        if not (own or is_uncaught):
            return "pass"
        trace = [self.frame(frame) for frame in await trace_frames(ask, thread, FRAMES_SEARCHED)]
        origin = next((frame for frame in trace if self.host.is_own(frame.path)), None)
        # An `await` throws again what its task threw, and by then the frames that threw it are gone.
        is_rethrown = origin is not None and not (own and _is_same_place(origin, frames[own[0]]))
        if is_uncaught and is_rethrown:
            self._traces[thread], own = trace, self._own(trace)
        description: str | None = "uncaught exception"
        if not is_uncaught:
            is_throw = text.startswith("Exception thrown")
            callers = frames[own[0] : own[-1]]
            description = None if is_throw and is_rethrown else self._describe(error, is_throw, callers)
        if description is None:
            return "pass"
        with suppress(AdapterRefused):
            message = (await ask_with_retry(ask, "exceptionInfo", {"threadId": thread}))["details"].get(
                "message"
            )
            error += f": {message.strip()}" if message else ""
        return Pause(thread, "exception", description, error, hidden_frames=own[0] if own else 0)

    def _describe(self, error: str, is_throw: bool, callers: list[StackFrame]) -> str | None:
        """Describe an exception that will be caught, seen at its throw or as it leaves the user's code."""
        is_expected = _NO_FAILURE.search(error) or any(_EXPECTS.search(caller.function) for caller in callers)
        if self.setup.runs_tests and not is_expected and is_throw == bool(_ASSERTION.search(error)):
            return TEST_FAILED
        is_new = is_throw and error != _WRAPPER
        return "raised exception" if self.setup.exceptions == "raised" and is_new else None

    def _own(self, frames: list[StackFrame]) -> list[int]:
        return [index for index, frame in enumerate(frames) if self.host.is_own(frame.path)]

    async def all_variables(self, ask: Ask, frame: int, kind: ScopeKind) -> list[Value]:
        try:
            return [] if frame == NO_FRAME else await super().all_variables(ask, frame, kind)
        except AdapterRefused as error:
            if not (cause := next((why for code, why in _UNREADABLE.items() if code in str(error)), None)):
                raise
            self.host.note(f"netcoredbg cannot read the variables of {cause}")
            return []

    async def pause(self, ask: Ask, thread: int | None) -> None:
        try:
            await super().pause(ask, thread or _ANY_THREAD_IN_OWN_CODE)
        except AdapterRefused:
            await ask_with_retry(ask, "pause", {"threadId": self.main_thread})

    async def threads(self, ask: Ask) -> dict[int, str]:
        names = {
            int(thread["id"]): str(thread["name"])
            for thread in (await ask_with_retry(ask, "threads", {}))["threads"]
        }
        return {
            number: "main" if number == self.main_thread else name.replace("<No name>", "unnamed")
            for number, name in names.items()
        }

    async def stack(self, ask: Ask, thread: int, start: int, count: int) -> tuple[list[StackFrame], int]:
        if trace := self._traces.get(thread):
            return trace[start:][:count], len(trace)
        frames, total = await live_frames(ask, thread, start, count)
        return [self.frame(frame) for frame in frames], total

    def frame(self, described: Message) -> StackFrame:
        frame = super().frame(described)
        return replace(frame, function=function_name(frame.function), path=self._in_workspace(frame.path))

    def _in_workspace(self, path: str) -> str:
        """Map a source path from the machine that built a prebuilt assembly to the workspace."""
        parts = re.split(r"[\\/]", path)
        found = next(
            (end for at in range(len(parts)) if (end := "/".join(parts[at:])) in self._sources), None
        )
        return f"{self.setup.workspace}/{found}" if found else path


def _is_same_place(one: StackFrame, other: StackFrame) -> bool:
    return (one.path, one.line) == (other.path, other.line)
