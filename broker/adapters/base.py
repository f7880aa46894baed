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
    # Only these requests are sent, since an unexpected one can hang or kill an adapter.
    requests: frozenset[str]
    start_request: Literal["launch", "attach"] = "launch"
    # Whether the driver reports the exit code, because the broker did not start the program's process.
    reports_exit: bool = False
    # A pattern for the lines that the debugger itself writes into the program's output. They are dropped.
    noise: bytes | None = None
    # Whether the program records itself, configured by `Setup.recording`. If not, the broker steps it.
    records_itself: bool = False
    # Makes the program print its stacks even when the adapter cannot answer.
    stack_dump_signal: str | None = None
    # When attached, the supervisor sends this to the adapter before its connection or process ends.
    detach_message: tuple[DetachStep, ...] = ()
