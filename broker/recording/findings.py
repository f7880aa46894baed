"""What `explain_failure` finds."""

from dataclasses import dataclass, replace
from typing import Literal

from broker.recording.rows import Binding, Row, without_values

Verdict = Literal["wrong value", "error", "hang", "set-up", "passed", "unknown"]
Strength = Literal["strong", "fair", "weak"]


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    function: str
    code: str


@dataclass(frozen=True)
class Suspect(Place):
    # Where to look: `query_recording`'s `function` and `start`.
    call: str
    start: int | None
    # What the statement used, and what it wrote or returned.
    inputs: tuple[Binding, ...]
    outputs: tuple[Binding, ...]
    # Its values in a run that passed.
    when_passing: tuple[Binding, ...]
    # These quote no value, so strict inspection can show them.
    reasons: tuple[str, ...]
    strength: Strength
    # The moment of the recording at which it ran with those values.
    at: int | None = None


@dataclass(frozen=True)
class Suspicion:
    """The estimated chance that a line is the faulty one."""

    file: str
    line: int
    chance: float


@dataclass(frozen=True)
class Explanation:
    """It is stored with its recording, so a field may only be added, and with a default."""

    verdict: Verdict
    test: str | None = None
    # The statement that failed, or in which the run hung.
    place: Place | None = None
    message: str | None = None
    expected: str | None = None
    got: str | None = None
    # Where the two differ, if only a part does.
    part: str | None = None
    suspects: tuple[Suspect, ...] = ()
    # From the first suspect to the failure.
    chain: tuple[Row, ...] = ()
    # The first of the statements that a note in the chain stands for.
    left_out: tuple[Row, ...] = ()
    # The likeliest lines, the likeliest first.
    suspicions: tuple[Suspicion, ...] = ()
    # The moment of the failure.
    at: int | None = None
    # What else was found, such as the test that this one fails after.
    findings: tuple[str, ...] = ()
    # What was run and compared, and what could not be.
    evidence: tuple[str, ...] = ()
    # The ids of the failure's recording, and of a passing run's.
    recording: str | None = None
    passing_recording: str | None = None

    def without_values(self) -> "Explanation":
        """For strict inspection, which still shows a failure's message."""
        suspects = tuple(replace(one, inputs=(), outputs=(), when_passing=()) for one in self.suspects)
        chain, left_out = (tuple(without_values(rows)) for rows in (self.chain, self.left_out))
        return replace(
            self, expected=None, got=None, part=None, suspects=suspects, chain=chain, left_out=left_out
        )
