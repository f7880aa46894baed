"""gdb's DAP server, with the handlers of images/native/adapter/debugger.

Those write previews, page, find a child by its name and explain a failure, all without a round trip.
"""

from dataclasses import replace
from types import MappingProxyType

from broker.adapters.base import COMMON_REQUESTS, Adapter
from broker.adapters.driver import Driver
from broker.adapters.model import Ask, Pause, ScopeKind, Value, Verdict
from broker.dap.codec import Message

_START_SECONDS = 120


class Gdb(Driver):
    exception_filters = MappingProxyType({"uncaught": ("uncaught",), "raised": ("uncaught", "raised")})
    takes_conditions = True
    main_thread = 1

    async def start(self, ask: Ask, request: str) -> None:
        """`initialized` comes only once this has attached, so breakpoints bind at once."""
        stops = self.setup.stop_on_entry and self.setup.is_first_connection
        arguments = {**self.setup.arguments, "workspace": self.setup.workspace, "stopOnEntry": stops}
        if not (await ask(request, arguments, _START_SECONDS))["hasDebugInformation"]:
            self.host.note("the program has no debug information: build it with -g, or name its source file")

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        pause = await super().explain(ask, stopped)
        assert isinstance(pause, Pause)
        if pause.reason != "exception":
            return pause
        return replace(
            pause, description=str(stopped["description"]), hidden_frames=int(stopped["hiddenFrames"])
        )

    def value(self, described: Message) -> Value:
        size = int(described.get("indexedVariables") or described.get("namedVariables") or 0)
        reference, kind = int(described.get("variablesReference") or 0), described.get("type")
        text = str(described["value"])
        return Value(
            str(described["name"]), text, kind and str(kind), reference, size, identity=str(reference)
        )

    async def variables(
        self, ask: Ask, frame: int, kind: ScopeKind, start: int, count: int
    ) -> tuple[list[Value], int]:
        return await self.children(ask, await self._scope(ask, frame, kind), start, count)

    async def variable(self, ask: Ask, frame: int, kind: ScopeKind, name: str) -> Value | None:
        return await self.child(ask, await self._scope(ask, frame, kind), name)

    async def children(self, ask: Ask, parent: Value, start: int, count: int) -> tuple[list[Value], int]:
        answer = await ask(
            "variables", {"variablesReference": parent.reference, "start": start, "count": count}
        )
        return self.values(answer["variables"]), parent.size or 0

    async def child(self, ask: Ask, parent: Value, name: str) -> Value | None:
        answer = await ask("variables", {"variablesReference": parent.reference, "name": name})
        return next(iter(self.values(answer["variables"])), None)

    async def _scope(self, ask: Ask, frame: int, kind: ScopeKind) -> Value:
        (scope,) = (await ask("scopes", {"frameId": frame, "kind": kind}))["scopes"]
        return self.value({**scope, "value": ""})


GDB = Adapter(name="gdb", driver=Gdb, transport="connects", requests=COMMON_REQUESTS | {"launch", "cancel"})
