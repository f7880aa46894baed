"""Performs the state machine's effects on a live program, and dispatches each result as an event."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from broker.adapters.failures import MALFORMED, AdapterGone, AdapterRefused, AdapterSlow
from broker.controller.connector import Connector
from broker.controller.examine import examine
from broker.errors import BrokerError
from broker.program.target import Target
from broker.run import effects, events
from broker.run.state import Failed, PauseRequest, Stop, ThreadId
from broker.run.stops import is_obsolete


class Performer:
    def __init__(self, connector: Connector) -> None:
        self.owner, self.context, self.recorder = connector.owner, connector.context, connector.recorder
        self.tasks, self.waits, self._connector = connector.tasks, connector.waits, connector
        self._timers: dict[object, asyncio.Task[None]] = {}

    def perform(self, effect: effects.Effect) -> asyncio.Task[None] | None:
        """Never waits. Returns the task of a resume or pause, so that the caller can await its error."""
        by_key, program = self._connector.targets.by_key, self.context.program
        match effect:
            case effects.Examine(key) if target := by_key.get(key):
                self.tasks.spawn(self._examine(target, effect))
            case effects.Resume(stop) if target := by_key.get(stop.thread.target):
                return self.tasks.spawn(self._resume(target, effect))
            case effects.ReadPosition(stop) if target := by_key.get(stop.thread.target):
                self.tasks.spawn(self._read_position(target, effect))
            case effects.SendPause(request) if target := by_key.get(request.target):
                return self.tasks.spawn(self._pause(target, request))
            case effects.Disconnect(key) if target := by_key.get(key):
                self.tasks.spawn(self._disconnect(target))
            case effects.Refuse(key) if target := by_key.get(key):
                target.connection.close()
            case effects.Timer(purpose, _, about):
                if earlier := self._timers.get(name := (purpose, about and about.key)):
                    earlier.cancel()
                self._timers[name] = self.waits.spawn(self._wait(effect))
            case effects.Note(text):
                self.context.note(text)
            case effects.MarkUnwatched(reason):
                self.context.breakpoints.unwatched = reason
            case effects.ReadFailure():
                self.context.dispatch(events.FailureRead(program.why_it_failed()))
            case effects.ReportDeadAdapter(name):
                self.waits.spawn(self._report_dead_adapter(name))
        return None

    async def _examine(self, target: Target, effect: effects.Examine) -> None:
        try:
            stop = await self._explain(target, effect)
        except AdapterGone:
            return
        except (BrokerError, *MALFORMED) as error:
            thread = effect.event.get("threadId")
            where = ThreadId(target.key, thread if isinstance(thread, int) else 0)
            # A pause may come before there is a stack. It stays a pause, so that a hold is still released.
            reason = "pause" if effect.event.get("reason") == "pause" else "exception"
            stop = Stop(effect.stop_id, where, reason, f"its debugger could not say why: {str(error)[:300]}")
        if stop and stop.breakpoints:
            table = self.context.breakpoints
            is_until = any(map(table.is_until, table.with_numbers(stop.breakpoints)))
            stop = replace(stop, is_until=is_until, is_obsolete=is_obsolete(stop.breakpoints, table.numbers))
        self.context.dispatch(events.Examined(target.key, effect.stop_id, stop))

    async def _explain(self, target: Target, effect: effects.Examine) -> Stop | None:
        if not (self.recorder and self.recorder.stepping):
            return await examine(self.owner.automatic, target, effect, self._connector.trail.redactor)
        taken = await self.recorder.stepping.take(target, effect.event)
        if taken is None:
            return None
        thread, onward = taken
        # The recording may have been ended meanwhile.
        skip_with = onward if self.recorder.stepping else "continue"
        return Stop(effect.stop_id, thread.key, "pause", skip_with=skip_with)

    async def _resume(self, target: Target, effect: effects.Resume) -> None:
        ask, dispatch = target.asked_by(effect.caller or self.owner.automatic), self.context.dispatch
        try:
            is_step = effect.caller and effect.command != "continue"
            if is_step and (origin := await target.driver.position(ask, effect.thread.id)):
                dispatch(events.StepBegan(target.key, origin))
            await target.driver.resume(ask, effect.command, effect.thread.id)
        except AdapterGone:
            return
        except (BrokerError, *MALFORMED) as error:
            dispatch(events.ResumeFailed(effect.stop, effect.caller is None, _how(error), str(error)))
            raise
        dispatch(events.Resumed(target.key))

    async def _read_position(self, target: Target, effect: effects.ReadPosition) -> None:
        stop, move = effect.stop, effect.move
        try:
            position = await target.driver.position(target.asked_by(move.caller), move.thread.id)
        except AdapterGone:
            return
        except AdapterRefused:  # the thread that was stepped has ended
            position = None
        except (BrokerError, *MALFORMED) as error:
            self.context.dispatch(events.ResumeFailed(stop, True, "other", str(error)))
            return
        self.context.dispatch(events.PositionRead(stop, move, position))

    async def _pause(self, target: Target, request: PauseRequest) -> None:
        with suppress(AdapterGone, AdapterRefused):
            await target.driver.pause(target.asked_by(request.caller), request.thread)

    async def _disconnect(self, target: Target) -> None:
        with suppress(BrokerError):
            await target.driver.finish(target.asked_by(self.owner))
        target.connection.close()

    async def _wait(self, timer: effects.Timer) -> None:
        await asyncio.sleep(timer.seconds)
        program, is_busy = self.context.program, False
        if timer.purpose in ("connect", "drain"):
            with suppress(BrokerError):
                is_busy = (await program.probe()).is_busy
        del self._timers[timer.purpose, timer.target and timer.target.key]
        self.context.dispatch(events.TimedOut(timer, is_busy, program.output.total))

    async def _report_dead_adapter(self, name: str) -> None:
        exit_summary = ""
        with suppress(BrokerError):
            exit_summary = await self.context.program.exit_summary()
        self.context.dispatch(events.Aborted(Failed(f"its debugger, {name}, ended{exit_summary}")))


def _how(error: Exception) -> Literal["refused", "unanswered", "other"]:
    if isinstance(error, AdapterSlow):
        return "unanswered"
    return "refused" if isinstance(error, AdapterRefused) else "other"
