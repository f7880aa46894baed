"""Source files' functions and statements. Lines count from 1.

They are parsed in another process: a file can make a parser crash or take minutes, and the broker is shared.
"""

import json
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from broker.resources import PACKAGE

_LONGEST_SECONDS = 30
_LONGEST_TEXT = 240


class Function(NamedTuple):
    # This is empty for an anonymous function.
    name: str
    # The names of the classes, objects and functions that hold it.
    owners: list[str]
    # The lines of its name, its first statement and its end.
    head: int
    body: int
    last: int
    # The text that names its parameters.
    parameters: str


class Line(NamedTuple):
    # The first line of the enclosing statement. A block's statements are separate from its header.
    first_line: int
    # The text from this line to the end of that statement.
    text: str
    is_in_finally: bool = False
    # This is set if the line begins with `return`, and is empty for a bare `return`.
    returned_expression: str | None = None


@dataclass(frozen=True)
class ParsedFile:
    """If a file could not be parsed, each line counts as a statement and there are no functions."""

    lines: Sequence[str]
    # In the order in which they begin.
    functions: list[Function] = field(default_factory=list)
    # Where a script's own code begins to run.
    first_statement: int | None = None
    described: Mapping[int, Line] = field(default_factory=dict)
    # The modules that it loads, in JavaScript and TypeScript.
    imports: list[str] = field(default_factory=list)

    def line(self, number: int) -> Line:
        is_there = 0 < number <= len(self.lines)
        found = self.described.get(number) or Line(number, self.lines[number - 1].strip() if is_there else "")
        return found._replace(
            text=found.text[:_LONGEST_TEXT] + ("…" if len(found.text) > _LONGEST_TEXT else "")
        )


def parse(
    files: Mapping[str, Sequence[str]], wanted: Mapping[str, Collection[int]] | None = None
) -> dict[str, ParsedFile]:
    """`files` has each file's lines, and `wanted` the line numbers to describe. This blocks."""
    parsed = {file: ParsedFile(lines) for file, lines in files.items()}
    questions = [(file, lines, list((wanted or {}).get(file, ()))) for file, lines in files.items() if lines]
    deadline = time.monotonic() + _LONGEST_SECONDS
    while questions and (seconds := deadline - time.monotonic()) > 0:
        answers = _ask(questions, seconds)
        for (file, lines, numbers), answer in zip(questions, answers, strict=False):
            functions, first_statement, described, imports = json.loads(answer)
            by_number = dict(zip(numbers, map(Line._make, described), strict=False))
            parsed[file] = ParsedFile(
                lines, [Function(*function) for function in functions], first_statement, by_number, imports
            )
        questions = questions[len(answers) + 1 :]  # skip the file that the parser failed on
    return parsed


def _ask(questions: object, seconds: float) -> list[bytes]:
    command = [sys.executable, "-m", "broker.syntax"]
    given = json.dumps(questions).encode()
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, cwd=PACKAGE.parent, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired as late:
        return (late.stdout or b"").split(b"\n")[:-1]
    return done.stdout.split(b"\n")[:-1]
