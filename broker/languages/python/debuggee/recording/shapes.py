"""How to read a value of each type without running the program's code. A type is examined only once."""

from __future__ import annotations

import collections
import enum
import gc
import types
import weakref
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Optional

from .. import values

# Its size, its keys unless it is a sequence, its first and last items, and how many of those are the first.
Contents = tuple[int, Optional[Sequence[Any]], Sequence[Any], int]
Reader = Callable[[Any, int], Contents]

ATOMS = frozenset(map(id, (int, float, bool, str, bytes, complex, type(None))))
LEAF_ROOM = 120
_MOST_FIELDS = 100
_COLLECTED = 1 << 14  # Py_TPFLAGS_HAVE_GC
_FINGERPRINTED_BYTES = 64 * 1024
# Their reprs read only the object's own state, which never changes.
_VALUE_MODULES = {"datetime", "decimal", "fractions", "ipaddress", "pathlib", "re", "uuid", "zoneinfo"}
_MACHINERY_MODULES = {"_asyncio", "_io", "_thread", "asyncio", "logging", "socket", "threading"}
_MUTABLE_CONTAINERS = set(map(id, (list, dict, set, collections.defaultdict, collections.deque)))
_DESCRIPTORS = (staticmethod, classmethod, property, types.MethodDescriptorType, types.WrapperDescriptorType)
_RESUMABLES = (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)


class Shape:
    """Either `read` gives a value's children, or `describe` gives its text."""

    __slots__ = (
        "brackets",
        "class_data",
        "describe",
        "is_definition",
        "is_plain",
        "is_steady",
        "kind",
        "name",
        "namespace",
        "read",
        "watcher",
    )

    def __init__(self, name: str) -> None:
        self.name = name
        self.kind = "leaf"
        self.brackets = (f"{name}(", ")")
        self.read: Reader | None = None
        self.describe: Callable[[Any], str] = lambda _: f"<{name}>"
        # Whether it is a function, a class or a module, and so not data.
        self.is_definition = False
        # For a leaf: whether its text never changes, and whether it is also harmless to keep alive.
        self.is_steady, self.is_plain = True, False
        # For a class or a module: how to get its attributes.
        self.namespace: Callable[[Any], Any] | None = None
        # For an object: the names of the containers that its class holds.
        self.class_data: frozenset[str] = frozenset()
        self.watcher: object = None


# By the type's id: hashing a class would run its metaclass.
SHAPES: dict[int, Shape] = {}


def shape_of(value: object) -> Shape:
    return SHAPES.get(id(type(value))) or examine(value)


def examine(value: object) -> Shape:
    shape, key = Shape(values.type_name(value)), id(type(value))
    if describe := _definition(value):
        shape.describe, shape.is_definition = describe, True
        holder = next((base for base in (type, types.ModuleType) if values.is_a(value, base)), None)
        shape.namespace = holder and vars(holder)["__dict__"].__get__
    elif describe := _leaf(value):
        shape.describe, shape.is_plain = describe, describe is _plain_repr
        shape.is_steady = shape.is_plain or values.is_a(value, enum.Enum, types.MethodType, *_RESUMABLES)
    elif not _take_as_container(shape, value) and values.module_of(type(value)) not in _MACHINERY_MODULES:
        shape.kind, shape.read = "object", _field_reader(value)
        shape.class_data = frozenset(
            name
            for base in values.of_type(type(value), "__mro__")
            for name, member in list(values.of_type(base, "__dict__").items())
            if id(type(member)) in _MUTABLE_CONTAINERS
        )
    shape.watcher = weakref.ref(type(value), lambda _, shapes=SHAPES: shapes.pop(key, None))  # type: ignore[misc]
    SHAPES[key] = shape
    return shape


def _definition(value: object) -> Callable[[Any], str] | None:
    if values.is_a(value, types.FunctionType, types.BuiltinFunctionType):
        return lambda function: f"<function {function.__name__}>"
    if values.is_a(value, *_DESCRIPTORS) or values.module_of(type(value)) in ("typing", "__future__"):
        return lambda thing: f"<{values.type_name(thing)}>"
    if values.is_a(value, type):
        return lambda cls: f"<class {values.of_type(cls, '__qualname__')}>"
    if values.is_a(value, types.ModuleType):
        namespace = vars(types.ModuleType)["__dict__"].__get__
        return lambda module: f"<module {_preview(namespace(module).get('__name__'))[1:-1]}>"
    return None


def _preview(value: object) -> str:
    return values.preview(value, LEAF_ROOM)


def _leaf(value: object) -> Callable[[Any], str] | None:
    owner, method = values.lookup(value, "__repr__")
    if values.is_a(value, enum.Enum):
        members: dict[int, str] = {}
        return lambda member: members.get(id(member)) or members.setdefault(id(member), _preview(member))
    if values.is_a(value, *_RESUMABLES):
        return lambda thing: f"<{type(thing).__name__} {thing.__name__}>"
    if values.is_a(value, types.MethodType):
        return lambda thing: f"<method {thing.__func__.__name__ if _is_function(thing.__func__) else ''}>"
    if values.is_a(value, str):
        return lambda text: str.__repr__(text) if str.__len__(text) <= LEAF_ROOM else _preview(text)
    if values.is_a(value, int, float, complex, bytes, bytearray, range) or values.is_environment(value):
        return _preview
    if (
        owner is not object
        and values.module_of(type(value)) in _VALUE_MODULES
        and not values.is_a(value, tuple)
    ):
        return _plain_repr
    is_native = owner is not object and values.is_a(method, types.WrapperDescriptorType)
    # A native object that the collector never tracks holds no others for its repr to reach.
    is_tracked = values.of_type(type(value), "__flags__") & _COLLECTED
    if is_native and (not is_tracked or values.module_of(owner) == "array"):
        return _native_repr({})
    return None


