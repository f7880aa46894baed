"""One run of the program, from `starting` to `exited` or `failed`.

    starting ─→ running ⇄ paused
        └──────────┴────────┴─→ exited | failed

Each connection to the adapter is a target. Events arrive on the link's task. Anything that must wait runs on
a task that this run owns.
"""

import asyncio
from collections.abc import Callable, Collection
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial

from broker.adapters.connection import AdapterConnection
from broker.adapters.driver import PROMPT_SECONDS
from broker.adapters.failures import MALFORMED, AdapterGone
from broker.adapters.model import Setup
from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.breakpoints.table import Breakpoints, Group
from broker.controller.ending import Ending
from broker.controller.motion import Motion
from broker.controller.paused_time import Pauses
from broker.controller.roster import Roster
from broker.controller.steering import Steering
from broker.dap.codec import Message
from broker.errors import BrokerError, WrongState
from broker.link.client import Link
from broker.link.state_saver import StateSaver
from broker.plain import Plain
from broker.program.http import Exchanges, HttpRequest
from broker.program.output import OutputBuffer
from broker.program.processes import Program
from broker.program.target import Stop, Surroundings, Target, Thread
from broker.provisioning.launch import Launch, Plan
from broker.provisioning.provisioner import Ready
from broker.recorder.recorder import Recorder
from broker.replies import State
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import Exit
from broker.settings import Settings
from broker.sources import Sources
from broker.tasks import Tasks

_DUMP_SECONDS = 0.3
_MOST_NOTES = 10


