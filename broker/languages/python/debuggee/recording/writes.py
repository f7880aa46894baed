"""The writes to log after a statement has run."""

from __future__ import annotations

import ast
from types import FrameType
from typing import Any

from . import actions
from .paths import NOTHING, is_data, item_of, own_field
from .plans import Action, Call, Getter
from .previews import identity_of, if_small, logger, text_of
from .reads import Reads, Source, path_of
from .shapes import ATOMS, shape_of
from .streams import Log

_ITEMS_COMPARED = 32


class Writes:
    def __init__(self, reads: Reads) -> None:
        # Whether the code that is being read may not run, so that only a change shows that it has.
        self.is_conditional = False
        self._reads, self._plan = reads, reads.plan

    def name(self, name: str, source: Source, *, may_be_in_place: bool = False) -> None:
        reads, node = self._reads, ast.Name(name)
        get, is_global = reads.getter(node), reads.is_global(name)
        if get is None or reads.is_full:
            return
        write_variable = actions.logged_variable(get, self._logger(source, **reads.place_of(name)), is_global)
        whole = self._logger(source, path=name, place="whole") if may_be_in_place else None
        is_top_level = reads.frame.f_code.co_name == "<module>"

        def write(call: Call, scope: Any, frame: FrameType) -> None:
            value = get(call, scope, frame)
            if whole and (type(value) is list or type(value) is set or type(value) is dict):
                whole(call.serial, identity_of(value), value, "")
            elif not is_top_level or is_data(value):
                write_variable(call, scope, frame)

        self._add(write if whole or is_top_level else write_variable, get)

    def field(self, node: ast.Attribute, of: Source, source: Source, *, is_early: bool) -> None:
        get, name = self._reads.getter(node.value), self._reads.mangled(node.attr)
        if get is None or self._reads.is_full:
            return
        log = self._logger(source, path=path_of(node), place="field", key=node.attr, of=of)
        self._add(actions.field(self._found(get, is_early), name, own_field, log), self._reads.getter(node))

    def item(
        self,
        holder_node: ast.AST,
        key_node: ast.AST | None,
        of: Source,
        source: Source,
        *,
        is_early: bool = False,
    ) -> None:
        """With no key, it is an `append`."""
        get = self._reads.getter(holder_node)
        if get is None or self._reads.is_full:
            return
        get_key = self._reads.getter(key_node or ast.Constant(-1)) or (lambda *_: NOTHING)
        log = self._logger(source, path=path_of(holder_node), place="item", of=of)
        whole = self._logger(["computed", source], path=path_of(holder_node), place="whole", of=of)
        find, find_key, plan = self._found(get, is_early), self._found(get_key, is_early), self._plan

        def write(call: Call, scope: Any, frame: FrameType) -> None:
            if (holder := find(call, scope, frame)) is NOTHING:
                return
            key = find_key(call, scope, frame)
            key, value = (key, NOTHING) if key is NOTHING else item_of(holder, key)
            if value is not NOTHING:
                log(call.serial, identity_of(holder), value, f"\x1f{text_of(key, 60)}{if_small(holder)}")
            elif shape_of(holder).kind != "object" or not plan.calls_recorded_code:
                whole(call.serial, identity_of(holder), holder, "")

        self._add(write, get)

    def whole(self, node: ast.AST, source: Source, *, is_certain: bool) -> None:
        """Code that is not recorded has changed the object, or may have."""
        get = self._reads.getter(node)
        if get is None or self._reads.is_full:
            return
        log = self._logger(source, path=path_of(node), place="whole")

        def write(call: Call, scope: Any, frame: FrameType) -> None:
            if (holder := get(call, scope, frame)) is not NOTHING and shape_of(holder).has_identity:
                log(call.serial, identity_of(holder), holder, "")

        self._add(write, get, is_a_guess=not is_certain)

    def _logger(self, source: Source, **place: Any) -> Log:
        return logger(
            self._reads.log.lines, self._plan.site + self._reads.add("write", source=source, **place)
        )

    def _found(self, get: Getter, is_early: bool) -> Any:
        """In `node.next, node = a, b`, the holder must be found before the statement."""
        if not is_early:
            return get

        def keep(call: Call, scope: Any, frame: FrameType) -> None:
            call.kept[keep] = get(call, scope, frame)

        self._plan.before.append(keep)
        return lambda call, scope, frame: call.kept.get(keep, NOTHING)

    def _add(self, write: Action, get: Getter | None, *, is_a_guess: bool = False) -> None:
        plan = self._plan
        if get is None or not (is_a_guess or self.is_conditional):
            plan.after.append(write)
            return

        def look(call: Call, scope: Any, frame: FrameType) -> None:
            # Recorded code logs its own writes.
            if not (is_a_guess and plan.calls_recorded_code):
                call.kept[look] = _fingerprint(get(call, scope, frame))

        def write_if_changed(call: Call, scope: Any, frame: FrameType) -> None:
            is_watched = look in call.kept and not (is_a_guess and plan.calls_recorded_code)
            if is_watched and call.kept[look] != _fingerprint(get(call, scope, frame)):
                write(call, scope, frame)

        plan.before.append(look)
        plan.after.append(write_if_changed)


def _fingerprint(value: Any) -> object:
    """It holds no object of the program's, and does not grow with the value."""
    if id(type(value)) in ATOMS or value is NOTHING:
        return id(type(value)), value
    shape = shape_of(value)
    if shape.read is None:
        return shape.describe(value)
    try:
        size, _, items = shape.read(value, _ITEMS_COMPARED)
    except RuntimeError:  # another thread has changed it
        return None
    return id(value), size, [item if id(type(item)) in ATOMS else id(item) for item in items]
