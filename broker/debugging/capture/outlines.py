"""One source file of a stepped program: its statements, and the function that a frame is in."""

import re
from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from broker.debugging.capture import openings
from broker.recording.model import MODULE
from broker.recording.statements import first_line, statement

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
