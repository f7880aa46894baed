"""Takes over the sessions of brokers that are gone, and sends this replica's heartbeat."""

import asyncio
from contextlib import suppress

import structlog

from broker.adapters.failures import MALFORMED
from broker.audit.unfinished import unknown_outcomes
from broker.errors import BrokerError, Unavailable
from broker.provisioning.facilities import Facilities
from broker.session import record
from broker.session.registry import Sessions
from broker.store.database import Database
from broker.store.replicas import Replica, ReplicaRecords
from broker.store.sessions import SessionRecords, TakenSession
from broker.workspaces.catalog import Catalog

log = structlog.get_logger()

_BEATS_A_LEASE = 5


class Leases:
    def __init__(
        self,
        facilities: Facilities,
        database: Database,
        records: SessionRecords,
        sessions: Sessions,
        catalog: Catalog,
    ) -> None:
        self.records = records
        self._facilities = facilities
        self._settings = facilities.settings
        self._database = database
        self._replicas = ReplicaRecords(database)
        self._sessions = sessions
        self._catalog = catalog
        # Each other replica's last seen row, and for how many seconds that row has not changed.
        self._watched: dict[str, tuple[Replica, float]] = {}
        # Held from when a session's row is taken over until the session is registered here.
        self.taking = asyncio.Lock()

    async def begin(self) -> None:
        """Takes over abandoned sessions. With an unshared database, that is every open session."""
        if self._database.is_shared:
            await self._beat()
        await self._take_abandoned()

    async def run(self) -> None:
        while self._database.is_shared:
            interval = self._settings.lease_seconds / _BEATS_A_LEASE
            await asyncio.sleep(interval)
            if self._sessions.is_closing:
                return
            try:
                await self._beat()
                await self._remove_dead_replicas(interval)
                await self._take_abandoned()
            except Unavailable as error:
                self._watched.clear()  # the others could not renew theirs either
                log.warning("could not renew the leases; will try again", cause=str(error))

    async def resign(self) -> None:
        """Removes this replica's row, so that the others need not wait for its leases to expire."""
        if self._database.is_shared:
            with suppress(Unavailable):
                await asyncio.to_thread(self._replicas.remove, self.records.replica)

    async def others(self) -> dict[str, Replica]:
        found = await asyncio.to_thread(self._replicas.all) if self._database.is_shared else {}
        return {id: replica for id, replica in found.items() if id != self.records.replica}

    async def take(self, owner: str, holder: str | None) -> None:
        """Takes over a user's sessions. This is safe if the holder lives, since the sandbox shuts it out."""
        async with self.taking:
            self._sessions.require_serving()
            for taken in await asyncio.to_thread(self.records.take, owner, holder):
                await self._admit(taken)

    async def spared(self, sandboxes: set[str]) -> set[str]:
        """Returns the sandboxes that a session holds, or that a live replica made and may be using."""
        held = {lease.sandbox for lease in await asyncio.to_thread(self.records.leases)}
        marks = {id.rpartition("-")[2] for id in await self.others()}
        return {sandbox for sandbox in sandboxes if sandbox in held or sandbox.rpartition("-")[2] in marks}

    async def _beat(self) -> None:
        await asyncio.to_thread(self._replicas.beat, self.records.replica, self._settings.replica_address)

    async def _remove_dead_replicas(self, interval: float) -> None:
        watched, self._watched = self._watched, {}
        for id, replica in (await self.others()).items():
            last, silence = watched.get(id, (None, 0))
            self._watched[id] = replica, silence + interval if last == replica else 0
            if self._watched[id][1] >= self._settings.lease_seconds:
                log.warning("a replica has stopped renewing its leases", replica=id)
                await asyncio.to_thread(self._replicas.remove, id)

    async def _take_abandoned(self) -> None:
        here = self._sessions.all()
        leases = await asyncio.to_thread(self.records.leases)
        living = {self.records.replica, *await self.others()}
        holders = {lease.session: lease.replica for lease in leases}
        for session in here:
            if holders.get(session.id, self.records.replica) != self.records.replica:
                self._sessions.drop(session)
        for owner, holder in {
            (lease.owner, lease.replica) for lease in leases if lease.replica not in living
        }:
            await self.take(owner, holder)

    async def _admit(self, taken: TakenSession) -> None:
        id, audit = taken.lease.session, self._facilities.audit
        if stale := next((session for session in self._sessions.all() if session.id == id), None):
            self._sessions.drop(stale)
        with suppress(Unavailable):
            for entry in await asyncio.to_thread(unknown_outcomes, self._database, id):
                audit.record(entry)
        try:
            record_json = self._facilities.sealer.unseal(taken.sealed or "", id)
            session = await record.session_of(taken, record_json, self._catalog, self._facilities)
        except (BrokerError, *MALFORMED) as error:
            log.warning("a session could not be taken up", session=id, error=type(error).__name__)
            return  # the reconciler closes its row
        self._sessions.admit(session)
        session.recover("the broker was restarted or replaced")
