"""Reads the expected and the actual value out of a test framework's message."""

import ast
import re
from contextlib import suppress
from typing import NamedTuple


class Compared(NamedTuple):
    expected: str
    got: str
    # False if the message only says that two values differ, as for `a == b`.
    is_ordered: bool = True


_ORDERED = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        # JUnit, TestNG, AssertJ and Hamcrest
        r"fExpected=(?P<expected>.*), fActual=(?P<got>.*)",
        r"expected: ?<(?P<expected>.*)> but was: ?<(?P<got>.*?)>?\Z",
        r"expected \[(?P<expected>.*)\] but found \[(?P<got>.*)\]",
        r"[Ee]xpected: (is )?(?P<expected>.*?)\s+but:? was:? (?P<got>.*)",
        # NUnit and MSTest
        r"Expected: (?P<expected>[^\n]*)\n *But was: (?P<got>[^\n]*)",
        r"Expected:<(?P<expected>.*)>\. Actual:<(?P<got>.*?)>\.",
        # Jest, testify, minitest, RSpec and xUnit
        r"(?i)expected(?: value)? *: (?P<expected>[^\n]*)\n\s*(?:received|actual|got) *: (?P<got>[^\n]*)",
        # Chai and Vitest
        r": expected (?P<got>.*?) to (?:deeply |strictly )?(?:equal|be) (?P<expected>.*?)(?: // .*)?\Z",
        # Node
        r"strictly (?:deep-)?equal:\n\n(?P<got>[^\n]*) !== (?P<expected>[^\n]*)",
        # PHPUnit
        r"asserting that (?P<got>.*) (?:is identical to|matches expected) (?P<expected>.*?)\.?\Z",
        # Go's conventions
        r"(?:\b[Gg]ot:?| =) (?P<got>.*?)[,;]?\s+(?:want|wanted|expected):? (?P<expected>.*)",
        r"\b(?:[Ww]ant|[Ee]xpected):? (?P<expected>.*?)[,;]?\s+(?:but )?got:? (?P<got>.*)",
    )
]
_UNORDERED = [
    re.compile(pattern)
    for pattern in (
        r"assert (?P<got>.*?) (?:==|is) (?!not )(?P<expected>.*)",
        r"AssertionError: (?:\w+ differ: )?(?P<got>.*?) != (?P<expected>.*)",
        r"left: (?P<got>.*)\n *right: (?P<expected>.*)",
    )
]
# A diff follows such a heading, with `-` before what was expected.
_DIFF = re.compile(r"(?:\+ actual - expected[^\n]*|- Expected[^\n]*\n\+ Received[^\n]*)\n\n(.*)", re.DOTALL)


def compared_in(message: str) -> Compared | None:
    if diff := _DIFF.search(message):
        lines = [line for line in diff[1].splitlines() if line.strip(" ^")]
        expected, got = (
            " ".join(line[1:].strip() for line in lines if line[0] in (" ", sign)) for sign in "-+"
        )
        return Compared(expected, got)
    for pattern in (*_ORDERED, *_UNORDERED):
        if found := pattern.search(message):
            return Compared(found["expected"].strip(), found["got"].strip(), pattern in _ORDERED)
    return None


def asserted_literal(code: str) -> str | None:
    """pytest shortens long values in its message, but the statement may have the expected one whole."""
    with suppress(SyntaxError, ValueError, TypeError):
        match ast.parse(code).body:
            case [ast.Assert(test=ast.Compare(ops=[ast.Eq()], comparators=[right]))]:
                return repr(ast.literal_eval(right))
    return None
