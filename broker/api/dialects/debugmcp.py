"""The tools of Microsoft's DebugMCP 2.3."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from broker.api.dialects.base import Dialect, Expression, resumer, stop
from broker.breakpoints.spec import BreakpointSpec
from broker.inspection.frames import without_values
from broker.replies import Evaluations, Report, Variable, Variables
from broker.tools import current_session, execution, inspecting, requests, saved_breakpoints, starting
from broker.tools.call import Call
from broker.tools.registry import Tool, by_name
from broker.tools.requests import Request, Text, as_list
from broker.tools.saved_breakpoints import SavedList

# DebugMCP's name for the configuration that it generates itself.
_NO_CONFIGURATION = "Default Configuration"
_MOST_CHILDREN = 100
_MOST_NAMES_LISTED = 200


class _Request(Request):
    model_config = ConfigDict(alias_generator=to_camel)


class StartDebugging(_Request):
    file_full_path: Text = Field(min_length=1, description="The source file to run")
    working_directory: Text
    test_name: Text | None = Field(None, description="One test in that file")
    configuration_name: Text | None = Field(None, description="Name in .vscode/launch.json")


class BreakpointPlace(_Request):
    file_full_path: Text = Field(min_length=1)
    line: int


class Breakpoint(BreakpointPlace):
    condition: str | None = Field(None, description="Only when this expression is true")

    def code(self) -> list[str]:
        return [self.condition] if self.condition else []


class Logpoint(Breakpoint):
    log_message: str = Field(min_length=1, description="{expr} is filled in")

    def code(self) -> list[str]:
        return [*super().code(), self.log_message]


class InScope(_Request):
    scope: Literal["local", "global", "all"] = "all"


class Names(InScope):
    variable_names: Annotated[list[Text], BeforeValidator(as_list)] = Field(
        description="1 to 50 names, or paths such as order.items[3]; no wildcard"
    )

    @field_validator("variable_names")
    @classmethod
    def _are_named(cls, given: list[str]) -> list[str]:
        names = list(dict.fromkeys(filter(None, map(str.strip, given))))
        if not 1 <= len(names) <= 50 or any("*" in name or name.lower() == "all" for name in names):
            raise ValueError("give 1 to 50 names, and no wildcard; list_variable_names shows what there is")
        return names


async def _start(call: Call, request: StartDebugging) -> Report:
    file, folder = request.file_full_path, request.working_directory
    workspace = await current_session.workspace(call, file, folder)
    configuration = (request.configuration_name or "").strip()
    if configuration not in ("", _NO_CONFIGURATION):
        start = requests.Start(workspace=workspace.name, program=file, configuration=configuration)
    elif test := (request.test_name or "").strip():
        start = requests.Start(workspace=workspace.name, test=f"{file}::{test}", cwd=folder)
    else:
        start = requests.Start(workspace=workspace.name, program=file, cwd=folder)
    report = await current_session.launch(call, start)
    if start.configuration and request.test_name:
        return replace(report, notes=(*report.notes, "the configuration says what runs, and not testName"))
    return report


async def _restart(call: Call, _: Request) -> Report:
    await current_session.enter(call)
    return await starting.restart(call, requests.Restart())


async def _pause(call: Call, _: Request) -> Report:
    await current_session.enter(call)
    return await execution.pause(call, requests.Pause())


async def _add_breakpoint(call: Call, request: Breakpoint) -> SavedList:
    log = request.log_message if isinstance(request, Logpoint) else None
    spec = BreakpointSpec(
        file=request.file_full_path, line=request.line, condition=request.condition or None, log=log
    )
    return await saved_breakpoints.save(
        call, await current_session.workspace(call, request.file_full_path), "", [spec]
    )


async def _add_logpoint(call: Call, request: Logpoint) -> SavedList:
    return await _add_breakpoint(call, request)


async def _remove_breakpoint(call: Call, request: BreakpointPlace) -> SavedList | str:
    file = request.file_full_path
    there = await saved_breakpoints.at(call, await current_session.workspace(call, file), file, request.line)
    if not there:
        return f"There was no breakpoint at {file}:{request.line}."
    return await saved_breakpoints.remove(call, there.__contains__)


async def _clear_breakpoints(call: Call, _: Request) -> SavedList:
    return await saved_breakpoints.remove(call, await current_session.in_view(call))


async def _list_breakpoints(call: Call, _: Request) -> SavedList:
    return await saved_breakpoints.listing(call, await current_session.in_view(call))


async def _list_names(call: Call, request: InScope) -> Variables:
    await current_session.enter(call)
    native = requests.GetVariables(scope=request.scope, names_only=True, count=_MOST_NAMES_LISTED)
    return await inspecting.get_variables(call, native)


async def _get_values(call: Call, request: Names) -> Variables:
    await current_session.enter(call)
    native = requests.GetVariables(
        names=request.variable_names, scope=request.scope, depth=1, count=_MOST_CHILDREN
    )
    found = await inspecting.get_variables(call, native)
    unknown = [variable.name for variable in found.variables if variable.error is not None]
    if len(unknown) == len(found.variables):
        return found
    # The call succeeds if any name is found, and the missing names become a note.
    known = tuple(variable for variable in found.variables if variable.error is None)
    notes = (f"not found: {', '.join(unknown)}; list_variable_names shows what there is",) if unknown else ()
    return _without_child_values(replace(found, variables=known, notes=notes))


async def _evaluate(call: Call, request: Expression) -> Evaluations | Variables:
    await current_session.enter(call)
    native = requests.Evaluate(expressions=[request.expression])
    found = await inspecting.evaluate(call, native, children=_MOST_CHILDREN)
    return (
        _without_child_values(Variables(**call.heading, variables=found.results))
        if found.results[0].children
        else found
    )


def _without_child_values(found: Variables) -> Variables:
    """Show only the names and types of children, and drop the parent's preview, which has their values."""
    shown: list[Variable] = []
    room = _MOST_CHILDREN
    for variable in found.variables:
        if variable.children or (variable.is_expandable and not room):
            variable = without_values(replace(variable, children=variable.children[:room]))
            room -= len(variable.children)
        shown.append(variable)
    note = "children are given by name and type; to see one's value, ask for it by its path"
    return replace(
        found, variables=tuple(shown), notes=found.notes + ((note,) if room < _MOST_CHILDREN else ())
    )


