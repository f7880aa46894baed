"""All that the machine can ask for. `broker.controller.effects` does each, and reports back with an event."""

from dataclasses import dataclass
from typing import Literal

from broker.auth.identity import Caller
from broker.dap.codec import Message
from broker.run.state import Move, PauseRequest, State, Stop, TargetState, ThreadId


@dataclass(frozen=True)
class Examine:
    """Find out why the target stopped, and whether the caller is to see it. Leads to `Examined`."""

    target: str
    stop_id: str
    event: Message
    move: Move | None


@dataclass(frozen=True)
class Resume:
    """Go on from a stop. Leads to `TargetMoved`, and then to `Resumed` or `ResumeFailed`."""

    stop: Stop
    thread: ThreadId
    command: str
    # None when the broker skips a stop. A caller's own step first leads to `StepBegan`.
    caller: Caller | None = None


@dataclass(frozen=True)
class ReadPosition:
    """Find out how far an interrupted step has come. Leads to `PositionRead` or `ResumeFailed`."""

    stop: Stop
    move: Move


@dataclass(frozen=True)
class SendPause:
    request: PauseRequest


@dataclass(frozen=True)
class Disconnect:
    """Send `disconnect` to an adapter that has terminated. Leads to `Closed`."""

    target: str


@dataclass(frozen=True)
class Refuse:
    """Close a connection that came too late."""

    target: str


@dataclass(frozen=True)
class Timer:
    """Leads to `TimedOut`. It replaces an earlier timer with the same purpose and target."""

    purpose: Literal["connect", "drain", "children", "lost_debugger"]
    seconds: float
    # As it was when it closed.
    target: TargetState | None = None


@dataclass(frozen=True)
class Note:
    """For the caller's next reply."""

    text: str


@dataclass(frozen=True)
class MarkUnwatched:
    """From here on, no breakpoint can be said not to have been reached."""

    reason: str


@dataclass(frozen=True)
class ReadFailure:
    """See whether the output says that the run failed, as when no test matched. Leads to `FailureRead`."""


@dataclass(frozen=True)
class ReportDeadAdapter:
    """Read the end of the adapter's stderr. Leads to `Aborted`."""

    name: str


@dataclass(frozen=True)
class Reconnect:
    pass


@dataclass(frozen=True)
class Release:
    """Save the final state, close every connection, and kill the processes. It comes once, and last."""


Effect = (
    Examine | Resume | ReadPosition | SendPause | Disconnect | Refuse | Timer | Note | MarkUnwatched
    | ReadFailure | ReportDeadAdapter | Reconnect | Release
)  # fmt: skip
Transition = tuple[State, list[Effect]]
