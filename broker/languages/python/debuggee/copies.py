"""Remembers what objects held at one moment, without running their code or keeping any of them alive."""

from __future__ import annotations

import collections
import gc
import types
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from . import values

_ATOM_IDS = set(map(id, (type(None), bool, int, float, complex, str, bytes)))
_CONTAINERS = (collections.OrderedDict, dict, list, tuple, set, frozenset, collections.deque, bytearray)
_NEVER_OPENED = (type, types.ModuleType, types.FunctionType)
# Their state is the test runner's or the scheduler's, and must stay as it is.
_MACHINERY = {"_pytest", "pluggy", "unittest", "logging", "threading", "asyncio", "concurrent", "trio"}
_MOST_ATOMS = 200_000
_MISSING = object()


class _Layout(NamedTuple):
    """Where the instances of a class keep things."""

    container: Any
    dictionary: Any
    slots: dict[str, Any]


class _State(NamedTuple):
    # A mapping's are its keys and values in turn.
    items: list[Any]
    fields: dict[str, Any]


class _Node:
    def __init__(self, value: object) -> None:
        self.id = id(value)
        self.kind = weakref.ref(type(value))
        self.name = values.type_name(value)
        # Not to a native object: NumPy refuses to resize an array that has one.
        takes_reference = gc.is_tracked(value) and values.of_type(type(value), "__weakrefoffset__")
        self.reference = weakref.ref(value) if takes_reference else None
        # With nodes in place of the objects. None if it was not opened.
        self.state: _State | None = None


class Copies:
    def __init__(self, roots: list[object], most_objects: int) -> None:
        """The objects nearest to the roots are the ones that are opened."""
        nodes: dict[int, _Node] = {}
        pending: collections.deque[tuple[_Node, object]] = collections.deque()
        layouts: dict[int, _Layout | None] = {}

        def node_for(value: object) -> Any:
            if id(type(value)) in _ATOM_IDS or _holds_nothing(value):
                return value
            if id(value) not in nodes:
                nodes[id(value)] = _Node(value)
                pending.append((nodes[id(value)], value))
            return nodes[id(value)]

        self._roots = [node_for(root) for root in roots]
        while pending and len(nodes) < most_objects:
            node, value = pending.popleft()
            if id(type(value)) not in layouts:
                layouts[id(type(value))] = _layout(type(value))
            layout = layouts[id(type(value))]
            if layout is None or (layout.container and layout.container.__len__(value) > _MOST_ATOMS):
                continue
            # Another thread changed it, or its class borrowed a descriptor from another.
            with suppress(RuntimeError, TypeError):
                items, fields = _read(value, layout)
                is_flat = _ATOM_IDS.issuperset(map(id, map(type, items)))
                if is_flat or len(items) <= most_objects:
                    copied = items if is_flat else [node_for(item) for item in items]
                    node.state = _State(copied, {name: node_for(member) for name, member in fields.items()})
        self._nodes = list(nodes.values())

    def rebuild(self, living: Iterable[object]) -> list[object]:
        """The roots: as they are now if they still exist, else made again. They are sought from `living`."""
        return _Rebuilder(self._nodes, living, None).values_of(self._roots)

    def rewind(self, living: Iterable[object], undo: list[Callable[[], object]]) -> list[object]:
        """Like `rebuild`, but what still exists gets its old contents. `undo` is given the ways back."""
        return _Rebuilder(self._nodes, living, undo).values_of(self._roots)


class _Rebuilder:
    def __init__(
        self, nodes: list[_Node], living: Iterable[object], undo: list[Callable[[], object]] | None
    ) -> None:
        self._objects: dict[int, Any] = {}
        self._survivors = _find_survivors(nodes, living)
        for node in nodes:
            target, kind = self._value_of(node), node.kind()
            layout = _layout(kind) if kind is type(target) and kind else None
            if node.state is None or layout is None:
                continue
            old = _State(self.values_of(node.state.items), self._fields_of(node.state))
            if node.id not in self._survivors:
                _write(target, layout, old)
            elif undo is not None and not _is_same(present := _read(target, layout), old):
                undo.append(lambda t=target, la=layout, state=present: _write(t, la, state))  # type: ignore[misc]
                _write(target, layout, old)

    def values_of(self, children: list[Any]) -> list[Any]:
        return [self._value_of(child) if type(child) is _Node else child for child in children]

    def _fields_of(self, state: _State) -> dict[str, Any]:
        return dict(zip(state.fields, self.values_of(list(state.fields.values()))))

    def _value_of(self, node: _Node) -> Any:
        if node.id not in self._objects:
            self._objects[node.id] = self._make(node)
        return self._objects[node.id]

    def _make(self, node: _Node) -> Any:
        kind: Any = node.kind()
        survivor = self._survivors.get(node.id, _MISSING)
        layout = _layout(kind) if kind and node.state else None
        if layout and node.state and layout.container in (tuple, frozenset):
            items = self.values_of(node.state.items)
            if survivor is not _MISSING and _are_same(_read(survivor, layout).items, items):
                return survivor
            self._survivors.pop(node.id, None)
            with suppress(TypeError):
                return layout.container.__new__(kind, items)
        elif survivor is not _MISSING:
            return survivor
        # A finalizer must not run a second time.
        elif layout and not any("__del__" in vars(base) for base in values.of_type(kind, "__mro__")):
            with suppress(TypeError):  # its base is native
                return (layout.container or object).__new__(kind)
        return type(f"{node.name}, since freed", (), {})()


