"""Every DAP request that the broker will send: who may cause it, and whether it carries code."""

from collections.abc import Callable
from dataclasses import dataclass

from broker.auth.identity import Role
from broker.dap.codec import Message


@dataclass(frozen=True)
class Rule:
    role: Role
    # The caller-supplied code in a request's arguments, if it has any.
    code: Callable[[Message], str | None] = lambda _: None
    # Whether the request needs the program's thread, which an unfinished evaluate may still hold.
    needs_thread: bool = False


def _breakpoint_code(arguments: Message) -> str | None:
    parts = ("condition", "hitCondition", "logMessage")
    lines = [
        f"{point.get('name') or point['line']}: {part} {point[part]}"
        for point in arguments["breakpoints"]
        for part in parts
        if part in point
    ]
    return "\n".join(lines) or None


def _filter_code(arguments: Message) -> str | None:
    options = arguments.get("filterOptions", ())
    return "\n".join(option["condition"] for option in options if "condition" in option) or None


# An observer's request is also taken to change nothing, so no snapshot of the run is saved along with it.
# Which tools each role may call is in tools/registry.py.
_READ = Rule(Role.OBSERVER)
_CONTROL = Rule(Role.DEVELOPER)
_MOVE = Rule(Role.DEVELOPER, needs_thread=True)

RULES = {
    "initialize": _CONTROL,
    # The run starts and audits the process. These requests only configure its adapter.
    "launch": _CONTROL,
    "attach": _CONTROL,
    "disconnect": _CONTROL,
    "configurationDone": _CONTROL,
    "setExceptionBreakpoints": Rule(Role.DEVELOPER, _filter_code),
    "setBreakpoints": Rule(Role.DEVELOPER, _breakpoint_code),
    "setFunctionBreakpoints": Rule(Role.DEVELOPER, _breakpoint_code),
    "continue": _MOVE,
    "next": _MOVE,
    "stepIn": _MOVE,
    "stepOut": _MOVE,
    "pause": _CONTROL,
    "cancel": _CONTROL,
    "endRecording": _CONTROL,
    "tally": _READ,
    "threads": _READ,
    "stackTrace": _READ,
    "scopes": _READ,
    "variables": _READ,
    "exceptionInfo": _READ,
    "disassemble": _READ,
    "evaluate": Rule(Role.DEVELOPER, "{expression}".format_map, needs_thread=True),
    "setExpression": Rule(Role.DEVELOPER, "{expression} = {value}".format_map, needs_thread=True),
    "setVariable": Rule(Role.DEVELOPER, "{name} = {value}".format_map, needs_thread=True),
}

# What an adapter may ask of the broker.
REVERSE_REQUESTS = ("runInTerminal", "startDebugging")
