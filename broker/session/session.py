"""A session: one user's sandbox, its breakpoints, and the run that is in it now."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import structlog

from broker.audit.chain import Entry, Outcome
from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.breakpoints.spec import BreakpointSpec
from broker.breakpoints.table import Breakpoints, StoredBreakpoints
from broker.controller import recovery
from broker.controller.run import Run, SessionParts
from broker.controller.snapshot import REPLACED, take_snapshot
from broker.dap.codec import Message
from broker.environments.jobs import JobFailed, Requester
from broker.environments.tools import Fetched, Tool
from broker.errors import BrokerError, Forbidden, InvalidRequest, NotFound, Unavailable
from broker.link.client import SUPERSEDED, Link, SupervisorError
from broker.link.frames import OTHER_VERSION, TAKEN_OVER
from broker.link.state_saver import StateSaver
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Launch, Plan, make_plan
from broker.provisioning.prepared import Ready, Recipe
from broker.provisioning.provisioner import Provisioner
from broker.recorder.recorder import Recorder
from broker.recording.archive import Label
from broker.redaction.redactor import Redactor
from broker.run.events import LinkLost
from broker.run.state import Exited, Failed, Preparing, Reconnecting, State
from broker.sandboxes.backend import Image
from broker.sandboxes.spawned import Probe
from broker.serialising import Json, dump
from broker.session.activity import ActivityLog
from broker.session.breakpoint_notes import note_breakpoints
from broker.session.serving import ServerWatch
from broker.sources import Sources
from broker.supervisor.detach import DetachStep
from broker.tasks import Tasks, within

log = structlog.get_logger()

_LACKS_A_TOOL = re.compile(r"The image has no [\w+-]+")
_FIRST_PROBE_SECONDS = 0.05
_LAST_PROBE_SECONDS = 0.25
_MOST_RECOVERIES_A_MINUTE = 10
_LEAVING_SECONDS = 3
_UPGRADED = (
    "the broker was upgraded, and cannot go on with a run that the earlier release began. "
    "Its breakpoints are kept: call restart_debugging."
)
REJECTIONS = (InvalidRequest, NotFound, Forbidden)
_PREPARING = Preparing("reading the workspace")
_LEFT = "the broker is stopping, or another has taken over. The session is kept: call get_status in a moment"


@dataclass(frozen=True)
class Client:
    """Distinguishes a user's agents from each other when a call names no session or workspace."""

    dialect: str | None = None
    # Where the agent works, on its own machine.
    folder: str | None = None


@dataclass(frozen=True)
class History:
    """What a session has done so far, as its row in the database holds it."""

    run: int = 1
    recordings: int = 0
    breakpoints: StoredBreakpoints = StoredBreakpoints()  # noqa: RUF009
    # The breakpoints given with the first start, kept until a run has placed them.
    first_breakpoints: tuple[BreakpointSpec, ...] = ()
    # For an attached session, the detach steps to send over a new connection if the broker is lost.
    rescue: tuple[DetachStep, ...] = ()


# A person in an editor, through the DAP endpoint.
EDITOR = Client(dialect="dap")
# A person in the web console.
CONSOLE = Client(dialect="console")


