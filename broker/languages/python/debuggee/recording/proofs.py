"""Shows that nothing in a nested value has changed, several times faster than opening it again.

The collector lists what objects refer to, in C and without running them. If the same objects are there, level
by level, then so is the same snapshot. A proof holds only numbers, strings and the like, so that none of
those can be replaced by another at the same address.
"""

from __future__ import annotations

from gc import get_referents
from itertools import chain, compress
from typing import Any, NamedTuple

from .. import values
from .shapes import ATOMS, shape_of

_MOST_REFERENCES = 3000
_BARE = frozenset(map(id, (list, tuple, dict)))
_flatten = chain.from_iterable


class _Level(NamedTuple):
    are_dicts: list[bool]
    sizes: list[int]
    identities: list[int]
    are_opened: list[bool]


def _look_into(holders: list[Any], are_dicts: list[bool]) -> list[list[Any]]:
    """The collector leaves out keys that are strings."""
    return [*map(get_referents, holders), *map(list, map(dict.keys, compress(holders, are_dicts)))]


class Proof:
    __slots__ = ("_held", "_levels")

    def __init__(self, levels: list[_Level], held: list[object]) -> None:
        self._levels = levels
        self._held = held

    def holds(self, value: object) -> bool:
        holders = [value]
        for are_dicts, sizes, identities, are_opened in self._levels:
            try:
                groups = _look_into(holders, are_dicts)
            except TypeError:  # another object has the address of a dict
                return False
            found = list(_flatten(groups))
            if list(map(id, found)) != identities or list(map(len, groups)) != sizes:
                return False
            holders = list(compress(found, are_opened))
        return True


def prove(value: object, opened: set[int]) -> Proof | None:
    """`opened` has the identities of the objects that its snapshot looks into. None if it is too large."""
    levels: list[_Level] = []
    held: list[object] = []
    holders, seen, room = [value], {id(value)}, _MOST_REFERENCES
    while holders:
        are_dicts = [values.is_a(holder, dict) for holder in holders]
        groups = _look_into(holders, are_dicts)
        if (room := room - sum(map(len, groups))) < 0:
            return None
        # An object's fields, or a view's items, may be in a dict that the snapshot does not show.
        fronts = (group for holder, group in zip(holders, groups) if id(type(holder)) not in _BARE)
        behind = {id(thing) for thing in _flatten(fronts) if values.is_a(thing, dict)}
        found, are_opened = list(_flatten(groups)), []
        for thing in found:
            are_opened.append(id(thing) not in seen and (id(thing) in opened or id(thing) in behind))
            if are_opened[-1]:
                seen.add(id(thing))
            elif id(type(thing)) in ATOMS or shape_of(thing).is_plain:
                held.append(thing)
        levels.append(_Level(are_dicts, list(map(len, groups)), list(map(id, found)), are_opened))
        holders = list(compress(found, are_opened))
    return Proof(levels, held)
