"""A value as it was at one moment: its text, and what has changed in it since.

A snapshot is a number, a string or None, or else a `Node`. It holds none of the program's objects, so they
are freed when they otherwise would be. An unchanged value gives its earlier snapshot back, and `is` compares
them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, count
from operator import is_, is_not
from typing import Any

from .. import values
from ..values import CUT
from .proofs import Proof, prove
from .shapes import ATOMS, SHAPES, Shape, examine, shape_of

Change = tuple[str, str]

NOTHING = object()

_ROOM = 160
# A container whose text is no longer than this is shown whole when a part of it changes.
_SMALL = 100
# How many objects are opened below one variable, and how many plain items are compared in each.
_OBJECTS = 64
_WIDE, _NARROW = 1000, 100
_DEEPEST = 5
_MOST_PARTS = 4
_RESTS_BEFORE_A_PROOF = 4
_FEWEST_PROVED = 4


class Node:
    __slots__ = ("head", "identity", "is_flat", "items", "keys", "proof", "rests", "shape", "size", "text")

    def __init__(self, shape: Shape, identity: int, text: str | None) -> None:
        self.shape = shape
        # 0 for a leaf, which is known by its text.
        self.identity = identity
        self.text = text
        # None unless it was opened.
        self.items: Sequence[Any] | None = None
        self.keys: Sequence[Any] | None = None
        self.size = self.head = 0
        self.is_flat = False
        self.proof: Proof | None = None
        # How often it has been opened again and found unchanged.
        self.rests = 0


def snapshot(value: Any, old: Any = NOTHING, budget: int = _OBJECTS, above: tuple[int, ...] = ()) -> Any:
    kind = id(type(value))
    if kind in ATOMS:
        return value
    shape = SHAPES.get(kind) or examine(value)
    is_alike = type(old) is Node and old.shape is shape
    if shape.read is None:
        text = shape.describe(value)
        return old if is_alike and old.text == text else Node(shape, 0, text)
    identity = id(value)
    is_same = is_alike and old.identity == identity
    if not budget or len(above) > _DEEPEST or identity in above:
        text = "<cycle>" if identity in above else CUT.join(shape.brackets)
        return old if is_same and old.items is None else Node(shape, identity, text)
    earlier = old if is_same and old.items is not None else None
    if earlier and earlier.proof:
        if earlier.proof.holds(value):
            return old
        earlier.proof = None
    size, keys, items, head = shape.read(value, _WIDE if budget > 1 else _NARROW)
    has_same_keys = (
        earlier is not None and earlier.size == size and (keys is None or all(map(is_, keys, earlier.keys)))
    )
    if has_same_keys and earlier and earlier.is_flat and all(map(is_, items, earlier.items)):
        return old
    node = Node(shape, identity, None)
    node.is_flat = ATOMS.issuperset(map(id, map(type, items)))
    if not node.is_flat:
        if len(items) > (width := max(budget, 8)) and shape.kind != "object":
            size, keys, items, head = shape.read(value, width)
        items = _children(items, earlier, budget, (*above, identity))
    if keys is not None and not ATOMS.issuperset(map(id, map(type, keys))):
        known = [*((earlier and earlier.keys) or ()), *[NOTHING] * len(keys)]
        keys = [snapshot(key, before, 1) for key, before in zip(keys, known)]
    is_as_long = earlier and (earlier.size, len(earlier.items)) == (size, len(items))
    if is_as_long and all(map(is_, items, old.items)) and (keys is None or all(map(is_, keys, old.keys))):
        old.rests += 1
        # Ever more seldom, since a proof also fails for changes that a snapshot does not show.
        if old.rests >= _RESTS_BEFORE_A_PROOF and old.rests & (old.rests - 1) == 0:
            old.proof = _proof(value, old)
        return old
    node.size, node.keys, node.items, node.head = size, keys, items, head
    return node


def _proof(value: object, node: Node) -> Proof | None:
    opened, pending = set(), [node]
    while pending:
        each = pending.pop()
        if not each.shape.is_steady or each.size > _WIDE:
            return None
        if each.items is not None:
            opened.add(each.identity)
            pending += [inner for inner in (*each.items, *(each.keys or ())) if type(inner) is Node]
    return prove(value, opened) if len(opened) >= _FEWEST_PROVED else None


def _children(items: Sequence[Any], earlier: Node | None, budget: int, above: tuple[int, ...]) -> list[Any]:
    taken = list(items)
    inner = [at for at, item in enumerate(taken) if id(type(item)) not in ATOMS]
    opened = sum([shape_of(taken[at]).read is not None for at in inner])
    share = max((budget - 1) // (opened or 1), len(above) == 1)
    before = (earlier and earlier.items) or ()
    for at in inner:
        taken[at] = snapshot(taken[at], before[at] if at < len(before) else NOTHING, share, above)
    return taken


def text_of(taken: Any, room: int = _ROOM) -> str:
    kind = type(taken)
    if kind is not Node:
        is_short = (
            len(taken) <= room if kind is str or kind is bytes else kind is not int or abs(taken) < 1e60
        )
        return repr(taken) if is_short else values.preview(taken, room)
    if taken.items is None or (room == _ROOM and taken.text):
        return str(taken.text)
    text = _compose(taken, room)
    if room == _ROOM:
        taken.text = text
    return text


def _compose(node: Node, room: int) -> str:
    shape, items, keys = node.shape, node.items or (), node.keys or ()
    labelled: Iterator[tuple[str, Any]]
    total = node.size
    if shape.kind == "object":
        fields = [pair for pair in zip(keys, items) if type(pair[0]) is str and pair[0][:2] != "__"]
        fields.sort(key=lambda member: member[0][:1] == "_")
        labelled, total = ((f"{name}=", item) for name, item in fields), len(fields)
    elif shape.kind == "map":
        labelled = ((f"{text_of(key, 40)}: ", item) for key, item in zip(keys[: node.head], items))
    elif shape.kind == "set":  # in an order that is the same in every run
        labelled = (("", item) for item in sorted(items[:_NARROW], key=text_of))
    else:
        labelled = (("", item) for item in items[: node.head])
    opening, closing = shape.brackets
    parts, room = [], room - len(opening)
    for label, item in labelled:
        if room <= len(label):
            break
        parts.append(label + text_of(item, max(room * 3 // 4, 24)))
        room -= len(parts[-1]) + 2
    if len(parts) < total:
        return f"{opening}{', '.join([*parts, CUT])}{closing}" + (
            f" ({total} items)" if shape.kind != "object" else ""
        )
    if not total and shape.kind in ("set", "object"):
        return f"{shape.name}()"
    return opening + ", ".join(parts) + ("," if total == 1 and opening == "(" else "") + closing


def changes(path: str, old: Any, new: Any) -> list[Change]:
    """Each at the narrowest path that holds it, such as `order.items[3]`."""
    if not (type(old) is type(new) is Node and old.identity and old.identity == new.identity):
        is_unopened = any(type(node) is Node and node.identity and node.items is None for node in (old, new))
        text = text_of(new)
        is_same = old is not NOTHING and text == text_of(old) and not (is_unopened or _is_cut_text(old, new))
        return [] if is_same else [(path, text)]
    if old.items is None or new.items is None:
        return []
    found = _changed_parts(path, old, new)
    if found is None or len(found) > (_MOST_PARTS if new.shape.kind != "object" else _NARROW):
        return [(path, text_of(new))]
    if found and new.shape.kind != "object" and (new.is_flat or new.size != old.size):
        text = text_of(new)
        return [(path, text)] if len(text) <= _SMALL and CUT not in text else found
    return found


def _is_cut_text(old: Any, new: Any) -> bool:
    """Two long strings may differ past the cut."""
    return type(old) is type(new) is str and old != new


def _changed_parts(path: str, old: Any, new: Any) -> list[Change] | None:
    """None if it is better shown whole."""
    grown = new.size - old.size
    if new.shape.kind == "set" or (new.shape.kind == "list" and not 0 <= grown <= _MOST_PARTS):
        return None
    if grown == 0 and len(old.items) == len(new.items) and all(map(is_, old.keys or (), new.keys or ())):
        pairs = [(_label(new, at), old.items[at], new.items[at]) for at in _differing(old.items, new.items)]
    elif new.shape.kind == "list":
        kept = min(old.head, new.head)
        if any(changes("", old.items[at], new.items[at]) for at in _differing(old.items[:kept], new.items)):
            return None
        pairs = [
            (_label(new, at), NOTHING, new.items[at]) for at in range(len(new.items) - grown, len(new.items))
        ]
    elif grown > 0 and new.shape.kind == "map" and all(map(is_, old.keys[: old.head], new.keys[: new.head])):
        kept = min(old.head, new.head)
        pairs = [
            (_label(new, at), old.items[at], new.items[at]) for at in _differing(old.items[:kept], new.items)
        ]
        added = range(max(len(new.items) - grown, 0), len(new.items))
        pairs += [(_label(new, at), NOTHING, new.items[at]) for at in added]
    elif new.shape.kind == "object" and grown >= 0:
        before = dict(zip(map(id, old.keys), old.items))
        pairs = [
            (_label(new, at), before.get(id(key), NOTHING), new.items[at]) for at, key in enumerate(new.keys)
        ]
    else:
        return None
    if len(pairs) > _NARROW:
        return None
    return [
        change for label, was, now in pairs if was is not now for change in changes(path + label, was, now)
    ]


def _differing(old: Sequence[Any], new: Sequence[Any]) -> Iterator[int]:
    return compress(count(), map(is_not, old, new))


def _label(node: Any, at: int) -> str:
    if node.shape.kind == "object":
        return f".{node.keys[at]}" if type(node.keys[at]) is str else ".?"
    if node.keys is not None:
        return f"[{text_of(node.keys[at], 60)}]"
    return f"[{at if at < node.head else node.size - len(node.items) + at}]"


def error_text(error: BaseException) -> str:
    """From its arguments: its `__str__` is the program's code."""
    arguments = vars(BaseException)["args"].__get__(error)
    if len(arguments) == 1 and type(arguments[0]) is str:
        message = arguments[0][: 2 * _ROOM] + (CUT if len(arguments[0]) > 2 * _ROOM else "")
    else:
        message = ", ".join(text_of(snapshot(argument), 80) for argument in arguments[:4])
    return values.type_name(error) + (f": {message}" if message else "")
