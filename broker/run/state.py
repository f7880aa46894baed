"""The states of a run. Each is a frozen value that holds only what is true in that state.

    Preparing → Launching → Running ⇄ Paused
                    └──────────┴────────┴─→ Draining → Exited | Failed

    Running | Paused | Draining → Reconnecting → the state that was saved

Any state can also be aborted, straight to `Exited` or `Failed`. docs/architecture.md has the table of moves.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Discriminator

from broker.adapters.model import Position
from broker.auth.identity import Caller
from broker.replies import Status
from broker.sandboxes.spawned import Exit
from broker.serialising import RawJson


@dataclass(frozen=True)
class ThreadId:
    # The key of its target. Each process numbers its own threads.
    target: str
    id: int


@dataclass(frozen=True)
class Stop:
    """What the broker has made of a `stopped` event."""

    id: str
    thread: ThreadId
    reason: str
    description: str | None = None
    exception: str | None = None
    # The numbers of the breakpoints that were hit.
    breakpoints: tuple[int, ...] = ()
    # Whether one of them is the `until` of a resume.
    is_until: bool = False
    # Whether all of them have been removed since.
    is_obsolete: bool = False
    hidden_frames: int = 0
    process: str | None = None
    # Set if the caller is not to see it, as at a logpoint: the DAP request with which the program goes on.
    skip_with: str | None = None


@dataclass(frozen=True)
class Move:
    """A `continue` or a step that a caller asked for, until it ends in a stop that they are shown."""

    caller: Caller
    command: str
    thread: ThreadId
    # How many more times it is to be done.
    repeats: int = 0
    # Where a step began, if its driver can tell.
    origin: Position | None = None
    # An adapter forgets its step at any stop, even one that is skipped. The machine then finishes the step.
    was_interrupted: bool = False

    @property
    def is_step(self) -> bool:
        return self.command != "continue"


@dataclass(frozen=True)
class PauseRequest:
    caller: Caller
    target: str
    thread: int | None = None
    # It is sent only while the target moves, since an adapter drops a pause that finds it stopped.
    is_sent: bool = False
    # Nobody waits for it any more, so the stop that it may still cause is skipped.
    is_abandoned: bool = False


@dataclass(frozen=True)
class Moving:
    kind: Literal["moving"] = "moving"


@dataclass(frozen=True)
class Examining:
    """The target has stopped, and the broker is finding out why."""

    stop_id: str
    event: RawJson
    # Whether the broker has begun to evaluate breakpoints' conditions, which must never be done twice.
    is_testing: bool = False
    kind: Literal["examining"] = "examining"


@dataclass(frozen=True)
class Stopped:
    """`for_caller`: shown, or waiting to be. `held`: for a look at its stack. Else it is about to move."""

    stop: Stop
    kind: Literal["for_caller", "held", "skipping", "resuming"]


Activity = Annotated[Moving | Examining | Stopped, Discriminator("kind")]


@dataclass(frozen=True)
class Identity:
    pid: int | None = None
    name: str = ""

    @property
    def title(self) -> str:
        return f"process {self.pid} ({self.name})" if self.pid else self.name or "the program"


@dataclass(frozen=True)
class TargetState:
    """One connection to the adapter, which is usually one debugged process."""

    key: str
    # False for a connection that only announces others.
    can_stop: bool = True
    # Else its debugger is a process apart, which may outlive the program or die before it.
    runs_in_program: bool = False
    identity: Identity = Identity()
    activity: Activity = Moving()
    # A pause of the broker's own, to read the stack of a running program.
    hold: PauseRequest | None = None
    # Whether its adapter has said that its work is done.
    is_terminated: bool = False
    is_closed: bool = False


@dataclass(frozen=True)
class Debugger:
    """What the end of a run has to know of its adapter."""

    name: str
    # Whether the exit code comes from the adapter, and not from a process that the broker started.
    reports_exit: bool = False
    # Whether each process makes its own connection, and so can close it and run on.
    is_optional: bool = False


@dataclass(frozen=True)
class Processes:
    """What is known of the program's processes and connections, which come and go in any order."""

    debugger: Debugger
    # In the order that they connected. The first few are kept after they have closed.
    targets: tuple[TargetState, ...] = ()
    # False for a program that is attached to.
    has_main: bool = False
    main_pid: int | None = None
    exit: Exit | None = None
    output_has_ended: bool = False
    adapter_has_exited: bool = False

    @property
    def connected(self) -> list[TargetState]:
        return [target for target in self.targets if not target.is_closed]

    @property
    def survivors(self) -> list[TargetState]:
        """The targets that may have more to say once the main process has exited."""
        stoppable = (target for target in self.connected if target.can_stop)
        return [target for target in stoppable if target.runs_in_program or not self.is_main(target)]

    @property
    def was_debugged(self) -> bool:
        return any(target.can_stop for target in self.targets)

    def find(self, key: str) -> TargetState | None:
        """Only while it is connected."""
        return next((target for target in self.targets if target.key == key and not target.is_closed), None)

    def is_main(self, target: TargetState) -> bool:
        if target.runs_in_program:
            return self.has_main and target.identity.pid == self.main_pid
        return target.key == next((other.key for other in self.targets if other.can_stop), None)

    def is_vital(self, target: TargetState) -> bool:
        """Whether the run cannot be debugged without it."""
        return self.is_main(target) or (target.key == self.targets[0].key and not target.runs_in_program)

    def with_target(self, changed: TargetState) -> "Processes":
        targets = tuple(changed if target.key == changed.key else target for target in self.targets)
        return replace(self, targets=targets)


