"""The tools behind an editor. An editor learns of stops through `follow`, so none of these waits for one.

None makes a stop report either, which would mark output as seen for an agent that shares the token.
"""

import asyncio
import hashlib
import re
import secrets
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from broker.breakpoints.table import MOST_BREAKPOINTS
from broker.errors import InvalidRequest, LimitExceeded, NotFound
from broker.inspection.frames import Node, without_values
from broker.program.stops import ShownStop
from broker.replies import BreakpointList, Evaluations, Reply, Variable
from broker.session.activity import Action
from broker.session.breakpoint_notes import note_changes
from broker.tools import execution, inspecting, requests, sharing, starting, watching
from broker.tools.call import Call
from broker.tools.inspecting import note_reading
from broker.tools.registry import TOOLS, WATCHING, Tool, by_name, for_onlookers
from broker.tools.requests import AtStop, Index, Text
from broker.tools.watching import SessionView

# `launch` waits this long for a mistake in its arguments to show, so that it can fail with that error.
_CHECK_SECONDS = 2
_MOST_HANDLES = 50_000
MOST_AT_ONCE = 200


class Follow(watching.Watch):
    # The `told` of the last `EditorView`: the number of the last action that the editor has seen.
    told: Index | None = None


class Move(AtStop, requests.SessionRequest):
    action: requests.Action
    thread: requests.Count | None = None


class OwnBreakpoints(requests.SetBreakpoints):
    breakpoints: requests.BreakpointRequests


class LookInside(AtStop, requests.InFrame):
    # Give one of these three.
    scope: Literal["locals", "globals"] | None = None
    handle: Index | None = None
    path: Text | None = None
    start: Index = 0
    count: int = Field(default=MOST_AT_ONCE, ge=1, le=MOST_AT_ONCE)


class Evaluate(AtStop, requests.InFrame):
    expression: str
    # The editor evaluates a watch at each stop, so the other users are not told of it.
    is_watch: bool = False

    def code(self) -> list[str]:
        return [self.expression]


class SetVariable(AtStop, requests.SetVariable):
    pass


@dataclass(frozen=True, kw_only=True)
class Joined(Reply):
    owner: str
    workspace: str
    target: str


@dataclass(frozen=True)
class EditorView:
    picture: SessionView
    activity: tuple[Action, ...]
    told: int
    # What a stop report would note, such as a field of a configuration that was ignored.
    remarks: tuple[str, ...]


@dataclass(frozen=True)
class Item:
    variable: Variable
    # The handle with which to fetch the children. It is valid until the program resumes.
    handle: int | None


@dataclass(frozen=True)
class Items:
    items: tuple[Item, ...]
    total: int


def id_prefix(user: str) -> str:
    """Returns the id prefix of a user's editor breakpoints. No user's prefix begins with another's."""
    plain = re.sub(r"\W", "_", user, flags=re.ASCII)[:12]
    if plain != user:
        plain += hashlib.sha256(user.encode()).hexdigest()[:6]
    return f"ide-{plain}-"


async def join(call: Call, _: requests.SessionRequest) -> Joined:
    call.session.trail.note(call.caller, "join", "ok")
    call.did("joined")
    return _joined(call)


async def leave(call: Call, _: requests.SessionRequest) -> Reply:
    call.session.trail.note(call.caller, "leave", "ok")
    call.did("left")
    return Reply(**call.heading)


async def launch(call: Call, request: requests.Start) -> Joined:
    await starting.open_session(call, await asyncio.to_thread(starting.launch_of, call, request))
    session = call.session
    async with call.starting():
        sharing.admit(call, request.share)
        await _keep_breakpoints(call, request.breakpoints)
        session.start([])
        deadline = time.monotonic() + _CHECK_SECONDS
        while session.run.status == "starting" and (left := deadline - time.monotonic()) > 0:
            await session.next_change(left)
        if session.rejection:
            raise session.rejection
    return _joined(call)


async def follow(call: Call, request: Follow) -> EditorView:
    picture, activity = await watching.watch(call, request), call.session.activity
    news = () if request.told is None else activity.of_others(call.party, request.told)
    return EditorView(picture, news, max(activity.last, request.told or 0), tuple(call.session.run.notes))


async def move(call: Call, request: Move) -> Reply:
    if not await execution.move(call, requests.Resume(action=request.action, thread=request.thread)):
        raise call.not_now("a paused program")
    return Reply(**call.heading)


async def pause(call: Call, request: requests.Pause) -> Reply:
    if call.session.run.status == "running":
        await execution.interrupt(call, request.thread)
    elif call.session.run.status != "paused":
        raise call.not_now("a running program")
    return Reply(**call.heading)


