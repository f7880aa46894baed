"""The tools of the DebugMcp plugin for IntelliJ IDEA, and a way to launch, which the IDE would provide."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from broker.api.dialects.base import Dialect, Expression
from broker.api.text.page import Advise
from broker.api.text.replies import render
from broker.breakpoints.saved import Saved
from broker.breakpoints.spec import BreakpointSpec
from broker.errors import InvalidRequest, NotFound
from broker.replies import Evaluations, OutputPage, Report, SessionList, Stacks, Variables
from broker.session.registry import summary
from broker.session.session import Session
from broker.tools import (
    current_session,
    execution,
    inspecting,
    reading,
    requests,
    saved_breakpoints,
    starting,
)
from broker.tools.call import Call
from broker.tools.registry import TOOLS, Tool, by_name
from broker.tools.requests import Count, Index, Request, Text
from broker.tools.saved_breakpoints import SavedList
from broker.workspaces.snapshot import Workspace


class InProject(Request):
    project: Text | None = Field(None, description="Name or path, if there are several")


class InSession(InProject):
    session: Text | None = Field(None, description="Default: the newest")


class InFrame(InSession):
    frame: Index = Field(0, description="0 is the top")


class SetBreakpoint(InProject):
    file: Text = Field(min_length=1)
    line: int
    condition: str | None = None

    def code(self) -> list[str]:
        return [self.condition] if self.condition else []


class OneBreakpoint(InProject):
    id: Text | None = Field(None, description="Such as bp-1; or give file and line")
    file: Text | None = None
    line: int | None = None


class Toggle(OneBreakpoint):
    enabled: bool | None = Field(None, description="Default: the opposite of now")


class ReadVariable(InFrame):
    name: Text = Field(min_length=1, description="Or a path such as order.items[3]")
    depth: Annotated[int, Field(ge=0, le=10)] = 2
    max_children: Count = 50


class Evaluate(Expression, InFrame):
    pass


class ReadConsole(InSession):
    target: Text | None = Field(None, description="A console, from list_consoles")
    lines: Count = Field(100, description="The last N")


class StartInProject(requests.Start):
    project: Text | None = Field(None, description="The same as workspace")


@dataclass(frozen=True)
class Status:
    word: str
    report: Report | None = None


async def _ping(_: Call, __: Request) -> str:
    return "pong"


async def _list_projects(call: Call, _: Request) -> str:
    names = await asyncio.to_thread(call.broker.catalog.all, call.caller)
    return "\n".join(sorted(names)) or "no projects: `debug-broker sync` uploads one"


async def _project(call: Call, request: InProject, file: str = "") -> Workspace:
    if request.project:
        return await asyncio.to_thread(call.broker.catalog.find, call.caller, request.project)
    return await current_session.workspace(call, file)


async def _sessions(call: Call, request: InProject, wanted: str | None = None) -> list[Session]:
    """Return all of the user's sessions, whichever client started them, with the likeliest last."""
    project = (await _project(call, request)).name if request.project else None
    sessions = call.broker.sessions
    found = [
        session
        for session in (*sessions.shared_with(call.caller), *sessions.of(call.caller))
        if project in (None, session.run.launch.workspace.name)
    ]
    if wanted:
        named = [session for session in found if wanted in (session.id, session.run.launch.target)]
        return named or [await call.broker.sessions.find(call.caller, wanted)]
    return sorted(
        found, key=lambda session: (session.client.folder == call.client.folder, not session.run.is_over)
    )


async def _enter(call: Call, request: InSession) -> None:
    await current_session.enter(call, await _sessions(call, request, request.session))


def _follow_saved_breakpoints(call: Call, workspace: str) -> None:
    """Subscribe the workspace's sessions to the saved breakpoints, if they were started without them."""
    for session in call.broker.sessions.of(call.caller):
        if session.run.launch.workspace.name == workspace and session.saved_list is None:
            session.saved_list = ""


async def _set_breakpoint(call: Call, request: SetBreakpoint) -> SavedList:
    project = await _project(call, request, request.file)
    _follow_saved_breakpoints(call, project.name)
    spec = BreakpointSpec(file=request.file, line=request.line, condition=request.condition or None)
    return await saved_breakpoints.save(call, project, "", [spec])


async def _find_breakpoint(call: Call, request: OneBreakpoint) -> list[Saved]:
    if request.id:
        found = [
            entry for entry in await saved_breakpoints.saved(call) if entry.spec.id == request.id.strip()
        ]
    elif request.file and request.line is not None:
        found = await saved_breakpoints.at(
            call, await _project(call, request, request.file), request.file, request.line
        )
    else:
        raise InvalidRequest("Give the breakpoint's `id`, or its `file` and `line`.")
    if not found:
        raise NotFound("There is no such breakpoint. list_breakpoints shows them.")
    return found


async def _remove_breakpoint(call: Call, request: OneBreakpoint) -> SavedList:
    return await saved_breakpoints.remove(call, (await _find_breakpoint(call, request)).__contains__)


async def _toggle_breakpoint(call: Call, request: Toggle) -> SavedList:
    found = await _find_breakpoint(call, request)
    enabled = found[0].spec.enabled is False if request.enabled is None else request.enabled
    changed = await saved_breakpoints.update(
        call, [replace(entry, spec=replace(entry.spec, enabled=enabled)) for entry in found]
    )
    return replace(changed, verb="enabled" if enabled else None)


