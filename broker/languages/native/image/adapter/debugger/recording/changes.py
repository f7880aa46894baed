"""What a statement has changed, from comparing a call's variables before and after it."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import gdb

from debugger import frames, moves, values
from debugger.shapes import Group

ROOM = 120

_MOST_LOCALS, _MOST_PARTS, _MOST_CHANGED_PARTS, _DEEPEST = 60, 40, 4, 3
_SHORT_LIST = 100


class Local(NamedTuple):
    name: str
    symbol: gdb.Symbol
    # Whether it is, or may be, moved.
    remark: str | None


def locals_at(frame: gdb.Frame) -> list[Local]:
    """These are the same whenever the program is at that address."""
    symbols = itertools.islice(frames.local_symbols(frame).items(), _MOST_LOCALS)
    found = (Local(name, symbol, moves.remark(symbol, frame)) for name, symbol in symbols)
    return [
        local for local in found if local.remark != moves.MOVED and not local.name.startswith("__in_chrg")
    ]


class Variables:
    """One call's, as they were last seen."""

    def __init__(self) -> None:
        # By name and line, since an inner variable may hide another.
        self._seen: dict[tuple[str, int], tuple[str, dict[str, str]]] = {}

    def compare(self, frame: gdb.Frame, visible: list[Local]) -> Iterator[tuple[Local, bool, str, str]]:
        """Yields each variable that differs, whether it is new, and the path and preview of the change."""
        before, self._seen = self._seen, {}
        for local in visible:
            try:
                value = local.symbol.value(frame)
            except gdb.error:
                continue
            text, key = values.preview(value, ROOM), (local.symbol.name, local.symbol.line)
            old = before.get(key)
            if old and (old[0] == text or local.remark):
                self._seen[key] = old
                continue
            parts = dict(itertools.islice(_parts(local.name, value, text, _DEEPEST), _MOST_PARTS))
            self._seen[key] = text, parts
            is_alike = old and old[1].keys() == parts.keys() and _head(old[0]) == _head(text)
            changed = [part for part in parts.items() if old and is_alike and old[1][part[0]] != part[1]]
            for path, shown in changed if 0 < len(changed) <= _MOST_CHANGED_PARTS else [(local.name, text)]:
                yield local, old is None, path, f"{local.remark} {shown}" if local.remark else shown


def _head(text: str) -> str:
    """A pointer's address and an object's type. If they differ, it is another object."""
    return text.partition("(")[0].partition("[")[0]


def _parts(path: str, value: gdb.Value, text: str, depth: int) -> Iterator[tuple[str, str]]:
    """An object's fields and a long list's items, so that a change is shown where it is."""
    children = []
    with suppress(*values.UNREADABLE):
        shape = values.resolve(value)[1] if depth and text.endswith((")", "]")) else None
        if isinstance(shape, Group) and (
            shape.kind == "object" or (shape.kind == "list" and len(text) > _SHORT_LIST)
        ):
            children = list(shape.page(0, _MOST_PARTS))
    if not children:
        yield path, text
    for key, child in children:
        step = f".{key}" if isinstance(key, str) else values.child_name(key)
        # A pointer that is changed would otherwise seem to be a change of all that it points to.
        is_pointer = child.type.strip_typedefs().code == gdb.TYPE_CODE_PTR
        shown = values.preview(child, ROOM // 2, (None,))
        yield from _parts(path + step, child, shown, 0 if is_pointer else depth - 1)
