"""Makes the sandboxes and the store agree with the open sessions."""

import asyncio
import time

import structlog

from broker.audit.chain import Entry
from broker.cluster.leases import Leases
from broker.environments.images import DockerImages
from broker.environments.old_images import RENEWAL_SECONDS
from broker.errors import Unavailable
from broker.languages import LANGUAGES
from broker.provisioning.facilities import Facilities
from broker.session.registry import Sessions
from broker.store.blobs import Blobs
from broker.workspaces.uploads import Uploads

log = structlog.get_logger()

# A broker that has just started has its first sessions to serve.
_FIRST_IMAGE_CHECK_SECONDS = 120


class Reconciler:
    def __init__(
        self, facilities: Facilities, sessions: Sessions, leases: Leases, uploads: Uploads, blobs: Blobs
    ) -> None:
        self._uploads = uploads
        self._blobs = blobs
        self._facilities = facilities
        self._sessions = sessions
        self._leases = leases
        self._images_due = time.monotonic() + _FIRST_IMAGE_CHECK_SECONDS

    async def run(self) -> None:
        while True:
            for step in (
                self._end_expired,
                self._close_lost_records,
                self._remove_orphans,
                self._free_storage,
                self._remove_old_images,
            ):
                try:
                    await step()
                except Unavailable as error:  # an engine that is down says nothing about its sandboxes
                    log.warning("could not reconcile; will try again", cause=str(error))
                except Exception:
                    log.exception("reconciling failed; will try again")
            await asyncio.sleep(self._facilities.settings.reconcile_seconds)

    async def _end_expired(self) -> None:
        settings = self._facilities.settings
        for session in self._sessions.all():
            if time.monotonic() - session.created > settings.session_lifetime_seconds:
                reason = (
                    f"it was {settings.session_lifetime_seconds:g} s old (BROKER_SESSION_LIFETIME_SECONDS)"
                )
            elif not session.calls and time.monotonic() - session.last_used > settings.session_idle_seconds:
                reason = f"it was idle for {settings.session_idle_seconds:g} s (BROKER_SESSION_IDLE_SECONDS)"
            else:
                continue
            await self._sessions.end(session, None, reason)

    async def _close_lost_records(self) -> None:
        reason = "the broker lost track of it, in an upgrade or while its database was failing"
        records = self._leases.records
        async with self._leases.taking:
            for lease in await asyncio.to_thread(records.leases):
                is_ours = lease.replica == records.replica and not self._sessions.is_closing
                is_lost = is_ours and not self._sessions.is_known(lease.session)
                if is_lost and await asyncio.to_thread(records.close, lease.session, reason):
                    self._facilities.audit.record(
                        Entry(None, lease.session, "stop", "ok", detail={"why": reason})
                    )

    async def _remove_orphans(self) -> None:
        for name in await self._facilities.sandboxes.sweep(self._leases.spared):
            log.info("removed an orphaned sandbox", sandbox=name)

    async def _free_storage(self) -> None:
        for upload in await asyncio.to_thread(self._uploads.expire):
            detail = {"workspace": upload.name, "owner": upload.owner, "why": "it expired"}
            self._facilities.audit.record(Entry(None, None, "delete_workspace", "ok", detail=detail))
            await self._facilities.forget_workspace(upload.owner, upload.name)
        await self._facilities.recordings.expire()
        if evicted := await asyncio.to_thread(self._facilities.archives.evict):
            log.info("evicted cached dependencies", archives=len(evicted))
        await self._facilities.layers.evict()
        await asyncio.to_thread(self._blobs.sweep)

    async def _remove_old_images(self) -> None:
        images = self._facilities.images
        if isinstance(images, DockerImages) and time.monotonic() > self._images_due:
            self._images_due = time.monotonic() + RENEWAL_SECONDS
            for tag in await images.remove_old({language.toolchain for language in LANGUAGES.values()}):
                log.info("removed an old image", image=tag)