async def _list_breakpoints(call: Call, request: InProject) -> SavedList:
    if not request.project:
        return await saved_breakpoints.listing(call, await current_session.in_view(call))
    key = (await _project(call, request)).name, ""
    return await saved_breakpoints.listing(call, lambda entry: (entry.workspace, entry.list) == key)


async def _list_sessions(call: Call, request: InProject) -> SessionList:
    return SessionList(tuple(summary(session, call.caller) for session in await _sessions(call, request)))


async def _status(call: Call, request: InSession) -> Status:
    if not (sessions := await _sessions(call, request, request.session)):
        return Status("no_session")
    await current_session.enter(call, sessions)
    report = await call.wait_and_report(0, has_moved=False)
    words = {"paused": "paused", "starting": "running", "running": "running"}
    return Status(words.get(report.state, "no_session"), report)


async def _stack(call: Call, request: InSession) -> Stacks:
    await _enter(call, request)
    return await inspecting.get_stack(call, requests.Stack())


def _resumer(action: requests.Action) -> Callable[[Call, InSession], Awaitable[Report]]:
    async def move(call: Call, request: InSession) -> Report:
        await _enter(call, request)
        return await current_session.resume(call, requests.Resume(action=action))

    return move


async def _pause(call: Call, request: InSession) -> Report:
    await _enter(call, request)
    return await execution.pause(call, requests.Pause())


async def _read_variables(call: Call, request: InFrame) -> Variables:
    await _enter(call, request)
    return await inspecting.get_variables(call, requests.GetVariables(frame=request.frame, count=200))


async def _read_variable(call: Call, request: ReadVariable) -> Variables:
    await _enter(call, request)
    native = requests.GetVariables(
        frame=request.frame, names=[request.name], depth=request.depth, count=request.max_children
    )
    return await inspecting.get_variables(call, native, breadth=request.max_children)


async def _evaluate(call: Call, request: Evaluate) -> Evaluations:
    await _enter(call, request)
    return await inspecting.evaluate(
        call, requests.Evaluate(frame=request.frame, expressions=[request.expression])
    )


async def _read_console(call: Call, request: ReadConsole) -> OutputPage:
    await current_session.enter(call, await _sessions(call, request, request.target or request.session))
    return await reading.read_output(call, requests.ReadOutput(tail=request.lines))


async def _start(call: Call, request: StartInProject) -> Report:
    start = request.model_copy(update={"workspace": request.workspace or request.project})
    return await current_session.launch(call, start, alone=False)


async def _stop(call: Call, request: InSession) -> Report:
    if not (sessions := await _sessions(call, request, request.session)):
        raise NotFound("There is no debug session to stop.")
    call.enter(sessions[-1])
    return await starting.stop(call, requests.SessionRequest())


def _render(result: object, limit: int, advise: Advise) -> str:
    if not isinstance(result, Status):
        return render(result, limit, advise)
    details = [render(result.report, limit - len(result.word) - 1, advise)] if result.report else []
    return "\n".join([result.word, *details])


INTELLIJ = Dialect(
    name="intellij",
    render=_render,
    instructions=(
        "A real debugger: use it instead of adding print statements. set_breakpoint, then start_debugging, "
        "which returns the stop and its locals. After an edit, start it again. End with stop_debugging."
    ),
    phrases={
        "get_status": "get_debug_status",
        "get_status waits for a stop": "resume waits for a stop",
        "get_status to wait for a stop": "resume to wait for a stop",
        "restart_debugging": "start_debugging",
        "get_stack": "get_stack_trace",
        "get_variables": "read_variables",
        "get_variables with names_only": "read_variables",
        "get_variables with its name": "read_variable with its name",
        "use evaluate": "use evaluate_expression",
        "evaluate slices": "evaluate_expression slices",
    },
    tools=by_name(
        Tool("ping", _ping, "Answers pong.", read_only=True),
        Tool("list_projects", _list_projects, "List the projects.", read_only=True),
        Tool("set_breakpoint", _set_breakpoint, "Stop at a line. It is kept for later sessions too."),
        Tool("remove_breakpoint", _remove_breakpoint, "Remove a breakpoint."),
        Tool("list_breakpoints", _list_breakpoints, "List the breakpoints.", read_only=True),
        Tool("toggle_breakpoint", _toggle_breakpoint, "Disable or enable a breakpoint."),
        Tool("start_debugging", _start, TOOLS["start_debugging"].description.partition(" For a wrong")[0]),
        Tool("stop_debugging", _stop, "End a session.", destructive=True),
        Tool("list_sessions", _list_sessions, "List the debug sessions.", read_only=True),
        Tool(
            "get_debug_status",
            _status,
            "Answers paused, running or no_session, and then where.",
            read_only=True,
        ),
        Tool("get_stack_trace", _stack, "Show the call stack.", read_only=True),
        Tool("resume", _resumer("continue"), "Run, or go on waiting, until the next stop or the end."),
        Tool("pause", _pause, "Pause a running or hung program."),
        Tool("step_over", _resumer("step_over"), "Run the current line."),
        Tool("step_into", _resumer("step_into"), "Enter the call on the current line."),
        Tool("step_out", _resumer("step_out"), "Run until the current function returns."),
        Tool("read_variables", _read_variables, "Read a frame's variables.", read_only=True),
        Tool("read_variable", _read_variable, "Read one variable and its children.", read_only=True),
        Tool("evaluate_expression", _evaluate, "Evaluate in a paused frame. Audited.", destructive=True),
        Tool("list_consoles", _list_sessions, "List the consoles: one for each session.", read_only=True),
        Tool("read_console", _read_console, "Read the last lines of a program's output.", read_only=True),
    ),
)
