"""Our own adapter for Node, in `image/adapter`.

Its first connection launches the program and never stops. Each process and worker then gets a connection of
its own, with one thread, and one more for each pending `await`.
"""

from collections.abc import Sequence
from dataclasses import replace

from broker.adapters.base import COMMON_REQUESTS, Adapter
from broker.adapters.driver import Driver
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Binding, Host, Pause, Place, ScopeKind, Setup, Value, Verdict
from broker.dap.codec import Message

_THREAD = 1
_FALSY = {"false", "null", "undefined", "0", "-0", "0n", "NaN", "''"}


class NodeDriver(Driver):
    """A frame with a negative id is suspended at an `await`, and V8 cannot show its variables."""

    takes_conditions = True
    loses_steps_to_errors = steps_across_waits = True

    def __init__(self, setup: Setup, host: Host) -> None:
        super().__init__(setup, host)
        self.can_stop = not setup.is_first_connection

    async def start(self, ask: Ask, request: str) -> None:
        if self.can_stop:
            pid = self.setup.arguments.get("pid")
            self.host.identify(int(pid) if pid else None, str(self.setup.arguments["name"]))
        await super().start(ask, request)

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        return await super().set_breakpoints(ask, path, places) if self.can_stop else []

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        return []

    def binding(self, described: Message) -> Binding:
        error = str(described["message"]) if described.get("reason") == "failed" else None
        return replace(super().binding(described), error=error)

    async def catch(self, ask: Ask) -> None:
        if self.can_stop:
            tests = ["tests"] if self.setup.runs_tests else []
            await ask("setExceptionBreakpoints", {"filters": [self.setup.exceptions, *tests]})

    def on_event(self, event: str, body: Message) -> None:
        if event == "loadedSource":
            self.host.loaded(str(body["source"]["path"]))
        elif event == "unwatched":
            self.host.unwatched(str(body["reason"]))
        elif event == "output":
            self.host.note(str(body["output"])[:500])
        else:
            super().on_event(event, body)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        pause = await super().explain(ask, stopped)
        assert isinstance(pause, Pause)
        description = str(stopped["description"]) if stopped.get("description") else None
        return replace(pause, description=description, hidden_frames=int(stopped.get("hiddenFrames", 0)))

    def may_be_at_breakpoint(self, pause: Pause) -> bool:
        """A step that reaches a breakpoint is reported as a hit."""
        return pause.reason in ("breakpoint", "entry")

    async def pause(self, ask: Ask, thread: int | None) -> None:
        await super().pause(ask, _THREAD)

    def value(self, described: Message) -> Value:
        reference, glimpse = int(described["variablesReference"]), described.get("glimpse")
        size = described.get("indexedVariables", described.get("namedVariables"))
        return Value(
            name=str(described["name"]),
            text=str(described["value"]) or None,
            type=str(described["type"]),
            reference=reference,
            size=None if size is None else int(size),
            is_indexed="indexedVariables" in described,
            identity=str(reference) if reference else None,
            glimpse=None if glimpse is None else tuple(self.values(glimpse)),
        )

    async def variables(
        self, ask: Ask, frame: int, kind: ScopeKind, start: int, count: int
    ) -> tuple[list[Value], int]:
        if frame < 0:
            return [], 0
        return await self.children(ask, await self._scope(ask, frame, kind), start, count)

    async def variable(self, ask: Ask, frame: int, kind: ScopeKind, name: str) -> Value | None:
        return None if frame < 0 else await self.child(ask, await self._scope(ask, frame, kind), name)

    async def children(self, ask: Ask, parent: Value, start: int, count: int) -> tuple[list[Value], int]:
        page = {"variablesReference": parent.reference, "start": start, "count": count}
        answer = await ask("variables", page)
        return self.values(answer["variables"][:count]), int(answer["total"])

    async def child(self, ask: Ask, parent: Value, name: str) -> Value | None:
        answer = await ask("variables", {"variablesReference": parent.reference, "name": name})
        return next(iter(self.values(answer["variables"])), None)

    async def evaluate(self, ask: Ask, frame: int, expression: str, timeout: float) -> Value:
        if frame < 0:
            raise AdapterRefused("This frame is suspended at an await, and Node cannot look into it.")
        asked = {"expression": expression, "frameId": frame, "seconds": timeout}
        answer = await ask("evaluate", asked, timeout)
        return self.value({**answer, "value": answer["result"]})

    def is_true(self, value: Value) -> bool:
        return value.text not in _FALSY

    async def _scope(self, ask: Ask, frame: int, kind: ScopeKind) -> Value:
        scopes = (await ask("scopes", {"frameId": frame}))["scopes"]
        references = {scope["name"]: int(scope["variablesReference"]) for scope in scopes}
        return Value(kind, None, reference=references[kind])


NODE = Adapter(
    name="node-dap",
    driver=NodeDriver,
    transport="listens",
    requests=COMMON_REQUESTS - {"setFunctionBreakpoints"} | {"launch"},
    # The image's addon keeps Node from writing these, where it can be loaded.
    noise=rb"Debugger attached\.|Waiting for the debugger to disconnect\.\.\.|Debugger ending on ws://\S+",
)
