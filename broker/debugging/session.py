"""A session: one user's sandbox, its breakpoints, and the run that is in it now."""

import asyncio
import itertools
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import structlog

from broker.audit.log import AuditLog
from broker.auth.identity import Caller
from broker.debugging.breakpoints import Breakpoints, BreakpointSpec
from broker.debugging.launch import Launch
from broker.debugging.output import OutputBuffer
from broker.debugging.run import Run
from broker.debugging.sources import Sources
from broker.debugging.trail import Trail
from broker.environments.images import Images
from broker.errors import BrokerError, InvalidRequest, NotFound
from broker.redaction.redactor import Redactor
from broker.sandboxes.fleet import Fleet, Sandbox
from broker.settings import Settings
from broker.tasks import Tasks
from broker.workspaces.manifest import Manifest
from broker.workspaces.paths import Paths
from broker.workspaces.transfer import send_changes

log = structlog.get_logger()

_FIRST_PROBE_SECONDS = 0.05
_LAST_PROBE_SECONDS = 0.4


@dataclass(frozen=True)
class Facilities:
    """What all of a broker's sessions share."""

    settings: Settings
    audit: AuditLog
    fleet: Fleet
    images: Images


class Session:
    def __init__(self, id: str, owner: Caller, launch: Launch, facilities: Facilities) -> None:
        self.id = id
        self.owner = owner
        self.redactor = Redactor()
        self.trail = Trail(facilities.audit, id, self.redactor)
        self.breakpoints = Breakpoints()
        # Held while inspecting or resuming, so that nothing read belongs to another stop.
        self.turn = asyncio.Lock()
        self.calls = 0
        self.created = self.last_used = time.monotonic()
        # Why the breakpoints given at the start were refused. Such a session is not worth keeping.
        self.rejection: BrokerError | None = None
        # The locals of the frames last reported, to show what has changed.
        self.seen_frames: dict[tuple[object, ...], dict[str, str]] = {}
        self._facilities = facilities
        self._tasks = Tasks()
        self._changed = asyncio.Event()
        self._sandbox: Sandbox | None = None
        self._sandbox_name: str | None = None
        self._sandbox_numbers = itertools.count(1)
        self._sent: Manifest = {}
        self._starting: asyncio.Task[None] | None = None
        self._first_breakpoints: Sequence[BreakpointSpec] = ()
        self.run = self._new_run(launch)
        for name, value in launch.env.items():
            self.redactor.notice_setting(name, value)

    def start(self, files: Manifest, breakpoints: Sequence[BreakpointSpec]) -> None:
        self._first_breakpoints = breakpoints
        self._starting = self._tasks.spawn(self._start(self.run, files, None))

    def restart(self, launch: Launch, files: Manifest) -> None:
        previous, self.run = self.run, self._new_run(launch)
        previous.end("exited", "to be restarted")
        self.seen_frames.clear()
        self._starting = self._tasks.spawn(self._start(self.run, files, (previous, self._starting)))

    async def wait(self, seconds: float, *, unless_idle: bool = False) -> str | None:
        """Wait for a stop or the end. With `unless_idle`, return early with what the program waits for."""
        deadline = time.monotonic() + seconds
        interval = _FIRST_PROBE_SECONDS
        while self.run.state in ("starting", "running") and (left := deadline - time.monotonic()) > 0:
            self._changed.clear()
            try:
                await asyncio.wait_for(self._changed.wait(), min(left, interval) if unless_idle else left)
            except TimeoutError:
                interval = min(interval * 1.5, _LAST_PROBE_SECONDS)
                if (idle := await self._waits_for()) and unless_idle:
                    return idle
        return await self._waits_for()

    async def close(self, reason: str) -> None:
        await self._tasks.cancel()
        await self.run.close(reason)
        await self._discard_sandbox()

    async def _waits_for(self) -> str | None:
        run = self.run
        if run.state == "running" and run.process:
            with suppress(BrokerError):
                if (await run.process.probe()).get("wants_input"):
                    return "waiting for input; answer with send_input"
        return None

    def _new_run(self, launch: Launch) -> Run:
        settings = self._facilities.settings
        output = OutputBuffer(settings.max_output_bytes, self.redactor)
        return Run(launch, self.owner, self.breakpoints, output, self.trail, settings, self._changed.set)

    async def _start(
        self, run: Run, files: Manifest, earlier: tuple[Run, asyncio.Task[None] | None] | None
    ) -> None:
        try:
            if earlier:
                previous, its_start = earlier
                if its_start:
                    await asyncio.wait([its_start])
                await previous.close("to be restarted")
            sandbox = await self._ready_sandbox(run)
            run.progress("copying the workspace")
            await send_changes(sandbox.link, run.launch.workspace.root, self._sent, files)
            paths = Paths(files, run.launch.workspace.root, sandbox.workspace)
            sources = Sources(sandbox, paths, self.redactor)
            await self._place_breakpoints(run, sources)
            if not run.is_over:
                await run.start(sandbox, sources, files)
        except BrokerError as error:
            run.end("failed", str(error))
        except Exception:
            log.exception("a run could not start", session=self.id)
            run.end("failed", "the broker met an internal error; its log has the details")

    async def _place_breakpoints(self, run: Run, sources: Sources) -> None:
        await self.breakpoints.begin_run(sources)
        try:
            _, _, notes = await self.breakpoints.put(self._first_breakpoints, sources)
        except (InvalidRequest, NotFound) as error:
            self.rejection = error
            raise
        self._first_breakpoints = ()
        for note in notes:
            run.note(note)

    async def _ready_sandbox(self, run: Run) -> Sandbox:
        if self._sandbox is None or self._sandbox.link.lost:
            await self._discard_sandbox()
            image = await self._facilities.images.ensure(run.launch.language.toolchain, run.progress)
            run.progress("starting the sandbox")
            self._sandbox_name = f"{self.id}-{next(self._sandbox_numbers)}"
            self._sandbox = await self._facilities.fleet.open(
                self._sandbox_name, image, self._on_sandbox_lost
            )
        return self._sandbox

    def _on_sandbox_lost(self, reason: str) -> None:
        self.run.end("failed", f"the sandbox is gone: {reason}. restart_debugging makes a new one.")

    async def _discard_sandbox(self) -> None:
        if self._sandbox_name:
            await self._facilities.fleet.discard(self._sandbox_name)
        self._sandbox, self._sandbox_name, self._sent = None, None, {}
