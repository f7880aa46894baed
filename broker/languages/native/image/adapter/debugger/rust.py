"""The shapes of Rust's enums, slices and standard types.

The toolchain's own printers cannot page, and read a whole hash table to show its size, so they serve only
for B-trees. Fields are found by search where their nesting has changed between releases.
"""

import functools
import importlib
import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import gdb

from debugger.shapes import (
    Alias,
    Atom,
    Child,
    Group,
    Printer,
    Shape,
    Text,
    elements,
    from_printer,
    read_bytes,
    record,
    sequence,
)

_TEXT_SLICE = re.compile(
    r"(&(mut )?|\*\w+ |alloc::boxed::Box<)(str|std::path::Path|std::ffi::os_str::OsStr)\b"
)
_OWNED_TEXTS = ("String", "PathBuf", "OsString")
# Wrappers, by the field that holds their content.
_CONTENT = {
    "Cell": "value", "RefCell": "value", "UnsafeCell": "value", "ManuallyDrop": "value",
    "Mutex": "data", "RwLock": "data", "MutexGuard": "lock", "NonNull": "pointer",
    "Unique": "pointer", "NonZero": "__0", "Atomic": "v", "Align1": "__0", "Align2": "__0", "Align4": "__0",
    "Align8": "__0",
}  # fmt: skip
_SLICE_ITERATORS = (
    "core::slice::iter::Iter<",
    "core::slice::iter::IterMut<",
    "alloc::vec::into_iter::IntoIter<",
)
_PRINTER_FOLDERS = ("usr/lib/rustlib/etc", "usr/local/rustup/toolchains/*/lib/rustlib/etc")
_CONTROL_BYTES = 1 << 16


def shape_of(value: gdb.Value, name: str) -> Shape | None:
    fields = [
        member for member in value.type.strip_typedefs().fields() if member.name and not member.artificial
    ]
    names = [member.name for member in fields]
    if names == ["data_ptr", "length"]:
        first, count = value["data_ptr"], int(value["length"])
        return Text(int(first), count) if _TEXT_SLICE.match(name) else elements(first, count)
    if names == ["pointer", "vtable"]:
        return _trait_object(value)
    if len(fields) == 1 and fields[0].type.name == f"{name}::{names[0]}":  # an enum: gdb picked the variant
        return Alias(value[fields[0]])
    label = name.partition("<")[0].rpartition("::")[2]
    if name.endswith(">") or re.fullmatch(r"[\w:]+", name):
        if name.startswith(_SLICE_ITERATORS) and (rest := _remaining(value, label)):
            return rest
        if name.startswith(("alloc::", "core::", "std::")) and (shape := _standard(value, label)):
            return shape
    elif not name.startswith("("):  # a variant of a generic enum, or a closure
        label = name.rpartition("::")[2]
    if name.startswith("(") or names[:1] == ["__0"]:
        items = [(index, value[member]) for index, member in enumerate(fields)]
        return record("tuple", items, "" if name.startswith("(") else label)
    return (
        record("object", [(member.name, value[member]) for member in fields], label)
        if fields
        else Atom(label)
    )


def _standard(value: gdb.Value, label: str) -> Shape | None:
    if label in _OWNED_TEXTS:
        return Text(int(_innermost(value)), int(_field(value, "len")))
    if label == "Vec":
        return elements(_items(value), int(value["len"]))
    if label == "VecDeque":
        first, head = _items(value), int(_innermost(value["head"]))
        capacity = int(_innermost(_field(value["buf"], "cap")))
        return sequence(int(value["len"]), lambda index: first[(head + index) % capacity])
    if label in ("HashMap", "HashSet"):
        return _hash_table(value, is_map=label == "HashMap")
    if label in ("BTreeMap", "BTreeSet") and (printer := _toolchain_printer(value)):
        return from_printer(printer, int(_field(value, "length")))
    if label in ("Rc", "Arc"):
        return _shared(value["ptr"]["pointer"], "value" if label == "Rc" else "data")
    if label == "Duration":
        fraction = f"{int(_innermost(value['nanos'])):09}".rstrip("0") or "0"
        return Atom(f"{int(value['secs'])}.{fraction}s")
    if label == "NonNull" and value["pointer"].type.code == gdb.TYPE_CODE_PTR:
        return Alias(value["pointer"].dereference(), int(value["pointer"]))
    if label in ("Ref", "RefMut") and value.type.has_key("value"):
        return Alias(value["value"]["pointer"])
    content = _CONTENT.get(re.sub(r"^Atomic\w+", "Atomic", label))
    return Alias(value[content]) if content and value.type.has_key(content) else None


