"""One connection to an adapter, which is usually one debugged process; and one of its stops."""

import asyncio
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from broker.adapters.base import Adapter
from broker.adapters.connection import ANSWER_SECONDS, AdapterConnection
from broker.adapters.model import Ask, Binding, Setup, Value
from broker.auth.identity import Caller
from broker.breakpoints.placements import Placements
from broker.breakpoints.table import Breakpoints, Group
from broker.dap.codec import Message, ProtocolError
from broker.plain import Plain
from broker.program.processes import Program
from broker.replies import Frame, Variable
from broker.sandboxes.spawned import Exit
from broker.sources import Sources
from broker.tasks import Tasks, within

_INITIALIZED_SECONDS = 120
# One for each thread can be true. Each costs a task, and perhaps requests that go on the record.
_MOST_STOPS_IN_A_ROW = 2000
_MOVES = ("continue", "next", "stepIn", "stepOut")
_REMEMBERED = ("pid", "name", "stopped_by", "is_being_tested", "is_terminated", "is_configured")


@dataclass(frozen=True)
class Surroundings:
    """What a run's targets share."""

    adapter: Adapter
    program: Program
    breakpoints: Breakpoints
    sources: Sources
    note: Callable[[str], None]
    on_terminated: Callable[["Target"], None]
    on_event: Callable[["Target", str, Message], None]


