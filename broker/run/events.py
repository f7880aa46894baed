"""All that can happen to a run. `target` is always the key of a connection to the adapter."""

from dataclasses import dataclass
from typing import Literal

from broker.adapters.model import Position
from broker.auth.identity import Caller
from broker.dap.codec import Message
from broker.run.effects import Timer
from broker.run.state import Debugger, Identity, Move, Over, State, Stop, TargetState, ThreadId
from broker.sandboxes.spawned import Exit

# From the session.


@dataclass(frozen=True)
class Progressed:
    text: str


@dataclass(frozen=True)
class Launched:
    """The program's processes are about to be started."""

    debugger: Debugger
    seconds_allowed: float


@dataclass(frozen=True)
class Aborted:
    outcome: Over


@dataclass(frozen=True)
class LinkLost:
    reason: str


@dataclass(frozen=True)
class Restored:
    saved: State


# From a caller.


@dataclass(frozen=True)
class ResumeRequested:
    caller: Caller
    command: str
    thread: ThreadId
    repeats: int = 0


@dataclass(frozen=True)
class PauseRequested:
    caller: Caller
    target: str
    thread: int | None = None


@dataclass(frozen=True)
class HoldRequested:
    """These targets are to keep still while their stacks are read."""

    caller: Caller
    targets: tuple[str, ...]


@dataclass(frozen=True)
class HoldReleased:
    pass


@dataclass(frozen=True)
class BreakpointsChanged:
    # The numbers of those that are set now.
    active: frozenset[int]


# From the sandbox's processes. Each may be told more than once.


@dataclass(frozen=True)
class ProgramStarted:
    pid: int | None


@dataclass(frozen=True)
class ProgramExited:
    exit: Exit


@dataclass(frozen=True)
class OutputEnded:
    pass


@dataclass(frozen=True)
class AdapterExited:
    pass


# From a connection to the adapter.


@dataclass(frozen=True)
class Connected:
    target: TargetState


@dataclass(frozen=True)
class Identified:
    target: str
    identity: Identity


@dataclass(frozen=True)
class Configured:
    target: str


@dataclass(frozen=True)
class TargetStopped:
    target: str
    stop_id: str
    event: Message


@dataclass(frozen=True)
class TargetMoved:
    """A request that moves it is being sent. A driver may send one of its own accord."""

    target: str


@dataclass(frozen=True)
class Terminated:
    target: str


@dataclass(frozen=True)
class Closed:
    target: str
    # Set if the broker closed it because the adapter misbehaved.
    problem: str | None = None


# What came of an effect.


@dataclass(frozen=True)
class ConditionsBegun:
    target: str


@dataclass(frozen=True)
class Examined:
    target: str
    stop_id: str
    # None for an event that was no stop at all.
    stop: Stop | None


@dataclass(frozen=True)
class StepBegan:
    target: str
    origin: Position


@dataclass(frozen=True)
class PositionRead:
    stop: Stop
    move: Move
    position: Position | None


@dataclass(frozen=True)
class Resumed:
    target: str


@dataclass(frozen=True)
class ResumeFailed:
    stop: Stop
    was_skipping: bool
    # `unanswered` means that the request may still take effect.
    how: Literal["refused", "unanswered", "other"]
    message: str


@dataclass(frozen=True)
class TimedOut:
    """With what the program was doing at that moment."""

    timer: Timer
    is_busy: bool = False
    output_bytes: int = 0


@dataclass(frozen=True)
class FailureRead:
    failure: str | None


StopEvent = (
    ResumeRequested | PauseRequested | HoldRequested | HoldReleased | BreakpointsChanged | TargetStopped
    | TargetMoved | ConditionsBegun | Examined | StepBegan | PositionRead | Resumed | ResumeFailed
)  # fmt: skip
ProcessEvent = (
    ProgramStarted | ProgramExited | OutputEnded | AdapterExited | Connected | Identified | Configured
    | Terminated | Closed | TimedOut | FailureRead
)  # fmt: skip
Event = Progressed | Launched | Aborted | LinkLost | Restored | StopEvent | ProcessEvent
