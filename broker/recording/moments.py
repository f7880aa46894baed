"""The jobs that walk a recording, and what they return.

A moment is the row of an event. A walk stands at a statement's first event, before the statement has run.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from broker.recording.jobs import Answer, Browse, Job
from broker.recording.rows import Binding

# `forward` and `back` go to the statement that ran next or last, in any call or thread.
Move = Literal[
    "forward", "back", "into", "over", "back_over", "out", "back_out",
    "continue", "reverse", "first", "last", "failure",
]  # fmt: skip
Reason = Literal["step", "breakpoint", "failure", "start", "end"]


@dataclass(frozen=True)
class Point:
    """A breakpoint: at a file's line, or at the first statement of a function's calls."""

    file: str | None = None
    line: int | None = None
    function: str | None = None
    from_hit: int = 1


@dataclass(frozen=True)
class Outline:
    id: str
    # The statements that can be walked. `lines` also counts those that were cut.
    steps: int
    lines: int
    calls: int
    notes: tuple[str, ...]
    # The depth of the deepest call in each of some equal parts of the run.
    depths: tuple[int, ...]
    # The steps at which something failed, and those that follow a cut.
    failures: tuple[int, ...]
    cuts: tuple[int, ...]
    is_explained: bool


@dataclass(frozen=True)
class ReadOutline(Browse[Outline]):
    id: str


@dataclass(frozen=True)
class RecordedValue:
    # Such as `order.items[3]`, and its last part.
    path: str
    name: str
    # None under strict inspection.
    value: str | None
    has_parts: bool
    # Whether it may have changed in a way that is not shown.
    may_be_older: bool = False
    parts: tuple["RecordedValue", ...] = ()


@dataclass(frozen=True)
class RecordedValues:
    values: tuple[RecordedValue, ...]


@dataclass(frozen=True)
class RecordedFrame:
    function: str
    call: int
    file: str
    line: int
    # The file's SHA-256, if the recording has all its text.
    digest: str | None
    # The statement that the call is in, and how many of the call's came before that.
    at: int
    index: int


@dataclass(frozen=True)
class Moment:
    at: int
    # Its place among the recording's statements, from 0.
    step: int
    reason: Reason
    # The indexes of the points that are here.
    hit: tuple[int, ...]
    thread: str | None
    # The innermost first.
    frames: tuple[RecordedFrame, ...]
    total_frames: int
    # The innermost frame's variables, and what its statement then writes, returns or raises.
    values: tuple[RecordedValue, ...]
    made: tuple[Binding, ...]
    error: str | None


@dataclass(frozen=True)
class Go(Browse[Moment]):
    """Starts `at` an event or at a `step`; with neither, at the failure or else the first statement."""

    at: int | None
    step: int | None
    move: Move | None
    points: tuple[Point, ...]


@dataclass(frozen=True)
class ReadValues(Browse[RecordedValues]):
    """A frame's variables, or the one value at `path` with its parts."""

    at: int
    frame: int
    path: str | None


@dataclass(frozen=True)
class FindOrigin(Browse[Answer]):
    at: int
    # A frame's number, for one of its variables; or a value that the statement `used` or `made`.
    of: int | Literal["used", "made"]
    path: str
    start: int | None
    room: int


@dataclass(frozen=True)
class PointHits:
    # How often each point was reached.
    hits: tuple[int, ...]


@dataclass(frozen=True)
class CountHits(Browse[PointHits]):
    points: tuple[Point, ...]


@dataclass(frozen=True)
class RecordedText:
    lines: tuple[str, ...]
    # If not, it has only the statements that ran, and its other lines are empty.
    is_whole: bool


@dataclass(frozen=True)
class ReadText(Browse[RecordedText]):
    name: str


@dataclass(frozen=True)
class StoreExplanation(Job[None]):
    file: Path
    json: str


@dataclass(frozen=True)
class ReadExplanation(Browse[str | None]):
    """Returns its JSON, if it has one."""
