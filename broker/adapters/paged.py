"""What our own adapters add to DAP.

They page all variables, find a child by name, give each object one reference, and describe their stops. With
`showResults` they list a call's result among its caller's locals, and send the stack and locals with a stop,
as `prefetched`. A stop's `note` gives a caveat. An `unwatched` event says why some code hits no breakpoint.
"""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

from broker.adapters.base import COMMON_REQUESTS
from broker.adapters.driver import Driver
from broker.adapters.model import (
    TEST_FAILED,
    Ask,
    Binding,
    Page,
    Pause,
    Place,
    Prefetched,
    ScopeKind,
    Value,
    Verdict,
)
from broker.dap.codec import Message

PAGED_REQUESTS = COMMON_REQUESTS - {"disconnect"} | {"launch", "setExpression", "cancel"}


class PagedDriver(Driver):
    exception_filters = MappingProxyType({"uncaught": ("uncaught",), "raised": ("uncaught", "raised")})
    reads_running_stacks = True
    main_thread: int | None = 1

    @property
    def start_arguments(self) -> Message:
        stops = self.setup.stop_on_entry and self.setup.is_first_connection
        return self.setup.arguments | {"stopOnEntry": stops, "showResults": self.setup.recording is not None}

    async def start(self, ask: Ask, request: str) -> None:
        await ask(request, self.start_arguments)

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        wanted = [
            {"name": place.function, "path": place.path, "condition": place.condition} for place in places
        ]
        points = [{name: value for name, value in item.items() if value} for item in wanted]
        answer = await ask("setFunctionBreakpoints", {"breakpoints": points})
        return [self.binding(described) for described in answer["breakpoints"]]

    def binding(self, described: Message) -> Binding:
        error = str(described["message"]) if described.get("reason") == "failed" else None
        return replace(super().binding(described), error=error)

    def on_event(self, event: str, body: Message) -> None:
        if event == "unwatched":
            self.host.unwatched(str(body["reason"]))
        else:
            super().on_event(event, body)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        if stopped.get("note"):
            self.host.note(str(stopped["note"])[:300])
        pause = await super().explain(ask, stopped)
        assert isinstance(pause, Pause)
        description = str(stopped["description"]) if stopped.get("description") else None
        # An assertion fails deep inside the test runner.
        hidden = await self.frames_above_own_code(ask, pause.thread) if description == TEST_FAILED else 0
        prefetched = self._prefetched(stopped["prefetched"]) if stopped.get("prefetched") else None
        return replace(pause, description=description, hidden_frames=hidden or 0, prefetched=prefetched)

    def _prefetched(self, sent: Message) -> Prefetched:
        frames = [self.frame(frame) for frame in sent["stackFrames"]]
        return Prefetched(frames, int(sent["totalFrames"]), self.values(sent["locals"]))

    def value(self, described: Message) -> Value:
        reference = int(described["variablesReference"])
        return Value(
            name=str(described["name"]),
            text=None if reference else str(described["value"]),
            type=str(described["type"]) if described.get("type") else None,
            reference=reference,
            size=int(described.get("indexedVariables") or described.get("namedVariables") or 0),
            is_indexed="indexedVariables" in described,
            identity=str(reference) if reference else None,
        )

    async def variables(self, ask: Ask, frame: int, kind: ScopeKind, start: int, count: int) -> Page:
        return await self.children(ask, await self._scope(ask, frame, kind), start, count)

    async def variable(self, ask: Ask, frame: int, kind: ScopeKind, name: str) -> Value | None:
        return await self.child(ask, await self._scope(ask, frame, kind), name)

    async def children(self, ask: Ask, parent: Value, start: int, count: int) -> Page:
        selection = {"variablesReference": parent.reference, "start": start, "count": count}
        return self.values((await ask("variables", selection))["variables"][:count]), parent.size or 0

    async def child(self, ask: Ask, parent: Value, name: str) -> Value | None:
        answer = await ask("variables", {"variablesReference": parent.reference, "name": name})
        return next(iter(self.values(answer["variables"])), None)

    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        answer = await ask("setExpression", {"expression": path, "value": value, "frameId": frame}, timeout)
        return self.value({**answer, "name": path})

    async def _scope(self, ask: Ask, frame: int, kind: ScopeKind) -> Value:
        scopes = (await ask("scopes", {"frameId": frame}))["scopes"]
        found = next(scope for scope in scopes if scope["presentationHint"] == kind)
        size = int(found.get("indexedVariables") or found.get("namedVariables") or 0)
        return Value(kind, None, reference=int(found["variablesReference"]), size=size)
