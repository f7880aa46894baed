"""Starts a broker's components, and stops them in reverse order."""

import asyncio
import os
import socket
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property

import structlog

from broker import languages
from broker.audit.log import AuditLog
from broker.audit.trail import Trail
from broker.breakpoints.saved import SavedBreakpoints
from broker.cluster.leases import Leases
from broker.cluster.reconciler import Reconciler
from broker.environments.archives import Archives
from broker.environments.dependencies import Dependencies
from broker.environments.jobs import NetworkJobs
from broker.environments.layers import Layers
from broker.environments.saved_builds import SavedBuilds
from broker.environments.tools import Tools
from broker.errors import BrokerError
from broker.languages.base import Language
from broker.provisioning.admission import Admission
from broker.provisioning.build_saver import BuildSaver
from broker.provisioning.facilities import Facilities
from broker.provisioning.pool import Pool
from broker.provisioning.prepared import Recipe
from broker.provisioning.tool_choices import ToolChoices
from broker.recording.archive import Archive
from broker.recording.library import Library
from broker.redaction.redactor import Redactor
from broker.sandboxes.in_use import Sandboxes
from broker.service.audit_upkeep import audit_upkeep
from broker.service.backends import open_backend, remove_retired_sandboxes
from broker.service.installation import Installation
from broker.service.limits import Limits
from broker.service.metrics import Metrics
from broker.session.registry import Sessions
from broker.settings import Settings
from broker.store.sessions import SessionRecords
from broker.tasks import Tasks
from broker.workspaces.catalog import Catalog
from broker.workspaces.folders import Folders
from broker.workspaces.repositories import Repositories
from broker.workspaces.uploads import Uploads

log = structlog.get_logger()


class Activity:
    """Tracks how long it has been since the last request."""

    def __init__(self) -> None:
        self._open_requests = 0
        self._last = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._open_requests else time.monotonic() - self._last

    def __enter__(self) -> None:
        self._open_requests += 1

    def __exit__(self, *_: object) -> None:
        self._open_requests -= 1
        self._last = time.monotonic()


@dataclass(frozen=True)
class Broker:
    settings: Settings
    installation: Installation
    facilities: Facilities
    catalog: Catalog
    sessions: Sessions
    leases: Leases
    saved_breakpoints: SavedBreakpoints
    # Owns the calls in progress, so that a client that disconnects cancels only its own wait.
    calls: Tasks
    # Set when the broker begins to shut down.
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    activity: Activity = field(default_factory=Activity)
    metrics: Metrics = field(default_factory=Metrics)

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.settings)

    def trail(self) -> Trail:
        """For auditing a request that belongs to no session."""
        return Trail(self.facilities.audit, None, Redactor())


@asynccontextmanager
async def open_broker(settings: Settings) -> AsyncIterator[Broker]:
    folders = Folders(settings)
    prebuilt = [languages.named(name) for name in settings.prebuild]
    async with AsyncExitStack() as parts:
        installation = await asyncio.to_thread(Installation.open, settings)
        parts.callback(installation.database.close)
        parts.enter_context(installation.folder.serving_lock())
        backend, images = await open_backend(settings, installation.keys, parts)
        # This is entered before the audit log, so that it exits after it and streams the last records.
        await parts.enter_async_context(audit_upkeep(installation, settings))
        audit = AuditLog(installation.chain)
        audit.start()
        parts.push_async_callback(audit.close)
        blobs = installation.blobs
        blobs.discard_drafts()
        sandboxes = Sandboxes(backend, installation.keys, settings)
        parts.push_async_callback(sandboxes.close)
        jobs = NetworkJobs(sandboxes, settings)
        archives = Archives(blobs, settings)
        tools, dependencies = Tools(jobs, archives, images, settings), Dependencies(jobs, archives)
        parts.push_async_callback(tools.close)
        parts.push_async_callback(dependencies.close)
        admission = Admission(settings.max_concurrent_starts or os.cpu_count() or 1)
        layers = Layers(sandboxes, archives, settings)
        saver = BuildSaver(SavedBuilds(archives, layers, settings), admission)
        parts.push_async_callback(layers.close)
        parts.push_async_callback(saver.close)
        pool = Pool(sandboxes, layers, saver, admission, audit, settings)
        recordings = Library(Archive(installation.database, blobs, settings), blobs, audit)
        parts.push_async_callback(recordings.close)
        sealer = installation.keys.sealer("sessions")
        replica = f"{socket.gethostname()[:56]}-{sandboxes.mark}"
        facilities = Facilities(
            settings,
            audit,
            sandboxes,
            images,
            jobs,
            archives,
            layers,
            saver,
            tools,
            ToolChoices(),
            dependencies,
            admission,
            pool,
            recordings,
            sealer,
            replica,
        )
        uploads = Uploads(installation.database, blobs, settings)
        repositories = Repositories(jobs, images, uploads, installation.git_credentials, blobs)
        catalog = Catalog(folders, uploads, repositories)
        records = SessionRecords(installation.database, replica)
        sessions, calls, background = Sessions(facilities, records), Tasks(), Tasks()
        leases = Leases(facilities, installation.database, records, sessions, catalog)
        parts.push_async_callback(leases.resign)
        # Sessions close twice: first to end the calls' waits, then to end any that those calls started.
        for step in (sessions.close, calls.drain, sessions.close, background.cancel):
            parts.push_async_callback(step)
        await leases.begin()
        background.spawn(leases.run())
        background.spawn(Reconciler(facilities, sessions, leases, uploads, blobs).run())
        background.spawn(pool.run())
        background.spawn(remove_retired_sandboxes(settings, installation.keys))
        for language in prebuilt:
            background.spawn(_prebuild(facilities, language))
        saved = SavedBreakpoints(installation.database, installation.keys)
        yield Broker(settings, installation, facilities, catalog, sessions, leases, saved, calls)


async def _prebuild(facilities: Facilities, language: Language) -> None:
    try:
        image = await facilities.images.builtin(language.toolchain, lambda _: None)
        facilities.pool.expect(Recipe(image), language.standby(None))
    except BrokerError as error:
        log.warning("could not build an image; its first use will try again", cause=str(error))
