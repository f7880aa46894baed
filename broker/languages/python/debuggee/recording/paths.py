"""Finds what a path such as `order.items[n]` leads to, in stored state only. Otherwise it gives NOTHING."""

from __future__ import annotations

import enum
from typing import Any

from .. import values
from .shapes import ATOMS, SHAPES, examine, shape_of

NOTHING: Any = object()
_stored = object.__getattribute__


def field_of(holder: Any, name: str) -> Any:
    """What an object, a class or a module holds itself."""
    return own_field(holder, name)[1]


def own_field(holder: Any, name: str) -> tuple[Any, Any]:
    """What holds it, and the value. A module's fields are its functions' globals."""
    shape = SHAPES.get(id(type(holder))) or examine(holder)
    if name in shape.slots:
        try:
            return holder, _stored(holder, name)
        except AttributeError:
            return holder, NOTHING
    if shape.has_dict:
        return holder, dict.get(_stored(holder, "__dict__"), name, NOTHING)
    if shape.namespace is None:
        return holder, NOTHING
    namespace = shape.namespace(holder)
    return namespace if shape.is_module else holder, namespace.get(name, NOTHING)


def any_field(holder: Any, name: str) -> tuple[Any, Any]:
    """As `own_field`, but it may be one that a class holds for all its objects."""
    if (found := own_field(holder, name))[1] is not NOTHING:
        return found
    owner, value = values.lookup(holder, name)
    return owner, NOTHING if owner is object or not is_data(value) or _is_descriptor(value) else value


def item_of(holder: Any, key: Any) -> tuple[Any, Any]:
    """The key, counted from the start if it is an index, and the item."""
    kind = type(holder)
    if kind is not list and kind is not dict and kind is not str:
        kind = shape_of(holder).base
    if kind is dict:
        return key, dict.get(holder, key, NOTHING) if _hashes_itself(key) else NOTHING
    if kind is None or type(key) is not int or not -(size := kind.__len__(holder)) <= key < size:
        return key, NOTHING
    return key % size, kind.__getitem__(holder, key)


def is_data(value: object) -> bool:
    return id(type(value)) in ATOMS or not shape_of(value).is_definition


def _is_descriptor(value: object) -> bool:
    return id(type(value)) not in ATOMS and values.lookup(value, "__get__")[1] is not None


def _hashes_itself(key: Any) -> bool:
    """Whether looking it up runs none of the program's code."""
    if id(type(key)) in ATOMS:
        return True
    if type(key) is tuple:
        return all(map(_hashes_itself, key))
    owner = values.lookup(key, "__hash__")[0]
    return owner is object or owner is type or owner is enum.Enum or shape_of(key).is_plain
