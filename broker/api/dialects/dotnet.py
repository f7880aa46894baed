"""The tools of DotnetDebugMcp. They debug any language."""

import posixpath
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from broker.api.dialects import dotnet_variables
from broker.api.dialects.base import Dialect, resumer, stop
from broker.api.dialects.dotnet_variables import Children, Context, Expansion, Tree
from broker.api.schemas import input_schema
from broker.breakpoints.spec import BreakpointSpec
from broker.errors import NotFound
from broker.replies import Report, Stacks, Variables
from broker.store.schema import timestamp
from broker.tools import current_session, inspecting, requests, saved_breakpoints
from broker.tools.call import Call
from broker.tools.registry import Tool, by_name
from broker.tools.requests import Request, Text, Texts, as_list
from broker.tools.saved_breakpoints import SavedList
from broker.workspaces.paths import to_posix
from broker.workspaces.snapshot import Workspace

# Inspecting a running program first waits this long for a stop.
_STOP_SECONDS = 5

_WORKFLOW = (
    "A real debugger: use it instead of adding print statements. debug_set_breakpoints, then debug_launch "
    "with the same target_path, which returns the stop. debug_stop_context shows the stack and the "
    "variables. The program runs on a copy of the workspace, so you may rebuild at any time, and "
    "debug_launch again. End with debug_stop."
)


class InWorkspace(Request):
    workspace_path: Text = Field(min_length=1, description="The project's folder")
    target_path: Text | None = Field(None, description="Only this program's")

    def within(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(to_posix(self.workspace_path), to_posix(path)))

    @property
    def target(self) -> str:
        return self.within(self.target_path) if self.target_path else ""


class OfTarget(InWorkspace):
    target_path: Text = Field(min_length=1, description="A .dll, a .csproj, or a source file in any language")


class Breakpoint(Request):
    file_path: Text = Field(min_length=1)
    line: int
    condition: str | None = None


class SetBreakpoints(OfTarget):
    breakpoints: Annotated[list[Breakpoint], BeforeValidator(as_list), Field(max_length=200)]

    def code(self) -> list[str]:
        return [point.condition for point in self.breakpoints if point.condition]


class Launch(OfTarget):
    program_args: Texts = Field(default=[])
    netcoredbg_path: Text | None = Field(None, description="Ignored")


class Attach(InWorkspace):
    target_path: Text | None = Field(None, description="Use this program's saved breakpoints")
    process_id: int = Field(ge=1, lt=2**31)
    container: Text | None = Field(None, description="The one that the process is in")
    pod: Text | None = Field(None, description="Likewise: namespace/pod[/container]")

    def code(self) -> list[str]:
        return requests.Attach(pid=self.process_id, container=self.container, pod=self.pod).code()


class Manual(Request):
    tool: Text | None = None


class FrameExpansion(Expansion):
    format: Annotated[Literal["text", "json"], BeforeValidator(lambda given: str(given).lower())] = "text"


async def _ping(call: Call, _: Request) -> str:
    return f"OK {timestamp()}: programs run in {call.broker.facilities.sandboxes.backend.description}"


async def _manual(_: Call, request: Manual) -> str:
    if not (name := (request.tool or "").strip()):
        return "\n".join([_WORKFLOW, *(f"{tool.name}: {tool.description}" for tool in DOTNET.tools.values())])
    if name not in DOTNET.tools:
        raise NotFound(f"There is no tool {name!r}. Leave `tool` out for the list.")
    schema = input_schema(DOTNET.tools[name])
    required = schema.get("required", ())
    arguments = [
        f"  {key} ({value['type']}{', required' if key in required else ''}) {value.get('description', '')}"
        for key, value in schema["properties"].items()
    ]
    return "\n".join([f"{name}: {DOTNET.tools[name].description}", *map(str.rstrip, arguments), _WORKFLOW])


async def _workspace(call: Call, request: InWorkspace) -> Workspace:
    return await current_session.workspace(call, request.within("."), request.target)


async def _set_breakpoints(call: Call, request: SetBreakpoints) -> SavedList:
    specs = [
        BreakpointSpec(
            file=request.within(point.file_path), line=point.line, condition=point.condition or None
        )
        for point in request.breakpoints
    ]
    return await saved_breakpoints.save(
        call, await _workspace(call, request), request.target, specs, alone=True
    )


async def _list_breakpoints(call: Call, request: InWorkspace) -> SavedList:
    return await saved_breakpoints.listing(call, await _chosen(call, request))


async def _clear_breakpoints(call: Call, request: InWorkspace) -> SavedList:
    return await saved_breakpoints.remove(call, await _chosen(call, request))