async def set_own_breakpoints(call: Call, request: OwnBreakpoints) -> BreakpointList:
    """Replaces the breakpoints of the caller's editor, and leaves all others alone."""
    before = {view.id: view for view in call.session.breakpoints.views()}
    await _keep_breakpoints(call, request.breakpoints)
    views = call.session.breakpoints.views()
    now = {view.id: view for view in views}
    call.did_to_breakpoints("removed", [point for id, point in before.items() if id not in now])
    call.did_to_breakpoints("set", [point for id, point in now.items() if id not in before])
    return BreakpointList(**call.heading, breakpoints=views)


async def look_inside(call: Call, request: LookInside) -> Items:
    """A page of a scope or of a value's children, or the one variable at a path. No code is run."""
    async with call.paused_frame(request) as frame:
        stop = call.require_stop(request.stop)
        known = stop.opened.get(request.handle or 0)
        name = request.path or (known[0].name if known else None)
        note_reading(call, [name] if name else [])
        if request.scope:
            nodes, total = await frame.scope(request.scope, request.start, request.count)
            if call.caller.is_strict:
                nodes = [replace(node, variable=without_values(node.variable)) for node in nodes]
        elif request.path:
            try:
                nodes, total = [await frame.find(request.path, ("locals", "globals"))], 1
            except (InvalidRequest, NotFound):  # a hover is often over a word that is no variable
                nodes, total = [], 0
        elif known:
            parent = Node(*known)
            await frame.expand([parent], 1, request.start, request.count, always=True)
            nodes, total = parent.children, parent.variable.total_children
        else:
            raise NotFound("That value is no longer known. Open it again from its scope.")
        return Items(tuple(_item(stop, node) for node in nodes), total)


async def evaluate(call: Call, request: Evaluate) -> Item:
    async with call.paused_frame(request) as frame:
        stop = call.require_stop(request.stop)
        node = await frame.evaluated(request.expression, call.broker.settings.evaluate_seconds)
        if not request.is_watch:
            call.did(f"evaluated {request.expression}", "changes_values")
        return _item(stop, node)


async def set_variable(call: Call, request: SetVariable) -> Evaluations:
    return await inspecting.set_variable(call, request)


def _joined(call: Call) -> Joined:
    asked = call.session.run.launch
    return Joined(
        **call.heading, owner=call.session.owner.name, workspace=asked.workspace.name, target=asked.target
    )


async def _keep_breakpoints(call: Call, points: list[requests.BreakpointRequest]) -> None:
    """Keeps a breakpoint that cannot be placed, with its error, since an editor needs an answer for each."""
    session, prefix = call.session, id_prefix(call.caller.name)
    if not all((point.id or "").startswith(prefix) for point in points):
        raise InvalidRequest(f"The id of each of your editor's breakpoints begins with {prefix}.")
    before = session.breakpoints.views()
    if len(points) + sum(not view.id.startswith(prefix) for view in before) > MOST_BREAKPOINTS:
        raise LimitExceeded(f"A session holds {MOST_BREAKPOINTS} breakpoints. Remove some first.")
    call.broker.facilities.audit.require_room()
    # Conditions are audited first, since the broker may later evaluate them in the owner's name.
    code = "\n".join(text for point in points for text in point.code())
    async with session.trail.attempt(call.caller, "set_breakpoints", code) if code else nullcontext():
        groups = await session.breakpoints.follow([point.spec() for point in points], prefix)
    note_changes(session.trail, call.caller, before, session.breakpoints.views())
    await session.run.send_breakpoints(call.caller, groups)


def _item(stop: ShownStop, node: Node) -> Item:
    if not (node.value and node.value.reference):
        return Item(node.variable, None)
    if len(stop.opened) >= _MOST_HANDLES:
        del stop.opened[next(iter(stop.opened))]
    # Handles are random, so that a broker that takes the stop over does not reuse one for another value.
    handle = secrets.randbits(52) + 1
    stop.opened[handle] = node.variable, node.value
    return Item(node.variable, handle)


# Tools that match an agent's have the same name, so that limits, refusals and metrics treat them alike.
EDITING = by_name(
    *for_onlookers(join, leave, follow, look_inside),
    *WATCHING.values(),
    *(TOOLS[name] for name in ("list_sessions", "stop_debugging")),
    Tool("start_debugging", launch, ""),
    Tool("resume", move, ""),
    Tool("pause", pause, ""),
    Tool("set_breakpoints", set_own_breakpoints, ""),
    Tool("evaluate", evaluate, ""),
    Tool("set_variable", set_variable, ""),
)
