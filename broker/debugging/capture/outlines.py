"""One source file of a stepped program: its statements, and the function that a frame is in."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from broker.debugging.capture import openings
from broker.recording.model import MODULE
from broker.recording.statements import first_line, statement

_LONGEST_CLAUSE, _LONGEST_FUNCTION, _NEAR_LINES = 50, 500, 15
_FINALLY = re.compile(r"[\s}]*(finally|ensure)\b")
_THROW = re.compile(r"\s*throw\b")
_CATCH = re.compile(r"\bcatch\s*\(")
_TOP_LEVEL = re.compile(r"<main>|<top \(required\)>|\{main\}|(require|include)(_once)?")


class Definition(NamedTuple):
    name: str
    line: int
    # The text that names its parameters.
    parameters: str = ""


class Outline:
    def __init__(self, file: str, lines: Sequence[str]) -> None:
        self.file = file
        self.statement = cache(partial(statement, lines))
        self.first_line = cache(partial(first_line, lines))
        self.definition = cache(self._definition)
        self._lines = lines

    def is_in_finally(self, line: int) -> bool:
        indent = sys.maxsize
        for text in filter(str.strip, reversed(self._lines[max(line - _LONGEST_CLAUSE, 0) : line])):
            if _indent(text) < indent and _FINALLY.match(text):
                return True
            indent = min(indent, _indent(text))
        return False

    def landings(self, head: int, line: int) -> Iterator[int]:
        """Where the function that begins at `head` might go on, if it is lost sight of at `line`."""
        lines, first = self._lines, max(head + 1, line - _NEAR_LINES, 2)
        for number in range(first, min(line + _LONGEST_FUNCTION, len(lines) + 1)) if head > 0 else ():
            text, is_near = lines[number - 1], line != number <= line + _NEAR_LINES
            # A breakpoint on a line that is never reached would be moved, and stop twice on another.
            is_dead = openings.is_only_closing(text) and _THROW.match(lines[number - 2])
            if text.strip() and not is_dead and (is_near or _CATCH.search(lines[number - 2] + text)):
                yield number
            if number > line and text.lstrip()[:1] == "}" and _indent(text) <= _indent(lines[head - 1]):
                return

    @cached_property
    def _openings(self) -> list[int]:
        return list(openings.openings(self._lines))

    def _definition(self, function: str, line: int, is_first_in_file: bool) -> Definition:
        lines, name = self._lines, openings.last_name(function)
        is_unindented = 0 < line <= len(lines) and not lines[line - 1][:1].isspace()
        # JavaScript gives a file's own code no name.
        if _TOP_LEVEL.fullmatch(function) or (
            function == "<anonymous>" and is_unindented and is_first_in_file
        ):
            return Definition(MODULE, 1)
        above = [each for each in reversed(self._openings) if each <= line + 1]
        named = ((openings.head_of(lines, each, name), each) for each in above)
        nearest = next((each for each in above if each <= line), 1)
        head, opening = next(((head, at) for head, at in named if head), (nearest, nearest))
        return Definition(
            function[:200], head, openings.parameters(" ".join(lines[head - 1 : opening]), name)
        )


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
