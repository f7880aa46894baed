"""The driver's state for Delve, which is saved so that another broker can take over."""

from dataclasses import dataclass, field

from broker.languages.go.delve.points import Point, Points


@dataclass
class DelveState:
    points: Points = field(default_factory=Points)
    pid: int | None = None
    has_filters: bool = False
    has_children: bool = False
    wants_pause: bool = False
    is_continuing: bool = True
    # The goroutine whose step Delve is still waiting to end.
    stepping: int | None = None
    is_leaving_library: bool = False
    # Whether a pause came within the recorder's code, and is stepping out of it.
    is_leaving_recorder: bool = False
    # Whether a call has been made since the program last stopped. Every goroutine runs during one.
    has_called: bool = False
    # Delve reports only one of several simultaneous breakpoint hits, and would run past these.
    unreported: list[tuple[int, Point]] = field(default_factory=list)
    # The goroutine whose fatal panic has already been reported.
    panicked: int | None = None
