"""Statements in source text, told from its brackets alone, so that one rule serves every language."""

import re
from collections.abc import Sequence

_MOST_LINES = 8
_LONGEST = 240
_NOT_CODE = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?://|# ).*""")
_LOOP = re.compile(r"(async )?(for|foreach|while|until|loop|do)\b|.*\bdo\s*\|.*\|$")
_OPENS_A_BLOCK = re.compile(r"(\{|\bdo)\s*(\|.*\|)?\s*$")
_OPENS_A_LITERAL = re.compile(r"([=(\[,]|\breturn)\s*\{\s*$")


def bare(line: str) -> str:
    """Without its strings and its comment."""
    return _NOT_CODE.sub("", line).strip()


def is_loop_head(code: str) -> bool:
    return _LOOP.match(bare(code)) is not None


def last_line(lines: Sequence[str], first: int) -> int:
    depth = 0
    for number in range(first, min(first + _MOST_LINES, len(lines) + 1)):
        code = bare(lines[number - 1])
        if _OPENS_A_BLOCK.search(code) and not _OPENS_A_LITERAL.search(code):
            return number
        depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
        if depth <= 0 and not code.endswith("\\"):
            return number
    return min(first + _MOST_LINES - 1, len(lines))


def first_line(lines: Sequence[str], line: int) -> int:
    """Of the statement that the line is a part of."""
    earlier = range(max(line - _MOST_LINES + 1, 1), line)
    return next((first for first in earlier if last_line(lines, first) >= line), line)


def statement(lines: Sequence[str], first: int) -> str:
    if not 0 < first <= len(lines):
        return ""
    text = " ".join(each[:_LONGEST].strip() for each in lines[first - 1 : last_line(lines, first)])
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
