"""Evaluates with gdb, after doing for it what it cannot do with strings and containers.

`items[i].name == "tea"` needs operators that a compiler only emits if the program uses them, and that gdb
cannot call at all in Rust. So each path in an expression is walked here, as far as it goes through stored
state, and replaced by a convenience variable. gdb gets the rest.
"""

import json
import operator
import re
import struct
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

import gdb

from debugger import frames, values
from debugger.shapes import Atom, Group, Text

_STRING = r'"(?:[^"\\]|\\.)*"'
_START = re.compile(rf"{_STRING}|'(?:[^'\\]|\\.)'|(?<![\w.$:])(?<!->)(?P<name>[A-Za-z_]\w*)(?!\w|\s*::)")
_FIELD = re.compile(r"(?:\.|->)(\w+)(?!\w|\s*\()")
_METHOD = re.compile(rf"(?:\.|->)(\w+)\(\s*&?({_STRING}|-?\d+)?\s*\)")
_COMPARISON = re.compile(rf"\s*(==|!=)\s*({_STRING})")
_ASSIGNMENT = re.compile(rf"\s*=\s*({_STRING})$")
_VARIANT_COMPARISON = re.compile(r"\s*(==|!=)\s*(?:(?:\w+::)+([A-Z]\w*[a-z]\w*)|(None))(?![\w:(])")
# The C library comes without debug information, and gdb calls nothing whose type it does not know.
_C_RESULTS = {
    "strlen": "unsigned long", "strcmp": "int", "strncmp": "int", "strcasecmp": "int", "memcmp": "int",
    "strstr": "char *", "strchr": "char *",
}  # fmt: skip
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
_VARIANT_TESTS = {"is_some": "Some", "is_none": "None", "is_ok": "Ok", "is_err": "Err"}

# A function that an expression calls meets no breakpoint.
is_evaluating = False


def other_threads_still() -> AbstractContextManager[object]:
    """For the length of a call. A core file has no such setting."""
    is_core = gdb.selected_inferior().connection.type == "core"
    return nullcontext() if is_core else gdb.with_parameter("scheduler-locking", "on")


def evaluate(expression: str) -> gdb.Value:
    global is_evaluating
    is_evaluating = True
    try:
        value = gdb.parse_and_eval(_Rewriter().rewrite(expression.strip().removesuffix(";")))
    except gdb.error as error:
        if found := re.match(
            r"The program being debugged (?:was signaled|received signal (\w+))", str(error)
        ):
            cause = "was interrupted" if found[1] == "SIGSTOP" else f"raised {found[1] or 'a signal'}"
            raise gdb.error(f"the call {cause}, and was abandoned") from None
        raise
    finally:
        is_evaluating = False
    if value.type.strip_typedefs().is_scalar:
        value.fetch_lazy()  # so that a bad address is an error
    return value


