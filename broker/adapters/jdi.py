"""Our own adapter for the JVM, in images/java. Each JVM starts one for itself, which connects to the broker.

Beyond the protocol, it pages maps too, finds a child by its name, and tells an object's identity.
"""

from dataclasses import replace

from broker.adapters.base import COMMON_REQUESTS, Adapter
from broker.adapters.driver import Driver
from broker.adapters.model import Ask, Pause, Value, Verdict
from broker.dap.codec import Message


class Jdi(Driver):
    takes_conditions = True
    main_thread = 1

    async def start(self, ask: Ask, request: str) -> None:
        stops = self.setup.stop_on_entry and self.setup.is_first_connection
        await ask(request, {**self.setup.arguments, "stopOnEntry": stops})

    async def catch(self, ask: Ask) -> None:
        filters = [self.setup.exceptions, *["tests"] * self.setup.runs_tests]
        await ask("setExceptionBreakpoints", {"filters": [] if self.setup.exceptions == "none" else filters})

    def on_event(self, event: str, body: Message) -> None:
        if event == "output":
            self.host.note(str(body["output"]))
        else:
            super().on_event(event, body)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        pause = await super().explain(ask, stopped)
        if not isinstance(pause, Pause) or pause.reason != "exception":
            return pause
        # A library throws from deep inside itself, and its frames have neither source nor variables here.
        hidden = await self.frames_above_own_code(ask, pause.thread) or 0
        return replace(pause, description=str(stopped["description"]), hidden_frames=hidden)

    def value(self, described: Message) -> Value | None:
        value = super().value(described)
        if value is None or not value.reference:
            return value
        is_indexed = "indexedVariables" in described
        size = int(described["indexedVariables" if is_indexed else "namedVariables"])
        if not size and described.get("isMap"):
            return replace(value, text="{}", reference=0)
        return replace(value, size=size, is_indexed=is_indexed, identity=str(described["identity"]))

    async def children(self, ask: Ask, parent: Value, start: int, count: int) -> tuple[list[Value], int]:
        page = {"variablesReference": parent.reference, "start": start, "count": count}
        return self.values((await ask("variables", page))["variables"]), parent.size or 0

    async def child(self, ask: Ask, parent: Value, name: str) -> Value | None:
        if parent.is_indexed:
            return await super().child(ask, parent, name)
        answer = await ask("variables", {"variablesReference": parent.reference, "name": name})
        return next(iter(self.values(answer["variables"])), None)


JDI = Adapter(
    name="java",
    driver=Jdi,
    transport="connects",
    start_request="attach",
    requests=COMMON_REQUESTS | {"attach", "cancel"},
    noise=rb"(?:NOTE: )?Picked up (?:JAVA_TOOL|JDK_JAVA)_OPTIONS: .*",
    stack_dump_signal="SIGQUIT",
)
