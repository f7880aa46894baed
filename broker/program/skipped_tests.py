"""Folds a test runner's list of the tests that it skipped, which can bury all that matters."""

import re
from dataclasses import replace

from broker.program.output import OutputBuffer
from broker.replies import Output

# As Jest, Vitest, node:test, TAP, pytest and Go write them.
_SKIPPED = r"[ \t]*(?:○ skipped |↓ |\N{SMALL HYPHEN-MINUS} |ok \d+ .*# SKIP|\S+ SKIPPED|--- SKIP: ).*\n"
_LIST = re.compile(rf"(?m)(?:^{_SKIPPED}){{5,}}")
_LINES_SEARCHED, _BYTES_SEARCHED = 20_000, 1024 * 1024


def tail_without_skipped(buffer: OutputBuffer, lines: int, room: int, since: int) -> Output:
    usual = buffer.tail(lines, room, since)
    if not _LIST.search(usual.text):
        return usual
    text = buffer.tail(_LINES_SEARCHED, _BYTES_SEARCHED, since).text
    kept = _LIST.sub(_count, text).splitlines(keepends=True)[-lines:]
    while len(kept) > 1 and len("".join(kept).encode()) > room:
        del kept[0]
    return replace(usual, text="".join(kept))


def _count(listed: re.Match[str]) -> str:
    return f"[{len(listed[0].splitlines())} skipped tests]\n"
