"""What a driver and the rest of the broker say to each other."""

from dataclasses import dataclass
from typing import Literal, Protocol

from broker.dap.codec import Message

ScopeKind = Literal["locals", "globals"]

# A `Pause`'s description. The debuggers inside sandboxes spell it the same.
TEST_FAILED = "test failed"


class Ask(Protocol):
    """Sends one request to the adapter, in the name of whoever caused it. Returns the response's body."""

    async def __call__(self, command: str, arguments: Message, timeout: float = ...) -> Message: ...


@dataclass(frozen=True)
class Value:
    # `field`, `[3]` or `["key"]`: joined to its parent's, it makes a path that a caller can pass back.
    name: str
    # None has the broker compose a preview from the children. Otherwise `…` must mark whatever is left out.
    text: str | None
    type: str | None = None
    # 0 if it has no children.
    reference: int = 0
    # How many children it has, if that is known without listing them.
    size: int | None = None
    # Whether its children are numbered, and so asked for a page at a time.
    is_indexed: bool = False
    # The same for every sight of one object, if the adapter tells: the broker then sees a cycle at once.
    identity: str | None = None
    # All its children, if the adapter gave them along with it. They serve for a preview only.
    glimpse: tuple["Value", ...] | None = None
    # For the driver's own use.
    handle: object = None


@dataclass(frozen=True)
class StackFrame:
    id: int
    function: str
    # In the sandbox.
    path: str
    line: int
    column: int = 1


@dataclass(frozen=True)
class Position:
    """Where a thread is, as far as a step has to know."""

    depth: int
    path: str
    line: int


@dataclass(frozen=True)
class Place:
    """A breakpoint as an adapter is given it. It has only the options that the driver says it takes."""

    number: int
    path: str | None
    line: int | None
    function: str | None
    condition: str | None = None
    hit_count: int | None = None
    log: str | None = None


@dataclass(frozen=True)
class Binding:
    """What an adapter made of a breakpoint. One that is never verified counts as in a file never loaded."""

    id: int | None
    is_verified: bool
    line: int | None = None
    # Only for one that can never bind; it is shown to the caller.
    error: str | None = None


@dataclass(frozen=True)
class Glance:
    """What came with a recorded step, and need not be asked for."""

    frames: list[StackFrame]
    depth: int
    # Of the top frame.
    locals: list[Value] | None = None


@dataclass(frozen=True)
class Pause:
    thread: int
    reason: Literal["breakpoint", "step", "pause", "entry", "exception"]
    # For the headline, such as "uncaught exception" or TEST_FAILED.
    description: str | None = None
    # The error's type and message.
    exception: str | None = None
    # The adapter's ids. With none, the broker goes by the place.
    breakpoints: tuple[int, ...] = ()
    # How many frames on top are the runtime's machinery for raising. The caller never sees them.
    hidden_frames: int = 0
    # Where one connection serves several processes: the one that stopped, if it is not the first.
    process: str | None = None
    # For a breakpoint that the program cannot be kept at: it is counted and logged, and the caller is told.
    is_brief: bool = False
    glance: Glance | None = None
    # From a driver that `counts_hits`: the broker's own numbers of the breakpoints that stop the program.
    hit_numbers: tuple[int, ...] = ()


# A stop that is not for the caller: `pass` has the program go on, step and all; `ignore` does nothing.
Verdict = Pause | Literal["pass", "ignore"]


@dataclass(frozen=True)
class Setup:
    """What a driver knows of the run."""

    workspace: str
    # `none`, `uncaught` or `raised`.
    exceptions: str
    # If so, and `exceptions` is not `none`, a failed assertion must stop.
    runs_tests: bool
    # A driver must arrange this stop in the program's own code, with the reason `entry`.
    stop_on_entry: bool
    # Those of the start request, as the language planned them or `startDebugging` gave them.
    arguments: Message
    is_first_connection: bool
    # None unless the run is recorded. An adapter that is stepped is then to list results among the locals.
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
        """Some of the program runs where breakpoints do not hold, so no line can be said not to have run."""

    def identify(self, pid: int | None, name: str) -> None: ...

    def bound(self, binding: Binding) -> None: ...

    def loaded(self, path: str) -> None: ...

    def stopped(self, event: Message) -> None:
        """In place of a move: a stop that the adapter did not report. It comes back to `explain`."""

    def counted(self, tally: Message) -> None:
        """For a driver that `counts_hits`."""

    def failed(self, cause: str) -> None:
        """When the program ends, the run is to count as `failed`."""

    def exited(self, code: int | None, signal: str | None = None) -> None:
        """For an adapter that `reports_exit`."""

    def terminated(self) -> None:
        """This connection's work is done: the broker calls the driver's `finish`, and closes it."""