class Session:
    outlives_broker = True

    def __init__(
        self, id: str, owner: Caller, client: Client, launch: Launch, facilities: Facilities, history: History
    ) -> None:
        self.id = id
        self.owner = owner
        self.client = client
        # The name of the list of saved breakpoints that this session follows, if any.
        self.saved_list: str | None = None
        # The names of the other users that it is shared with.
        self.guests: set[str] = set()
        # Called when a start ends, successfully or not, and when another broker takes the sandbox over.
        self.on_launched: Callable[[], object] = lambda: None
        self.on_superseded: Callable[[], object] = lambda: None
        # Called with the reason when the session has to end itself.
        self.on_expired: Callable[[str], object] = lambda _: None
        self.redactor = Redactor()
        self.trail = Trail(facilities.audit, id, self.redactor)
        self.breakpoints = Breakpoints(history.breakpoints)
        self.activity = ActivityLog(owner.name, self.redactor)
        # Held while inspecting or resuming, so that nothing read belongs to another stop.
        self.turn = asyncio.Lock()
        self.calls = 0
        self.created = self.last_used = time.monotonic()
        # An error in the first start's arguments. A restart cannot fix it, so the session can be ended.
        self.rejection: BrokerError | None = None
        # The locals of the frames last reported, to show what has changed.
        self.seen_frames: dict[tuple[object, ...], dict[str, str]] = {}
        self._facilities = facilities
        self._settings = facilities.settings
        self._recordings, self._lease = history.recordings, 0
        self._recovering: asyncio.Task[None] | None = None
        self._recoveries: list[float] = []
        self._has_left = False
        self._admission = facilities.admission
        self._provisioner = Provisioner(facilities, self._on_sandbox_lost)
        self._tasks = Tasks()
        self._changed = asyncio.Event()
        self._starting: asyncio.Task[None] | None = None
        self._preparing = asyncio.Lock()
        self._retired: list[Run] = []
        # These are replaced if a start tries other tools.
        self._tool_notes: list[str] = []
        self._first_breakpoints: Sequence[BreakpointSpec] = history.first_breakpoints
        self.run = self._new_run(history.run, launch, _PREPARING)
        for name, value in launch.env.items():
            self.redactor.notice_setting(name, value or "")
        self.redactor.notice_setting("", " ".join([*launch.words, *launch.args]))

    @property
    def sandbox(self) -> str | None:
        return self._provisioner.name

    @property
    def history(self) -> History:
        return History(
            self.run.number, self._recordings, self.breakpoints.stored, tuple(self._first_breakpoints)
        )

    def adopt(self, sandbox: str | None, lease: int) -> None:
        """Takes over the sandbox of a session that another broker held. Call `recover` next."""
        self._provisioner.name, self._lease = sandbox, lease

    def recover(self, cause: str) -> None:
        """Continues the run from the state saved in its sandbox."""
        self._replace_run(self.run.number, self.run.launch, Reconnecting())
        self._starting = self._recovering = self._tasks.spawn(self._recover(self.run, cause))

    async def recovered(self) -> None:
        if self._recovering and not self._recovering.done():
            await asyncio.wait([self._recovering], timeout=self._settings.wait_seconds)

    async def leave(self) -> None:
        """Releases the session without stopping its program. A pending evaluation gets a moment to end."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LEAVING_SECONDS), self.turn:
                pass
        self._has_left, run = True, self.run
        is_launching = run.is_launching
        if run.saver and run.program and run.status != "starting":
            run.saver.close()
            with suppress(BrokerError, TimeoutError):
                await within(_LEAVING_SECONDS, run.program.link.request("ping"))
        if self._starting:
            self._starting.cancel()
        self._provisioner.services.stop()
        await (self._provisioner.discard() if is_launching else self._provisioner.release())
        run.end(Failed(_LEFT))
        self._retired.append(run)
        await self._tasks.cancel()
        await self._close_retired()

    def start(self, breakpoints: Sequence[BreakpointSpec]) -> None:
        self._first_breakpoints = breakpoints
        self._starting = self._tasks.spawn(self._start(self.run, is_first=True))

    def restart(self, launch: Launch) -> None:
        """Cancels whatever the last start is still doing, such as an install that hangs."""
        self._replace_run(self.run.number + 1, launch, _PREPARING)
        self._starting = self._tasks.spawn(self._start(self.run, is_first=False))

    async def wait(self, seconds: float, *, unless_idle: bool = False) -> Probe:
        """Wait for a stop, a response or the end; with `unless_idle`, also for a need of input."""
        deadline = time.monotonic() + seconds
        interval, watch = _FIRST_PROBE_SECONDS, ServerWatch()
        while self.run.status in ("starting", "running") and (left := deadline - time.monotonic()) > 0:
            if self.run.exchanges.has_unreported:
                break
            self._changed.clear()
            try:
                async with asyncio.timeout(min(left, interval) if unless_idle else left):
                    await self._changed.wait()
            except TimeoutError:
                interval = min(interval * 1.5, _LAST_PROBE_SECONDS)
                seen = await self.probe()
                is_serving = watch.is_serving(seen)
                # Keep waiting if the server is a test's fixture, or an HTTP request is still pending.
                is_test = self.run.plan and self.run.plan.project.entry.runs_tests
                awaits_request = not is_test and not self.run.exchanges.is_waiting
                if unless_idle and (seen.wants_input or (is_serving and awaits_request)):
                    return seen
        await self.recovered()
        self.require_held()
        return await self.probe()

    async def next_change(self, seconds: float) -> None:
        """Wait until the run changes its state, or for that long."""
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    def require_held(self) -> None:
        if self._has_left:
            raise Unavailable(f"{self.id}: {_LEFT}.")

    async def probe(self) -> Probe:
        run = self.run
        if run.status == "running" and run.program:
            was_owed = run.owes_stdin
            with suppress(BrokerError):
                seen = await run.program.probe()
                return replace(seen, wants_input=False) if was_owed else seen
        return Probe()

    async def detach(self, by: str | None) -> str:
        """Runs after the run ends and before `close`. Returns a phrase that describes the outcome."""
        return "and the session is closed"

    async def close(self) -> None:
        """The run must have ended."""
        self._retired.append(self.run)
        await self._tasks.cancel()
        await self._close_retired()
        self._provisioner.services.stop()
        await self._provisioner.discard()

    def _replace_run(self, number: int, launch: Launch, state: State) -> None:
        if self._starting:
            self._starting.cancel()
        self._retired.append(self.run)
        self.run.end(Exited(REPLACED))
        self.run = self._new_run(number, launch, state)
        self.seen_frames.clear()

    def _new_run(self, number: int, launch: Launch, state: State) -> Run:
        on_reconnect = partial(self.recover, "the link to its sandbox broke")
        hooks = self._changed.set, on_reconnect, self._saver
        parts = SessionParts(self.owner, self.breakpoints, self.trail, self._settings, *hooks)
        return Run(number, launch, parts, state)

    def _requester(self, run: Run) -> Requester:
        return Requester(self.owner, self.trail, run.progress)

    def _saver(self, run: Run, link: Link) -> StateSaver:
        def state() -> Json:
            # A starting run cannot be recovered, and a recovering run's state is still incomplete.
            if run.status == "starting":
                return {}
            tunnels = self._provisioner.open_tunnels
            dumped: Json = dump(take_snapshot(run, self.breakpoints.results, self.redactor.secrets, tunnels))
            return dumped

        return StateSaver(link, self._facilities.sealer.within(self.id), state)

    async def _recover(self, run: Run, cause: str) -> None:
        requester, seal = self._requester(run), self._facilities.sealer.within(self.id)
        what = "recorded" if run.launch.record else "started"
        failure: str | None = f"{cause} while it was being {what}. Call restart_debugging."
        async with self._preparing:
            await self._close_retired()
            try:
                if self.sandbox and await recovery.recover(
                    run, self._provisioner, self.breakpoints, requester, seal, self._lease
                ):
                    failure = None
            except SupervisorError as refusal:
                if str(refusal) == TAKEN_OVER:
                    self.on_superseded()
                    return
                failure = f"{cause}, and its sandbox refused the new link: {refusal} Call restart_debugging."
                if str(refusal) == OTHER_VERSION:
                    failure = _UPGRADED
            except BrokerError as error:
                failure = f"the sandbox is gone: {str(error).rstrip('.')}. restart_debugging makes a new one."
            except Exception as error:
                # Only the error's type is logged, since its message may quote one of the program's values.
                log.error("a run could not be recovered", session=self.id, error=type(error).__name__)
                failure = f"{cause}, and it could not be taken up again. Call restart_debugging."
            if failure:
                await self._provisioner.discard()
                run.end(Failed(failure))
        outcome: Outcome = "error" if failure else "ok"
        detail = {"why": cause, "state": run.status, "replica": self._facilities.replica}
        await self._facilities.audit.record_now(Entry(None, self.id, "recover", outcome, detail=detail))
        self.on_launched()

    async def _close_retired(self) -> None:
        while self._retired:
            await self._retired[0].close()
            del self._retired[0]

    async def _start(self, run: Run, *, is_first: bool) -> None:
        try:
            async with self._preparing:
                await self._close_retired()
                if not run.is_over:
                    await self._prepare_and_launch(run)
        except BrokerError as error:
            if is_first and isinstance(run.state, Preparing) and isinstance(error, REJECTIONS):
                self.rejection = error
            run.end(Failed(str(error)))
        except Exception:
            log.exception("a run could not start", session=self.id)
            run.end(Failed("the broker met an internal error; its log has the details"))

    async def _prepare_and_launch(self, run: Run) -> None:
        launch, requester = run.launch, self._requester(run)
        snapshot = await launch.workspace.snapshot(requester, launch.named_files)
        plan = await asyncio.to_thread(make_plan, launch, snapshot, self._settings)
        for note in plan.notes:
            run.note(note)
        try:
            plan, ready = await self._start_in_image(run, plan)
        except JobFailed as error:
            # A devcontainer may get its language from `features`, which are not installed.
            lacks = _LACKS_A_TOOL.search(str(error))
            if not (lacks and plan.has_devcontainers_image):
                raise
            run.note(f"devcontainer.json's image was passed over. {lacks[0]}.")
            plan, ready = await self._start_in_image(run, await self._without_image(run, plan))
        self.on_launched()
        await run.wait_while("running")
        self._provisioner.after_first_stop(self.owner.name, plan, ready)

    async def _start_in_image(self, run: Run, plan: Plan) -> tuple[Plan, Ready]:
        image = await self._provisioner.choose_image(plan, self._requester(run), run.note)
        if plan.project.has_own_image and not image.is_foreign:  # the project's image was not used
            plan = await self._without_image(run, plan)
        start = partial(self._start_with, run, plan, image)
        return plan, await self._facilities.choices.attempt(self.owner.name, plan, start)

    async def _without_image(self, run: Run, plan: Plan) -> Plan:
        return await asyncio.to_thread(
            make_plan, run.launch, plan.snapshot, self._settings, may_have_image=False
        )

    async def _start_with(self, run: Run, plan: Plan, image: Image, tools: Sequence[Tool]) -> Ready:
        requester, earlier = self._requester(run), list(run.notes)
        fetched, notes = await self._provisioner.fetch(tools, requester)
        run.notes[:] = [*(note for note in earlier if note not in self._tool_notes), *notes]
        run.output_mark, self._tool_notes = run.output.total, notes
        recipe = await self._install(plan, image, fetched, requester)
        await self._provisioner.services.start(plan.services, plan.snapshot, requester, run.note)
        run.progress("waiting for other starts")
        async with self._admission.turn(self.owner.name):
            ready = await self._provisioner.prepare(plan, recipe, requester)
            if plan.has_devcontainers_image:
                await self._provisioner.require_language(plan, ready)
            await self._launch(run, plan, ready)
            await run.wait_while("starting")
        return ready

    async def _install(
        self, plan: Plan, image: Image, tools: tuple[Fetched, ...], requester: Requester
    ) -> Recipe:
        return await self._provisioner.install(plan, image, tools, requester)

    async def _launch(self, run: Run, plan: Plan, ready: Ready) -> None:
        ready = await self._provisioner.build(plan, ready, self._requester(run), run.note, run.output.append)
        run.output_mark = run.output_reported = run.output.total
        sources = Sources(ready.sandbox, plan.snapshot, plan.language, self.redactor)
        await self.breakpoints.begin_run(sources)
        ids, _, notes = await self.breakpoints.put(self._first_breakpoints, sources)
        self._first_breakpoints = ()
        first = [point for point in self.breakpoints.views() if point.id in ids]
        note_breakpoints(self.trail, self.owner, "set_breakpoints", first)
        for note in notes:
            run.note(note)
        if plan.launch.record:
            recording = await self._record(run, plan, ready, sources)
            ready = replace(ready, context=replace(ready.context, recording=recording))
        elif plan.launch.stop_on_entry and plan.language.find_entry:
            path = plan.project.entry.path or ""
            lines = source.lines if path and (source := await sources.find(path)) else []
            if line := await asyncio.to_thread(plan.language.find_entry, path, lines):
                await self.breakpoints.run_until(f"{path}:{line}", sources, "entry")
            else:
                run.note(
                    "stop_on_entry needs a `program` with a statement at its top level; set a breakpoint"
                )
        if not run.is_over:
            await run.start(plan, ready, sources, self._facilities.replica)

    async def _record(self, run: Run, plan: Plan, ready: Ready, sources: Sources) -> Message | None:
        """Returns the options for a recorder inside the program."""
        label = Label(self.id, self._recordings + 1, self.owner.name)
        recorder = Recorder(
            label, self.owner, self.trail, self.breakpoints, self._facilities, run.reconfigure
        )
        await recorder.prepare(plan, ready, sources)
        if not run.is_over:
            run.recorder = recorder
            self._recordings += not plan.launch.trial_recording
            recorder.begin()
        if self.breakpoints.are_set_aside or plan.launch.stop_on_entry:
            run.note("a recorded run does not stop; to use breakpoints, restart_debugging with record=[]")
        return recorder.options

    def _on_sandbox_lost(self, reason: str) -> None:
        now = time.monotonic()
        self._recoveries = [*(then for then in self._recoveries if then > now - 60), now]
        if reason == SUPERSEDED:
            self.on_superseded()
        elif len(self._recoveries) > _MOST_RECOVERIES_A_MINUTE:
            self.run.end(Failed(f"the sandbox is gone: {reason}. restart_debugging makes a new one."))
        elif not self._has_left:
            self.run.dispatch(LinkLost(reason))
