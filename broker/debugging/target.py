"""One debugged process, and one of its stops."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from broker.adapters.base import Adapter
from broker.auth.identity import Caller
from broker.dap.codec import Message
from broker.debugging.breakpoints import Breakpoints, Group
from broker.debugging.gate import Gate
from broker.debugging.sources import Sources
from broker.debugging.views import Variable

_INITIALIZED_SECONDS = 30


class Target:
    def __init__(self, key: str, gate: Gate, breakpoints: Breakpoints, sources: Sources) -> None:
        self.key = key
        self.gate = gate
        self.pid: int | None = None
        self.name = ""
        self._breakpoints = breakpoints
        self._sources = sources
        self._initialized = asyncio.Event()
        self._takes_breakpoints = False

    @property
    def title(self) -> str:
        return f"process {self.pid} ({self.name})"

    def on_event(self, event: str, body: Message) -> None:
        if event == "initialized":
            self._initialized.set()
        elif event == "process":
            self.pid, self.name = int(body["systemProcessId"]), self._sources.name_of(body["name"][:200])[0]
        elif event == "tally":
            self._breakpoints.count(self.key, body, self._sources)

    async def configure(self, caller: Caller, adapter: Adapter, exceptions: str, stop_on_entry: bool) -> None:
        """The handshake. The process runs no code of its own until this ends."""
        greeting = {"adapterID": adapter.name, "clientID": "debug-broker", "pathFormat": "path"}
        await self.gate.request(caller, "initialize", greeting | {"linesStartAt1": True})
        start = {**adapter.start_arguments, "stopOnEntry": stop_on_entry}
        await self.gate.request(caller, adapter.start_request, start)
        await asyncio.wait_for(self._initialized.wait(), _INITIALIZED_SECONDS)
        self._takes_breakpoints = True
        await self.send_breakpoints(caller, self._breakpoints.groups())
        filters = list(adapter.exception_filters[exceptions])
        await self.gate.request(caller, "setExceptionBreakpoints", {"filters": filters})
        await self.gate.request(caller, "configurationDone", {})

    async def send_breakpoints(self, caller: Caller, groups: Iterable[Group]) -> None:
        for group in groups if self._takes_breakpoints else ():
            command, arguments, points = self._breakpoints.request(group, self._sources)
            answer = await self.gate.request(caller, command, arguments)
            await self._breakpoints.bind(points, answer["breakpoints"], self._sources)

    async def refresh_counts(self, caller: Caller) -> None:
        if self._takes_breakpoints:
            self.on_event("tally", await self.gate.request(caller, "tally", {}))


@dataclass(frozen=True)
class Thread:
    target: Target
    id: int


@dataclass
class Stop:
    thread: Thread
    reason: str
    description: str | None
    exception: str | None
    breakpoint_numbers: tuple[int, ...]
    # The adapter's frame ids, good until the next resume.
    frame_ids: dict[tuple[Thread, int], int] = field(default_factory=dict)
    # Settled by the first report, so that asking again says the same and runs nothing.
    detail: str | None = None
    earlier_locals: dict[str, str] | None = None
    continues_frame: bool = False
    watch: tuple[Variable, ...] | None = None

    @classmethod
    def from_event(cls, target: Target, body: Message) -> "Stop":
        return cls(
            Thread(target, int(body["threadId"])),
            str(body["reason"]),
            str(body["description"]) if body.get("description") else None,
            str(body["text"]) if body.get("text") else None,
            tuple(body.get("hitBreakpointIds") or ()),
        )
