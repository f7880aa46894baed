"""Syntax highlighting for the console.

A lexer's patterns can take minutes on crafted text, and a thread cannot be stopped. So Pygments runs in a
subprocess, and text that it does not finish in time is shown plain.
"""

import asyncio
import hashlib
import json
import sys
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

# A kind, which is empty for plain text, and the text.
Token = tuple[str, str]
Line = tuple[Token, ...]

_SECONDS = 5
_MOST_CACHED = 32


class Highlighter:
    def __init__(self) -> None:
        self._processes = asyncio.Semaphore(2)
        self._cache: OrderedDict[bytes, list[list[list[list[str]]]]] = OrderedDict()

    async def lines(self, file: str, pieces: Sequence[Sequence[str]]) -> list[Line]:
        """A line of tokens for each line given. Each piece is lexed from a fresh state."""
        request = json.dumps([file, ["\n".join(piece) for piece in pieces]]).encode()
        key = hashlib.sha256(request).digest()
        if (lexed := self._cache.pop(key, None)) is None:
            async with self._processes:
                lexed = await _lex(request)
        self._cache[key] = lexed
        if len(self._cache) > _MOST_CACHED:
            self._cache.popitem(last=False)
        return [
            _tokens_or_plain(text, lexed[piece][index] if lexed and index < len(lexed[piece]) else [])
            for piece, texts in enumerate(pieces)
            for index, text in enumerate(texts)
        ]


def _tokens_or_plain(text: str, tokens: list[list[str]]) -> Line:
    """Fall back to plain text if the lexer dropped or changed any characters."""
    if "".join(part for _, part in tokens) != text:
        return (("", text),)
    return tuple((kind, part) for kind, part in tokens)


async def _lex(request: bytes) -> list[list[list[list[str]]]]:
    pipe, program = asyncio.subprocess.PIPE, str(Path(__file__).with_name("lexing.py"))
    with suppress(OSError, ValueError):  # a timeout is an OSError
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", program, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL
        )
        try:
            async with asyncio.timeout(_SECONDS):
                return list(json.loads((await process.communicate(request))[0]))
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
    return []
