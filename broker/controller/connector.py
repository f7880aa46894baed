"""Creates a target for each adapter connection, does its handshake, and serves the adapter's requests."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from broker.adapters.connection import AdapterConnection
from broker.adapters.failures import MALFORMED, AdapterGone
from broker.adapters.model import Setup
from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.controller.targets import Targets
from broker.dap.codec import Message
from broker.errors import BrokerError
from broker.link.state_saver import StateSaver
from broker.program.stops import Thread
from broker.program.target import RunContext, Target, TargetSetup, TargetSnapshot
from broker.provisioning.launch import Plan
from broker.recorder.recorder import Recorder
from broker.run import events
from broker.run.state import Failed, TargetState
from broker.tasks import Tasks


@dataclass
class Connector:
    plan: Plan
    owner: Caller
    context: RunContext
    targets: Targets
    trail: Trail
    max_frame_bytes: int
    recorder: Recorder | None
    saver: StateSaver | None
    # Awaited when the run ends.
    tasks: Tasks
    # Cancelled when the run ends.
    waits: Tasks
    on_program_started: Callable[[], Awaitable[None]]
    has_connected: bool = False

    def accept(self, stream: str, arguments: Message) -> None:
        target = self.add(stream, TargetSetup(arguments, is_first=not self.has_connected))
        driver = target.driver
        if target.setup.is_first and driver.main_thread is not None:
            self.targets.thread_number(Thread(target, driver.main_thread))
        self.context.dispatch(events.Connected(TargetState(stream, driver.can_stop, driver.runs_in_program)))
        self.tasks.spawn(self._configure(target))

    def add(self, stream: str, setup: TargetSetup, saved: TargetSnapshot | None = None) -> Target:
        def on_closed(problem: str | None) -> None:
            del self.targets.by_key[stream]
            self.context.dispatch(events.Closed(stream, problem))

        connection = AdapterConnection(
            self.context.program.link,
            stream,
            self.context.adapter,
            self.trail,
            self.tasks,
            self.max_frame_bytes,
            on_event=lambda name, body: self._on_event(target, name, body),
            on_closed=on_closed,
            on_request=self._serve,
            saver=self.saver,
            position=saved.position if saved else None,
        )
        target = Target(stream, connection, setup, self._driver_setup(setup), self.context, saved)
        self.targets.by_key[stream], self.has_connected = target, True
        return target

    def _on_event(self, target: Target, name: str, body: Message) -> None:
        if name == "statementsWanted" and self.recorder:
            self.tasks.spawn(self.recorder.tell_statements(body))
        else:
            target.on_event(name, body)

    async def set_exception_stops(self, targets: Collection[Target]) -> None:
        """Sends the exception breakpoints again, after a recording has changed them."""
        for target in targets:
            target.driver.setup = self._driver_setup(target.setup)
            with suppress(AdapterGone):
                await target.driver.catch(target.asked_by(self.owner))

    def _driver_setup(self, own: TargetSetup) -> Setup:
        setup = Setup(
            workspace=self.context.program.workspace,
            exceptions=self.plan.launch.exceptions,
            runs_tests=self.plan.project.entry.runs_tests,
            stop_on_entry=self.plan.launch.stop_on_entry,
            arguments=own.arguments,
            is_first_connection=own.is_first,
        )
        return self.recorder.adjust(setup) if self.recorder else setup

    async def _configure(self, target: Target) -> None:
        try:
            await target.configure(self.owner, self.tasks)
        except AdapterGone:
            return
        except (BrokerError, TimeoutError, *MALFORMED) as error:
            if not target.is_terminated:
                target.connection.close(f"it could not be set up ({str(error)[:1000] or 'no answer'})")
            return
        self.context.dispatch(events.Configured(target.key))

    async def _serve(self, command: str, arguments: Message) -> Message:
        """Handles a reverse request from the adapter: `startDebugging` or `runInTerminal`."""
        program = self.context.program
        self.trail.note(self.owner, command, "ok")
        if command == "startDebugging":
            self.waits.spawn(program.connect(dict(arguments["configuration"])))
            return {}
        try:
            started = await program.run_in_terminal(arguments)
        except BrokerError as error:
            self.context.dispatch(events.Aborted(Failed(str(error))))
            raise
        await self.on_program_started()
        return started
