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
from .event_log import encoded

# Its size, its keys unless it is a sequence, and its first items.
Contents = tuple[int, Optional[Sequence[Any]], Sequence[Any]]
Reader = Callable[[Any, int], Contents]

ATOMS = frozenset(map(id, (int, float, bool, str, bytes, complex, type(None))))
LEAF_ROOM = 120
_MOST_FIELDS = 100
_COLLECTED = 1 << 14  # Py_TPFLAGS_HAVE_GC
_FINGERPRINTED_BYTES = 64 * 1024
# Their reprs read only the object's own state, which never changes.
_VALUE_MODULES = {"datetime", "decimal", "fractions", "ipaddress", "pathlib", "re", "uuid", "zoneinfo"}
_MACHINERY_MODULES = {"_asyncio", "_io", "_thread", "asyncio", "logging", "socket", "threading"}
_DESCRIPTORS = (staticmethod, classmethod, property, types.MethodDescriptorType, types.WrapperDescriptorType)
_TUPLE_FIELD = type(vars(collections.namedtuple("Sample", "field"))["field"])
_RESUMABLES = (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)


class Shape:
    """Either `read` gives a value's children, or `describe` gives its text."""

    __slots__ = (
        "base", "brackets", "brief", "describe", "encoded_brief", "has_dict", "has_identity", "is_bare",
        "is_definition", "is_module", "is_plain", "kind", "name", "namespace", "read", "slots", "watcher",
    )  # fmt: skip

    def __init__(self, name: str) -> None:
        self.name = name
        self.kind = "leaf"
        self.brackets = (f"{name}(", ")")
        self.read: Reader | None = None
        self.describe: Callable[[Any], str] = lambda _: f"<{name}>"
        # Whether it is a function, a class or a module, and so not data.
        self.is_definition = self.is_module = False
        # Whether it is a leaf whose text is all that there is to it, and whether it may instead be changed.
        self.is_plain = self.has_identity = False
        # For a class or a module: how to get its attributes.
        self.namespace: Callable[[Any], Any] | None = None
        # Where its own fields are, and the built-in type through which its items are found.
        self.has_dict, self.slots = False, frozenset[str]()
        self.base: Any = None
        # Whether it is an object with all its fields in its `__dict__`.
        self.is_bare = False
        self.brief, self.encoded_brief = "", b""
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
        shape.namespace, shape.is_module = (
            holder and vars(holder)["__dict__"].__get__,
            holder is types.ModuleType,
        )
    elif describe := _leaf(value):
        shape.describe, shape.is_plain = describe, describe is _plain_repr
        unchanging = (enum.Enum, types.MethodType, int, float, complex, str, bytes, range, type(None))
        shape.has_identity = not (shape.is_plain or values.is_a(value, *unchanging))
    else:
        shape.has_identity = True
        _find_fields(shape, value)
        if not _take_as_container(shape, value) and values.module_of(type(value)) not in _MACHINERY_MODULES:
            shape.kind, shape.read = "object", _field_reader(shape, value)
    shape.brief = values.CUT.join(shape.brackets)
    shape.encoded_brief = encoded(shape.brief)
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
    if (
        value is None
        or values.is_a(value, int, float, complex, bytes, bytearray, range)
        or values.is_environment(value)
    ):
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
        shape.read, shape.base = _iterated(kind), kind if kind in (list, tuple, collections.deque) else None
        opening, closing = values.BRACKETS.get(kind, ("[", "]"))
    elif values.is_a(value, dict):
        shape.kind, shape.base, opening, closing = "map", dict, "{", "}"
        is_ordered = values.is_a(value, collections.OrderedDict)
        shape.read = _mapped(collections.OrderedDict if is_ordered else dict)
    elif type(value) is types.MappingProxyType:
        shape.kind, shape.read, opening, closing = "map", _read_proxy, "{", "}"
    else:
        return False
    is_plain = any(type(value) is base for base in (list, tuple, set, dict))
    shape.brackets = (opening, closing) if is_plain else (f"{shape.name}({opening}", f"{closing})")
    return True


def _iterated(kind: Any) -> Reader:
    return lambda value, width: (kind.__len__(value), None, list(islice(kind.__iter__(value), width)))


def _mapped(kind: Any) -> Reader:
    def read(value: Any, width: int) -> Contents:
        # An OrderedDict looks each key up as it goes, which would run a key's own `__hash__`.
        is_safe = kind is dict or (
            dict.__len__(value) <= _MOST_FIELDS
            and all(type(key) is str or type(key) is int for key in dict.keys(value))
        )
        base = kind if is_safe else dict
        return (
            dict.__len__(value),
            list(islice(base.keys(value), width)),
            list(islice(base.values(value), width)),
        )

    return read


def _read_proxy(value: Any, width: int, read: Reader = _mapped(dict)) -> Contents:  # noqa: B008
    inner = gc.get_referents(value)[0]
    return read(inner if values.is_a(inner, dict) else {}, width)


def _find_fields(shape: Shape, value: object) -> None:
    """It keeps only names, so that the class is free to go."""
    lineage = [values.of_type(base, "__dict__") for base in values.of_type(type(value), "__mro__")]
    declared = [name for members in lineage if "__slots__" in members for name in members]
    kinds = (types.MemberDescriptorType, _TUPLE_FIELD)
    shape.slots = frozenset(name for name in declared if values.is_a(values.lookup(value, name)[1], *kinds))
    namespace = values.lookup(value, "__dict__")[1]
    shape.has_dict = values.is_a(namespace, types.GetSetDescriptorType, types.MemberDescriptorType)
    shape.base = tuple if values.is_a(value, tuple) else None


def _field_reader(shape: Shape, value: object) -> Reader:
    stored, is_unusual = object.__getattribute__, bool(shape.slots) or values.is_a(value, BaseException)
    has_dict, shape.is_bare = shape.has_dict, shape.has_dict and not is_unusual
    # Public fields come first. Most of a class's objects with as many fields have the same ones.
    known: dict[int, tuple[list[Any], list[str]]] = {}

    def read(each: Any, width: int) -> Contents:
        fields = dict(values.fields(each)) if is_unusual else stored(each, "__dict__") if has_dict else {}
        names = list(islice(dict.keys(fields), _MOST_FIELDS))
        if (order := known.get(len(names))) is None or names != order[0]:
            shown = [name for name in names if type(name) is str and name[:2] != "__"]
            order = known[len(names)] = (
                names if len(shown) == len(names) else [],
                sorted(shown, key=lambda name: name[:1] == "_"),
            )
        firsts = order[1][:width]
        return len(order[1]), firsts, [dict.get(fields, name) for name in firsts]

    return read
