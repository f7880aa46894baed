"""One run of the program, from `starting` to `exited` or `failed`.

    starting ─→ running ⇄ paused
        └──────────┴────────┴─→ exited | failed

Every process that the program starts connects as a target of its own. The caller is shown one stop at
a time; a process that stops meanwhile stays stopped, and waits its turn. Events change the state
synchronously, on the link's task. Anything that must wait runs on a task that this run owns.
"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.dap.codec import Message
from broker.debugging.breakpoints import Breakpoints, Group
from broker.debugging.exchanges import Exchanges, HttpRequest
from broker.debugging.gate import PROMPT_SECONDS, AdapterGone, Gate
from broker.debugging.launch import Launch, Plan
from broker.debugging.output import OutputBuffer
from broker.debugging.sources import Sources
from broker.debugging.target import Stop, Target, Thread
from broker.debugging.views import State
from broker.debugging.workbench import Ready
from broker.errors import BrokerError, NotFound, WrongState
from broker.languages.base import Situation
from broker.link.frames import Header
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import Exit, Process
from broker.settings import Settings
from broker.tasks import Tasks

_CONNECT_SECONDS = 60
# After the main process exits: time for its last output, or for a child it has just started to connect.
_LINGER_SECONDS = 1.0
_DUMP_SECONDS = 0.3
_MOST_NOTES = 10


@dataclass
class _Motion:
    """The resume that is under way."""

    caller: Caller
    command: str
    thread: Thread
    repeats: int


class Run:
    def __init__(
        self,
        launch: Launch,
        owner: Caller,
        breakpoints: Breakpoints,
        output: OutputBuffer,
        trail: Trail,
        settings: Settings,
        on_change: Callable[[], None],
    ) -> None:
        self.launch = launch
        self.output = output
        self.state: State = "starting"
        self.detail: str | None = "reading the workspace"
        self.notes: list[str] = []
        self.stop: Stop | None = None
        self.exit: Exit | None = None
        self.plan: Plan | None = None
        self.exchanges = Exchanges(trail.redactor, on_change)
        self.process: Process | None = None
        self.sources: Sources | None = None
        self.targets: list[Target] = []
        # Reports show the output since the program was last moved.
        self.output_mark = 0
        self.output_reported = 0
        self._owner = owner
        self._breakpoints = breakpoints
        self._trail = trail
        self._settings = settings
        self._on_change = on_change
        self._tasks = Tasks()
        self._timers = Tasks()
        self._sandbox: Sandbox | None = None
        self._listener: str | None = None
        self._waiting_stops: list[Stop] = []
        self._motion: _Motion | None = None
        self._threads: dict[Thread, int] = {}
        self._has_connected = False
        self._failed_launch: str | None = None
        self._lingering: asyncio.Task[None] | None = None

    @property
    def is_over(self) -> bool:
        return self.state in ("exited", "failed")

    @property
    def waiting_stops(self) -> int:
        return len(self._waiting_stops)

    def progress(self, detail: str) -> None:
        if self.state == "starting":
            self.detail = detail

    def note(self, text: str) -> None:
        if len(self.notes) < _MOST_NOTES and text not in self.notes:
            self.notes.append(text)

    async def start(self, plan: Plan, ready: Ready, sources: Sources) -> None:
        launch, sandbox = plan.launch, ready.sandbox
        self.progress("starting the program")
        self._sandbox, self._listener = sandbox, sandbox.link.new_stream()
        sandbox.link.receive(self._listener, lambda _: None, self._on_connection)
        socket = (await sandbox.link.request("listen", stream=self._listener)).header["path"]
        situation = Situation(
            plan.project,
            launch.args,
            plan.cwd,
            plan.install is not None,
            sandbox.workspace,
            socket,
            sandbox.tools,
        )
        command = await asyncio.to_thread(plan.language.plan, situation)
        self.plan, self.sources = plan, sources
        cwd = sources.in_sandbox(plan.cwd).removesuffix("/.")
        about = {"workspace": launch.workspace.name, "cwd": plan.cwd}
        async with self._trail.attempt(self._owner, "start", launch.for_the_record(), **about):
            if self.is_over:
                return
            self.process = Process(sandbox.link, self.output.append, self._check_for_end)
            await self.process.spawn(
                command.argv,
                cwd,
                {**command.env, **ready.env, **launch.env},
                plan.env_templates,
                launch.args if launch.args_are_templates else (),
            )
        self._timers.spawn(self._await_connection())
        if launch.stdin is not None:
            with suppress(WrongState):  # it has already exited
                await self.send_input(self._owner, launch.stdin, then_close=True)

    async def send_input(self, caller: Caller, text: str, *, then_close: bool) -> None:
        assert self.process
        self.mark_output()
        async with self._trail.attempt(caller, "input", None, text, close=then_close):
            await self.process.write(text, then_close=then_close)

    async def send_request(self, caller: Caller, request: HttpRequest) -> None:
        assert self._sandbox
        self.mark_output()
        body, line = request.body.decode(), f"{request.method} {request.path}"
        async with self._trail.attempt(caller, "http_request", line, body, port=request.port):
            await self.exchanges.send(self._sandbox.link, request)

    async def dump_stacks(self, caller: Caller) -> None:
        """The last resort, for a program so stuck in native code that its debugger cannot answer."""
        assert self._sandbox and self.plan
        name = self.plan.language.adapter.stack_dump_signal
        self._trail.note(caller, "signal", name=name)
        for target in list(self.targets):
            await self._sandbox.link.request("signal", pid=target.pid, name=name)
        await asyncio.sleep(_DUMP_SECONDS)
        self.note(
            "native code is holding the program, so it cannot be paused; it wrote its stacks to the output"
        )

    async def resume(self, caller: Caller, command: str, count: int, thread: Thread | None) -> None:
        stop = self.stop
        assert stop
        if thread and thread.target is not stop.thread.target:
            raise WrongState(f"That thread is in {thread.target.title}, which is not the one that is paused.")
        self.mark_output()
        self.notes.clear()
        self.stop = None
        self._change("running")
        try:
            await self._move(_Motion(caller, command, thread or stop.thread, count - 1))
        except BrokerError:
            if self.state == "running":
                self._show(stop)
            raise

    async def pause(self, caller: Caller, thread: Thread | None) -> None:
        self._motion = None
        self._show_waiting()
        if self.state == "running" and self.targets:
            thread = thread or Thread(self.targets[0], 1)
            with suppress(AdapterGone):
                await thread.target.gate.request(caller, "pause", {"threadId": thread.id}, PROMPT_SECONDS)

    async def send_breakpoints(self, caller: Caller, groups: Iterable[Group]) -> None:
        for target in list(self.targets):
            with suppress(AdapterGone):
                await target.send_breakpoints(caller, groups)

    def mark_output(self) -> None:
        self.output_mark = self.output_reported
        self.exchanges.mark()

    def thread_number(self, thread: Thread) -> int:
        """Each process numbers its own threads; the caller gets one series for them all."""
        return self._threads.setdefault(thread, len(self._threads) + 1)

    def find_thread(self, number: int | None) -> Thread | None:
        if number is not None and not 1 <= number <= len(self._threads):
            raise NotFound(f"There is no thread {number}. get_stack with all_threads lists them.")
        return None if number is None else list(self._threads)[number - 1]

    def end(self, state: State, detail: str) -> None:
        if self.is_over:
            return
        self.stop, self.output.is_complete = None, True
        self._change(state, detail)
        for target in list(self.targets):
            target.gate.close()
        self._tasks.spawn(self._release())

    async def close(self) -> None:
        """Once it has ended: wait until its processes are dead and its records written."""
        await self._tasks.drain()

    async def _release(self) -> None:
        await self._timers.cancel()
        await self.exchanges.close()
        if self._sandbox and self._listener:
            self._sandbox.link.close_stream(self._listener)
            with suppress(BrokerError):
                await self._sandbox.link.request("kill")
        if self.process:
            self.process.close()

    def _change(self, state: State, detail: str | None = None) -> None:
        self.state, self.detail = state, detail
        self._on_change()

    async def _await_connection(self) -> None:
        await asyncio.sleep(_CONNECT_SECONDS)
        if not self._has_connected:
            self.end("failed", f"the debugger did not connect in {_CONNECT_SECONDS} s")

    def _on_connection(self, event: Header) -> None:
        if "connection" not in event or not (self._sandbox and self.sources and self.plan):
            return
        stream = str(event["connection"])
        gate = Gate(
            self._sandbox.link,
            stream,
            self.plan.language.adapter,
            self._trail,
            self._tasks,
            self._settings.max_dap_frame_bytes,
            on_event=lambda name, body: self._on_event(target, name, body),
            on_closed=lambda problem: self._on_closed(target, problem),
        )
        target = Target(stream, gate, self._breakpoints, self.sources)
        self.targets.append(target)
        is_root, self._has_connected = not self._has_connected, True
        if is_root:
            self.thread_number(Thread(target, 1))
        self._tasks.spawn(self._configure(target, self.plan, is_root))

    async def _configure(self, target: Target, plan: Plan, is_root: bool) -> None:
        launch, adapter = plan.launch, plan.language.adapter
        try:
            await target.configure(self._owner, adapter, launch.exceptions, launch.stop_on_entry and is_root)
        except AdapterGone:
            return
        except (BrokerError, TimeoutError, LookupError, TypeError, ValueError) as error:
            target.gate.close(f"it could not be set up ({error or 'no answer'})")
            return
        if self.state == "starting":
            self._change("running")

    def _on_event(self, target: Target, event: str, body: Message) -> None:
        if event == "stopped":
            self._waiting_stops = [each for each in self._waiting_stops if each.thread.target is not target]
            self._on_stop(Stop.from_event(target, body))
        elif event == "launchFailed" and self._is_main(target):
            self._failed_launch = str(body["cause"])[:500]
        else:
            target.on_event(event, body)

    def _is_main(self, target: Target) -> bool:
        return self.process is not None and self.process.pid == target.pid

    def _on_stop(self, stop: Stop) -> None:
        motion = self._motion
        hit = self._breakpoints.with_numbers(stop.breakpoint_numbers)
        if self.stop:
            self._waiting_stops.append(stop)
        elif stop.breakpoint_numbers and not hit and not (motion and motion.command != "continue"):
            # Its breakpoint was removed while it waited.
            self._tasks.spawn(self._move_on(_Motion(self._owner, "continue", stop.thread, 0), stop))
        elif (
            motion
            and motion.repeats
            and stop.reason == ("breakpoint" if motion.command == "continue" else "step")
            and not any(map(self._breakpoints.is_until, hit))
        ):
            self._tasks.spawn(
                self._move_on(_Motion(motion.caller, motion.command, stop.thread, motion.repeats - 1), stop)
            )
        else:
            self._show(stop)

    def _show(self, stop: Stop) -> None:
        self.stop, self._motion = stop, None
        self._change("paused")

    def _show_waiting(self) -> None:
        if self._waiting_stops and self.state == "running":
            self._on_stop(self._waiting_stops.pop(0))

    async def _move(self, motion: _Motion) -> None:
        self._motion = motion
        with suppress(AdapterGone):
            await motion.thread.target.gate.request(
                motion.caller, motion.command, {"threadId": motion.thread.id}
            )
        if motion.command == "continue":
            self._show_waiting()

    async def _move_on(self, motion: _Motion, stop: Stop) -> None:
        try:
            await self._move(motion)
        except BrokerError:
            if self.state == "running":
                self._show(stop)

    def _on_closed(self, target: Target, problem: str | None) -> None:
        self.targets.remove(target)
        if self.is_over:
            return
        self._waiting_stops = [each for each in self._waiting_stops if each.thread.target is not target]
        was_shown = self.stop is not None and self.stop.thread.target is target
        was_stepping = (
            self._motion and self._motion.command != "continue" and self._motion.thread.target is target
        )
        if problem and (self.state == "starting" or self._is_main(target)):
            self.end("failed", f"the debugger broke down: {problem}")
            return
        if problem:
            self.note(f"{target.title} is no longer debugged: {problem}")
        elif self._is_main(target):
            self._timers.spawn(self._notice_lost_debugger(target))
        elif was_shown or was_stepping:
            self.note(f"{target.title} ended while it was {'paused' if was_shown else 'stepping'}")
        if was_shown:
            self.stop = None
            self._change("running")
        self._show_waiting()
        self._check_for_end()

    async def _notice_lost_debugger(self, target: Target) -> None:
        await asyncio.sleep(_LINGER_SECONDS)
        if self.process and not self.process.exit and not any(map(self._is_main, self.targets)):
            self.note(f"{target.title} closed its debugger's connection, and runs on without breakpoints")

    def _check_for_end(self) -> None:
        ended = self.process.exit if self.process else None
        if self.process is None or ended is None or self.is_over:
            return
        if self.process.output_has_ended and not self.targets:
            self._finish(ended)
        elif self._lingering is None or self._lingering.done():
            self._lingering = self._timers.spawn(self._linger(ended))

    async def _linger(self, ended: Exit) -> None:
        await asyncio.sleep(_LINGER_SECONDS)
        if ended.signal or not self.targets:
            self._finish(ended)
        else:
            self.note(f"the main process exited {ended}; its children are still running")

    def _finish(self, ended: Exit) -> None:
        self.exit = ended
        if self._failed_launch or (self.state == "starting" and not ended.signal and not self._has_connected):
            self.end(
                "failed", self._failed_launch or f"the program exited {ended} before it could be debugged"
            )
        else:
            self.end("exited", str(ended))
