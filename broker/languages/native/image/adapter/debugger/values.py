"""Describes any value in one bounded line, and finds its children, without running the program's code."""

import codecs
import functools
import json
import re
import struct
from collections.abc import Iterator

import gdb

from debugger import cpp, rust
from debugger.shapes import (
    Alias,
    Atom,
    Child,
    Group,
    Shape,
    Text,
    elements,
    read_bytes,
    record,
    sequence,
    terminated_text,
)

CUT = "…"
# What reading an uninitialised or corrupt value can raise, in gdb or in a library's printer.
UNREADABLE = (RuntimeError, ValueError, OverflowError, ZeroDivisionError, LookupError, TypeError)

_DEEPEST = 4
_MOST_ALIASES = 16
_SHORTEST_TEXT = 64
_LONGEST_KEY = 80
_BYTES_JUDGED = 256
_NAMES_KEPT = 4096
# A key is found by comparing it with each in turn.
_MOST_SEARCHED = 20_000
_BRACKETS = {"list": "[]", "tuple": "()", "map": "{}", "object": "()"}
_DEFAULT_ARGUMENT = re.compile(
    r", (std::(allocator|char_traits|less|hash|equal_to|default_delete)<"
    r"|alloc::alloc::Global|[\w:]+RandomState)"
)

Identity = tuple[int, str]


class TooLarge(Exception):
    pass


def is_rust() -> bool:
    return bool(gdb.current_language() == "rust")


def resolve(value: gdb.Value) -> tuple[gdb.Value, Atom | Text | Group]:
    """Follows pointers and wrappers to what they hold."""
    for _ in range(_MOST_ALIASES):
        shape = _shape_of(value)
        if not isinstance(shape, Alias):
            return value, shape
        value = shape.target
    return value, Atom("<cycle>")


def identity(value: gdb.Value) -> Identity | None:
    return None if value.address is None else (int(value.address), str(value.type.unqualified()))


def preview(value: gdb.Value, room: int, parents: tuple[Identity | None, ...] = ()) -> str:
    try:
        target, shape = resolve(value)
        if isinstance(shape, Atom):
            text = shape.text
        elif isinstance(shape, Text):
            text = preview_text(shape, max(room, _SHORTEST_TEXT))
        elif (own := identity(target)) and own in parents:
            return "<cycle>"
        else:
            text = preview_group(shape, room, (*parents, own))
        # Within another value, only a pointer to an object or a list can pass for what it points to.
        is_evident = bool(parents) and isinstance(shape, Group)
        return text if is_evident else "".join(f"{pointer:#x} → " for pointer in _raw_pointers(value)) + text
    except gdb.MemoryError:
        is_pointer = value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR
        return f"{_address(value)}<unreadable>" if is_pointer else "<unreadable>"
    except UNREADABLE as error:
        return "<optimized out>" if "optimized out" in str(error) else "<unreadable>"


def _raw_pointers(value: gdb.Value) -> Iterator[int]:
    """The addresses on the way to what a value holds."""
    is_owned = False
    for _ in range(_MOST_ALIASES):
        if not isinstance(shape := _shape_of(value), Alias):
            return
        if shape.address and not is_owned:
            yield shape.address
        value, is_owned = shape.target, shape.is_smart_pointer


def preview_text(text: Text, room: int) -> str:
    quoted = json.dumps(text.read(room), ensure_ascii=False)
    unit = "bytes" if text.width == 1 else "chars"
    return quoted if text.length <= room else f'{quoted[:-1]}{CUT}" ({text.length} {unit})'