def _remaining(iterator: gdb.Value, label: str) -> Group | None:
    """The items that it has yet to give. With items of no size, its end is a count instead."""
    end = next((member for member in ("end_or_len", "end") if iterator.type.has_key(member)), None)
    first = _innermost(iterator["ptr"])
    size = first.type.target().sizeof
    if not end or not size:
        return None
    return replace(elements(first, (int(iterator[end]) - int(first)) // size), label=label)


def _shared(pointer: gdb.Value, content: str) -> Shape | None:
    if pointer.type.code == gdb.TYPE_CODE_PTR:
        return Alias(pointer.dereference()[content])
    if not pointer.type.has_key("length"):
        return None
    first, count = pointer["data_ptr"].dereference()[content].address, int(pointer["length"])
    return Text(int(first), count) if "Inner<str>" in pointer.type.name else elements(first, count)


def _trait_object(value: gdb.Value) -> Shape | None:
    """gdb finds the type behind a vtable, but only for an expression."""
    gdb.set_convenience_variable("_object", value)
    try:
        return Alias(gdb.parse_and_eval("*$_object"))
    except gdb.error:
        return None


def _hash_table(value: gdb.Value, *, is_map: bool) -> Group:
    """hashbrown: each bucket has a control byte, whose top bit is clear if full. The buckets lie before."""
    table = _field(value, "table")
    pair = table.type.template_argument(0)
    control, buckets = int(_innermost(_field(table, "ctrl"))), int(_field(table, "bucket_mask")) + 1

    def full() -> Iterator[int]:
        for start in range(0, buckets, _CONTROL_BYTES):
            chunk = read_bytes(control + start, min(_CONTROL_BYTES, buckets - start))
            yield from (index for index, byte in enumerate(chunk, start) if byte < 0x80)

    def children_from(start: int) -> Iterator[Child]:
        for index, bucket in enumerate(itertools.islice(full(), start, None), start):
            entry = gdb.Value(control - (bucket + 1) * pair.sizeof).cast(pair.pointer()).dereference()
            yield (entry["__0"], entry["__1"]) if is_map else (index, entry["__0"])

    return Group("map" if is_map else "list", int(_field(table, "items")), children_from)


def _items(value: gdb.Value) -> gdb.Value:
    return _innermost(_field(value["buf"], "ptr")).cast(value.type.template_argument(0).pointer())


def _innermost(value: gdb.Value) -> gdb.Value:
    while value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        value = value[value.type.strip_typedefs().fields()[0]]
    return value


def _field(value: gdb.Value, name: str) -> gdb.Value:
    """The nearest field of that name, at any depth."""
    pending = [value]
    for item in pending:
        for field in item.type.fields() if item.type.code == gdb.TYPE_CODE_STRUCT else ():
            if field.name == name:
                return item[field]
            pending.append(item[field])
    raise gdb.error(f"no field {name}")


def _toolchain_printer(value: gdb.Value) -> Printer:
    lookup = _toolchain_lookup()
    return lookup and lookup.printer(value)


@functools.cache
def _toolchain_lookup() -> ModuleType | None:
    for folder in itertools.chain.from_iterable(map(Path("/").glob, _PRINTER_FOLDERS)):
        if (folder / "gdb_lookup.py").exists():
            sys.path.append(str(folder))
            return importlib.import_module("gdb_lookup")
    return None
