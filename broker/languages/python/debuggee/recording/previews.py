"""A value's text and identity, read without running the program's code."""

from __future__ import annotations

from typing import Any

from .. import values
from ..values import CUT
from .compiled import compiled
from .event_log import LONGEST_TEXT, encoded
from .paths import NOTHING
from .shapes import ATOMS, LEAF_ROOM, SHAPES, Shape, examine
from .streams import Log, Write

_ROOM, _SHORT_ROOM = 160, 70
_WIDTH, _SHORT_WIDTH = 50, 6
_DEEPEST = 4
_SMALLEST_NUMBER, _LARGEST_NUMBER = -(10**60), 10**60
# A full preview takes longer than the line that it is on. A run has this many, and then each site a few.
_FULL_IN_ALL, _FULL_AT_A_SITE = 5000, 20
_SMALL_ITEMS, _SMALL_TEXT = 12, 100
_PLAIN = frozenset(map(id, (int, float, bool, str, type(None))))
_MOST_REMEMBERED = 4096
_stored = object.__getattribute__
_full_left = _FULL_IN_ALL
_remembered: dict[tuple[object, ...], tuple[bytes, list[object]]] = {}


def identity_of(thing: object) -> int:
    return id(thing) >> 4 & 0xFFFFFFFF


@compiled
def logger(write: Write, site: int, is_read: bool = False, /) -> Log:
    """At a site that has run many times, an object that is only read is only named."""
    full_left = _FULL_AT_A_SITE

    def log(call: int, holder: int, value: Any, rest: str) -> None:
        global _full_left
        nonlocal full_left
        kind = type(value)
        if (
            (kind is int and _SMALLEST_NUMBER < value < _LARGEST_NUMBER)
            or (kind is str and len(value) <= LEAF_ROOM)
            or kind is bool
            or value is None
            or kind is float
        ):
            write(site, call, holder, 0, encoded(repr(value) + rest) if rest else repr(value).encode())
            return
        shape = SHAPES.get(id(kind)) or examine(value)
        if shape.read is None:
            text = encoded(shape.describe(value))
        elif full_left > 0 or (_full_left > 0 and not is_read):
            full_left, _full_left = full_left - 1, _full_left - 1
            text = encoded(_compose(value, shape, _ROOM, _WIDTH, ()))
        else:
            text = shape.encoded_brief if is_read else _short(value, shape)
        if rest:
            text = (text + encoded(rest))[:LONGEST_TEXT]
        write(site, call, holder, id(value) >> 4 & 0xFFFFFFFF if shape.has_identity else 0, text)

    return log


def text_of(value: Any, room: int = _ROOM, above: tuple[int, ...] | None = ()) -> str:
    """`above` has the objects that hold it. If it is None, no object is opened."""
    kind = type(value)
    if (kind is str and len(value) <= min(room, LEAF_ROOM)) or value is None or kind is bool or kind is float:
        return repr(value)
    if kind is int and _SMALLEST_NUMBER < value < _LARGEST_NUMBER:
        return repr(value)
    if id(kind) in ATOMS:
        return values.preview(value, min(room, LEAF_ROOM))
    shape = SHAPES.get(id(kind)) or examine(value)
    if shape.read is None:
        return shape.describe(value)
    if above is None or len(above) > _DEEPEST:
        return shape.brief
    return "<cycle>" if id(value) in above else _compose(value, shape, room, _WIDTH, above)


def if_small(container: Any) -> str:
    """A short list or dict of plain values, after a separator. Otherwise nothing."""
    base = (SHAPES.get(id(type(container))) or examine(container)).base
    if (base is not list and base is not dict) or base.__len__(container) > _SMALL_ITEMS:
        return ""
    items = list.copy(container) if base is list else [*dict.keys(container), *dict.values(container)]
    if not _PLAIN.issuperset(map(id, map(type, items))):
        return ""
    text = text_of(container)
    return f"\x1f{text}" if len(text) <= _SMALL_TEXT else ""


def error_text(error: BaseException) -> str:
    """From its arguments: its `__str__` is the program's code."""
    arguments = vars(BaseException)["args"].__get__(error)
    if len(arguments) == 1 and type(arguments[0]) is str:
        message = arguments[0][: 2 * _ROOM] + (CUT if len(arguments[0]) > 2 * _ROOM else "")
    else:
        message = ", ".join(text_of(argument, 80) for argument in arguments[:4])
    return values.type_name(error) + (f": {message}" if message else "")


def _short(value: Any, shape: Shape) -> bytes:
    """One level of an object. A hot function is given the same few again and again."""
    kind = type(value)
    if kind is list or kind is tuple:
        size, parts = len(value), value[:_SHORT_WIDTH]
    elif shape.is_bare and (size := len(fields := _stored(value, "__dict__"))) <= _SHORT_WIDTH:
        parts = [*dict.values(fields), *dict.keys(fields)]
    else:
        assert shape.read
        try:
            size, keys, items = shape.read(value, _SHORT_WIDTH)
        except RuntimeError:  # another thread has changed it
            return shape.encoded_brief
        parts = [*items, *(keys or ())]
    known = _remembered.get(key := (shape, size, *map(id, parts)))
    if known is None:
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.clear()
        # Holding the plain parts keeps others from taking their addresses.
        held = [part for part in parts if id(type(part)) in ATOMS]
        known = encoded(_compose(value, shape, _SHORT_ROOM, _SHORT_WIDTH, None)), held
        if len(held) == len(parts) or all(map(_is_only_named, parts)):
            _remembered[key] = known
    return known[0]


def _is_only_named(item: Any) -> bool:
    return id(type(item)) in ATOMS or (SHAPES.get(id(type(item))) or examine(item)).read is not None


def _compose(value: Any, shape: Shape, room: int, width: int, above: tuple[int, ...] | None) -> str:
    assert shape.read
    kind, (opening, closing) = shape.kind, shape.brackets
    try:
        total, keys, items = shape.read(value, width)
    except RuntimeError:  # another thread has changed it
        return shape.brief
    inner = None if above is None else (*above, id(value))
    if kind == "set":  # in an order that is the same in every run
        items = sorted(items, key=text_of) if total <= width else []
    parts, room = [], room - len(opening)
    for at, item in enumerate(items):
        label = (
            ""
            if keys is None
            else f"{keys[at]}="
            if kind == "object"
            else f"{text_of(keys[at], 40, inner)}: "
        )
        if room <= len(label):
            break
        parts.append(part := label + text_of(item, room * 3 // 4 if room > 32 else 24, inner))
        room -= len(part) + 2
    if len(parts) < total:
        return f"{opening}{', '.join([*parts, CUT])}{closing}" + (
            f" ({total} items)" if kind != "object" else ""
        )
    if not total and kind in ("set", "object"):
        return f"{shape.name}()"
    return opening + ", ".join(parts) + ("," if total == 1 and opening == "(" else "") + closing


@compiled
def share(*objects: object) -> None:
    """Gives the C code what it needs of ours."""


share(NOTHING, SHAPES, examine, text_of, _compose, _short)
