"""The steps of which plans are made. Each gives a value or NOTHING, and logs it if it was given a `log`."""

from __future__ import annotations

from collections.abc import Callable
from types import FrameType
from typing import Any

from .compiled import compiled
from .paths import NOTHING
from .plans import Call, Getter
from .previews import identity_of, text_of
from .shapes import SHAPES
from .streams import Log

_stored = object.__getattribute__


@compiled
def local_variable(name: str, /) -> Getter:
    return lambda call, scope, frame: scope.get(name, NOTHING)


@compiled
def global_variable(name: str, built_in: Any, /) -> Getter:
    return lambda call, scope, frame: dict.get(frame.f_globals, name, built_in)


@compiled
def logged_variable(get: Getter, log: Log, is_global: bool, /) -> Getter:
    def action(call: Call, scope: Any, frame: FrameType) -> Any:
        if (value := get(call, scope, frame)) is not NOTHING:
            log(call.serial, identity_of(frame.f_globals) if is_global else 0, value, "")
        return value

    return action


@compiled
def field(get: Getter, name: str, find: Callable[[Any, str], tuple[Any, Any]], log: Log | None, /) -> Getter:
    """`find` gives the holder and the value of a field that is not in a bare object's `__dict__`."""

    def action(call: Call, scope: Any, frame: FrameType) -> Any:
        if (holder := get(call, scope, frame)) is NOTHING:
            return NOTHING
        shape = SHAPES.get(id(type(holder)))
        value = dict.get(_stored(holder, "__dict__"), name, NOTHING) if shape and shape.is_bare else NOTHING
        if value is NOTHING:
            holder, value = find(holder, name)
        if log and value is not NOTHING:
            log(call.serial, id(holder) >> 4 & 0xFFFFFFFF, value, "")
        return value

    return action


@compiled
def item(
    get: Getter, get_key: Getter, find: Callable[[Any, Any], tuple[Any, Any]], log: Log | None, /
) -> Getter:
    """`find` gives the key to show, and the value."""

    def action(call: Call, scope: Any, frame: FrameType) -> Any:
        holder, key = get(call, scope, frame), get_key(call, scope, frame)
        if holder is NOTHING or key is NOTHING:
            return NOTHING
        key, value = find(holder, key)
        if log and value is not NOTHING:
            identity = 0 if type(holder) is str else id(holder) >> 4 & 0xFFFFFFFF
            log(call.serial, identity, value, f"\x1f{text_of(key, 60)}")
        return value

    return action
