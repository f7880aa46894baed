"""Describes values without running the program's code: no property, `__getattr__` or `__repr__`.

Everything is read through the built-in types' own methods, which a subclass cannot intercept.
"""

from __future__ import annotations

import ast
import collections
import enum
import gc
import itertools
import os
import re
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

CUT = "…"

Child = tuple[str, object]

BRACKETS: dict[type, tuple[str, str]] = {
    list: ("[", "]"),
    tuple: ("(", ")"),
    set: ("{", "}"),
    frozenset: ("{", "}"),
}
_OTHER_SEQUENCES: tuple[type, ...] = (collections.deque, type({}.keys()), type({}.values()), type({}.items()))
# Modules whose `__repr__` methods read only the object's own plain state.
_PLAIN_MODULES = {
    "_io", "_thread", "datetime", "decimal", "fractions", "ipaddress", "pathlib", "re",
    "socket", "threading", "uuid", "zoneinfo",
}  # fmt: skip
_PLAIN_TYPES: tuple[type, ...] = (
    types.FunctionType, types.BuiltinFunctionType, types.GeneratorType, types.CoroutineType,
    types.AsyncGeneratorType, types.CodeType, types.FrameType, range, memoryview,
)  # fmt: skip
_NATIVE_VALUES = {
    "datetime.datetime",
    "datetime.date",
    "datetime.time",
    "datetime.timedelta",
    "decimal.Decimal",
}
_TIME_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_ENVIRONMENT = type(os.environ)
_DEEPEST = 4
_SHORTEST_TEXT = 64
_LONGEST_TEXT = 2000


def of_type(cls: type, attribute: str) -> Any:
    return vars(type)[attribute].__get__(cls)


def is_a(value: object, *kinds: type) -> bool:
    return any(base is kind for base in of_type(type(value), "__mro__") for kind in kinds)


def lookup(value: object, name: str) -> tuple[type, Any]:
    """The class that defines an attribute of the value, and the definition."""
    for base in of_type(type(value), "__mro__"):
        if name in of_type(base, "__dict__"):
            return base, of_type(base, "__dict__")[name]
    return object, None


def module_of(cls: type) -> str:
    return str(of_type(cls, "__module__")).partition(".")[0]


def type_name(value: object) -> str:
    return str(of_type(type(value), "__name__"))


def is_environment(value: object) -> bool:
    return type(value) is _ENVIRONMENT


def fields(value: Any) -> list[Child]:
    """What is stored on the object itself."""
    found: dict[str, object] = {}
    if is_a(value, tuple) and type(names := lookup(value, "_fields")[1]) is tuple:
        found.update(zip(names, tuple.__iter__(value)))
    if is_a(value, BaseException):
        found["args"] = vars(BaseException)["args"].__get__(value)
    for base in of_type(type(value), "__mro__"):
        members = of_type(base, "__dict__")
        for name, member in members.items():
            with suppress(AttributeError, TypeError):
                if name == "__dict__" and is_a(
                    member, types.GetSetDescriptorType, types.MemberDescriptorType
                ):
                    found.update(
                        (key, item) for key, item in member.__get__(value).items() if type(key) is str
                    )
                elif "__slots__" in members and is_a(member, types.MemberDescriptorType):
                    found[name] = member.__get__(value)
    return list(found.items())


def _shown_fields(value: object) -> list[Child]:
    shown = [(name, item) for name, item in fields(value) if not name.startswith("__")]
    return sorted(shown, key=lambda child: child[0].startswith("_"))


def _entries(value: Any) -> Any:
    """A mapping's items, or None."""
    if type(value) is types.MappingProxyType:
        value = gc.get_referents(value)[0]
    if is_environment(value):
        return dict(value).items()
    if is_a(value, collections.OrderedDict):
        return collections.OrderedDict.items(value)
    return dict.items(value) if is_a(value, dict) else None


def sequence_type(value: object) -> Any:
    if is_a(value, tuple) and lookup(value, "_fields")[1] is not None:
        return None
    return next((kind for kind in (*BRACKETS, *_OTHER_SEQUENCES) if is_a(value, kind)), None)


def _is_atom(value: object) -> bool:
    return value is None or is_a(value, int, float, complex, str, bytes, bytearray, enum.Enum, *_PLAIN_TYPES)


def count_children(value: object) -> tuple[int, bool]:
    """How many children the value has, and whether they are numbered."""
    if _is_atom(value):
        return 0, False
    if kind := sequence_type(value):
        return kind.__len__(value), True
    entries = _entries(value)
    return len(_shown_fields(value) if entries is None else entries), False


