"""Our own adapter for Node, in `image/adapter`.

Its first connection launches the program and never stops. Each process and worker then gets a connection of
its own, with one thread, and one more for each pending `await`.
"""

from collections.abc import Sequence
from dataclasses import replace

from broker.adapters.base import COMMON_REQUESTS, Adapter
from broker.adapters.driver import Driver
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import (
    Ask,
    Binding,
    Host,
    Page,
    Pause,
    Place,
    ScopeKind,
    Setup,
    Value,
    Verdict,
)
from broker.adapters.paged import PagedDriver
from broker.dap.codec import Message

_THREAD = 1
_FALSY = {"false", "null", "undefined", "0", "-0", "0n", "NaN", "''"}


class NodeDriver(PagedDriver):
    """A frame with a negative id is suspended at an `await`, and V8 cannot show its variables."""

    reads_running_stacks = False
    main_thread = None

    def __init__(self, setup: Setup, host: Host) -> None:
        super().__init__(setup, host)
        self.can_stop = not setup.is_first_connection

    async def start(self, ask: Ask, request: str) -> None:
        if self.can_stop:
            pid = self.setup.arguments.get("pid")
            self.host.identify(int(pid) if pid else None, str(self.setup.arguments["name"]))
        await Driver.start(self, ask, request)

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        return await super().set_breakpoints(ask, path, places) if self.can_stop else []

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        return []

    async def catch(self, ask: Ask) -> None:
        if self.can_stop:
            tests = ["tests"] if self.setup.runs_tests else []
            await ask("setExceptionBreakpoints", {"filters": [self.setup.exceptions, *tests]})

    def on_event(self, event: str, body: Message) -> None:
        if event == "loadedSource":
            self.host.loaded(str(body["source"]["path"]))
        elif event == "output":
            self.host.note(str(body["output"])[:500])
        else:
            super().on_event(event, body)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        pause = await Driver.explain(self, ask, stopped)
        assert isinstance(pause, Pause)
        description = str(stopped["description"]) if stopped.get("description") else None
        return replace(pause, description=description, hidden_frames=int(stopped.get("hiddenFrames", 0)))

    def may_be_at_breakpoint(self, pause: Pause) -> bool:
        """A step that reaches a breakpoint is reported as a hit."""
        return pause.reason in ("breakpoint", "entry")

    async def pause(self, ask: Ask, thread: int | None) -> None:
        await super().pause(ask, _THREAD)

    def value(self, described: Message) -> Value:
        reference, children = int(described["variablesReference"]), described.get("children")
        size = described.get("indexedVariables", described.get("namedVariables"))
        return Value(
            name=str(described["name"]),
            text=str(described["value"]) or None,
            type=str(described["type"]),
            reference=reference,
            size=None if size is None else int(size),
            is_indexed="indexedVariables" in described,
            identity=str(reference) if reference else None,
            children=None if children is None else tuple(self.values(children)),
        )

    async def variables(self, ask: Ask, frame: int, kind: ScopeKind, start: int, count: int) -> Page:
        return ([], 0) if frame < 0 else await super().variables(ask, frame, kind, start, count)

    async def variable(self, ask: Ask, frame: int, kind: ScopeKind, name: str) -> Value | None:
        return None if frame < 0 else await super().variable(ask, frame, kind, name)

    async def children(self, ask: Ask, parent: Value, start: int, count: int) -> Page:
        page = {"variablesReference": parent.reference, "start": start, "count": count}
        answer = await ask("variables", page)
        return self.values(answer["variables"][:count]), int(answer["total"])

    async def evaluate(self, ask: Ask, frame: int, expression: str, timeout: float) -> Value:
        if frame < 0:
            raise AdapterRefused("This frame is suspended at an await, and Node cannot look into it.")
        asked = {"expression": expression, "frameId": frame, "seconds": timeout}
        answer = await ask("evaluate", asked, timeout)
        return self.value({**answer, "value": answer["result"]})

    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        return await Driver.assign(self, ask, frame, path, value, timeout)

    def is_true(self, value: Value) -> bool:
        return value.text not in _FALSY


NODE = Adapter(
    name="node-dap",
    driver=NodeDriver,
    transport="listens",
    records_itself=True,
    requests=COMMON_REQUESTS - {"setFunctionBreakpoints"} | {"launch"},
    # The image's addon keeps Node from writing these, where it can be loaded.
    noise=rb"Debugger attached\.|Waiting for the debugger to disconnect\.\.\.|Debugger ending on ws://\S+"
    # Node 18 and 20, and tap, list each test that a name has left out.
    rb"|(?m:^).* # (?:test name does not match pattern|SKIP filter: ).*",
)
