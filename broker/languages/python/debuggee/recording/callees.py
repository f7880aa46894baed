"""What is known of the things that a statement calls."""

from __future__ import annotations

import types
from typing import Any

from .. import values
from .paths import NOTHING, field_of

# Built-ins whose result has the items of their first argument.
COPIERS = {
    "dict",
    "list",
    "tuple",
    "set",
    "frozenset",
    "sorted",
    "reversed",
    "iter",
    "copy",
    "deepcopy",
    "deque",
}
# Methods of containers: those that give an item, and those that change them.
GETTERS = {"get", "pop", "popleft", "setdefault"}
CHANGERS = {
    "add", "append", "appendleft", "clear", "difference_update", "discard", "extend", "extendleft", "insert",
    "intersection_update", "move_to_end", "pop", "popitem", "popleft", "remove", "reverse", "rotate", "sort",
    "subtract", "update",
}  # fmt: skip
_CLOCKS = {"time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns", "process_time"}
_VARYING = {
    **{("time", name): "the clock" for name in _CLOCKS},
    **{(owner, name): "the clock" for owner in ("datetime", "date") for name in ("now", "utcnow", "today")},
    **{("uuid", name): "chance" for name in ("uuid1", "uuid4", "uuid6", "uuid7")},
    **{("posix", name): "the process" for name in ("getpid", "getppid")},
    ("posix", "urandom"): "chance",
    ("builtins", "id"): "an address",
    ("builtins", "hash"): "the hash seed",
    ("_thread", "get_ident"): "the process",
}
_VARYING_MODULES = {"random": "chance", "secrets": "chance", "tempfile": "a temporary name"}
_CHANGING_BUILTINS = ("setattr", "delattr", "next", "exec")


def home_and_name(callee: Any) -> tuple[str, str]:
    """The module or the class that defines a function or a class, and its name."""
    if type(callee) is types.MethodType:
        callee = callee.__func__
    if values.is_a(callee, type):
        return values.module_of(callee), str(values.of_type(callee, "__name__"))
    if values.is_a(callee, types.BuiltinFunctionType):
        if callee.__module__ is None and not values.is_a(callee.__self__, type):
            return values.module_of(type(callee.__self__)), callee.__name__
        return callee.__module__ or values.of_type(callee.__self__, "__name__"), callee.__name__
    if type(callee) is types.ClassMethodDescriptorType:
        return values.of_type(callee.__objclass__, "__name__"), callee.__name__
    return (str(callee.__module__), callee.__name__) if type(callee) is types.FunctionType else ("", "")


def varies_with(callee: Any) -> str | None:
    home, name = home_and_name(callee)
    return _VARYING.get((home, name)) or _VARYING_MODULES.get(home)


def changes_nothing(callee: Any) -> bool:
    home, name = home_and_name(callee)
    return values.is_a(callee, type) or (
        home in ("builtins", "math", "copy") and name not in _CHANGING_BUILTINS
    )


def field_names(cls: Any) -> list[str]:
    """Those that a generated constructor sets from its arguments, in order."""
    for base in values.of_type(cls, "__mro__"):
        for name in ("__match_args__", "_fields", "__dataclass_fields__"):
            if (names := field_of(base, name)) is not NOTHING and type(names) in (tuple, dict):
                return [name for name in names if type(name) is str]
    return []
