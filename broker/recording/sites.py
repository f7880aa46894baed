"""A site is a place in the code that logs events. docs/recorders.md says what each field means."""

import re
import zlib
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

# As in docs/recorders.md, but keys are hashed, and sites have their numbers in the whole recording.
Source = list[Any]

MODULE = "<module>"
RECEIVERS = ("self", "this", "$this")
CONSTANT: Source = ["computed"]
# Begins the key of a part of a new object that is not known by its key, and so is picked by its value.
ANY_KEY = "*"
# Comes between an item's value, its key and its holder's preview.
SEPARATOR = b"\x1f"
# The key of an item of a view, such as a Go slice: its index there, and in the array that holds it.
INDEX_IN_VIEW = re.compile(rb"(\d+)@(\d+)")


class Kind(IntEnum):
    """Stored recordings hold these numbers."""

    UNKNOWN = 0
    FUNCTION = 1
    ARGUMENT = 2
    LINE = 3
    READ = 4
    WRITE = 5
    CALL = 6
    RETURN = 7
    YIELD = 8
    WAIT = 9
    RAISE = 10
    UNWIND = 11
    FAIL = 12
    NOTE = 13
    # The call's end is missing, since stepping had stopped.
    CUT = 14


class Site(NamedTuple):
    """It is stored as a list, so a field may only be added at the end."""

    kind: Kind
    # An index into the recording's functions.
    function: int = 0
    # A value's path, or the name of what a call site calls.
    path: str = ""
    place: str = "variable"
    key: int = 0
    # A value's source. For a line or a call site, all that it uses.
    source: Source = CONSTANT
    # The source of a holder, or of a call's receiver.
    of: Source | None = None
    line: int = 0
    within: int = 0
    position: int | str | None = None
    # For an argument, whether it takes all the others.
    is_rest: bool = False
    # Whether its value is an object that has just been made.
    is_new: bool = False
    follows_cut: bool = False
    # A call site's arguments, by position or name. The key "*" has what is spread.
    arguments: dict[str, Source] | None = None
    # Whether its value is a copy, with an identity of its own.
    is_copy: bool = False


def key_of(text: str | bytes) -> int:
    """`a.b`, `a["b"]` and `a[:b]` have one key. It is never 0, which means all of a holder."""
    given = text.encode(errors="replace") if isinstance(text, str) else text
    return zlib.crc32(given.strip(b"'\"@$:#")) or 1


def parts_of(source: Source) -> list[Source]:
    match source:
        case ["new", parts, *others]:
            return [*parts.values(), *others]
        case ["part", _, whole]:
            return [whole]
        case ["either" | "computed" | "awaited" | "items", *others]:
            return others
    return []


def leaves(source: Source) -> Iterator[Source]:
    """Yields the variables, reads, calls and varying things in a source, from left to right."""
    if source[0] in ("variable", "read", "call", "varying"):
        yield source
    for part in parts_of(source):
        yield from leaves(part)