DEBUGMCP = Dialect(
    name="debugmcp",
    is_strict=True,
    instructions=(
        "A real debugger: use it instead of adding print statements. add_breakpoint, then start_debugging, "
        "which returns the stop. Stops list names; get_variables_values and evaluate_expression give values. "
        "After an edit, restart_debugging. End with stop_debugging and clear_all_breakpoints."
    ),
    phrases={
        "get_status": "continue_execution",
        "get_status to see why, then restart_debugging": "restart_debugging",
        "get_variables with names_only": "list_variable_names",
        "get_variables with its name": "get_variables_values with its name",
        "Call pause": "Call pause_execution",
        "call pause": "call pause_execution",
        "and pause shows": "and pause_execution shows",
        "use evaluate": "use evaluate_expression",
        "evaluate slices": "evaluate_expression slices",
    },
    tools=by_name(
        Tool(
            "start_debugging",
            _start,
            "Run a file, or one test in it, with the breakpoints set; wait for a stop.",
        ),
        Tool("stop_debugging", stop, "End the session.", destructive=True),
        Tool("restart_debugging", _restart, "Run it again with your edits.", destructive=True),
        Tool("step_over", resumer("step_over"), "Run the current line."),
        Tool("step_into", resumer("step_into"), "Enter the call on the current line."),
        Tool("step_out", resumer("step_out"), "Run until the current function returns."),
        Tool(
            "continue_execution",
            resumer("continue"),
            "Run, or go on waiting, until the next stop or the end.",
        ),
        Tool("pause_execution", _pause, "Pause a running or hung program."),
        Tool("add_breakpoint", _add_breakpoint, "Stop at a line. It is kept for later sessions too."),
        Tool("add_logpoint", _add_logpoint, "Print a message at a line, without stopping."),
        Tool("remove_breakpoint", _remove_breakpoint, "Remove the breakpoint or logpoint at a line."),
        Tool("clear_all_breakpoints", _clear_breakpoints, "Remove all breakpoints and logpoints."),
        Tool("list_breakpoints", _list_breakpoints, "List breakpoints and logpoints.", read_only=True),
        Tool(
            "list_variable_names",
            _list_names,
            "List variables by name and type, without values.",
            read_only=True,
        ),
        Tool(
            "get_variables_values",
            _get_values,
            "Read the named variables. Children are given by name and type only.",
            read_only=True,
        ),
        Tool("evaluate_expression", _evaluate, "Evaluate in the paused frame. Audited.", destructive=True),
    ),
)