def _is_function(value: object) -> bool:
    return type(value) is types.FunctionType


def _plain_repr(value: Any) -> str:
    try:
        zone = getattr(value, "tzinfo", None)
        if zone is not None and values.module_of(type(zone)) not in _VALUE_MODULES:
            return f"{value.replace(tzinfo=None)!r} in {values.type_name(zone)}"
        text = repr(value)
    except (AttributeError, ValueError):  # it is still being made
        return f"<{values.type_name(value)}>"
    return text if len(text) <= LEAF_ROOM else text[:LEAF_ROOM] + values.CUT


def _native_repr(seen: dict[object, str]) -> Callable[[Any], str]:
    """An array's repr is slow, so it is asked for only when its bytes have changed."""

    def describe(value: Any) -> str:
        key = None
        if values.is_a(values.lookup(value, "__buffer__")[1], types.FunctionType):
            return f"<{values.type_name(value)}>"
        with suppress(TypeError, ValueError, BufferError), memoryview(value) as view:
            if "O" in view.format:
                return f"<{values.type_name(value)} of objects>"
            key = view.shape, view.format, zlib.crc32(view.cast("B")[:_FINGERPRINTED_BYTES])
        if key is None or key not in seen:
            if len(seen) > _MOST_FIELDS:
                seen.clear()
            seen[key] = " ".join(_preview(value).split())
        return seen[key]

    return describe


def _take_as_container(shape: Shape, value: object) -> bool:
    kind = values.sequence_type(value)
    if kind:
        shape.kind = "set" if kind in (set, frozenset) else "list"
        shape.read = _sliced(kind) if kind in (list, tuple) else _iterated(kind)
        opening, closing = values.BRACKETS.get(kind, ("[", "]"))
    elif values.is_a(value, dict):
        shape.kind, opening, closing = "map", "{", "}"
        is_ordered = values.is_a(value, collections.OrderedDict)
        shape.read = _mapped(collections.OrderedDict if is_ordered else dict)
    elif type(value) is types.MappingProxyType:
        shape.kind, shape.read, opening, closing = "map", _read_proxy, "{", "}"
    else:
        return False
    is_plain = any(type(value) is base for base in (list, tuple, set, dict))
    shape.brackets = (opening, closing) if is_plain else (f"{shape.name}({opening}", f"{closing})")
    return True


def _sliced(kind: Any) -> Reader:
    length, part, everything = kind.__len__, kind.__getitem__, slice(None)

    def read(value: Any, width: int) -> Contents:
        if (size := length(value)) <= width:
            items = part(value, everything)
            return size, None, list(items) if type(items) is tuple else items, size
        last = width // 4
        return size, None, [*part(value, slice(width - last)), *part(value, slice(-last, None))], width - last

    return read


def _iterated(kind: Any) -> Reader:
    def read(value: Any, width: int) -> Contents:
        size = kind.__len__(value)
        last = width // 4 if size > width and kind is collections.deque else 0
        first = list(islice(kind.__iter__(value), width - last))
        return (
            size,
            None,
            first + (list(islice(kind.__reversed__(value), last))[::-1] if last else []),
            len(first),
        )

    return read


def _mapped(kind: Any) -> Reader:
    def read(value: Any, width: int) -> Contents:
        if (size := dict.__len__(value)) <= width and kind is dict:
            return size, list(dict.keys(value)), list(dict.values(value)), size
        last = width // 4 if size > width else 0
        # An OrderedDict looks each key up as it goes, which would run a key's own `__hash__`.
        is_safe = kind is dict or all(
            type(key) is str or type(key) is int for key in islice(dict.keys(value), width)
        )
        entries = (kind if is_safe and not last else dict).items(value)
        pairs = [*islice(entries, width - last), *list(islice(reversed(entries), last))[::-1]]
        return size, [key for key, _ in pairs], [item for _, item in pairs], len(pairs) - last

    return read


def _read_proxy(value: Any, width: int, read: Reader = _mapped(dict)) -> Contents:  # noqa: B008
    inner = gc.get_referents(value)[0]
    return read(inner if values.is_a(inner, dict) else {}, width)


def _field_reader(value: object) -> Reader:
    """It holds only names, so that the class is free to go."""
    stored = object.__getattribute__
    lineage = [values.of_type(base, "__dict__") for base in values.of_type(type(value), "__mro__")]
    slots = [name for members in lineage if "__slots__" in members for name in members]
    slots = [name for name in slots if values.is_a(values.lookup(value, name)[1], types.MemberDescriptorType)]
    namespace = values.lookup(value, "__dict__")[1]
    has_dict = values.is_a(namespace, types.GetSetDescriptorType, types.MemberDescriptorType)

    def read_anything(each: Any, _: int) -> Contents:
        found = values.fields(each)[:_MOST_FIELDS]
        return len(found), [name for name, _ in found], [item for _, item in found], len(found)

    def read(each: Any, _: int) -> Contents:
        fields = stored(each, "__dict__") if has_dict else {}
        if dict.__len__(fields) > _MOST_FIELDS:
            return read_anything(each, 0)
        names, items = list(dict.keys(fields)), list(dict.values(fields))
        for name in slots:
            try:
                items.append(stored(each, name))
            except AttributeError:
                continue
            names.append(name)
        return len(items), names, items, len(items)

    is_unusual = values.is_a(value, tuple, BaseException) or (namespace is not None and not has_dict)
    return read_anything if is_unusual else read
