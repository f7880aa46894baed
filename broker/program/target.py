"""One connection to an adapter, which is usually one debugged process."""

import asyncio
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from broker.adapters.base import Adapter
from broker.adapters.connection import ANSWER_SECONDS, AdapterConnection, ConnectionPosition
from broker.adapters.model import Ask, Binding, Setup
from broker.auth.identity import Caller
from broker.breakpoints.placements import PlacedBreakpoints, Placements
from broker.breakpoints.table import Breakpoints, Group
from broker.dap.codec import Message, ProtocolError
from broker.program.processes import Program
from broker.run import events
from broker.run.state import Identity, Moving, TargetState
from broker.sandboxes.spawned import Exit
from broker.serialising import RawJson, dump, load
from broker.sources import Sources
from broker.tasks import Tasks, within

_INITIALIZED_SECONDS = 120
# Every thread may report a stop. The limit exists because each costs a task, and perhaps audited requests.
_MOST_STOPS_IN_A_ROW = 2000
_MOVES = ("continue", "next", "stepIn", "stepOut")


@dataclass(frozen=True)
class RunContext:
    """What a run's targets share."""

    adapter: Adapter
    program: Program
    breakpoints: Breakpoints
    sources: Sources
    note: Callable[[str], None]
    dispatch: Callable[[events.Event], object]
    state_of: Callable[[str], TargetState | None]


@dataclass(frozen=True)
class TargetSetup:
    """The part of a target that seldom changes."""

    # The arguments of the `launch` or `attach` request.
    arguments: RawJson
    is_first: bool
    placed: PlacedBreakpoints = field(default_factory=PlacedBreakpoints)


@dataclass(frozen=True)
class TargetSnapshot:
    position: ConnectionPosition
    identity: Identity
    is_configured: bool
    # Its driver's `state`, as JSON.
    driver: Any


class Target:
    """Acts as its driver's `Host`, and turns what the driver reports into the run's events."""

    def __init__(
        self,
        key: str,
        connection: AdapterConnection,
        setup: TargetSetup,
        driver_setup: Setup,
        context: RunContext,
        saved: TargetSnapshot | None,
    ) -> None:
        self.key = key
        self.connection = connection
        self.setup = setup
        self.driver = context.adapter.driver(driver_setup, self)
        self.placements = Placements(self.driver, context.breakpoints, context.sources, setup.placed)
        self.identity = saved.identity if saved else Identity()
        self.is_configured = self._takes_breakpoints = bool(saved and saved.is_configured)
        if saved:
            self.driver.state = load(type(self.driver.state), saved.driver)
        self._context = context
        self._initialized = asyncio.Event()
        self._stops_in_a_row = 0
        self._sending = asyncio.Lock()

    @property
    def snapshot(self) -> TargetSnapshot:
        position = self.connection.position
        return TargetSnapshot(position, self.identity, self.is_configured, dump(self.driver.state))

    @property
    def title(self) -> str:
        return self.identity.title

    @property
    def is_stopped(self) -> bool:
        state = self._context.state_of(self.key)
        return state is not None and not isinstance(state.activity, Moving)

    @property
    def is_terminated(self) -> bool:
        state = self._context.state_of(self.key)
        return state is None or state.is_terminated

    def asked_by(self, caller: Caller, *, with_their_code: bool = False) -> Ask:
        """Unless `with_their_code`, an `evaluate` is the driver's own, and is sent as `caller.automatic`."""

        async def ask(command: str, arguments: Message, timeout: float = ANSWER_SECONDS) -> Message:
            if command in _MOVES and not self.connection.is_busy:
                self._context.dispatch(events.TargetMoved(self.key))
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
        if event == "stopped":
            self._context.dispatch(events.TargetStopped(self.key, secrets.token_hex(6), body))

    def begin_conditions(self) -> None:
        self._context.dispatch(events.ConditionsBegun(self.key))

    async def configure(self, caller: Caller, tasks: Tasks) -> None:
        """The handshake. The process runs no code of its own until this ends."""
        ask, adapter = self.asked_by(caller), self._context.adapter
        await self.driver.greet(ask, adapter.name)
        # Some adapters answer this at once, and some only after `configurationDone`.
        starting = tasks.spawn(self.driver.start(ask, adapter.start_request))
        starting.add_done_callback(self._on_started)
        await within(_INITIALIZED_SECONDS, self._initialized.wait())
        if starting.done():
            starting.result()
        await self.driver.prepare(ask)
        self._takes_breakpoints = True
        await self.send_breakpoints(caller, self._context.breakpoints.groups())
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
        return not self._context.sources.name_of(path)[1]

    async def read(self, path: str) -> list[str]:
        source = await self._context.sources.find(self._context.sources.name_of(path)[0])
        return source.lines if source else []

    def recent_output(self) -> str:
        return self._context.program.recent_output()

    def print(self, text: str) -> None:
        self._context.program.print(text.encode(errors="replace"))

    def note(self, text: str) -> None:
        self._context.note(text)

    def unwatched(self, reason: str) -> None:
        self._context.breakpoints.unwatched = reason[:200]

    def identify(self, pid: int | None, name: str) -> None:
        self.identity = Identity(pid, self._context.sources.name_of(name[:200])[0])
        self._context.dispatch(events.Identified(self.key, self.identity))

    def bound(self, binding: Binding) -> None:
        self.placements.on_bound(binding)

    def loaded(self, path: str) -> None:
        self._context.breakpoints.saw_loaded({self._context.sources.name_of(path)[0]})

    def stopped(self, event: Message) -> None:
        self._context.dispatch(events.TargetMoved(self.key))
        self.on_event("stopped", event)

    def counted(self, tally: Message) -> None:
        self._context.breakpoints.count(self.key, tally, self._context.sources)

    def crashed(self, pid: int, error: str) -> None:
        self._context.program.crashes[str(pid)] = error[:500]

    def failed(self, cause: str) -> None:
        main = self._context.program.main
        if not self.driver.runs_in_program or (main and main.pid == self.identity.pid):
            self._context.program.failure = cause[:500]

    def exited(self, code: int | None, signal: str | None = None) -> None:
        if self._context.adapter.reports_exit:
            self._context.dispatch(events.ProgramExited(Exit(code, signal and signal[:20], None)))

    def terminated(self) -> None:
        self._context.dispatch(events.Terminated(self.key))
