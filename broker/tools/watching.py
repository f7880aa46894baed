"""Read-only tools for watchers, such as an editor or a web page, which must not disturb the session.

None of them marks anything as seen, pauses a running program, or keeps an idle session alive. That holds for
the owner's calls too, since a person and their agent may share a token.
"""

import time
from dataclasses import dataclass

from broker.adapters.failures import AdapterGone, AdapterRefused, AdapterSlow
from broker.errors import NotFound
from broker.inspection.frames import read_stack
from broker.replies import BreakpointView, Frame, OutputPage, Reply, SourcePage, Stacks, Variables
from broker.session.reports import why_stopped
from broker.session.session import CONSOLE, Session
from broker.session.stacks import list_threads
from broker.session.trials import TrialSession
from broker.tools import inspecting, reading, requests
from broker.tools.call import Call
from broker.tools.requests import AtStop, Text

# Output and hit counts can change constantly, so they are polled no more often than this.
_TICK_SECONDS = 0.1
_OUTPUT_BYTES = 64 * 1024


class Watch(requests.Waiting, requests.SessionRequest):
    # The revision of the last `SessionView`. Without it, the answer comes at once.
    revision: Text | None = None


class LookAtStack(AtStop, requests.Stack):
    pass


class LookAtVariables(AtStop, requests.GetVariables):
    pass


@dataclass(frozen=True)
class StopView:
    # The id is unique, and survives a restart of the broker.
    id: str
    # As DAP has it: breakpoint, step, pause, exception and so on.
    reason: str
    thread: int
    # None if the stack cannot be read.
    place: Frame | None
    exception: str | None
    breakpoints: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SessionView(Reply):
    # To be compared for equality only.
    revision: str
    run: int
    # Why it paused, what it is doing, or how it ended.
    detail: str | None
    stop: StopView | None
    exit_code: int | None
    output_bytes: int
    breakpoints: tuple[BreakpointView, ...]
    # The session has ended, and this is its last view.
    is_closed: bool
    # What this run is of.
    target: str = ""
    # It differs after anything that may have changed a value.
    values_revision: int = 0
    is_explaining: bool = False
    # Whether the console started it for this caller.
    may_be_stopped: bool = False
    # Once it is explained: the verdict, and the id of the recording that holds the explanation.
    verdict: str | None = None
    explained: str | None = None


@dataclass(frozen=True)
class ThreadNames:
    threads: tuple[tuple[int, str], ...]


async def watch(call: Call, request: Watch) -> SessionView:
    """Waits until something differs from `revision`, or the time is up."""
    session = call.session
    deadline = time.monotonic() + call.seconds(request.wait_seconds, call.broker.settings.wait_seconds)
    if request.revision and request.revision.startswith(_position(call) + "."):
        while (left := deadline - time.monotonic()) > 0:
            await session.next_change(min(left, _TICK_SECONDS))
            if _revision(call) != request.revision or not _may_look(call):
                break
    await session.recovered()
    await _find_place(call)
    session.require_held()
    if not _may_look(call):
        raise NotFound(f"Session {session.id} is no longer shared with you.")
    run = session.run
    return SessionView(
        **call.heading,
        revision=_revision(call),
        run=run.number,
        detail=why_stopped(session, run.stop) if run.stop else run.detail,
        stop=_stop_view(session),
        exit_code=run.exit.code if run.exit else None,
        output_bytes=run.output.total,
        breakpoints=session.breakpoints.views(),
        is_closed=not call.broker.sessions.holds(session),
        target=run.launch.target,
        values_revision=session.activity.last_change_of_values,
        is_explaining=isinstance(session, TrialSession) and run.number == 1 and run.status == "starting",
        may_be_stopped=session.client == CONSOLE and session.owner.name == call.caller.name,
        verdict=run.explanation.verdict if run.explanation else None,
        explained=run.explanation.recording if run.explanation else None,
    )


async def look_at_stack(call: Call, request: LookAtStack) -> Stacks:
    """Needs a paused program, and leaves out other processes that would have to be paused."""
    async with call.paused():
        return await inspecting.stacks_of(call, request, await list_threads(call.caller, call.session.run))


async def look_at_threads(call: Call, _: LookAtStack) -> ThreadNames:
    async with call.paused() as stop:
        run = call.session.run
        names = {stop.thread: ""} | await list_threads(call.caller, run)
    if len(run.targets.stoppable) > 1:
        names = {thread: f"{name} in {thread.target.title}" for thread, name in names.items()}
    return ThreadNames(tuple((run.targets.thread_number(thread), name) for thread, name in names.items()))


async def look_at_variables(call: Call, request: LookAtVariables) -> Variables:
    return await inspecting.get_variables(call, request)


async def look_at_output(call: Call, request: requests.ReadOutput) -> OutputPage:
    return await reading.read_output(call, request, _OUTPUT_BYTES)


async def look_at_source(call: Call, request: requests.ReadSource) -> SourcePage:
    """Unlike `read_source`, this does not cap the number of lines."""
    return await reading.read_source(call, request, request.count)


def _may_look(call: Call) -> bool:
    return call.caller.name == call.session.owner.name or call.caller.name in call.session.guests


def _position(call: Call) -> str:
    """Returns the part of a revision whose change is reported at once, without waiting for a tick."""
    run = call.session.run
    is_closed = not call.broker.sessions.holds(call.session)
    return f"{run.number}-{run.stop.info.id if run.stop else run.status}" + ("-closed" if is_closed else "")


def _revision(call: Call) -> str:
    """Derives the revision from the content, not a counter, so that it stays valid on the next broker."""
    session = call.session
    rest = repr(
        (session.run.detail, session.run.output.total, session.breakpoints.views(), session.activity.last)
    )
    # The digest is keyed, since a condition may quote a secret.
    return f"{_position(call)}.{call.broker.facilities.audit.digest(rest)[:12]}"


async def _find_place(call: Call) -> None:
    """Reads the stop's top frame, unless a report or an earlier call has already read it."""
    session = call.session
    if session.run.stop is None or session.run.stop.top is not None:
        return
    async with session.turn:
        run = session.run
        if (stop := run.stop) and stop.top is None and run.sources:
            try:
                stop.top = (await read_stack(call.caller, stop.thread, run.sources, 0, 1, stop))[0][:1]
            except (AdapterGone, AdapterRefused, AdapterSlow):
                stop.top = ()


def _stop_view(session: Session) -> StopView | None:
    run = session.run
    if (stop := run.stop) is None or run.sources is None:
        return None
    return StopView(
        id=stop.info.id,
        reason=stop.info.reason,
        thread=run.targets.thread_number(stop.thread),
        place=stop.top[0] if stop.top else None,
        exception=stop.info.exception and stop.info.exception.replace(run.sources.in_sandbox(""), ""),
        breakpoints=tuple(point.id for point in session.breakpoints.with_numbers(stop.info.breakpoints)),
    )
