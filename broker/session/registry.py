"""The open sessions: who may use each, how many a user may have, and how they end."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from broker.auth.identity import Caller
from broker.errors import InvalidRequest, LimitExceeded, NotFound, Unavailable
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Launch
from broker.replies import SessionSummary
from broker.run.state import Exited
from broker.serialising import Json
from broker.session.attach.session import session_for
from broker.session.record import record_of
from broker.session.session import Client, History, Session
from broker.store.sessions import HeldElsewhere, SessionRecords
from broker.tasks import Tasks

# Without the characters that are easily mistaken for each other.
_ID_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"
_MOST_LISTED = 20


class NoSession(NotFound):
    pass


class Sessions:
    def __init__(self, facilities: Facilities, records: SessionRecords) -> None:
        self._facilities = facilities
        self._records = records
        self._open: dict[str, Session] = {}
        # The owner and end reason of each session that is ending, until its row is closed.
        self._ending: dict[str, tuple[str, str]] = {}
        # What each session's database row holds. A session has no entry until its row exists.
        self._stored: dict[str, tuple[Json, str | None]] = {}
        self._storing: dict[str, asyncio.Task[None]] = {}
        self._tasks = Tasks()
        self.is_closing = False

    def all(self) -> list[Session]:
        return list(self._open.values())

    def is_known(self, session: str) -> bool:
        return session in self._open or session in self._ending

    def holds(self, session: Session) -> bool:
        return self._open.get(session.id) is session

    def of(self, caller: Caller) -> list[Session]:
        return [session for session in self._usable(caller) if session.owner.name == caller.name]

    def shared_with(self, caller: Caller) -> list[Session]:
        return [session for session in self._usable(caller) if caller.name in session.guests]

    async def create(
        self, caller: Caller, client: Client, launch: Launch, make: Callable[..., Session] = session_for
    ) -> Session:
        self.require_serving()
        limit = self._facilities.settings.max_sessions_per_user
        if len(mine := [session for session in self.all() if session.owner.name == caller.name]) >= limit:
            raise LimitExceeded(
                f"You have {limit} sessions, the most allowed (BROKER_MAX_SESSIONS_PER_USER). "
                f"End one with stop_debugging: {_listed(mine)}"
            )
        id = "s_" + "".join(secrets.choice(_ID_ALPHABET) for _ in range(6))
        # Registered before the first wait, so that starts in a burst count against the limit.
        session = self._open[id] = make(id, caller, client, launch, self._facilities, History())
        record_json = record_of(session)
        sealed = self._facilities.sealer.seal(record_json, id)
        try:
            await asyncio.to_thread(self._records.open, id, caller.name, launch.workspace.name, sealed)
            self.require_serving()
        except Unavailable:
            self._open.pop(id, None)
            raise
        self.admit(session)
        return session

    def admit(self, session: Session) -> None:
        """Registers a session that already has a database row."""
        self._open[session.id] = session
        self._stored[session.id] = record_of(session), session.sandbox
        session.on_launched = lambda: self.store_soon(session)
        session.on_superseded = lambda: self.drop(session)
        session.on_expired = lambda reason: self._tasks.spawn(self.end(session, None, reason))

    def require_serving(self) -> None:
        if self.is_closing:
            raise HeldElsewhere("The broker is stopping, and nothing was done. Call again in a moment.")

    async def find(self, caller: Caller, wanted: str | None, *, prefer_live: bool = False) -> Session:
        """A session that the caller may not use gets the same error as one that never existed."""
        self.require_serving()
        mine, shared = self.of(caller), self.shared_with(caller)
        if wanted is None:
            # Failed sessions are skipped, so that a retry that works needs no `session` argument.
            candidates = [session for session in mine if session.run.status != "failed"] or mine or shared
            if prefer_live:
                candidates = [session for session in candidates if not session.run.is_over] or candidates
            if len(candidates) > 1:
                raise InvalidRequest(f"Say which `session`: {_listed(mine or shared)}")
            if not candidates:
                raise NoSession("You have no session. Call start_debugging.")
            return candidates[0]
        if session := next((session for session in (*mine, *shared) if session.id == wanted), None):
            return session
        if reason := await self._end_reason(wanted, caller.name):
            raise NotFound(f"Session {wanted} has ended: {reason}. Call start_debugging.")
        yours = f"Yours: {_listed(mine)}" if mine else "Call start_debugging."
        raise NoSession(f"There is no session {wanted}. {yours}")

    async def store(self, session: Session) -> None:
        """Waits until the session's row is up to date, unless the database is unavailable."""
        if storing := self.store_soon(session):
            await asyncio.wait([storing])

    async def end(self, session: Session, by: str | None, reason: str) -> str:
        """Ends the session even if the database is down. The sandbox is removed in the background."""
        if not self._forget(session):
            return "and the session is closed"
        self._ending[session.id] = session.owner.name, reason
        session.run.end(Exited(f"because {reason}"))
        detaching = self._tasks.spawn(session.detach(by))
        self._tasks.spawn(session.close())
        try:
            await session.trail.ending(by, reason)
            guests = {"guests": sorted(session.guests)}
            sealed = self._facilities.sealer.seal(guests, session.id) if session.guests else None
            with suppress(Unavailable):
                await asyncio.to_thread(self._records.close, session.id, reason, sealed)
            return await asyncio.shield(detaching)
        finally:
            self._ending.pop(session.id, None)

    def drop(self, session: Session) -> None:
        """Forgets a session that another broker has taken over."""
        if self._forget(session):
            self._tasks.spawn(session.leave())

    async def close(self) -> None:
        self.is_closing = True
        await asyncio.gather(*(self.end(session, None, "the broker was stopped") for session in self.all()))
        await self._tasks.drain()

    async def hand_over(self) -> None:
        """Leaves the sessions open and their sandboxes running for the next broker."""

        async def leave(session: Session) -> None:
            if not session.outlives_broker:
                await self.end(session, None, "the broker was stopped, and an attached session is not kept")
                return
            await session.leave()
            await self.store(session)
            self._forget(session)

        self.is_closing = True
        await asyncio.gather(*map(leave, self.all()))

    async def _end_reason(self, session: str, owner: str) -> str | None:
        whose, reason = self._ending.get(session, (None, None))
        return reason if whose == owner else await asyncio.to_thread(self._records.end_reason, session, owner)

    def _usable(self, caller: Caller) -> list[Session]:
        return [
            session for session in self._open.values() if caller.may_use(session.run.launch.workspace.name)
        ]

    def _forget(self, session: Session) -> bool:
        if not self.holds(session):
            return False
        del self._open[session.id]
        self._stored.pop(session.id, None)
        return True

    def store_soon(self, session: Session) -> asyncio.Task[None] | None:
        if session.id not in self._storing and self._change(session):
            self._storing[session.id] = self._tasks.spawn(self._store(session))
        return self._storing.get(session.id)

    def _change(self, session: Session) -> tuple[Json, str | None] | None:
        now = record_of(session), session.sandbox
        return now if self.holds(session) and self._stored.get(session.id, now) != now else None

    async def _store(self, session: Session) -> None:
        try:
            with suppress(Unavailable):
                while change := self._change(session):
                    sealed = self._facilities.sealer.seal(change[0], session.id)
                    await asyncio.to_thread(self._records.keep, session.id, sealed, change[1])
                    if session.id in self._stored:
                        self._stored[session.id] = change
        finally:
            del self._storing[session.id]


def summary(session: Session, caller: Caller) -> SessionSummary:
    launch = session.run.launch
    idle = int(time.monotonic() - session.last_used)
    owner = None if session.owner.name == caller.name else session.owner.name
    age = round(time.monotonic() - session.created, 3)
    return SessionSummary(
        session.id, session.run.status, launch.workspace.name, launch.target, idle, owner, age
    )


def _listed(sessions: list[Session]) -> str:
    runs = {session.id: session.run for session in sessions[:_MOST_LISTED]}
    described = (
        f"{id} ({run.status}, {run.launch.target} in {run.launch.workspace.name})" for id, run in runs.items()
    )
    return ", ".join(described) + "."