async def _chosen(call: Call, request: InWorkspace) -> saved_breakpoints.Choice:
    name = (await _workspace(call, request)).name
    return lambda entry: entry.workspace == name and bool(entry.list) and request.target in ("", entry.list)


async def _launch(call: Call, request: Launch) -> Report:
    name = (await _workspace(call, request)).name
    start = requests.Start(workspace=name, program=request.target, args=request.program_args)
    report = await current_session.launch(call, start, request.target)
    lists = {
        entry.list for entry in await saved_breakpoints.saved(call) if entry.workspace == name and entry.list
    }
    if lists and request.target not in lists:
        note = f"no breakpoints are saved for this target_path, but some are for {', '.join(sorted(lists))}"
        return replace(report, notes=(*report.notes, note))
    return report


async def _attach(call: Call, request: Attach) -> Report:
    name = (await _workspace(call, request)).name
    wanted = requests.Attach(
        workspace=name, pid=request.process_id, container=request.container, pod=request.pod
    )
    return await current_session.attach(call, wanted, request.target or None)


async def _stack(call: Call, _: Request) -> Stacks:
    await current_session.enter(call, stop_seconds=_STOP_SECONDS)
    return await inspecting.get_stack(call, requests.Stack())


async def _variables(call: Call, request: FrameExpansion) -> Variables | Tree:
    await current_session.enter(call, stop_seconds=_STOP_SECONDS)
    return await dotnet_variables.of_frame(call, request, as_json=request.format == "json")


async def _context(call: Call, request: FrameExpansion) -> Context | Report:
    await current_session.enter(call, stop_seconds=_STOP_SECONDS)
    report = await call.wait_and_report(0, has_moved=False)
    if report.state != "paused":
        return report
    variables = await dotnet_variables.of_frame(call, request, as_json=request.format == "json")
    return Context(replace(report, locals=()), variables)


async def _children(call: Call, request: Children) -> Tree:
    await current_session.enter(call, stop_seconds=_STOP_SECONDS)
    return await dotnet_variables.of_reference(call, request)


DOTNET: Dialect = Dialect(
    name="dotnet",
    instructions=_WORKFLOW,
    render=dotnet_variables.render_any,
    phrases={
        "get_status": "debug_stop_context",
        "start_debugging": "debug_launch",
        "restart_debugging": "debug_launch",
        "stop_debugging": "debug_stop",
        "get_stack": "debug_stack_trace",
        "get_variables": "debug_variables",
        "list_breakpoints": "debug_list_breakpoints",
        "Call pause, or get_status": "Call debug_continue",
        "call pause first": "wait for a stop with debug_continue",
        "and pause shows where it is": "and debug_stack_trace shows where it is",
        "get_variables with its name pages a container; evaluate slices a string": (
            "debug_variables with format=json gives references for debug_variable_children"
        ),
    },
    tools=by_name(
        Tool("debug_ping", _ping, "Check that the debugger answers.", read_only=True),
        Tool("man", _manual, "Explain a tool, or with none the workflow.", read_only=True),
        Tool(
            "debug_set_breakpoints",
            _set_breakpoints,
            "Replace a program's saved breakpoints, in a running one too.",
        ),
        Tool("debug_list_breakpoints", _list_breakpoints, "List the saved breakpoints.", read_only=True),
        Tool("debug_clear_breakpoints", _clear_breakpoints, "Remove the saved breakpoints."),
        Tool("debug_launch", _launch, "Run a program with its saved breakpoints, and wait for a stop."),
        Tool(
            "debug_attach",
            _attach,
            "Debug a running process, if the operator allows. debug_stop leaves it running.",
            destructive=True,
        ),
        Tool("debug_continue", resumer("continue"), "Run, or go on waiting, until the next stop or the end."),
        Tool("debug_step_over", resumer("step_over", _STOP_SECONDS), "Run the current line."),
        Tool("debug_step_into", resumer("step_into", _STOP_SECONDS), "Enter the call on the current line."),
        Tool("debug_step_out", resumer("step_out", _STOP_SECONDS), "Run until the current function returns."),
        Tool("debug_stop", stop, "End the session.", destructive=True),
        Tool("debug_stack_trace", _stack, "Show the call stack.", read_only=True),
        Tool("debug_variables", _variables, "Read a frame's variables and their children.", read_only=True),
        Tool(
            "debug_stop_context",
            _context,
            "Show why and where it stopped, the stack and the variables.",
            read_only=True,
        ),
        Tool(
            "debug_variable_children",
            _children,
            "Read one level below a variablesReference, from debug_variables with format=json.",
            read_only=True,
        ),
    ),
)