class Run:
    def __init__(
        self,
        number: int,
        launch: Launch,
        owner: Caller,
        breakpoints: Breakpoints,
        output: OutputBuffer,
        trail: Trail,
        settings: Settings,
        on_change: Callable[[], None],
        saver_for: Callable[["Run", Link], StateSaver],
    ) -> None:
        self.number = number
        self.saver: StateSaver | None = None
        self._saver_for = saver_for
        self.launch = launch
        self.output = output
        self.state: State = "starting"
        self.detail: str | None = "reading the workspace"
        self.notes: list[str] = []
        self.exit: Exit | None = None
        self.plan: Plan | None = None
        self.exchanges = Exchanges(trail.redactor, on_change)
        self.program: Program | None = None
        self.sources: Sources | None = None
        self.recorder: Recorder | None = None
        self.roster = Roster()
        self._pauses = Pauses()
        # Reports show the output since the program was last moved.
        self.output_mark = 0
        self.output_reported = 0
        # Whether the launch's `stdin` is still on its way.
        self.owes_stdin = False
        self._owner = owner
        self._breakpoints = breakpoints
        self._trail = trail
        self._settings = settings
        self._on_change = on_change
        self._tasks = Tasks()
        self._timers = Tasks()
        self._sandbox: Sandbox | None = None
        self.steering = Steering(owner, breakpoints, trail.redactor, self._tasks, self._on_steered)
        self._recording: asyncio.Task[None] | None = None
        self._ending: Ending | None = None
        self._has_changed = asyncio.Event()

    @property
    def is_over(self) -> bool:
        return self.state in ("exited", "failed")

    @property
    def waiting_stops(self) -> int:
        return len(self.steering.queued)

    @property
    def stop(self) -> Stop | None:
        return None if self.is_over else self.steering.stop

    async def wait_while(self, *states: State) -> None:
        while self.state in states:
            self._has_changed.clear()
            await self._has_changed.wait()

    def progress(self, detail: str) -> None:
        if self.state == "starting":
            self.detail = detail

    def note(self, text: str) -> None:
        if len(self.notes) < _MOST_NOTES and text not in self.notes:
            self.notes.append(text)

    def note_if_timed(self, failure: str) -> None:
        if warning := self._pauses.warning(failure):
            self.note(warning)

    async def start(self, plan: Plan, ready: Ready, sources: Sources, replica: str) -> None:
        self.progress("starting the program")
        self.owes_stdin = self.launch.stdin is not None
        program = self._enter(plan, ready)
        if self.saver:
            self.saver.begin(self.output.kept, self.output.total)
        await program.prepare()
        self.steering.stepping = self.recorder.stepping if self.recorder else None
        self.plan, self.sources = plan, sources
        about: Message = {"workspace": plan.launch.workspace.name, "cwd": plan.cwd}
        about |= {"sandbox": ready.prepared.name, "warm": program.is_warm, "replica": replica}
        about |= {"record": " ".join(plan.launch.record)} if self.recorder else {}
        async with self._trail.attempt(self._owner, "start", plan.launch.for_the_record(), **about):
            if self.is_over:
                return
            await program.spawn()
        if not self.is_over:
            self._timers.spawn(program.connect())
            assert self._ending
            self._ending.expect_debugger(self._settings.install_seconds)
            await self._give_stdin()

    async def take_up(self, plan: Plan, ready: Ready, sources: Sources, program: Plain) -> None:
        """In place of `start`, for one that was started earlier. `checkpoints.recall` follows."""
        await self._enter(plan, ready).prepare_again(program)
        self.plan, self.sources = plan, sources

    def catch_up(self) -> list[asyncio.Task[None]]:
        """Once it has been recalled: finish what was under way, and mend what changed meanwhile."""

        async def settle(target: Target) -> None:
            with suppress(BrokerError):
                await target.connection.settle(self._owner)
                if target.is_terminated:
                    self._on_terminated(target)
                elif target.driver.can_stop:
                    await target.send_breakpoints(self._owner, target.placements.out_of_date())

        self._check_for_end()
        return [self._tasks.spawn(settle(each)) for each in self.roster]

    def _enter(self, plan: Plan, ready: Ready) -> Program:
        self._sandbox = ready.sandbox
        # A recording is too large to keep at each of its steps.
        self.saver = None if self.recorder else self._saver_for(self, ready.sandbox.link)
        self.program = Program(plan, ready, self.output, self._on_connection, self._check_for_end, self.saver)
        fail = partial(self.end, "failed")
        self._ending = Ending(
            self.program, plan.language.adapter, self.roster, self._timers, self.note, self._finish, fail
        )
        return self.program

    async def _give_stdin(self) -> None:
        if self.launch.stdin is not None and self.program and self.program.main:
            with suppress(WrongState):  # it has already exited
                await self.send_input(self._owner, self.launch.stdin, then_close=True)
            self.owes_stdin = False

    async def send_input(self, caller: Caller, text: str, *, then_close: bool) -> None:
        if self.program is None or self.program.main is None:
            raise WrongState("The program has not been started yet. Call get_status to wait for it.")
        self.mark_output()
        async with self._trail.attempt(caller, "input", None, text, close=then_close):
            await self.program.main.write(text, then_close=then_close)

    async def send_request(self, caller: Caller, request: HttpRequest) -> None:
        assert self._sandbox
        self.mark_output()
        body, line = request.body.decode(), f"{request.method} {request.path}"
        async with self._trail.attempt(caller, "http_request", line, body, port=request.port):
            await self.exchanges.send(self._sandbox.link, request)
        if self.saver:
            self.saver.save()

    async def dump_stacks(self, caller: Caller) -> None:
        """The last resort, for a program so stuck in native code that its debugger cannot answer."""
        assert self._sandbox and self.plan
        name = self.plan.language.adapter.stack_dump_signal
        if name is None:
            self.note("native code is holding the program, so it cannot be paused")
            return
        self._trail.note(caller, "signal", name=name)
        for target in self.roster:
            await self._sandbox.link.request("signal", pid=target.pid, name=name)
        await asyncio.sleep(_DUMP_SECONDS)
        self.note(
            "native code is holding the program, so it cannot be paused; it wrote its stacks to the output"
        )

    async def resume(self, caller: Caller, command: str, count: int, thread: Thread | None) -> None:
        assert self.stop
        if thread and thread.target is not self.stop.thread.target:
            raise WrongState(f"That thread is in {thread.target.title}, which is not the one that is paused.")
        self.mark_output()
        self.notes.clear()
        await self.steering.resume(Motion(caller, command, thread or self.stop.thread, count - 1))

    async def pause(self, caller: Caller, thread: Thread | None) -> None:
        if self.recorder and self.recorder.is_on:
            await self._end_recording(caller, self.recorder)
        if target := thread.target if thread else next(iter(self.roster.stoppable), None):
            await self.steering.pause(caller, target, thread.id if thread else None)

    async def recorded(self) -> None:
        """Wait until a recording that has ended is stored."""
        if self.recorder and (self.is_over or not self.recorder.is_on):
            await self.recorder.settled()

    async def reconfigure(self, groups: Collection[Group]) -> None:
        """A recording has changed what the program stops at."""
        await self.send_breakpoints(self._owner, groups)
        for target in self.roster:
            target.driver.setup = self._setup(
                target.driver.setup.arguments, target is self.roster.earliest[0]
            )
            with suppress(AdapterGone):
                await target.driver.catch(target.asked_by(self._owner))

    async def _end_recording(self, caller: Caller, recorder: Recorder) -> None:
        for target in self.roster:
            with suppress(AdapterGone):
                await target.driver.end_recording(target.asked_by(caller))
        try:
            await recorder.end_early()
        finally:
            self.steering.stepping = None
            self._recording = self._recording or self._tasks.spawn(recorder.finish(exited_cleanly=None))

    def held(self, caller: Caller) -> AbstractAsyncContextManager[None]:
        """While the block reads their stacks, no process moves."""
        return self.steering.held(caller, [] if self.state == "starting" else self.roster.stoppable)

    async def send_breakpoints(self, caller: Caller, groups: Collection[Group]) -> None:
        async def send(target: Target) -> None:
            with suppress(AdapterGone):
                await target.send_breakpoints(caller, groups)

        # A parent that waits for its child may answer only when the child has ended.
        foremost = self.stop.thread.target if self.stop else next(reversed(self.roster.connected), None)
        others = [self._tasks.spawn(send(each)) for each in self.roster if each is not foremost]
        if foremost:
            await send(foremost)
        if others:
            await asyncio.wait(others, timeout=PROMPT_SECONDS)

    def mark_output(self) -> None:
        self.output_mark = self.output_reported
        self.exchanges.mark()

    def end(self, state: State, detail: str) -> None:
        if self.is_over:
            return
        self.output.is_complete = True
        self._change(state, detail)
        if self.saver:  # first, or the next broker could take a program that was let go for the live run
            self.saver.save()
        for target in self.roster:
            target.connection.close()
        self._tasks.spawn(self._release())

    async def close(self) -> None:
        """Once it has ended: wait until its processes are dead and its records written."""
        await self._tasks.drain()

    async def _release(self) -> None:
        if self._sandbox and self.plan and not self.saver:
            self.saver = self._saver_for(self, self._sandbox.link)
            self.saver.begin(self.output.kept, self.output.total)
        if self.saver:
            self.saver.close()
        await self._timers.cancel()
        await self.exchanges.close()
        if self.program:
            await self.program.release()
        if self.recorder and not self._recording:
            exited_cleanly = self.exit.code == 0 if self.exit else None
            self._recording = self._tasks.spawn(self.recorder.finish(exited_cleanly=exited_cleanly))

    def _change(self, state: State, detail: str | None = None) -> None:
        if self.saver and self.state == "starting":
            self.saver.save_soon(0)  # until then, the next broker would take it for a launch that failed
        self.state, self.detail = state, detail
        self._pauses.notice(is_paused=state == "paused")
        self._has_changed.set()
        self._on_change()

    def _on_steered(self) -> None:
        if not self.is_over:
            self._change("paused" if self.stop else "running")

    def _on_connection(self, stream: str, arguments: Message) -> None:
        assert self._sandbox
        if self.is_over:
            self._sandbox.link.close_stream(stream)
        else:
            self._tasks.spawn(self._configure(self.add_target(stream, arguments)))

    def add_target(self, stream: str, arguments: Message) -> Target:
        assert self._sandbox and self.sources and self.plan and self.program
        adapter = self.plan.language.adapter
        connection = AdapterConnection(
            self._sandbox.link,
            stream,
            adapter,
            self._trail,
            self._tasks,
            self._settings.max_dap_frame_bytes,
            on_event=lambda name, body: self._on_event(target, name, body),
            on_closed=lambda problem: self._on_closed(target, problem),
            on_request=self._on_request,
            saver=self.saver,
        )
        around = Surroundings(
            adapter,
            self.program,
            self._breakpoints,
            self.sources,
            self.note,
            self._on_terminated,
            self._on_event,
        )
        target = Target(stream, connection, self._setup(arguments, not self.roster.earliest), around)
        self.roster.add(target)
        return target

    def _setup(self, arguments: Message, is_first_connection: bool) -> Setup:
        assert self._sandbox and self.plan
        setup = Setup(
            workspace=self._sandbox.workspace,
            exceptions=self.plan.launch.exceptions,
            runs_tests=self.plan.project.entry.runs_tests,
            stop_on_entry=self.plan.launch.stop_on_entry,
            arguments=arguments,
            is_first_connection=is_first_connection,
        )
        return self.recorder.adjust(setup) if self.recorder else setup

    async def _on_request(self, command: str, arguments: Message) -> Message:
        assert self.program
        self._trail.note(self._owner, command, "ok")
        if command == "startDebugging":
            self._timers.spawn(self.program.connect(dict(arguments["configuration"])))
            return {}
        try:
            started = await self.program.run_in_terminal(arguments)
        except BrokerError as error:
            self.end("failed", str(error))
            raise
        await self._give_stdin()
        return started

    async def _configure(self, target: Target) -> None:
        try:
            await target.configure(self._owner, self._tasks)
        except AdapterGone:
            return
        except (BrokerError, TimeoutError, *MALFORMED) as error:
            if not target.is_terminated:
                target.connection.close(f"it could not be set up ({str(error)[:1000] or 'no answer'})")
            return
        if self.state == "starting" and target.driver.can_stop:
            self._change("running")

    def _on_event(self, target: Target, event: str, body: Message) -> None:
        target.on_event(event, body)
        if event == "stopped":
            self.steering.on_stopped(target, body)

    def _on_terminated(self, target: Target) -> None:
        async def finish() -> None:
            with suppress(BrokerError):
                await target.driver.finish(target.asked_by(self._owner))
            target.connection.close()

        self._tasks.spawn(finish())

    def _on_closed(self, target: Target, problem: str | None) -> None:
        self.roster.connected.remove(target)
        if self.is_over:
            return
        assert self._ending
        is_vital = self.roster.is_vital(target)
        if problem and (self.state == "starting" or is_vital):
            self.end("failed", f"the debugger broke down: {problem}")
            return
        if problem:
            self.note(f"{target.title} is no longer debugged: {problem}")
        elif is_vital:
            self._ending.on_vital_closed(target)
        elif doing := self.steering.doing(target):
            self.note(f"{target.title} ended while it was {doing}")
        self.steering.forget(target)
        self._check_for_end()

    def _check_for_end(self) -> None:
        if self._ending and not self.is_over:
            self._ending.check()

    def _finish(self, ended: Exit) -> None:
        assert self.program
        self.exit, failure = ended, self.program.why_it_failed()
        if failure or (self.state == "starting" and not ended.signal and not self.roster.was_debugged):
            self.end("failed", failure or f"the program exited {ended} before it could be debugged")
        else:
            if ended.code != 0:
                self.note_if_timed(self.program.recent_output())
            self.end("exited", str(ended))