@dataclass(frozen=True)
class Preparing:
    """The sandbox is being made ready: image, dependencies, files and build."""

    progress: str
    kind: Literal["preparing"] = "preparing"


@dataclass(frozen=True)
class Launching:
    """The program has been started, and no debugger has finished its handshake."""

    processes: Processes
    # A command such as `gradlew test` may build for minutes before it starts what is to be debugged.
    seconds_allowed: float
    seconds_waited: int = 0
    seconds_idle: int = 0
    output_bytes: int = 0
    kind: Literal["launching"] = "launching"


@dataclass(frozen=True)
class Running:
    processes: Processes
    move: Move | None = None
    pause: PauseRequest | None = None
    # The stops of other processes, which wait for a step to end.
    waiting: tuple[Stop, ...] = ()
    kind: Literal["running"] = "running"


@dataclass(frozen=True)
class Paused:
    """The caller sees one stop at a time. A process that stops meanwhile waits its turn."""

    processes: Processes
    stop: Stop
    waiting: tuple[Stop, ...] = ()
    kind: Literal["paused"] = "paused"


# A program can stop before its debugger's handshake has been answered.
Stoppable = Launching | Running | Paused


@dataclass(frozen=True)
class Draining:
    """The main process has exited. Its last output, or a child that it has just started, may still arrive."""

    # Callers no longer see it. It goes on taking stops, so that none is lost if a child revives the run.
    before: Annotated[Stoppable, Discriminator("kind")]
    exit: Exit
    checks: int = 0
    kind: Literal["draining"] = "draining"

    @property
    def processes(self) -> Processes:
        return self.before.processes


@dataclass(frozen=True)
class Exited:
    detail: str
    # None if the program did not end by itself.
    exit: Exit | None = None
    kind: Literal["exited"] = "exited"


@dataclass(frozen=True)
class Failed:
    detail: str
    exit: Exit | None = None
    kind: Literal["failed"] = "failed"


@dataclass(frozen=True)
class Reconnecting:
    """The link to the sandbox is being made again. The sandbox has the state to go on from."""

    progress: str = "reconnecting to its sandbox"
    kind: Literal["reconnecting"] = "reconnecting"


Live = Stoppable | Draining
Over = Exited | Failed
State = Annotated[Preparing | Live | Over | Reconnecting, Discriminator("kind")]


def status_of(state: State) -> Status:
    """What a caller is told. Callers know fewer states than the machine has."""
    match state:
        case Preparing() | Launching() | Reconnecting() | Draining(before=Launching()):
            return "starting"
        case Running() | Draining():
            return "running"
        case Paused() | Exited() | Failed():
            return state.kind


def detail_of(state: State) -> str | None:
    if isinstance(state, Preparing | Reconnecting):
        return state.progress
    if isinstance(state, Over):
        return state.detail
    return "starting the program" if status_of(state) == "starting" else None
