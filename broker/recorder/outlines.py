"""One source file of a stepped program: its statements, and the function that a frame is in."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from broker.recorder import names
from broker.syntax.files import parse

_LONGEST_FUNCTION, _NEAR_LINES = 500, 15
_THROW = re.compile(r"\s*throw\b")
_CATCH = re.compile(r"\bcatch\s*\(")


class Definition(NamedTuple):
    name: str
    line: int
    # The text that names its parameters.
    parameters: str = ""


class Outline:
    def __init__(self, file: str, lines: Sequence[str]) -> None:
        """Blocks while the file is parsed."""
        self.file = file
        self._parsed = parse({file: lines}, {file: range(1, len(lines) + 1)})[file]
        self._by_head = {function.head: function for function in reversed(self._parsed.functions)}
        self._line = cache(self._parsed.line)
        self.definition = cache(self._definition)

    def statement(self, line: int) -> str:
        return self._line(line).text

    def first_line(self, line: int) -> int:
        return self._line(line).first_line

    def first_lines(self) -> list[int]:
        """For each line. It is 0 where there is only the end of a block, or the head of a function."""
        starts = map(self.first_line, range(1, len(self._parsed.lines) + 1))
        return [
            0 if self.is_only_head(start) or names.is_only_closing(self.statement(start)) else start
            for start in starts
        ]

    def is_in_finally(self, line: int) -> bool:
        return self._line(line).is_in_finally

    def returned_expression(self, line: int) -> str | None:
        return self._line(line).returned_expression

    def is_only_head(self, line: int) -> bool:
        """Whether the statement there declares a function, and has none of its body."""
        function = self._by_head.get(line)
        return function is not None and self.first_line(function.body) != self.first_line(line)

    def resume_lines(self, head: int, line: int) -> Iterator[int]:
        """Yields the lines where the function at `head` may continue if stepping loses it at `line`."""
        lines, first = self._parsed.lines, max(head + 1, line - _NEAR_LINES, 2)
        function = self._by_head.get(head)
        last = function.last if function and function.last >= line else len(lines)
        for number in range(first, min(line + _LONGEST_FUNCTION, last + 1)) if head > 0 else ():
            text, is_near = lines[number - 1], line != number <= line + _NEAR_LINES
            # The debugger would move a breakpoint off an unreachable line, and stop twice on another.
            is_dead = names.is_only_closing(text) and _THROW.match(lines[number - 2])
            if text.strip() and not is_dead and (is_near or _CATCH.search(lines[number - 2] + text)):
                yield number

    def _definition(self, function: str, line: int) -> Definition:
        name = names.last_name(function)
        around = [outer for outer in reversed(self._parsed.functions) if outer.head <= line <= outer.last]
        found = next((outer for outer in around if name and outer.name == name), next(iter(around), None))
        return Definition(function[:200], *((found.head, found.parameters) if found else (1, "")))
