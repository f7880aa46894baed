"""What the broker asks of a worker, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from broker.recording.findings import Explanation
from broker.recording.rows import Row
from broker.redaction.redactor import Secrets

T = TypeVar("T")


class Job(Generic[T]):
    """`T` is its result."""


@dataclass(frozen=True)
class Browse(Job[T]):
    """One of a person's many questions about a file, which the worker keeps open for the next."""

    file: Path


@dataclass(frozen=True)
class Question:
    view: str
    room: int = 0
    # Whether the view was left out, so that another may suit better.
    is_implied: bool = False
    function: str | None = None
    call: int | None = None
    variable: str | None = None
    value: str | None = None
    # The other recording's id.
    other: str | None = None
    start: int | None = None


@dataclass(frozen=True)
class Answer:
    view: str
    # These include what was cut from the recording.
    lines: int
    calls: int
    notes: tuple[str, ...]
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Survey:
    # The paths of the source files that ran, and the words of `record` that matched.
    files: list[str]
    words: set[str]


@dataclass(frozen=True)
class ReadSites(Job[Survey]):
    folder: Path


@dataclass(frozen=True)
class Build(Job[tuple[Answer, Secrets]]):
    """Makes `file` from a folder of recorders' files. The answer is the call tree."""

    folder: Path
    file: Path
    workspace: str
    # The lines of each source file.
    texts: Mapping[str, Sequence[str]]
    secrets: Secrets
    notes: Sequence[str]
    # The errors that ended processes and that their recorders could not log, by pid.
    crashes: Mapping[str, str]
    # The words of `record` that pick calls by their arguments.
    picks: Sequence[str]
    room: int


@dataclass(frozen=True)
class Ask(Job[Answer]):
    file: Path
    question: Question
    other: Path | None = None


@dataclass(frozen=True)
class Branch:
    row: Row
    # The number of calls that it made, directly or indirectly.
    beneath: int


@dataclass(frozen=True)
class Branches:
    id: str
    lines: int
    calls: int
    notes: tuple[str, ...]
    branches: tuple[Branch, ...]
    start: int
    total: int


@dataclass(frozen=True)
class ListBranches(Browse[Branches]):
    id: str
    question: Question


@dataclass(frozen=True)
class Ancestor:
    """One call on the way down to another, and its place among its caller's."""

    function: str
    call: int
    index: int


@dataclass(frozen=True)
class Statement:
    row: Row
    callees: tuple[Row, ...]
    total_callees: int
    follows_cut: bool


@dataclass(frozen=True)
class Statements:
    heading: Row
    path: tuple[Ancestor, ...]
    statements: tuple[Statement, ...]
    start: int
    total: int


@dataclass(frozen=True)
class ListStatements(Browse[Statements]):
    question: Question


class TestId(NamedTuple):
    file: str
    line: int
    name: str


class TestRun(NamedTuple):
    id: TestId
    has_failed: bool


@dataclass(frozen=True)
class Contents:
    lines: int
    # In the order that they ran.
    tests: tuple[TestRun, ...]
    functions: tuple[str, ...]
    # Whether the last test is only a small part of the run, as when a time limit ends a long suite.
    is_progressing: bool = False


@dataclass(frozen=True)
class ListTests(Job[Contents]):
    file: Path


@dataclass(frozen=True)
class NameTests(Job[dict[str, list[str]]]):
    """Given each file's text, returns what may follow its `::` in `test`."""

    texts: Mapping[str, str]


@dataclass(frozen=True)
class Experiment:
    """An edit of one statement, to see whether the test then passes."""

    file: str
    line: int
    # What it does, as in "the test passes with …".
    change: str
    # Whether it forces a branch, which often passes by chance.
    is_coarse: bool
    # The file's whole text after it.
    text: str = field(repr=False)
    # Whether tests that passed fail with it. None if that was not tried.
    breaks_others: bool | None = None


@dataclass(frozen=True)
class Evidence:
    """What is known of a failure besides its recording."""

    is_hang: bool = False
    is_flaky: bool = False
    # What follows `::` in `test`.
    test_name: str | None = None
    # The tests that the caller asked about, if others ran too.
    tests: frozenset[TestId] = frozenset()
    # Recordings of other tests, and of a run that passed and is most like this one.
    others: tuple[Path, ...] = ()
    twin: Path | None = None
    # How to speak of that run, as in "differs from …".
    twin_title: str = ""
    # The test that this one fails after.
    after: TestId | None = None
    # By file and number, the lines that have changed; and since when, as in "changed since …".
    changed: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    changed_since: str = ""
    # The experiments with which the test passed.
    successes: tuple[Experiment, ...] = ()


class Lead(NamedTuple):
    """A statement that is worth an experiment."""

    file: str
    line: int
    # The lines that ran next in the same call. 0 is for none.
    next_lines: tuple[int, ...]


@dataclass(frozen=True)
class Analysis:
    explanation: Explanation
    # Likeliest first.
    leads: tuple[Lead, ...] = ()
    # Other tests that wrote what the failure depends on, the nearest first.
    writers: tuple[TestId, ...] = ()
    passing_tests: int = 0
    failures: int = 0


@dataclass(frozen=True)
class Explain(Job[Analysis]):
    file: Path
    evidence: Evidence


@dataclass(frozen=True)
class PlanExperiments(Job[list[Experiment]]):
    # The text of each file that `leads` has.
    texts: Mapping[str, str]
    leads: Sequence[Lead]


@dataclass(frozen=True)
class EmptyTests(Job[str]):
    """Returns the file's text, with those tests returning at once."""

    file: str
    text: str
    tests: Sequence[TestId]


@dataclass(frozen=True)
class KeepNearestTests(Job[str]):
    """Returns the file's text, with the tests that are least like the failing one returning at once."""

    file: str
    text: str
    # What the failing test ran and, if it is in another file, its own text.
    words: Sequence[str]
    # Its line if it is in this file, or else 0.
    own_line: int
    is_hang: bool
