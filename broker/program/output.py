"""What a run has written: the newest bytes, kept raw so that a secret learned later is masked too."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from copy import copy
from typing import Any

import re2

from broker.redaction.printable import printable
from broker.redaction.redactor import Redactor
from broker.replies import Output

# Text is masked with this much context on each side, enough to hold the rest of a private key.
_CONTEXT_BYTES = 4096
_LONGEST_MATCH_BYTES = 400
# A search yields to the event loop after each chunk of this size.
_SEARCHED_AT_ONCE_BYTES = 16 * 1024


class OutputBuffer:
    def __init__(self, most_bytes: int, redactor: Redactor) -> None:
        self._most_bytes = most_bytes
        self._redactor = redactor
        self._kept = bytearray()
        self._dropped = 0
        self.is_complete = False

    @property
    def total(self) -> int:
        return self._dropped + len(self._kept)

    @property
    def kept(self) -> bytes:
        return bytes(self._kept)

    def skip(self, count: int) -> None:
        """Counts bytes that came earlier and were lost. Call it before anything is appended."""
        self._dropped += count

    def append(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - self._most_bytes) > 0:
            del self._kept[:excess]
            self._dropped += excess

    def page(self, cursor: int, room: int) -> Output:
        """From `cursor` onward, in whole lines where they fit."""
        start = self._boundary(cursor - self._dropped)
        size = room
        while True:
            end = self._boundary(start + size)
            if end < len(self._kept):
                end = self._kept.rfind(b"\n", start, end) + 1 or end
            if len((text := self._text(start, end)).encode()) <= room:
                return self._view(text, start, end)
            size //= 2

    def tail(self, lines: int, room: int, since: int = 0) -> Output:
        """The last lines, but nothing from before the cursor `since`."""
        end = len(self._kept)
        floor = wanted = self._boundary(since - self._dropped)
        at = end - 1
        for _ in range(lines):
            if (at := self._kept.rfind(b"\n", floor, max(at, 0))) < 0:
                break
        else:
            wanted = at + 1
        size = room
        while True:
            start = max(wanted, self._boundary(end - size))
            if start > wanted:
                start = self._kept.find(b"\n", start, end - 1) + 1 or start
            if len((text := self._text(start, end)).encode()) <= room:
                return self._view(text, start, end, skipped=start - floor)
            size //= 2

    async def grep(self, pattern: str, cursor: int, last: int | None, room: int) -> Output:
        """The matching lines from `cursor` onward, or only the `last` of them."""
        frozen = copy(self)
        frozen._kept = self._kept.copy()
        start, end = frozen._boundary(cursor - self._dropped), len(self._kept)
        lines: list[str] = []
        async with aclosing(frozen._matches(_compile(pattern), start, backwards=last is not None)) as matches:
            async for line, line_start, line_end in matches:
                room -= len(line.encode()) + 1
                if room < 0 or len(lines) == last:
                    start, end = (start, line_start) if last is None else (line_end, end)
                    break
                lines.append(line + "\n")
        return frozen._view("".join(lines if last is None else reversed(lines)), start, end)

    async def _matches(
        self, expression: Any, start: int, *, backwards: bool
    ) -> AsyncGenerator[tuple[str, int, int]]:
        """Searches only masked text, since repeated guesses could otherwise spell out a secret.

        Masking moves offsets, so a range that matches is halved until it is one line.
        """
        pending = [(start, len(self._kept))] if start < len(self._kept) else []
        while pending:
            first, end = pending.pop()
            half = (first + end) // 2
            middle = self._kept.find(b"\n", half, end - 1) + 1 or self._kept.rfind(b"\n", first, half) + 1
            if end - first <= _SEARCHED_AT_ONCE_BYTES or not middle:
                await asyncio.sleep(0)
                shown = self._text(first, end).encode().removesuffix(b"\n")
                if not (match := expression.search(shown)):
                    continue
            if middle:
                halves = [(first, middle), (middle, end)]
                pending += halves if backwards else reversed(halves)
            else:
                yield _excerpt(shown, match.start()), first, end

    def _boundary(self, at: int) -> int:
        """The nearest position that is kept and is not inside a UTF-8 character."""
        at = min(max(at, 0), len(self._kept))
        for _ in range(3):
            if at < len(self._kept) and self._kept[at] & 0xC0 == 0x80:
                at += 1
        return at

    def _text(self, start: int, end: int) -> str:
        def decode(first: int, last: int) -> str:
            return printable(self._kept[max(first, 0) : last].decode(errors="replace"))

        if start == end:
            return ""
        # Only a private key spans lines, so the rest of the first and last lines is usually enough.
        first, last = max(start - _CONTEXT_BYTES, 0), end + _CONTEXT_BYTES
        if self._kept.find(b"PRIVATE KEY", first, start) < 0:
            first = self._kept.rfind(b"\n", first, start) + 1 or first
        last = self._kept.find(b"\n", end, last) + 1 or last
        after = decode(end, last) if end < len(self._kept) or self.is_complete else None
        return self._redactor.mask_between(decode(first, start), decode(start, end), after)

    def _view(self, text: str, start: int, end: int, skipped: int = 0) -> Output:
        return Output(text, self._dropped + start, self._dropped + end, self.total, self._dropped, skipped)


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors, options.never_nl = False, True
    wanted = pattern.encode(errors="replace")
    try:
        return re2.compile(b"(?m)" + wanted, options)
    except re2.error:  # an invalid pattern, such as `total(`, is searched for literally
        return re2.compile(re2.escape(wanted), options)


def _excerpt(line: bytes, match_start: int) -> str:
    first = max(min(match_start - 40, len(line) - _LONGEST_MATCH_BYTES), 0)
    end = first + _LONGEST_MATCH_BYTES
    text = line[first:end].decode(errors="ignore")
    return ("…" if first > 0 else "") + text + ("…" if end < len(line) else "")
