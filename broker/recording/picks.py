"""A call that is picked by its arguments, written as replies write it: `parse(text='x')`."""

import re
from typing import NamedTuple

from broker.recording.previews import split
from broker.recording.rows import Named

_CALL = re.compile(r"(.*?[\w>?!])\((?!\*)(.+)\)", re.DOTALL)
_NAMED = re.compile(r"([\w$@.\[\]]+) ?= ?(.+)", re.DOTALL)


class Pick(NamedTuple):
    function: str
    # A path is empty where only the value was given.
    arguments: list[Named]


def pick_in(word: str) -> Pick | None:
    found = _CALL.fullmatch(word.strip())
    if found is None:
        return None
    pieces = [piece.strip() for piece in split(found[2])]
    named = [(piece, _NAMED.fullmatch(piece)) for piece in pieces]
    return Pick(found[1], [(match[1], match[2]) if match else ("", piece) for piece, match in named])
