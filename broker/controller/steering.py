"""Moves a run's targets, and chooses which of their stops the caller sees.

The caller is shown one stop at a time. A process that stops meanwhile stays stopped, and waits its turn.
A stop that is not for the caller, such as at a logpoint, is passed over.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from broker.adapters.driver import PROMPT_SECONDS
from broker.adapters.failures import MALFORMED, AdapterGone, AdapterRefused, AdapterSlow
from broker.auth.identity import Caller
from broker.breakpoints.table import Breakpoints
from broker.controller.examine import examine
from broker.controller.motion import Motion
from broker.dap.codec import Message
from broker.errors import BrokerError
from broker.program.target import Stop, Target, Thread
from broker.recorder.stepping import SteppedRecording
from broker.redaction.redactor import Redactor
from broker.tasks import Tasks

_UNTESTED = "the broker was interrupted while it tested a breakpoint here, and did not test it again"


class Steering:
    def __init__(
        self,
        owner: Caller,
        breakpoints: Breakpoints,
        redactor: Redactor,
        tasks: Tasks,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called whenever `stop` has changed."""
        self.stop: Stop | None = None
        # While it is set, every stop is its own.
        self.stepping: SteppedRecording | None = None
        self._owner = owner.automatic
        self._breakpoints = breakpoints
        self._redactor = redactor
        self._tasks = tasks
        self._on_change = on_change
        self.queued: list[Stop] = []
        self.motion: Motion | None = None
        self._wants_pause = False

    def recall(
        self, stop: Stop | None, queued: list[Stop], motion: Motion | None, targets: list[Target]
    ) -> None:
        """Goes on from where another left off. What that had begun to evaluate is not evaluated again."""
        self.stop, self.queued, self.motion = stop, queued, motion
        settled = {each.thread.target for each in (stop, *queued) if each}
        for target in targets:
            if (event := target.stopped_by) is None or (target in settled and target.examined):
                continue
            if target.examined and target.examined.is_passing:
                self._tasks.spawn(self._pass_over(target.examined))
            elif target.examined or target.is_being_tested:
                thread = Thread(target, int(event.get("threadId", 0)))
                self.queued.append(target.examined or Stop(thread, "pause", _UNTESTED))
            else:
                self._tasks.spawn(self._examine(target, event))
        if self.queued and self.stop is None:
            self._show(self.queued.pop(0))
        self._on_change()

    async def resume(self, motion: Motion) -> None:
        stop, self.stop = self.stop, None
        self._on_change()
        try:
            await self._move(motion)
        except BrokerError as error:
            if stop and self.stop is None and not _may_have_moved(stop, error):
                self._show(stop)
            raise

    async def pause(self, caller: Caller, target: Target, thread: int | None) -> None:
        self.motion = None
        self._show_waiting()
        if self.stop is None:
            # One that is stopped at a logpoint just now cannot be paused, and is kept there instead.
            self._wants_pause = True
            with suppress(AdapterGone, AdapterRefused):
                if not target.stopped_by:
                    await target.driver.pause(target.asked_by(caller), thread)

    @asynccontextmanager
    async def held(self, caller: Caller, targets: list[Target]) -> AsyncIterator[None]:
        """Keeps still, for the block, each running process whose adapter cannot read it otherwise."""
        stopped = {each.thread.target for each in (self.stop, *self.queued) if each}
        moving = [each for each in targets if each not in stopped and not each.driver.reads_running_stacks]
        holds = []
        try:
            for target in moving:
                holds.append(hold := asyncio.get_running_loop().create_future())
                target.hold = hold
                with suppress(AdapterGone, AdapterRefused, AdapterSlow):
                    if not target.stopped_by:
                        await target.driver.pause(target.asked_by(caller.automatic), None)
            if holds:
                await asyncio.wait(holds, timeout=PROMPT_SECONDS)
            yield
        finally:
            for hold in holds:
                if not hold.cancel() and not hold.cancelled():
                    self._tasks.spawn(self._pass_over(hold.result()))

    def on_stopped(self, target: Target, event: Message) -> None:
        if not target.stopped_by or target.driver.counts_hits:
            target.stopped_by, target.examined, target.is_being_tested = event, None, False
            self._drop_waiting(target)
            self._tasks.spawn(self._examine(target, event))

    def doing(self, target: Target) -> str | None:
        if self.stop and self.stop.thread.target is target:
            return "paused"
        is_stepping = self.motion and self.motion.is_step and self.motion.thread.target is target
        return "stepping" if is_stepping else None

    def forget(self, target: Target) -> None:
        """Its connection has closed."""
        self._drop_waiting(target)
        if self.doing(target) == "paused":
            self.stop = None
            self._on_change()
        self._show_waiting()

    def _drop_waiting(self, target: Target) -> None:
        self.queued = [each for each in self.queued if each.thread.target is not target]

    async def _examine(self, target: Target, event: Message) -> None:
        motion = self.motion if self.motion and self.motion.thread.target is target else None
        try:
            if self.stepping:
                stop = await self.stepping.take(target, event)
            else:
                stop = await examine(self._owner, target, event, motion, self._redactor)
        except AdapterGone:
            return
        except (BrokerError, *MALFORMED) as error:
            thread = event.get("threadId")
            unexplained = f"its debugger could not say why: {str(error)[:300]}"
            where = Thread(target, thread if isinstance(thread, int) else 0)
            # A pause can find a program with no stack to read yet, and one that only held it must not last.
            stop = Stop(where, "pause" if event.get("reason") == "pause" else "exception", unexplained)
        if stop is None:
            target.stopped_by = None if target.stopped_by is event else target.stopped_by
            return
        if target.connection.is_closed:
            return
        hold, target.hold = target.hold, None
        is_only_held = hold is not None and (stop.is_passing or stop.reason == "pause")
        is_passed = (
            is_only_held or stop.is_passing or bool(motion and motion.was_broken and stop.reason == "step")
        )
        target.examined = replace(stop, is_passing=True) if is_passed else stop
        if hold and is_only_held and not hold.done():
            hold.set_result(stop)
        elif is_passed:
            await self._pass_over(stop)
        else:
            self._on_stop(stop)
        if hold:
            hold.cancel()

    async def _pass_over(self, stop: Stop) -> None:
        """Have the program go on as it was going, step and all."""
        target, motion, thread = stop.thread.target, self.motion, stop.thread
        command: str | None = stop.onward if self.stepping else "continue"
        try:
            if motion and motion.is_step and motion.thread.target is target:
                motion.was_broken, thread = True, motion.thread
                command = await motion.what_remains()
            if self._wants_pause or command is None:
                self._on_stop(Stop(thread, "pause" if self._wants_pause else "step"))
            else:
                await target.driver.resume(target.asked_by(self._owner), command, thread.id)
        except AdapterGone:
            return
        except BrokerError as error:
            if self.stepping and command != "continue" and isinstance(error, AdapterRefused):
                await self._pass_over(replace(stop, onward="continue"))
            elif not _may_have_moved(stop, error):
                self._on_stop(Stop(thread, "pause", f"it could not be resumed: {error}"))

    def _on_stop(self, stop: Stop) -> None:
        motion = self.motion
        hit = self._breakpoints.with_numbers(stop.breakpoint_numbers)
        if self.stop:
            self.queued.append(stop)
        elif stop.breakpoint_numbers and not hit and not (motion and motion.is_step):
            # Its breakpoint was removed while it waited.
            self._tasks.spawn(self._move_on(Motion(self._owner, "continue", stop.thread, 0), stop))
        elif (
            motion
            and motion.repeats
            and stop.reason == ("breakpoint" if motion.command == "continue" else "step")
            and not any(map(self._breakpoints.is_until, hit))
        ):
            self._tasks.spawn(
                self._move_on(Motion(motion.caller, motion.command, stop.thread, motion.repeats - 1), stop)
            )
        else:
            self._show(stop)

    def _show(self, stop: Stop) -> None:
        self.stop, self.motion, self._wants_pause = stop, None, False
        self._on_change()

    def _show_waiting(self) -> None:
        if self.queued and self.stop is None:
            self._on_stop(self.queued.pop(0))

    async def _move(self, motion: Motion) -> None:
        self.motion = motion
        target = motion.thread.target
        with suppress(AdapterGone):
            if motion.is_step and not target.driver.counts_hits:
                motion.origin = await motion.position()
            await target.driver.resume(target.asked_by(motion.caller), motion.command, motion.thread.id)
        if not motion.is_step:
            self._show_waiting()

    async def _move_on(self, motion: Motion, stop: Stop) -> None:
        try:
            await self._move(motion)
        except BrokerError as error:
            if self.stop is None and not _may_have_moved(stop, error):
                self._show(stop)


def _may_have_moved(stop: Stop, error: BrokerError) -> bool:
    """The request to move was sent, and only its answer is late."""
    return isinstance(error, AdapterSlow) and stop.thread.target.examined is None
