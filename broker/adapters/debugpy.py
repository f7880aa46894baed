"""debugpy's engine, inside the program itself, with the additions of `broker.debuggee`.

Those count hits, write previews and find a child by its name, all without a round trip.
"""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

from broker.adapters.base import COMMON_REQUESTS, Adapter
from broker.adapters.driver import Driver
from broker.adapters.model import Ask, Binding, Pause, Place, ScopeKind, Value, Verdict
from broker.dap.codec import Message

_ARGUMENTS = {"justMyCode": False, "showReturnValue": True, "steppingResumesAllThreads": False}


class Debugpy(Driver):
    exception_filters = MappingProxyType({"uncaught": ("uncaught",), "raised": ("uncaught", "raised")})
    counts_hits = True
    reads_running_stacks = True
    main_thread = 1

    async def start(self, ask: Ask, request: str) -> None:
        stops = self.setup.stop_on_entry and self.setup.is_first_connection
        await ask(request, _ARGUMENTS | {"stopOnEntry": stops})

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        return await self._set(ask, "setBreakpoints", {"source": {"path": path}}, places)

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        return await self._set(ask, "setFunctionBreakpoints", {}, places)

    async def _set(
        self, ask: Ask, command: str, arguments: Message, places: Sequence[Place]
    ) -> list[Binding]:
        answer = await ask(command, arguments | {"breakpoints": [_on_the_wire(each) for each in places]})
        return [
            replace(self.binding(each), id=place.number, error=each.get("message") and str(each["message"]))
            for place, each in zip(places, answer["breakpoints"], strict=False)
        ]

    def on_event(self, event: str, body: Message) -> None:
        if event == "tally":
            self.host.counted(body)
        elif event == "launchFailed":
            self.host.failed(str(body["cause"]))
        elif event == "process":
            super().on_event(event, body)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        pause = await super().explain(ask, stopped)
        assert isinstance(pause, Pause)
        description, text = stopped.get("description"), stopped.get("text")
        return replace(
            pause,
            description=str(description) if description else None,
            exception=str(text) if text else None,
            breakpoints=tuple(stopped.get("hitBreakpointIds") or ()),
        )

    async def refresh_counts(self, ask: Ask) -> None:
        self.host.counted(await ask("tally", {}))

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

    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        answer = await ask("setExpression", {"expression": path, "value": value, "frameId": frame}, timeout)
        return self.value({**answer, "name": path})

    async def _scope(self, ask: Ask, frame: int, kind: ScopeKind) -> Value:
        scopes = (await ask("scopes", {"frameId": frame}))["scopes"]
        return self.value(next({**each, "value": ""} for each in scopes if each["presentationHint"] == kind))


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


DEBUGPY = Adapter(
    name="debugpy",
    driver=Debugpy,
    transport="connects",
    requests=COMMON_REQUESTS - {"disconnect"} | {"launch", "tally", "setExpression", "cancel"},
    stack_dump_signal="SIGURG",
)