def preview_group(group: Group, room: int, parents: tuple[Identity | None, ...]) -> str:
    parts: list[str] = []
    for key, item in group.page(0, group.count if len(parents) <= _DEEPEST else 0):
        if room <= 0:
            break
        label = preview(key, 40, parents) if isinstance(key, gdb.Value) else key
        # No one child takes all the room.
        text = preview(item, room * 3 // 4, parents)
        parts.append(
            text if isinstance(label, int) else label + (": " if group.kind == "map" else "=") + text
        )
        room -= len(parts[-1]) + 2
    is_cut = len(parts) < group.count
    opening, closing = tuple(_BRACKETS[group.kind])
    total = f" ({group.count} items)" if is_cut and group.kind in ("list", "map") else ""
    return f"{group.label}{opening}{', '.join(parts + ([CUT] if is_cut else []))}{closing}{total}"


def child_name(key: str | int | gdb.Value) -> str:
    if isinstance(key, gdb.Value):
        return f"[{preview(key, _LONGEST_KEY, (None,))}]"
    return key if isinstance(key, str) else f"[{key}]"


def find_child(group: Group, name: str) -> Child | None:
    """The child called `field`, `[3]` or `["key"]`."""
    if group.kind in ("list", "tuple") and re.fullmatch(r"\[-?\d+\]", name):
        index = int(name[1:-1])
        return next(iter(group.page(index % group.count, 1))) if -group.count <= index < group.count else None
    if group.kind == "tuple" and group.count == 1:  # through Some(…) and its like
        inner = resolve(next(iter(group.page(0, 1)))[1])[1]
        return find_child(inner, name) if isinstance(inner, Group) else None
    if group.kind == "list":
        return None
    names = {
        name,
        re.sub(r"^\['(.*)'\]$", r'["\1"]', name),
        *([f'["{name}"]'] if group.kind == "map" else []),
    }
    found = next((item for item in group.page(0, _MOST_SEARCHED) if child_name(item[0]) in names), None)
    if found is None and group.count > _MOST_SEARCHED:
        raise TooLarge(f"{name} is not among the first {_MOST_SEARCHED} of the map's {group.count} keys")
    return found


def type_name(value: gdb.Value) -> str:
    return shorten((is_rust() and value.type.name) or str(value.type))


def shorten(name: str) -> str:
    """A type as it would be written: without default arguments, or in Rust module paths."""
    return _shortened(name, is_rust())


@functools.lru_cache(_NAMES_KEPT)
def _shortened(name: str, in_rust: bool) -> str:
    while found := _DEFAULT_ARGUMENT.search(name):
        end, depth = found.end(), int(found[0].endswith("<"))
        while depth and end < len(name):
            depth += {"<": 1, ">": -1}.get(name[end], 0)
            end += 1
        name = name[: found.start()] + name[end:]
    name = re.sub(r" +>", ">", name).replace("__cxx11::", "").replace("basic_string<char>", "string")
    return re.sub(r"\b[a-z_]\w*::", "", name) if in_rust else name


def _address(pointer: gdb.Value) -> str:
    try:
        return f"{int(pointer):#x} "
    except gdb.error:
        return ""


def _shape_of(value: gdb.Value) -> Shape:
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return Alias(_as_dynamic(value.referenced_value()))
    if kind.code == gdb.TYPE_CODE_PTR:
        return _pointer(value, kind)
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return _array(value, kind)
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        name = kind.name or ""
        if not kind.sizeof and not kind.fields() and not is_rust():
            return Atom(f"<{shorten(name)}: no debug information>")
        special = rust.shape_of(value, name) if is_rust() else cpp.shape_of(value, name)
        label = shorten(name or str(value.type.name or "")).partition("<")[0].rpartition("::")[2]
        return special or record("object", list(_fields(value)), label)
    return Atom(_scalar(value, kind))


def _scalar(value: gdb.Value, kind: gdb.Type) -> str:
    if kind.name == "()":
        return "()"
    if kind.code == gdb.TYPE_CODE_INT and kind.sizeof <= 8 and not _is_character(kind):
        return str(int(value))
    if kind.code == gdb.TYPE_CODE_CHAR and is_rust():
        return repr(chr(int(value)))
    if kind.code == gdb.TYPE_CODE_FLT and kind.sizeof <= 8:
        exact, short = float(value), float(f"{float(value):.7g}")
        return repr(
            short if kind.sizeof == 4 and struct.pack("f", short) == struct.pack("f", exact) else exact
        )
    text: str = value.format_string()
    return text.rpartition("::")[2] if is_rust() and kind.code == gdb.TYPE_CODE_ENUM else text


def _is_character(kind: gdb.Type) -> bool:
    return (kind.strip_typedefs().unqualified().name, kind.sizeof) == ("char", 1)


def _is_byte(kind: gdb.Type) -> bool:
    return kind.unqualified().name in ("unsigned char", "signed char", "char8_t")


def _readable_text(address: int) -> Text | None:
    """A pointer to bytes is as often to binary data, which a zero does not end."""
    text = terminated_text(address)
    head = read_bytes(address, min(text.length, _BYTES_JUDGED))
    try:
        decoded = codecs.getincrementaldecoder("utf-8")().decode(head, final=len(head) == text.length)
    except UnicodeDecodeError:
        return None
    return text if decoded and all(char.isprintable() or char.isspace() for char in decoded) else None


def _pointer(value: gdb.Value, kind: gdb.Type) -> Shape:
    target = kind.target().strip_typedefs()
    if not int(value):
        return Atom("NULL")
    if _is_character(target):
        return terminated_text(int(value))
    if _is_byte(target) and (text := _readable_text(int(value))):
        return text
    is_opaque = target.code == gdb.TYPE_CODE_STRUCT and not target.sizeof and not is_rust()
    if is_opaque or target.code in (gdb.TYPE_CODE_VOID, gdb.TYPE_CODE_FUNC):
        return Atom(value.format_string())
    if target.sizeof:
        read_bytes(int(value), 1)  # a wild pointer is one fault, and not one for each field
    # gdb does not tell Rust's raw pointers from its references, but one to a null must not pass for null.
    is_raw = not is_rust() or (target.code == gdb.TYPE_CODE_PTR and not int(value.dereference()))
    return Alias(_as_dynamic(value.dereference()), int(value) if is_raw else None)


def _array(value: gdb.Value, kind: gdb.Type) -> Shape:
    low, high = kind.range()
    count = max(0, high - low + 1)
    if value.address is None:
        return (
            Atom(value.format_string())
            if _is_character(kind.target())
            else sequence(count, value.__getitem__)
        )
    if _is_character(kind.target()):
        return terminated_text(int(value.address), count or None)
    return elements(value.address.cast(kind.target().pointer()), count)


def _as_dynamic(value: gdb.Value) -> gdb.Value:
    if is_rust() or value.type.strip_typedefs().code != gdb.TYPE_CODE_STRUCT:
        return value
    try:
        actual = value.dynamic_type
        return value if actual == value.type else value.address.dynamic_cast(actual.pointer()).dereference()
    except gdb.error:
        return value


def _fields(value: gdb.Value) -> Iterator[Child]:
    """With those of base classes and anonymous members, which the source names the same way."""
    for field in value.type.strip_typedefs().fields():
        if field.artificial or not hasattr(field, "bitpos"):  # a vtable pointer, or a static member
            continue
        if field.is_base_class or not field.name:
            if field.type.strip_typedefs().code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
                yield from _fields(value[field])
        else:
            yield field.name, value[field]
