"""Finds the events that have a value, from its text."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from broker.recording.model import Columns, Event, Recording, Test
from broker.recording.previews import holds, plain
from broker.recording.sites import SEPARATOR, Kind
from broker.recording.store.table import Array

_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_VALUES = (Kind.ARGUMENT, Kind.READ, Kind.WRITE, Kind.RETURN, Kind.YIELD)
# How many different previews are taken apart, to look for a value inside them.
_MOST_OPENED = 20_000

IsWanted = Callable[[str], bool]


class Occurrences(NamedTuple):
    rows: Array
    is_wanted: IsWanted
    # Whether they only have it somewhere in their text.
    are_loose: bool = False


def find(recording: Recording, calls: Array | None, value: str) -> Occurrences:
    """`calls` is a table of those to look in."""
    is_value = np.isin(recording.kinds, _VALUES)

    def in_scope(columns: Columns) -> Array:
        found: Array = is_value.take(columns["site"])
        return found if calls is None else found & calls.take(columns["call"])

    bare = plain(value)
    for spellings in ([value], [bare, f"'{bare}'", f'"{bare}"', repr(bare)]) if recording.has_flow else ():
        if len(rows := _exactly(recording, in_scope, {spelling.encode() for spelling in spellings})):
            return Occurrences(rows, spellings.__contains__)
    # Every spelling of the value contains this text, so most values need no parsing.
    hint = re.split(r"[^\w-]", bare, flags=re.ASCII)[0].encode()
    for is_wanted in _tests(value):
        if len(rows := np.fromiter(_holding(recording, in_scope, is_wanted, hint), np.int32)):
            return Occurrences(rows, is_wanted)
    loose = _containing(recording, in_scope, bare.encode()) if len(bare) > 2 else ()
    rows = np.fromiter((row for row, _ in islice(loose, _MOST_OPENED)), np.int32)
    return Occurrences(rows, lambda text: bare in text, are_loose=True)


def text_with(event: Event, is_wanted: IsWanted) -> str:
    """An item's write has the previews of its value and of its holder."""
    return event.text if is_wanted(event.text) or holds(event.text, is_wanted) else event.whole or event.text


def _exactly(recording: Recording, in_scope: Test, spellings: set[bytes]) -> Array:
    def test(columns: Columns) -> Array:
        texts, found = recording.blocks.texts(columns.block), np.zeros(0, bool)
        if present := [spelling for spelling in spellings if spelling in texts]:
            bounds = recording.blocks.column(columns.block, "bounds")
            found = in_scope(columns) & np.any(
                [_are_just(wanted, texts, bounds) for wanted in present], axis=0
            )
        return found

    return recording.rows(test)


def _are_just(wanted: bytes, texts: bytes, bounds: Array) -> Array:
    """Which of a block's events have that text as their value, or as an item's holder."""
    data = np.frombuffer(texts, np.uint8)
    separators = np.flatnonzero(data == SEPARATOR[0])
    first, following = np.searchsorted(separators, bounds[:-1]), np.searchsorted(separators, bounds[1:])
    separators = np.append(separators, len(texts))
    value_ends = np.minimum(separators[first], bounds[1:])
    holder_starts = np.where(following - first == 2, separators[following - 1] + 1, bounds[1:])
    found = np.zeros(len(first), bool)
    for starts, ends in ((bounds[:-1], value_ends), (holder_starts, bounds[1:])):
        at = np.flatnonzero(ends - starts == len(wanted))
        for offset, byte in enumerate(wanted):
            at = at[data[starts[at] + offset] == byte]
        found[at] = True
    return found


def _tests(value: str) -> Iterator[IsWanted]:
    """Yield ever looser tests: the exact text if it has quotes or a wrapper, any wrapping, then numeric."""
    bare = plain(value)
    if bare != value:
        yield lambda text: text == value
    spellings = (value, bare, repr(bare)[1:-1])
    yield lambda text: text in spellings or plain(text) in spellings
    if _NUMBER.fullmatch(bare):
        yield lambda text: _NUMBER.fullmatch(plain(text)) is not None and float(plain(text)) == float(bare)


def _containing(recording: Recording, in_scope: Test, hint: bytes) -> Iterator[tuple[int, bytes]]:
    def test(columns: Columns) -> Array:
        return in_scope(columns) if hint in recording.blocks.texts(columns.block) else np.zeros(0, bool)

    for rows in recording.scan(test):
        pairs = zip(rows.tolist(), recording.texts(rows), strict=True)
        yield from [(row, text) for row, text in pairs if hint in text]


def _holding(recording: Recording, in_scope: Test, is_wanted: IsWanted, hint: bytes) -> Iterator[int]:
    """Yields the matches. One inside another value counts only once for each place in the code."""

    @cache
    def judge(text: bytes) -> tuple[bool, bool]:
        value, _, *whole = (text + SEPARATOR).decode(errors="replace").split(SEPARATOR.decode())
        return is_wanted(value), any(holds(shown, is_wanted) for shown in (value, *whole))

    places = set()
    for row, text in _containing(recording, in_scope, hint):
        is_it, has_it = judge(text)
        if is_it:
            yield row
        elif has_it and (site := int(recording.take("site", np.array([row]))[0])) not in places:
            places.add(site)
            yield row
        if judge.cache_info().currsize > _MOST_OPENED:
            return
