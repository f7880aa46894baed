"""What the broker needs to know about a debug adapter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from broker.adapters.driver import Driver
from broker.adapters.model import Host, Setup
from broker.supervisor.detach import DetachStep

COMMON_REQUESTS = frozenset(
    {
        "initialize", "configurationDone", "disconnect",
        "setBreakpoints", "setFunctionBreakpoints", "setExceptionBreakpoints",
        "continue", "next", "stepIn", "stepOut", "pause",
        "threads", "stackTrace", "scopes", "variables", "evaluate",
    }
)  # fmt: skip


@dataclass(frozen=True)
class Adapter:
    name: str
    driver: Callable[[Setup, Host], Driver]
    # `stdio`: the adapter's process speaks DAP on its stdin and stdout.
    # `listens`: it listens on the run's Unix socket, which is dialled again for each `startDebugging`.
    # `connects`: it connects to that socket, once for each process that it debugs.
    transport: Literal["stdio", "listens", "connects"]
    # Nothing else is sent to it: an unexpected request can hang or kill an adapter.
    requests: frozenset[str]
    start_request: Literal["launch", "attach"] = "launch"
    # Whether the exit code comes through the driver, the program not being a process that the broker started.
    reports_exit: bool = False
    # A pattern for the lines that the debugger itself writes into the program's output. They are dropped.
    noise: bytes | None = None
    # Whether the program records itself, told by `Setup.recording`. Else the broker steps through it.
    records_itself: bool = False
    # Makes the program print its stacks even when the adapter cannot answer.
    stack_dump_signal: str | None = None
    # For one that is attached: the supervisor says this to it before its connection or its process ends.
    detach_message: tuple[DetachStep, ...] = ()
