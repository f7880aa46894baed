"""The Delve driver: resumes a Go program and explains its stops. Threads are goroutines."""

import asyncio
import re
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from broker.adapters.driver import FRAMES_SEARCHED
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Binding, Host, Pause, Place, Prefetched, Setup, StepGuards, Verdict
from broker.dap.codec import Message
from broker.languages.go.delve import errors
from broker.languages.go.delve.goroutines import Goroutines
from broker.languages.go.delve.panics import Panics
from broker.languages.go.delve.points import Point
from broker.languages.go.delve.reader import DelveReader

_CONDITION_SECONDS = 5
_SIGNAL_SECONDS = 0.02
_MOST_PAUSES_RETRIED = 10
# The package that image/recorder/inprogram is compiled as.
_RECORDER = "asan."
_FATAL_ERRORS = ("unrecovered-panic", "runtime-fatal-throw")
_UNREPORTED = "unreported breakpoint"
_UNFINISHED_STEP = (
    "Delve cannot step while another goroutine is blocked in a step of its own. "
    "Use `until` or `continue`; a pause ends that step."
)


class DelveDriver(DelveReader):
    main_thread = 1

    def __init__(self, setup: Setup, host: Host) -> None:
        super().__init__(setup, host)
        self._goroutines = Goroutines(self)
        self._panics = Panics(self, self._goroutines)
        self._pauses_retried = 0
        # Whether the last stop came on the goroutine that was being stepped. Delve then drops the step.
        self._broke_step = False

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        return await self.points.place(ask, path, places)

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        bindings = await self.points.place(ask, None, places)
        self._note_unwatched_functions()
        return bindings

    def _note_unwatched_functions(self) -> None:
        if self.state.has_children and any(
            point.place.function for point in self.points.with_purposes("caller")
        ):
            self.host.unwatched("function breakpoints hold only in the first of the run's processes")

    async def catch(self, ask: Ask) -> None:
        # Delve refuses filters while the program runs, as when a recording ends, so they are always on.
        if not self.state.has_filters:
            self.state.has_filters = True
            await ask("setExceptionBreakpoints", {"filters": list(_FATAL_ERRORS)})
        arguments = self.setup.arguments
        for point in self.points.with_purposes("panic", "failure"):  # from before a recording ended
            await self.points.remove(ask, point)
        if self.setup.exceptions != "none":
            await self.points.add_for_all_processes(ask, "panic", "runtime.gopanic")
        if self.setup.exceptions != "none" and "testFailure" in arguments:
            path, _, line = arguments["testFailure"].rpartition(":")
            await self.points.add(ask, "failure", Place(0, path, int(line), None))
        if self.setup.stop_on_entry and arguments["entryFunction"]:
            await self.points.add(ask, "entry", Place(0, None, None, arguments["entryFunction"]))
        elif self.setup.stop_on_entry:
            self.host.note("these tests have no one entry to stop on; name one, or set a breakpoint")

    def on_event(self, event: str, body: Message) -> None:
        if event == "process" and self.state.pid is not None:
            self.state.has_children = True
            self._note_unwatched_functions()
            return
        if event == "process":
            self.state.pid = int(body["systemProcessId"])
        elif event == "breakpoint":
            self.points.on_bound(body["breakpoint"])
        elif event == "exited" and self._may_be_a_childs_exit and int(body["exitCode"]) >= 0:
            self.host.note("this is the exit code of the last process to end, which may be a child")
        elif event == "exited" and (code := int(body["exitCode"])) < 0:
            self.host.exited(None, signal.Signals(-code).name if -code in set(signal.Signals) else str(-code))
            return
        super().on_event(event, body)

    @property
    def _may_be_a_childs_exit(self) -> bool:
        """`in_turn`, which runs several packages' tests, always ends last, so its exit code is right."""
        return self.state.has_children and not str(self.setup.arguments.get("program")).endswith("/in_turn")

    async def threads(self, ask: Ask) -> dict[int, str]:
        return {number: f"goroutine {number}" for number in await self._goroutines.listed(ask)}

    async def pause(self, ask: Ask, thread: int | None) -> None:
        self.state.wants_pause = True
        await super().pause(ask, thread)

    async def resume(self, ask: Ask, command: str, thread: int) -> None:
        if command != "continue" and self.state.stepping not in (None, thread):
            raise AdapterRefused(_UNFINISHED_STEP)
        await self.points.mute(ask, False)
        self.state.is_leaving_recorder = False
        has_called, self.state.has_called = self.state.has_called, False
        self.state.is_continuing, self.state.is_leaving_library = command == "continue", False
        while self.state.unreported and not has_called:
            other, point = self.state.unreported.pop(0)
            if self.points.with_id(point.id):
                self.host.stopped({"reason": _UNREPORTED, "threadId": other, "hitBreakpointIds": [point.id]})
                return
        await self._move(ask, command if self.state.stepping is None else "continue", thread)
        if has_called and command == "continue":
            # After a call, Delve skips children's breakpoints until it next halts. This request halts it.
            with suppress(AdapterRefused):
                await self.points.send(ask, None)

    async def guard_step(self, guards: StepGuards) -> None:
        await guards.break_in_catchers()

    async def _move(self, ask: Ask, command: str, thread: int) -> None:
        if command != "continue":
            self.state.stepping = thread
        await ask(command, {"threadId": thread})

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        reason, thread = stopped["reason"], int(stopped.get("threadId", 0))
        if reason != _UNREPORTED:
            self.forget_stop()
            self._broke_step = thread == self.state.stepping and not self.state.is_continuing
            if reason in ("step", "pause", "exception") or thread == self.state.stepping:
                self.state.stepping = None
            reported = 0 if reason == "pause" else thread
            # Checking the other goroutines would take a third of a recorded step's time.
            is_hurried = reason == "step" and self.setup.recording is not None
            self.state.unreported = [] if is_hurried else await self._goroutines.at_breakpoints(ask, reported)
        verdict = await self._verdict(ask, thread, stopped)
        if isinstance(verdict, Pause) and self.state.has_children:
            return replace(verdict, process=await self._child_process(ask))
        return verdict

    async def _verdict(self, ask: Ask, thread: int, stopped: Message) -> Verdict:
        reason, ids = stopped["reason"], stopped.get("hitBreakpointIds") or ()
        if reason == "exception" and self.setup.exceptions == "none":
            is_fatal = self.setup.recording and stopped.get("description") == "fatal error"
            if is_fatal and self.state.pid and not await self._child_process(ask):
                self.host.crashed(self.state.pid, errors.fatal_text(stopped))
            return "pass"
        if reason == "exception":
            return await self._panics.ended(ask, thread, stopped)
        if reason == "pause":
            return await self._paused(ask, thread)
        if reason == "step":
            return await self._stepped(ask, thread)
        if ids and (point := self.points.with_id(ids[0])):
            return await self._reached(ask, thread, point, is_tested=reason != _UNREPORTED)
        if ids or "description" in stopped:  # a breakpoint that was just removed, or a loaded library
            return "pass"
        return Pause(thread, "pause", str(stopped.get("text") or "runtime.Breakpoint"))

    async def _reached(self, ask: Ask, thread: int, point: Point, *, is_tested: bool) -> Verdict:
        if point.purpose == "entry":
            await self.points.remove(ask, point)
            return Pause(thread, "entry")
        if point.purpose == "failure":
            return await errors.failed_test(self, self._goroutines, ask, thread)
        if point.purpose == "panic":
            verdict = await self._panics.begun(ask, thread, is_in_step=self._broke_step and is_tested)
            if self._panics.is_spent:
                await self.points.remove(ask, point)
            return verdict
        condition = point.place.condition
        if condition and (not is_tested or condition in self.points.calling):
            top = (await self._goroutines.frames(ask, thread))[0]
            with suppress(AdapterRefused):
                if not self.is_true(await self.evaluate(ask, top.id, condition, _CONDITION_SECONDS)):
                    return "pass"
        # Delve cannot begin a step until the last has ended, so an unblocked step is allowed to finish.
        is_brief = self.state.stepping is not None and not await self._goroutines.is_blocked(
            ask, self.state.stepping
        )
        return Pause(thread, "breakpoint", breakpoints=(point.id or 0,), is_brief=is_brief)

    async def _stepped(self, ask: Ask, thread: int) -> Verdict:
        """A step never ends in the standard library."""
        if self.state.is_continuing:  # the end of a step that the caller abandoned
            return "pass"
        frames, depth = await self.stack(ask, thread, 0, FRAMES_SEARCHED)
        above = await self._goroutines.above_program(ask, thread, frames)
        if above == 0 and self.state.is_leaving_recorder:
            self.state.is_leaving_recorder = self.state.is_leaving_library = False
            return Pause(thread, "pause")
        if above == 0:
            pause = Pause(thread, "step", prefetched=Prefetched(frames, depth))
            return "pass" if self.state.is_leaving_library else pause
        self.state.is_leaving_library = True
        await self._move(ask, "stepOut" if above else "continue", thread)
        return "ignore"

    async def _paused(self, ask: Ask, thread: int) -> Verdict:
        was_wanted, self.state.wants_pause = self.state.wants_pause, False
        if not was_wanted:  # Delve halted to take a new breakpoint just as another was reached
            return "pass"
        thread = await self._goroutines.best_goroutine(ask, thread)
        hidden = await self._goroutines.above_program(ask, thread) or 0
        functions = [frame.function for frame in await self._goroutines.frames(ask, thread)]
        # If halted during Go's preemption signal, a goroutine's stack lacks the function that it was in.
        is_in_signal = any(
            re.search(r"^runtime\.(sigtramp|cgoSigtramp|sigreturn)", function) for function in functions
        )
        if is_in_signal and self._pauses_retried < _MOST_PAUSES_RETRIED and not self.state.unreported:
            self._pauses_retried += 1
            await self._move(ask, "continue", thread)
            await asyncio.sleep(_SIGNAL_SECONDS)
            await self.pause(ask, thread)
            return "ignore"
        self._pauses_retried = 0
        if any(function.startswith(_RECORDER) for function in functions[:hidden]):
            return await self._leave_recorder(ask, thread)
        called = functions[hidden - 1] if hidden else None
        description = f"pause, inside {called}" if called not in (None, "runtime.asyncPreempt") else None
        return Pause(thread, "pause", description, hidden_frames=hidden)

    async def _leave_recorder(self, ask: Ask, thread: int) -> Verdict:
        """Runs on to the program's own code, so that the recorder is on no stack and holds no lock."""
        self.state.is_leaving_recorder, self.state.is_continuing = True, False
        await self._move(ask, "stepOut", thread)
        return "ignore"

    async def _child_process(self, ask: Ask) -> str | None:
        current = re.search(r"(?m)^\*\t(\d+)\t(?:\S*/)?(.*)", await self.command(ask, "target list"))
        return (
            f"process {current[1]} ({current[2]})" if current and int(current[1]) != self.state.pid else None
        )
