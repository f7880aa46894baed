"""What the broker asks of a worker, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from broker.recording.rows import Row
from broker.redaction.redactor import Secrets

T = TypeVar("T")


class Job(Generic[T]):
    """`T` is its result."""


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
class ListBranches(Job[Branches]):
    file: Path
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
class ListStatements(Job[Statements]):
    file: Path
    question: Question