def children(value: object, start: int, count: int) -> list[Child]:
    def page(items: Iterable[Any]) -> Iterator[Any]:
        return itertools.islice(items, start, start + count)

    if kind := sequence_type(value):
        return [(f"[{index}]", item) for index, item in enumerate(page(kind.__iter__(value)), start)]
    if (entries := _entries(value)) is not None:
        return [(f"[{preview(key, 80)}]", item) for key, item in page(entries)]
    return list(page(_shown_fields(value)))


def child(value: object, name: str) -> list[Child]:
    """The child called `field`, `[3]` or `['key']`, if there is one."""
    key: object = name
    if name.startswith("["):
        with suppress(ValueError, SyntaxError):
            key = ast.literal_eval(name[1:-1])
    total, numbered = count_children(value)
    if numbered and type(key) is int:
        return children(value, key % total, 1) if -total <= key < total else []
    for entry, item in _entries(value) or ():
        if (type(entry) is type(key) and entry == key) or (key is name and f"[{preview(entry, 80)}]" == name):
            return [(f"[{preview(entry, 80)}]", item)]
    stored = fields(value)
    return [stored[key]] if is_a(value, tuple) and type(key) is int and key < total else _named(stored, name)


def _named(stored: list[Child], name: str) -> list[Child]:
    mangled = re.compile(rf"_\w+{re.escape(name)}" if name.startswith("__") else "$^")
    return [pair for pair in stored if pair[0] == name or mangled.fullmatch(pair[0])][:1]


def preview(value: object, room: int) -> str:
    try:
        return _preview(value, room, ())
    except Exception as error:  # another thread changed it, or a native repr failed
        return f"<{type_name(value)}: unreadable, {type_name(error)}>"


def full_repr(value: object, room: int = _LONGEST_TEXT) -> str:
    """For a value that the caller asked to have computed: its class's own `__repr__` may run."""
    owner, method = lookup(value, "__repr__")
    is_custom = is_a(method, types.FunctionType) and module_of(owner) not in ("collections", "enum", "os")
    is_described = owner is object or _is_atom(value) or sequence_type(value) or _entries(value) is not None
    if is_described and not is_custom:
        return preview(value, room)
    try:
        return _shorten(repr(value), room)
    except Exception:
        return preview(value, room)


def as_text(value: Any) -> str:
    return _shorten(value, _LONGEST_TEXT) if type(value) is str else full_repr(value)


def describe_error(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        message = preview(error, _LONGEST_TEXT)
    return _shorten(f"{type_name(error)}: {message}" if message else type_name(error), _LONGEST_TEXT)


def describe_failure(error: BaseException) -> str:
    """With the exceptions that led to it, and where each was raised."""
    lines = [describe_error(error)]
    while len(lines) < 4 and (
        cause := error.__cause__ or (not error.__suppress_context__ and error.__context__)
    ):
        trace, where = cause.__traceback__, ""
        while trace:
            code = trace.tb_frame.f_code
            where = f" (in {code.co_name}, {code.co_filename}:{trace.tb_lineno})"
            trace = trace.tb_next
        lines.append(
            f"{'caused by' if error.__cause__ else 'while handling'} {describe_error(cause)[:300]}{where}"
        )
        error = cause
    return "\n".join(lines)


def _shorten(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:room]}{CUT} ({len(text)} chars)"


def _preview(value: Any, room: int, parents: tuple[int, ...]) -> str:
    atom = _preview_atom(value, room)
    if atom is not None:
        return atom
    if id(value) in parents:
        return "<cycle>"
    name = type_name(value)
    labelled: Iterable[tuple[str, object]]
    inner = (*parents, id(value))
    if kind := sequence_type(value):
        opening, closing = BRACKETS.get(kind, BRACKETS[list])
        labelled = (("", item) for item in kind.__iter__(value))
        total = kind.__len__(value)
        if kind in (set, frozenset) and not total:
            return f"{name}()"
        closing = ",)" if kind is tuple and total == 1 else closing
    elif (entries := _entries(value)) is not None:
        opening, closing = "{", "}"
        labelled = ((_preview(key, 40, inner) + ": ", item) for key, item in entries)
        total = len(entries)
    else:
        return _preview_object(value, room, inner)
    if not any(type(value) is plain for plain in (list, tuple, set, dict)):
        opening, closing = f"{name}({opening}", f"{closing})"
    parts = _fill(labelled, room - len(opening), inner)
    if len(parts) < total:
        return f"{opening}{', '.join([*parts, CUT])}{closing} ({total} items)"
    return opening + ", ".join(parts) + closing


