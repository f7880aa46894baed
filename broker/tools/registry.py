"""The one registry of tools. It feeds MCP, REST and the generated reference."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints

from broker.auth.identity import Role
from broker.tools import (
    attaching,
    breakpoints,
    browsing,
    ended,
    execution,
    explaining,
    inspecting,
    reading,
    recordings,
    sharing,
    starting,
    timeline,
    walking,
    watching,
)
from broker.tools.call import Call
from broker.tools.requests import Request


@dataclass(frozen=True)
class Tool:
    name: str
    use_case: Callable[[Call, Any], Awaitable[Any]]
    description: str
    # An observer may call the tools that are read-only, and no others.
    read_only: bool = False
    # Whether it can discard a paused program's state, or run code of the caller's.
    destructive: bool = False
    # Whether it only watches: it marks nothing as seen, and does not keep an idle session alive.
    is_onlooking: bool = False

    @property
    def role(self) -> Role:
        return Role.OBSERVER if self.read_only else Role.DEVELOPER

    @property
    def request_type(self) -> type[Request]:
        found: type[Request] = list(self.use_case.__annotations__.values())[1]
        return found

    @property
    def result_type(self) -> type:
        found: type = get_type_hints(self.use_case)["return"]
        return found


Tools = Mapping[str, Tool]


def by_name(*tools: Tool) -> Tools:
    return {tool.name: tool for tool in tools}


TOOLS = by_name(
    Tool("list_workspaces", starting.list_workspaces, "List the workspaces and languages.", read_only=True),
    Tool(
        "explain_failure",
        explaining.explain_failure,
        "Try this first when a test or program fails: it names the likeliest faulty lines, with values.",
    ),
    Tool(
        "start_debugging",
        starting.start,
        "Run one of program, module, test, command or configuration in a sandbox, until it stops, exits or "
        "listens. Pass breakpoints here. It also pauses at an uncaught exception or a failed test.",
    ),
    Tool(
        "attach",
        attaching.attach,
        "Debug a running program or a core file. stop_debugging leaves it running.",
        destructive=True,
    ),
    Tool(
        "restart_debugging",
        starting.restart,
        "Run it again with your edits, or run another test or program, keeping the breakpoints.",
        destructive=True,
    ),
    Tool("stop_debugging", starting.stop, "End the session and remove its sandbox.", destructive=True),
    Tool("list_sessions", starting.list_sessions, "List your sessions.", read_only=True),
    Tool(
        "get_status",
        execution.status,
        "Report where it is, waiting while it starts or runs. Never resumes.",
        read_only=True,
    ),
    Tool("set_breakpoints", breakpoints.set_breakpoints, "Add breakpoints, or change them by id."),
    Tool("remove_breakpoints", breakpoints.remove_breakpoints, "Remove breakpoints by ids, or all."),
    Tool(
        "list_breakpoints",
        breakpoints.list_breakpoints,
        "List breakpoints, with their hits and errors.",
        read_only=True,
    ),
    Tool("resume", execution.resume, "Continue or step, and report the next stop with its locals."),
    Tool(
        "pause", execution.pause, "Pause a running or hung program, and show where each thread and task is."
    ),
    Tool("get_stack", inspecting.get_stack, "Show call stacks, of a running program too.", read_only=True),
    Tool(
        "get_variables",
        inspecting.get_variables,
        "Read variables and their children without running any code.",
        read_only=True,
    ),
    Tool(
        "evaluate",
        inspecting.evaluate,
        "Run expressions or statements in a paused frame. Audited.",
        destructive=True,
    ),
    Tool(
        "set_variable", inspecting.set_variable, "Assign to a variable in a paused frame.", destructive=True
    ),
    Tool("read_output", reading.read_output, "Read the program's stdout and stderr.", read_only=True),
    Tool("read_source", reading.read_source, "Read a file as it runs, library files too.", read_only=True),
    Tool(
        "send_input",
        execution.send_input,
        "Write to its stdin or send it an HTTP request; report the response or the stop.",
    ),
    Tool(
        "query_recording",
        recordings.query_recording,
        "Ask a recorded run. calls: the tree, or a function's calls. call: one, line by "
        "line. history: a variable's values. origin: where a value, a variable or a failure came from. "
        "diff: where two runs part.",
        read_only=True,
    ),
)

# These are served over REST alone.
SHARING = by_name(
    Tool("list_shares", sharing.list_shares, "List who a session is shared with."),
    Tool("share", sharing.share, "Share a session."),
    Tool("unshare", sharing.unshare, "Stop sharing a session."),
)


def for_onlookers(*use_cases: Callable[[Call, Any], Awaitable[Any]]) -> list[Tool]:
    return [Tool(case.__name__, case, "", read_only=True, is_onlooking=True) for case in use_cases]


# These serve editors and the web console.
WATCHING = by_name(
    *for_onlookers(
        watching.watch,
        watching.look_at_stack,
        watching.look_at_threads,
        watching.look_at_variables,
        watching.look_at_output,
        watching.look_at_source,
        timeline.look_at_timeline,
        ended.look_at_ended,
        browsing.look_at_recordings,
        browsing.look_at_calls,
        browsing.look_at_lines,
        browsing.look_at_recording,
        walking.look_at_outline,
        walking.look_at_moment,
        walking.look_at_values,
        walking.look_at_origin,
        walking.look_at_hits,
        walking.look_at_recorded_source,
        walking.look_at_explanation,
    )
)