class _Rewriter:
    def __init__(self) -> None:
        self._bound = 0

    def rewrite(self, text: str) -> str:
        done, at = "", 0
        while found := _START.search(text, at):
            name, end, replacement = found["name"], found.end(), found[0]
            if name and text[end:].lstrip().startswith("("):
                replacement = (
                    f"({_C_RESULTS[name]}) {name}" if name in _C_RESULTS and not values.is_rust() else name
                )
            elif name:
                value, end = self._walk(name, text, end)
                replacement = name if value is None else self._bind(value)
            done, at = done + text[at : found.start()] + replacement, end
        return done + text[at:]

    def _bind(self, value: gdb.Value) -> str:
        """Through its address if it has one, so that it can be assigned to, and is not copied."""
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        self._bound += 1
        name = f"_part{self._bound}"
        gdb.set_convenience_variable(name, value if value.address is None else value.address)
        return f"${name}" if value.address is None else f"(*${name})"

    def _walk(self, name: str, text: str, start: int) -> tuple[gdb.Value | None, int]:
        """The longest path from `name`, and where it ends; no value if it is only the name."""
        try:
            outer = None if values.is_rust() else frames.outer_variable(name, gdb.selected_frame())
            value = gdb.parse_and_eval(name) if outer is None else outer
        except gdb.error:
            return None, start
        at = start
        with suppress(gdb.error):  # gdb gets what is left, and may never reach it: `p && p->next`
            while step := self._step(value, text, at):
                value, at = step
        return (value if at > start else outer), at

    def _step(self, value: gdb.Value, text: str, at: int) -> tuple[gdb.Value, int] | None:
        if not re.match(r"\.|->|\[|\s*!?=", text[at:]):
            return None
        shape = values.resolve(value)[1]
        if isinstance(shape, Text) and (found := _COMPARISON.match(text, at)):
            wanted = _literal(found[2])
            is_equal = shape.read(len(wanted.encode()) + 1) == wanted
            return gdb.Value(is_equal == (found[1] == "==")), found.end()
        if isinstance(shape, Text) and (found := _ASSIGNMENT.match(text, at)):
            return (value, found.end()) if self._assign_text(value, found[1]) else None
        if values.is_rust() and (found := _VARIANT_COMPARISON.match(text, at)) and _variant(shape):
            return gdb.Value((_variant(shape) == (found[2] or found[3])) == (found[1] == "==")), found.end()
        if found := _METHOD.match(text, at):
            result = _method(value, found[1], found[2] or "")
            return None if result is None else (result, found.end())
        if isinstance(shape, Group) and shape.kind != "map" and (found := _FIELD.match(text, at)):
            child = values.find_child(shape, f"[{found[1]}]" if found[1].isdigit() else found[1])
            return (child[1], found.end()) if child and child[1].address is not None else None
        if text[at] == "[" and (end := _closing(text, at)):
            item = self._index(value, text[at + 1 : end - 1].strip())
            return None if item is None else (item, end)
        return None

    def _assign_text(self, value: gdb.Value, literal: str) -> bool:
        kind = values.type_name(value)
        if values.is_rust() and kind != "&str":
            raise LookupError(f"a {kind} cannot be assigned to: that needs the program's allocator")
        is_standard = kind.removesuffix(" &") == "std::string"
        if is_standard:
            gdb.parse_and_eval(f"{self._bind(value)}.assign({literal})")
        return is_standard

    def _index(self, value: gdb.Value, inside: str) -> gdb.Value | None:
        shape = values.resolve(value)[1]
        if isinstance(shape, Text) and (bounds := re.fullmatch(r"(\d*)\.\.(\d*)", inside)):
            return _substring(shape, int(bounds[1] or 0), int(bounds[2] or shape.length))
        is_native = value.type.strip_typedefs().code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY)
        if (is_native and not values.is_rust()) or ".." in inside:
            return None
        if isinstance(shape, Text) and shape.width == 1:
            index = int(gdb.parse_and_eval(self.rewrite(inside)))
            byte = gdb.lookup_type("u8" if values.is_rust() else "char")
            return gdb.Value(shape.address + index).cast(byte.pointer()).dereference()
        if not isinstance(shape, Group) or shape.kind not in ("list", "map"):
            return None
        inside = inside.removeprefix("&")
        is_literal = re.fullmatch(_STRING, inside)
        name = f"[{inside}]" if is_literal else values.child_name(gdb.parse_and_eval(self.rewrite(inside)))
        child = values.find_child(shape, name)
        return child[1] if child else _missing(shape, name)


def _missing(group: Group, name: str) -> gdb.Value:
    raise LookupError(f"nothing at {name}: the {group.kind} has {group.count} items")


def _method(value: gdb.Value, name: str, argument: str) -> gdb.Value | None:
    shape = values.resolve(value)[1]
    if isinstance(shape, Text):
        if name in _TEXT_TESTS and argument.startswith('"'):
            return gdb.Value(_TEXT_TESTS[name](shape.read(shape.length), _literal(argument)))
        return value if name == "as_str" else _measure(shape.length, name)
    if isinstance(shape, Group) and shape.kind == "map" and name in ("contains_key", "contains", "count"):
        return gdb.Value(values.find_child(shape, f"[{argument}]") is not None) if argument else None
    if isinstance(shape, Group) and shape.kind in ("list", "map"):
        return _measure(shape.count, name)
    variant = _variant(shape)
    if not values.is_rust() or variant not in _VARIANT_TESTS.values():
        return None
    if name == "unwrap" and isinstance(shape, Group) and variant != "Err":
        return next(iter(shape.page(0, 1)))[1]
    return gdb.Value(variant == _VARIANT_TESTS[name]) if name in _VARIANT_TESTS else None


def _measure(size: int, method: str) -> gdb.Value | None:
    if method in ("len", "size", "length"):
        return gdb.Value(size)
    return gdb.Value(size == 0) if method in ("is_empty", "empty") else None


def _variant(shape: Atom | Text | Group) -> str | None:
    name = shape.label if isinstance(shape, Group) else shape.text if isinstance(shape, Atom) else ""
    return name if name[:1].isupper() else None


def _substring(text: Text, start: int, end: int) -> gdb.Value:
    start, end = min(start, text.length), min(end, text.length)
    if text.width != 1 or start >= end:
        raise LookupError(f"not a range within the string's {text.length} bytes")
    if values.is_rust():
        return gdb.Value(struct.pack("QQ", text.address + start, end - start), gdb.lookup_type("&str"))
    return gdb.parse_and_eval(f"*(char (*)[{end - start}]) {text.address + start}")


def _literal(quoted: str) -> str:
    try:
        return str(json.loads(quoted))
    except ValueError:
        raise LookupError(f"{quoted} has an escape that cannot be compared here") from None


def _closing(text: str, at: int) -> int | None:
    depth = 0
    for found in re.compile(rf"{_STRING}|[\[\]]").finditer(text, at):
        depth += {"[": 1, "]": -1}.get(found[0], 0)
        if depth == 0:
            return found.end()
    return None