class Target:
    """It is also its driver's `Host`."""

    def __init__(self, key: str, connection: AdapterConnection, setup: Setup, around: Surroundings) -> None:
        self.key = key
        self.connection = connection
        self.pid: int | None = None
        self.name = ""
        self.driver = around.adapter.driver(setup, self)
        self.placements = Placements(self.driver, around.breakpoints, around.sources)
        # The event that it is stopped by, until it is next moved.
        self.stopped_by: Message | None = None
        # While the broker wants it still for a moment: for the stop that makes it so.
        self.hold: asyncio.Future[Stop] | None = None
        # What the broker made of that event, and whether it has begun to test breakpoints there.
        self.examined: Stop | None = None
        self.is_being_tested = False
        self.is_terminated = False
        self.is_configured = False
        self._around = around
        self._initialized = asyncio.Event()
        self._takes_breakpoints = False
        self._stops_in_a_row = 0
        self._sending = asyncio.Lock()

    @property
    def title(self) -> str:
        return f"process {self.pid} ({self.name})" if self.pid else self.name or "the program"

    @property
    def has_main_pid(self) -> bool:
        main = self._around.program.main
        return main is not None and main.pid == self.pid

    def remember(self) -> Plain:
        own = {name: getattr(self, name) for name in _REMEMBERED}
        return {**own, **self.connection.remember(), "driver": self.driver.remember()}

    def recall(self, memo: Plain, placements: Plain) -> None:
        for name in _REMEMBERED:
            setattr(self, name, memo[name])
        self._takes_breakpoints = self.is_configured
        self.connection.recall(memo)
        self.driver.recall(memo["driver"])
        self.placements.recall(placements)

    def asked_by(self, caller: Caller, *, with_their_code: bool = False) -> Ask:
        """Drivers also evaluate expressions of their own, to read what an adapter will not tell."""

        async def ask(command: str, arguments: Message, timeout: float = ANSWER_SECONDS) -> Message:
            if command in _MOVES and not self.connection.is_busy:
                self.stopped_by = self.examined = None
                self._stops_in_a_row = 0
            by = caller.automatic if command == "evaluate" and not with_their_code else caller
            return await self.connection.request(by, command, arguments, timeout)

        return ask

    def on_event(self, event: str, body: Message) -> None:
        if event == "initialized":
            self._initialized.set()
        self._stops_in_a_row += event == "stopped"
        if self._stops_in_a_row > _MOST_STOPS_IN_A_ROW:
            raise ProtocolError(f"over {_MOST_STOPS_IN_A_ROW} stops without being resumed")
        self.driver.on_event(event, body)

    async def configure(self, caller: Caller, tasks: Tasks) -> None:
        """The handshake. The process runs no code of its own until this ends."""
        ask, adapter = self.asked_by(caller), self._around.adapter
        await self.driver.greet(ask, adapter.name)
        # Some adapters answer this at once, and some only after `configurationDone`.
        starting = tasks.spawn(self.driver.start(ask, adapter.start_request))
        starting.add_done_callback(self._on_started)
        await within(_INITIALIZED_SECONDS, self._initialized.wait())
        if starting.done():
            starting.result()
        await self.driver.prepare(ask)
        self._takes_breakpoints = True
        await self.send_breakpoints(caller, self._around.breakpoints.groups())
        await self.driver.catch(ask)
        self.is_configured = True
        await self.driver.begin(ask)
        await starting

    def _on_started(self, starting: asyncio.Task[None]) -> None:
        if starting.cancelled() or starting.exception():
            self._initialized.set()

    async def send_breakpoints(self, caller: Caller, groups: Iterable[Group]) -> None:
        async with self._sending:
            for group in groups if self._takes_breakpoints else ():
                await self.placements.send(self.asked_by(caller), group)

    async def refresh_counts(self, caller: Caller) -> None:
        if self._takes_breakpoints:
            await self.driver.refresh_counts(self.asked_by(caller))

    def is_own(self, path: str) -> bool:
        return not self._around.sources.name_of(path)[1]

    async def read(self, path: str) -> list[str]:
        source = await self._around.sources.find(self._around.sources.name_of(path)[0])
        return source.lines if source else []

    def recent_output(self) -> str:
        return self._around.program.recent_output()

    def print(self, text: str) -> None:
        self._around.program.print(text.encode(errors="replace"))

    def note(self, text: str) -> None:
        self._around.note(text)

    def unwatched(self, reason: str) -> None:
        self._around.breakpoints.unwatched = reason[:200]

    def identify(self, pid: int | None, name: str) -> None:
        self.pid, self.name = pid, self._around.sources.name_of(name[:200])[0]

    def bound(self, binding: Binding) -> None:
        self.placements.on_bound(binding)

    def loaded(self, path: str) -> None:
        self._around.breakpoints.saw_loaded({self._around.sources.name_of(path)[0]})

    def stopped(self, event: Message) -> None:
        self.stopped_by = None
        self._around.on_event(self, "stopped", event)

    def counted(self, tally: Message) -> None:
        self._around.breakpoints.count(self.key, tally, self._around.sources)

    def failed(self, cause: str) -> None:
        if not self.driver.runs_in_program or self.has_main_pid:
            self._around.program.failure = cause[:500]

    def exited(self, code: int | None, signal: str | None = None) -> None:
        self._around.program.report_exit(Exit(code, signal and signal[:20], None))

    def terminated(self) -> None:
        if not self.is_terminated:
            self.is_terminated = True
            self._around.on_terminated(self)


@dataclass(frozen=True)
class Thread:
    target: Target
    id: int


@dataclass
class Stop:
    thread: Thread
    reason: str
    description: str | None = None
    exception: str | None = None
    breakpoint_numbers: tuple[int, ...] = ()
    hidden_frames: int = 0
    process: str | None = None
    # Whether it is of no interest to the caller, as at a logpoint.
    is_passing: bool = False
    # The request with which to go on from such a stop.
    onward: str = "continue"
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    # Its top frame, if it has one; None until somebody has looked.
    top: tuple[Frame, ...] | None = None
    # The adapter's frame ids, good until the next resume.
    frame_ids: dict[tuple[Thread, int], int] = field(default_factory=dict)
    # For callers that know a variable by a number: its frame and path.
    handles: dict[int, tuple[int, str]] = field(default_factory=dict)
    # For editors, which know one by a number too: the value itself, since not every one has a path.
    opened: dict[int, tuple[Variable, Value]] = field(default_factory=dict)
    # Whether any reply has told of it.
    is_seen: bool = False
    # Settled by the first report, so that asking again says the same and runs nothing.
    detail: str | None = None
    earlier_locals: dict[str, str] | None = None
    continues_frame: bool = False
    watch: tuple[Variable, ...] | None = None
