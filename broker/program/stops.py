"""A thread of the program, and the stop that the caller is looking at."""

from dataclasses import dataclass, field

from broker.adapters.model import Value
from broker.program.target import Target
from broker.replies import Frame, Variable
from broker.run.state import Stop, ThreadId


@dataclass(frozen=True)
class Thread:
    target: Target
    id: int

    @property
    def key(self) -> ThreadId:
        return ThreadId(self.target.key, self.id)


@dataclass
class ShownStop:
    """The stop that a run is paused at, and what has been read there."""

    info: Stop
    thread: Thread
    # Whether any reply has told its owner of it.
    is_seen: bool = False
    # Its top frame, if it has one; None until somebody has looked.
    top: tuple[Frame, ...] | None = None
    # The adapter's frame ids, by thread and index.
    frame_ids: dict[tuple[Thread, int], int] = field(default_factory=dict)
    # For callers that know a variable by a number: its frame and path.
    handles: dict[int, tuple[int, str]] = field(default_factory=dict)
    # For editors, which know one by a number too: the value itself, since not every one has a path.
    opened: dict[int, tuple[Variable, Value]] = field(default_factory=dict)
    # The first report sets the rest, so that asking again says the same and runs nothing.
    detail: str | None = None
    earlier_locals: dict[str, str] | None = None
    continues_frame: bool = False
    watch: tuple[Variable, ...] | None = None
