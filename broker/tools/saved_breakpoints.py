"""Saved breakpoints are set before a launch. Sessions that started with them follow later changes."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from broker import languages
from broker.adapters.failures import AdapterGone
from broker.breakpoints.saved import ID_PREFIX, Saved
from broker.breakpoints.spec import BreakpointSpec
from broker.breakpoints.table import Breakpoint
from broker.environments.jobs import Requester
from broker.errors import InvalidRequest, NotFound
from broker.replies import BreakpointView
from broker.session.breakpoint_notes import note_changes
from broker.session.session import Session
from broker.sources import Source
from broker.tools.call import Call
from broker.workspaces.paths import Paths, to_posix
from broker.workspaces.snapshot import Snapshot, Workspace

Choice = Callable[[Saved], bool]

# Installed packages exist only in a sandbox, so their paths can be checked only there.
_INSTALLED = re.compile(r"(\A|/)(site-packages|dist-packages|node_modules|vendor)/")


@dataclass(frozen=True)
class SavedView:
    workspace: str
    list: str
    # The view from a session that has this breakpoint, if there is one.
    breakpoint: BreakpointView
    is_live: bool


@dataclass(frozen=True)
class SavedList:
    # What was done to the breakpoints, such as `removed`. It is None for a listing.
    verb: str | None
    breakpoints: tuple[SavedView, ...]
    notes: tuple[str, ...] = ()


async def saved(call: Call) -> list[Saved]:
    return await asyncio.to_thread(call.broker.saved_breakpoints.of, call.caller.name)


async def listing(call: Call, wanted: Choice) -> SavedList:
    points = [entry for entry in await saved(call) if wanted(entry)]
    for session in _followers(call, points):
        for target in session.run.targets:
            with suppress(AdapterGone):
                await target.refresh_counts(call.caller)
    return SavedList(None, _views(call, points))


async def save(
    call: Call, workspace: Workspace, list_name: str, specs: Sequence[BreakpointSpec], *, alone: bool = False
) -> SavedList:
    """Saves all of the breakpoints, or none. If `alone`, they replace the list."""
    snapshot = await _snapshot(call, workspace, [spec.file or "" for spec in specs])
    notes: list[str] = []
    # An upload's files may be in the database, so they are read in a thread.
    checked = await asyncio.to_thread(lambda: [_checked(spec, snapshot, notes) for spec in specs])
    put = [Saved(workspace.name, list_name, spec) for spec in checked]
    key = workspace.name, list_name
    written, _ = await _change(call, put, lambda entry: alone and (entry.workspace, entry.list) == key)
    texts = await asyncio.to_thread(lambda: {spec.file: snapshot.read(spec.file or "") for spec in checked})
    return SavedList("saved", _views(call, written, texts), tuple(notes))


async def update(call: Call, points: Sequence[Saved]) -> SavedList:
    written, _ = await _change(call, points, lambda _: False)
    return SavedList("changed", _views(call, written))


async def remove(call: Call, unwanted: Choice) -> SavedList:
    _, dropped = await _change(call, [], unwanted)
    return SavedList("removed", _views(call, dropped))


async def at(call: Call, workspace: Workspace, file: str, line: int) -> list[Saved]:
    """Returns the saved breakpoints at a line. If the file is gone, its saved name is matched instead."""
    given = "/" + to_posix(file)
    here = [entry for entry in await saved(call) if (entry.workspace, entry.list) == (workspace.name, "")]
    try:
        name = Paths(await _snapshot(call, workspace, [file])).file(file).path
    except NotFound:
        endings = [entry.spec.file or "" for entry in here if given.endswith(f"/{entry.spec.file}")]
        name = max(endings, key=len, default="")
    return [entry for entry in here if (entry.spec.file, entry.spec.line) == (name, line)]


async def follow(call: Call, saved_list: str) -> None:
    """Makes a session that has not started yet follow a list of saved breakpoints."""
    call.session.saved_list = saved_list
    async with call.starting():
        await catch_up(call, call.session)


async def catch_up(call: Call, session: Session) -> None:
    key = session.run.launch.workspace.name, session.saved_list or ""
    specs = [entry.spec for entry in await saved(call) if (entry.workspace, entry.list) == key]
    before = session.breakpoints.views()
    groups = await session.breakpoints.follow(specs, ID_PREFIX)
    note_changes(session.trail, call.caller, before, session.breakpoints.views())
    await session.run.send_breakpoints(call.caller, groups)


async def _change(call: Call, put: Sequence[Saved], drop: Choice) -> tuple[list[Saved], list[Saved]]:
    call.broker.facilities.audit.require_room()
    store = call.broker.saved_breakpoints
    written, dropped = await asyncio.to_thread(store.change, call.caller.name, put, drop)
    ids = {"ids": [entry.spec.id for entry in written], "removed": [entry.spec.id for entry in dropped]}
    call.trail(None).note(call.caller, "save_breakpoints", "ok", **ids)
    for session in _followers(call, [*written, *dropped]):
        await catch_up(call, session)
    return written, dropped


def _followers(call: Call, points: Sequence[Saved]) -> list[Session]:
    keys = {(point.workspace, point.list) for point in points}
    sessions = call.broker.sessions.of(call.caller)
    return [
        session for session in sessions if (session.run.launch.workspace.name, session.saved_list) in keys
    ]


def _views(
    call: Call, points: Sequence[Saved], texts: Mapping[str | None, str | None] = {}
) -> tuple[SavedView, ...]:
    running = [follower for follower in _followers(call, points) if follower.run.sources]
    live = {view.id: view for session in running for view in session.breakpoints.views()}

    def view(point: Saved) -> SavedView:
        shown = live.get(point.spec.id or "") or _view(point.spec, texts.get(point.spec.file))
        return SavedView(point.workspace, point.list, shown, point.spec.id in live)

    return tuple(map(view, points))


def _view(spec: BreakpointSpec, text: str | None) -> BreakpointView:
    return Breakpoint(
        spec.id or "", spec, 0, source=Source.of(spec.file or "", text) if text else None
    ).view()


async def _snapshot(call: Call, workspace: Workspace, files: Sequence[str]) -> Snapshot:
    requester = Requester(call.caller, call.trail(None), lambda _: None)
    own = [file for file in files if languages.is_source_file(file) and not _INSTALLED.search(to_posix(file))]
    return await workspace.snapshot(requester, own)


def _checked(spec: BreakpointSpec, snapshot: Snapshot, notes: list[str]) -> BreakpointSpec:
    assert spec.file is not None and spec.line is not None
    paths, given = Paths(snapshot), to_posix(spec.file)
    if _INSTALLED.search(given) and not paths.exact(given):
        return replace(spec, file=paths.relative(given) or given)
    match = paths.file(spec.file)
    if match.guessed:
        notes.append(f"took {spec.file} to mean {match.path}")
    lines = len(Source.of(match.path, snapshot.read(match.path) or "").lines)
    if not 1 <= spec.line <= lines:
        raise InvalidRequest(f"{match.path} has lines 1 to {lines}, and no line {spec.line}.")
    return replace(spec, file=match.path)
