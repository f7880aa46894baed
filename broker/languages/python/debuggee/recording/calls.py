"""A call that is under way, and the changes that its statements make."""

from __future__ import annotations

from collections.abc import Iterator
from types import BuiltinFunctionType, FrameType
from typing import Any

from .. import values
from .selection import Function
from .shapes import ATOMS, shape_of
from .snapshots import NOTHING, Change, Node, changes, snapshot, text_of
from .statements import Statement

_MOST_ARGUMENTS = 20
_MOST_CHANGES = 40
_SELF_CONTAINED = ATOMS | frozenset(map(id, (list, dict, set, tuple)))
_READING_FUNCTIONS = {"abs", "float", "int", "isinstance", "len", "max", "min", "range", "round", "str"}
_READING_METHODS = {"dict.get", "dict.__contains__", "set.__contains__"}
_NOT_BEGUN = Statement(0)


class Call:
    __slots__ = (
        "arguments", "brings", "error", "function", "is_failing", "is_suspended", "known", "line", "number",
        "parent", "segment", "serial", "shared", "statement", "thread", "was_away",
    )  # fmt: skip

    def __init__(self, serial: int, function: Function, parent: Call | None, frame: FrameType) -> None:
        self.serial = serial
        self.function = function
        self.parent = parent
        self.number = next(function.numbers)
        self.brings: frozenset[str] = function.brings | parent.brings if parent else function.brings
        self.thread: str | None = None
        self.statement = _NOT_BEGUN
        self.line = 0
        # Whether other recorded code has run since the statement began.
        self.was_away = False
        self.is_suspended = self.is_failing = False
        # The last that was raised here.
        self.error: str | None = None
        # The event log's segment in which it was last described.
        self.segment: int | None = None
        # Snapshots: of its variables, and of the globals and class attributes that its statement names.
        self.known: dict[str, Any] = {}
        self.shared: dict[str, Any] = {}
        if not function.is_module:
            # The caller's snapshot of an object saves taking and printing it again.
            passed = (
                {node.identity: node for node in list(parent.known.values()) if type(node) is Node}
                if parent
                else {}
            )
            for name, value in list(frame.f_locals.items()):
                self.known[name] = snapshot(value, passed.get(id(value), NOTHING))
        names = [parameter for parameter in function.parameters[:_MOST_ARGUMENTS] if parameter in self.known]
        self.arguments = [(name, text_of(self.known[name])) for name in names]

    def begin(self, statement: Statement, frame: FrameType) -> None:
        self.statement, self.was_away = statement, False
        before = self.shared
        self.shared = {
            path: snapshot(value, before.get(path, NOTHING)) for path, value in self._reachable(frame)
        }

    def changes(self, frame: FrameType) -> list[Change]:
        """Those since this was last asked."""
        statement = self.statement
        found: list[Change] = []
        scope = frame.f_locals
        is_module = self.function.is_module
        is_open = statement.may_call or self.was_away or self._may_have_called(frame, scope)
        for name in () if is_open else statement.names:
            # An object that was changed in place may go by other names too.
            is_open |= self._compare(name, scope.get(name, NOTHING), found)
        if is_open:
            if is_module:
                for name in dict.fromkeys((*statement.names, *self.known)):
                    self._compare(name, scope.get(name, NOTHING), found)
            else:
                for name, value in list(scope.items()):
                    self._compare(name, value, found)
        if self.shared or statement.assigned - self.function.own_names:
            for path, value in self._reachable(frame):
                old = self.shared.get(path, NOTHING)
                if (new := snapshot(value, old)) is not old:
                    self.shared[path] = new
                    found += changes(path, old, new)
        return found[:_MOST_CHANGES]

    def _may_have_called(self, frame: FrameType, scope: Any) -> bool:
        """Anything but built-ins that touch only what the statement names."""
        for name in self.statement.receivers:
            # One that the statement has set is no longer what it called.
            if name in self.statement.assigned or id(type(scope.get(name, NOTHING))) not in _SELF_CONTAINED:
                return True
        for name in self.statement.called:
            callee = scope.get(name, NOTHING)
            if callee is NOTHING:
                if name not in _READING_FUNCTIONS or dict.__contains__(frame.f_globals, name):
                    return True
            elif type(callee) is not BuiltinFunctionType or callee.__qualname__ not in _READING_METHODS:
                return True
        return False

    def _compare(self, name: str, value: Any, found: list[Change]) -> bool:
        """Returns whether an object was changed in place."""
        old = self.known.get(name, NOTHING)
        if value is old or value is NOTHING:
            return False
        # pytest keeps the parts of an assertion under names such as `@py_assert1`.
        if old is NOTHING and not name.isidentifier():
            return False
        if old is NOTHING and self.function.is_module and (name.startswith("__") or not _is_data(value)):
            return False
        new = snapshot(value, old)
        if new is old:
            return False
        self.known[name] = new
        made = changes(name, old, new)
        is_in_place = type(old) is type(new) is Node and old.identity == new.identity != 0
        # A new object may have the address of the one that it replaced.
        if made and is_in_place and name in self.statement.assigned and text_of(new) != text_of(old):
            made = [(name, text_of(new))]
        found += made
        return is_in_place

    def _reachable(self, frame: FrameType) -> Iterator[tuple[str, Any]]:
        statement, own, namespace = self.statement, self.function.own_names, frame.f_globals
        for name in () if self.function.is_module else statement.names:
            value = NOTHING if name in own else dict.get(namespace, name, NOTHING)
            if value is not NOTHING and _is_data(value):
                yield name, value
        for name, attribute in statement.attributes:
            taken = self.known.get(name)
            if type(taken) is Node and taken.shape.kind == "object":
                # A class's list or dict is shared by all its objects, and is among the fields of none.
                if attribute in taken.shape.class_data and attribute not in (taken.keys or ()):
                    yield f"{name}.{attribute}", values.lookup(frame.f_locals.get(name), attribute)[1]
            elif name not in own or name == "cls":
                holder = frame.f_locals.get(name) if name in own else dict.get(namespace, name)
                if (value := _stored_on(holder, attribute)) is not NOTHING and _is_data(value):
                    yield f"{name}.{attribute}", value


def _is_data(value: object) -> bool:
    return id(type(value)) in ATOMS or not shape_of(value).is_definition


def _stored_on(holder: Any, attribute: str) -> Any:
    """An attribute of a class or a module."""
    if id(type(holder)) in ATOMS or (namespace := shape_of(holder).namespace) is None:
        return NOTHING
    return namespace(holder).get(attribute, NOTHING)
