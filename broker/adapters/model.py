"""The types that a driver and the rest of the broker exchange."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from broker.dap.codec import Message

ScopeKind = Literal["locals", "globals"]

# A `Pause`'s description. The debuggers inside sandboxes spell it the same.
TEST_FAILED = "test failed"


class Ask(Protocol):
    """Sends one request to the adapter on a caller's behalf, and returns the response's body."""

    async def __call__(self, command: str, arguments: Message, timeout: float = ...) -> Message: ...


@dataclass(frozen=True)
class Value:
    # `field`, `[3]` or `["key"]`. Joined to the parent's path, it makes a path that a caller can pass back.
    name: str
    # If None, the broker composes a preview from the children. Otherwise `…` must mark any omission.
    text: str | None
    type: str | None = None
    # 0 if it has no children.
    reference: int = 0
    # How many children it has, if that is known without listing them.
    size: int | None = None
    # Whether its children are numbered, and so asked for a page at a time.
    is_indexed: bool = False
    # Identifies the object across reads, if the adapter can, so that the broker detects cycles at once.
    identity: str | None = None
    # All the children, if the adapter sent them with the value. They are used only for previews.
    children: tuple["Value", ...] | None = None
    # For the driver's own use.
    handle: object = None


# Some of a value's children or a scope's variables, and how many there are in all.
Page = tuple[list[Value], int]


@dataclass(frozen=True)
class StackFrame:
    id: int
    function: str
    # The file's path in the sandbox.
    path: str
    line: int
    column: int = 1


@dataclass(frozen=True)
class Position:
    """The part of a thread's position that is needed to finish a step."""

    depth: int
    path: str
    line: int


@dataclass(frozen=True)
class Place:
    """A breakpoint as it is sent to an adapter, with only the options that the driver supports."""

    # The broker's number for it, or 0 if the adapter holds one breakpoint for all that are at this place.
    number: int
    path: str | None
    line: int | None
    function: str | None
    condition: str | None = None
    hit_count: int | None = None
    log: str | None = None


@dataclass(frozen=True)
class Binding:
    """How an adapter bound a breakpoint. If it is never verified, its file counts as never loaded."""

    id: int | None
    is_verified: bool
    line: int | None = None
    # Set only if the breakpoint can never bind. The caller sees it.
    error: str | None = None
    # False if the debugger verifies breakpoints in files that the program has not loaded.
    proves_loaded: bool = True


@dataclass(frozen=True)
class StepGuards:
    """What the recorder can do so as not to lose its next step. Each does nothing where it has no use."""

    # For a step from an error that runs on past the `catch`.
    break_in_catchers: Callable[[], Awaitable[None]]
    # For a step that runs every round of a loop that is all on one line.
    interrupt_if_slow: Callable[[], None]


@dataclass(frozen=True)
class Prefetched:
    """The stack and locals that an adapter sends with a recorded step, to save requests."""

    frames: list[StackFrame]
    depth: int
    # The top frame's locals.
    locals: list[Value] | None = None


@dataclass(frozen=True)
class Pause:
    thread: int
    reason: Literal["breakpoint", "step", "pause", "entry", "exception"]
    # For the headline, such as "uncaught exception" or TEST_FAILED.
    description: str | None = None
    # The error's type and message.
    exception: str | None = None
    # The adapter's ids of the breakpoints hit. If empty, the broker matches by location.
    breakpoints: tuple[int, ...] = ()
    # How many top frames are the runtime's code for raising errors. The caller never sees them.
    hidden_frames: int = 0
    # Where one connection serves several processes: the one that stopped, if it is not the first.
    process: str | None = None
    # The program cannot stay paused at this breakpoint. The hit is counted, logged and noted to the caller.
    is_brief: bool = False
    prefetched: Prefetched | None = None
    # From a debugger that tests breakpoints itself: the broker's numbers of those that stop the program.
    hit_numbers: tuple[int, ...] = ()


# For a stop that is not for the caller, `pass` resumes the program and any step, and `ignore` does nothing.
Verdict = Pause | Literal["pass", "ignore"]


@dataclass(frozen=True)
class Setup:
    """What a driver knows of the run."""

    workspace: str
    # `none`, `uncaught` or `raised`.
    exceptions: str
    # If true, and `exceptions` is not `none`, a failed assertion must stop the program.
    runs_tests: bool
    # A driver must arrange this stop in the program's own code, with the reason `entry`.
    stop_on_entry: bool
    # The `launch` or `attach` arguments, from the language's plan or from `startDebugging`.
    arguments: Message
    is_first_connection: bool
    # None unless the run is recorded. A stepped adapter must then list results among the locals.
    recording: Message | None = None


class Host(Protocol):
    """What a driver can ask of the run, and tell it."""

    def is_own(self, path: str) -> bool:
        """Whether a file in the sandbox is the project's, and not a library's."""

    async def read(self, path: str) -> list[str]:
        """The lines of a file in the sandbox, or none."""

    def recent_output(self) -> str:
        """The end of what the program has written, where a runtime may have left an error's message."""

    def print(self, text: str) -> None: ...

    def note(self, text: str) -> None: ...

    def unwatched(self, reason: str) -> None:
        """Reports that some code runs without breakpoints, so the broker cannot say a line never ran."""

    def identify(self, pid: int | None, name: str) -> None: ...

    def bound(self, binding: Binding) -> None: ...

    def loaded(self, path: str) -> None: ...

    def stopped(self, event: Message) -> None:
        """Reports a stop of the driver's own, instead of resuming. The event is passed to `explain`."""

    def counted(self, tally: Message) -> None:
        """Reports hit counts, from a debugger that counts them itself."""

    def failed(self, cause: str) -> None:
        """Marks the run to end as `failed` when the program exits."""

    def crashed(self, pid: int, error: str) -> None:
        """Reports an error that ends a process with no chance for its recorder to log it."""

    def exited(self, code: int | None, signal: str | None = None) -> None:
        """Reports the program's exit, for an adapter that `reports_exit`."""

    def terminated(self) -> None:
        """This connection's work is done: the broker calls the driver's `finish`, and closes it."""
