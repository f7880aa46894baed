"""One call to a use case: who makes it, and the session that it is about."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import Any, TypedDict

from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.errors import Forbidden, MovedOn, NotFound, Unavailable, WrongState
from broker.inspection.frames import FrameReader
from broker.masking import masked
from broker.program.stops import ShownStop
from broker.redaction.redactor import Redactor
from broker.replies import BreakpointView, Report, Status
from broker.service.broker import Broker
from broker.session.activity import Effect, Party
from broker.session.reports import report
from broker.session.session import EDITOR, Client, Session
from broker.sources import Sources
from broker.tools.requests import InFrame

_NEXT_STEPS = {
    "starting": "Call get_status to wait for it.",
    "running": "Call pause, or get_status to wait for a stop.",
    "exited": "Set a breakpoint and call restart_debugging.",
    "failed": "Call get_status to see why, then restart_debugging.",
}


class Heading(TypedDict):
    session: str
    state: Status


class Call:
    def __init__(self, broker: Broker, caller: Caller, client: Client | None = None) -> None:
        self.broker = broker
        self.caller = replace(caller, is_strict=True) if broker.settings.inspection == "strict" else caller
        self.client = client or Client()
        self.doing_elsewhere = "working"
        self.entered: Session | None = None
        # The id of the stop that the caller expects the program to be at, if they gave one.
        self.expected_stop: str | None = None
        self._is_cancelled = False
        self._waiting: asyncio.Task[Any] | None = None

    @property
    def session(self) -> Session:
        assert self.entered
        return self.entered

    @property
    def heading(self) -> Heading:
        return {"session": self.session.id, "state": self.session.run.status}

    @property
    def doing(self) -> str:
        """A progress message for a caller who is waiting."""
        if self.entered is None:
            return self.doing_elsewhere
        run = self.entered.run
        return masked(
            f"{self.entered.id} {run.status}" + (f": {run.detail}" if run.detail else ""), self.redactor
        )

    @property
    def redactor(self) -> Redactor:
        return self.entered.redactor if self.entered else Redactor()

    @property
    def party(self) -> Party:
        return Party(self.caller.name, in_editor=self.client == EDITOR)

    @property
    def takes_updates(self) -> bool:
        """Whether the reply should report others' actions. An editor gets them from `follow` instead."""
        return not self.caller.is_onlooking and self.client != EDITOR

    def trail(self, session: str | None) -> Trail:
        """For a record that is about no session, or one that the call has not entered."""
        return Trail(self.broker.facilities.audit, session, self.redactor)

    def cancel(self) -> None:
        """Ends the call at its next wait. An action already begun, such as a resume, completes."""
        self._is_cancelled = True
        if self._waiting:
            self._waiting.cancel()

    @contextmanager
    def cancellable(self) -> Iterator[None]:
        """Marks a wait that `cancel` may interrupt at any point."""
        self.require_wanted()
        self._waiting = asyncio.current_task()
        try:
            yield
        finally:
            self._waiting = None

    def require_wanted(self) -> None:
        if self._is_cancelled:
            raise asyncio.CancelledError

    def did(self, text: str, effect: Effect | None = None) -> None:
        """Logs an action, to be reported to the session's other users."""
        self.session.activity.add(self.party, text, effect)

    def did_to_breakpoints(self, verb: str, points: Sequence[BreakpointView]) -> None:
        if places := [f"{point.id} at {point.function or f'{point.file}:{point.line}'}" for point in points]:
            self.did(f"{verb} breakpoint{'s' if len(places) > 1 else ''} {', '.join(places)}")

    def enter(self, session: Session) -> None:
        self.leave()
        self.entered = session
        session.calls += not self.caller.is_onlooking  # watching leaves the session idle

    def leave(self) -> None:
        if self.entered and not self.caller.is_onlooking:
            self.entered.calls -= 1
            self.entered.last_used = time.monotonic()

    def require_owner(self, action: str) -> None:
        if self.session.owner.name != self.caller.name:
            raise Forbidden(f"Only {self.session.owner.name}, whose session it is, can {action}.")

    def seconds(self, asked: float | None, default: float) -> float:
        return min(default if asked is None else asked, self.broker.settings.max_wait_seconds)

    async def wait_and_report(self, wait_seconds: float | None, *, has_moved: bool = True) -> Report:
        settings = self.broker.settings
        with self.cancellable():
            probe = await self.session.wait(
                self.seconds(wait_seconds, settings.wait_seconds), unless_idle=has_moved
            )
        return await report(self.caller, self.session, settings, probe=probe, in_full=not has_moved)

    def not_now(self, need: str) -> WrongState:
        state, detail = self.session.run.status, self.session.run.detail
        why = f"\nnote: it is {detail}" if state == "starting" and detail else ""
        return WrongState(f"{self.session.id} {state}: this needs {need}. {_NEXT_STEPS.get(state, '')}{why}")

    def require_stop(self, expected: str | None) -> ShownStop:
        stop = self.session.run.stop
        if expected and (stop is None or stop.info.id != expected):
            raise MovedOn("The program has moved on from that stop, so nothing was done.")
        if stop is None:
            raise self.not_now("a paused program")
        return stop

    async def sources(self) -> Sources:
        """The sandbox's files, once they have been copied there."""
        deadline = time.monotonic() + self.broker.settings.wait_seconds
        while self.session.run.status == "starting" and not self.session.run.sources:
            if time.monotonic() > deadline:
                break
            await self.session.wait(0.05)
        if sources := self.session.run.sources:
            return sources
        raise self.not_now("a sandbox with the workspace in it")

    @asynccontextmanager
    async def starting(self) -> AsyncIterator[None]:
        """Ends the new session if the block raises."""
        try:
            yield
        except BaseException:
            await self.broker.sessions.end(self.session, self.caller.name, "its start was refused")
            raise

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[ShownStop]:
        """Holds the session's lock, and requires a stop: the expected one, if the caller named one."""
        async with self.session.turn:
            try:
                yield self.require_stop(self.expected_stop)
            except (Unavailable, NotFound):
                # A stop or restart closes the debugger without the lock. Report that as `MovedOn`.
                if self.expected_stop and self.caller.is_onlooking:
                    self.require_stop(self.expected_stop)
                raise

    @asynccontextmanager
    async def paused_frame(self, request: InFrame) -> AsyncIterator[FrameReader]:
        session = self.session
        async with self.paused() as stop:
            run = session.run
            assert run.sources
            stop.is_seen |= self.caller.name == session.owner.name and self.takes_updates
            thread = run.targets.find_thread(request.thread) or stop.thread
            yield await FrameReader.at(
                self.caller, stop, thread, request.frame, run.sources, session.redactor
            )
