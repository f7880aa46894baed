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
    # Whether any reply has shown this stop to the session's owner.
    is_seen: bool = False
    # The top frame, or empty if there is none. It is None until the stack has been read.
    top: tuple[Frame, ...] | None = None
    # The adapter's frame ids, by thread and index.
    frame_ids: dict[tuple[Thread, int], int] = field(default_factory=dict)
    # The frame and path of each variable, for callers that refer to variables by number.
    handles: dict[int, tuple[int, str]] = field(default_factory=dict)
    # Editors also refer to variables by number. The value is kept, since not every value has a path.
    opened: dict[int, tuple[Variable, Value]] = field(default_factory=dict)
    # The first report sets the fields below, so that a repeated report is the same and runs no code.
    detail: str | None = None
    earlier_locals: dict[str, str] | None = None
    continues_frame: bool = False
    watch: tuple[Variable, ...] | None = None