def _find_survivors(nodes: list[_Node], living: Iterable[object]) -> dict[int, Any]:
    """An object that takes no weak reference is known by its address, among what a survivor holds now."""
    seen = {id(thing): thing for thing in living}
    survivors = {}
    for node in nodes:
        found = node.reference() if node.reference else seen.get(node.id)
        if found is not None and type(found) is node.kind():
            survivors[node.id] = found
            if node.state and (layout := _layout(type(found))):
                items, fields = _read(found, layout)
                seen.update((id(item), item) for item in chain(items, fields.values()))
    return survivors


def _holds_nothing(value: object) -> bool:
    """Such as a date or a Decimal, whose end nobody can see."""
    kind = type(value)
    is_mutable = kind is dict or kind is bytearray
    return not (is_mutable or gc.is_tracked(value) or values.of_type(kind, "__weakrefoffset__"))


def _layout(kind: type) -> _Layout | None:
    bases = values.of_type(kind, "__mro__")
    module = values.of_type(kind, "__dict__").get("__module__")
    is_machinery = type(module) is str and module.partition(".")[0] in _MACHINERY
    if is_machinery or any(base is closed for base in bases for closed in _NEVER_OPENED):
        return None
    container = next(
        (container for container in _CONTAINERS if any(base is container for base in bases)), None
    )
    dictionary = None
    slots: dict[str, Any] = {}
    for members in (values.of_type(base, "__dict__") for base in bases):
        if type(members.get("__dict__")) in (types.GetSetDescriptorType, types.MemberDescriptorType):
            dictionary = dictionary or members["__dict__"]
        if "__slots__" in members:
            slots.update(
                (name, member)
                for name, member in members.items()
                if type(member) is types.MemberDescriptorType
            )
    return _Layout(container, dictionary, slots) if container or dictionary or slots else None


def _read(value: Any, layout: _Layout) -> _State:
    container, items = layout.container, []
    if container in (dict, collections.OrderedDict):
        # An OrderedDict looks each key up as it goes, which would run a key's own `__hash__`.
        is_safe = container is dict or _ATOM_IDS.issuperset(map(id, map(type, dict.keys(value))))
        items = list(chain.from_iterable((container if is_safe else dict).items(value)))
    elif container:
        items = list(container.__iter__(value))
    fields = dict.copy(layout.dictionary.__get__(value)) if layout.dictionary else {}
    for name, slot in layout.slots.items():
        with suppress(AttributeError):
            fields[name] = slot.__get__(value)
    return _State(items, fields)


def _write(target: Any, layout: _Layout, state: _State) -> None:
    present, container = _read(target, layout), layout.container
    if container not in (None, tuple, frozenset) and not _are_same(present.items, state.items):
        if container in (dict, collections.OrderedDict):
            if not _are_same(present.items[::2], state.items[::2]):
                container.clear(target)
            for key, item in zip(state.items[::2], state.items[1::2]):
                container.__setitem__(target, key, item)
        else:
            container.clear(target)
            (set.update if container is set else container.extend)(target, state.items)
    for name, slot in layout.slots.items():
        if name in state.fields:
            slot.__set__(target, state.fields[name])
        elif name in present.fields:
            slot.__delete__(target)
    if layout.dictionary:
        stored = layout.dictionary.__get__(target)
        if list(present.fields) != list(state.fields):
            dict.clear(stored)
        dict.update(
            stored, {name: member for name, member in state.fields.items() if name not in layout.slots}
        )


def _is_same(one: _State, other: _State) -> bool:
    return (
        _are_same(one.items, other.items)
        and one.fields.keys() == other.fields.keys()
        and all(member is other.fields[name] for name, member in one.fields.items())
    )


def _are_same(one: list[Any], other: list[Any]) -> bool:
    return len(one) == len(other) and all(pair is twin for pair, twin in zip(one, other))