def _preview_object(value: Any, room: int, parents: tuple[int, ...]) -> str:
    name = type_name(value)
    stored = _shown_fields(value)
    owner, method = lookup(value, "__repr__")
    is_native = owner is not object and is_a(method, types.WrapperDescriptorType)
    if text := _preview_by_base(value, room, parents):
        return text
    # A native object that the collector does not track holds no other objects for its repr to reach.
    if (owner is not object and module_of(type(value)) in _PLAIN_MODULES) or (
        is_native and not gc.is_tracked(value)
    ):
        return _shorten(repr(value), max(room, _SHORTEST_TEXT))
    labelled = [(f"{field}=", item) for field, item in stored]
    if is_a(value, BaseException):
        labelled[:1] = [("", argument) for argument in dict(stored)["args"]]  # type: ignore[attr-defined]
    elif not stored:
        return f"<{name}>"
    parts = _fill(labelled, room - len(name), parents)
    return f"{name}({', '.join(parts + ([CUT] if len(parts) < len(labelled) else []))})"


def _preview_by_base(value: Any, room: int, parents: tuple[int, ...]) -> str | None:
    """A date or a Decimal keeps its value natively, where a subclass's fields do not show it."""
    bases = of_type(type(value), "__mro__")
    base: Any = next((base for base in bases if _native_name(base) in _NATIVE_VALUES), None)
    if base is None:
        return None
    has_zone = _native_name(base) in ("datetime.datetime", "datetime.time")
    zone = base.tzinfo.__get__(value) if has_zone else None
    has_own_zone = zone is not None and module_of(type(zone)) not in _PLAIN_MODULES
    if base is type(value) and not has_own_zone:
        return None
    if has_zone:
        # A plain copy, since the subclass and the zone may have code of their own.
        parts = [
            vars(base)[name].__get__(value) for name in _TIME_FIELDS for base in bases if _stores(base, name)
        ]
        text = str(base(*parts, tzinfo=None if has_own_zone else zone, fold=base.fold.__get__(value)))
    else:
        text = base.isoformat(value) if hasattr(base, "isoformat") else base.__str__(value)
    in_zone = f" in {_preview(zone, room // 2, parents)}" if has_own_zone else ""
    return f"{text}{in_zone} ({type_name(value)})"


def _native_name(cls: type) -> str:
    return f"{module_of(cls)}.{of_type(cls, '__name__')}"


def _stores(cls: type, name: str) -> bool:
    return _native_name(cls) in _NATIVE_VALUES and name in vars(cls)


def _fill(labelled: Iterable[tuple[str, object]], room: int, parents: tuple[int, ...]) -> list[str]:
    parts: list[str] = []
    for label, item in labelled:
        if room <= len(label) or len(parents) > _DEEPEST:
            break
        # No one child takes all the room.
        parts.append(label + _preview(item, room * 3 // 4, parents))
        room -= len(parts[-1]) + 2
    return parts


def _preview_atom(value: Any, room: int) -> str | None:
    if value is None or type(value) is bool or is_a(value, *_PLAIN_TYPES):
        return repr(value)
    if is_a(value, enum.Enum):
        member = dict(fields(value))
        return f"{type_name(value)}.{member.get('_name_') or preview(member.get('_value_'), room)}"
    if is_a(value, int) and int.bit_length(value) > 4 * max(room, 64):
        return f"<int of {int.bit_length(value)} bits>"
    kinds: tuple[Any, ...] = (int, float, complex)
    for kind in kinds:
        if is_a(value, kind):
            return str(kind.__repr__(value))
    kinds = (str, bytes, bytearray)
    for kind in kinds:
        if is_a(value, kind):
            return _preview_text(kind, value, max(room, _SHORTEST_TEXT))
    if is_a(value, type):
        return f"<class {of_type(value, '__qualname__')}>"
    if is_a(value, types.ModuleType):
        return f"<module {dict(fields(value)).get('__name__')}>"
    if is_a(value, types.MethodType):
        return f"<method {getattr(value.__func__, '__qualname__', '')}>"
    return f"<the environment: {len(value)} variables>" if is_environment(value) else None


def _preview_text(kind: Any, value: Any, room: int) -> str:
    length = kind.__len__(value)
    head = kind.__getitem__(value, slice(room))
    text = repr(bytes(head) if kind is bytearray else head)
    if length <= room:
        return text
    return f"{text[:-1]}{CUT}{text[-1]} ({length} {'chars' if kind is str else 'bytes'})"
