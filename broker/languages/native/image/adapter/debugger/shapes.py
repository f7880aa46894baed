"""What a value is to a reader: an atom, a text, a list, a map or an object. Only memory is read."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import gdb

# A field's name, an index, or a map's key; and the value there.
Child = tuple[str | int | gdb.Value, gdb.Value]
# One of gdb's pretty-printers, each of whose methods is optional.
Printer = Any

_PAGE_BYTES = 4096
_LONGEST_READ = 1 << 20
# For a container that does not store its size, and whose links may be corrupt.
_MOST_COUNTED = 100_000


@dataclass(frozen=True)
class Atom:
    text: str


@dataclass(frozen=True)
class Text:
    address: int
    length: int
    # Of one character.
    width: int = 1

    def read(self, most: int) -> str:
        if self.length:
            read_bytes(self.address + self.length * self.width - 1, 1)  # a length that is rubbish fails here
        size = min(self.length, most) * self.width
        encoding = {1: "utf-8", 2: "utf-16", 4: "utf-32"}[self.width]
        return read_bytes(self.address, size).decode(encoding, "backslashreplace")


@dataclass(frozen=True)
class Group:
    kind: str  # list, map, object or tuple
    count: int
    children_from: Callable[[int], Iterable[Child]]
    label: str = ""

    def page(self, start: int, count: int) -> Iterable[Child]:
        return itertools.islice(self.children_from(start), max(0, min(count, self.count - start)))


@dataclass(frozen=True)
class Alias:
    """A pointer, a reference or a cell: it reads as what it holds."""

    target: gdb.Value
    # Of a raw pointer, which is shown along with its target.
    address: int | None = None
    # Whether the target is the raw pointer within a smart one, and so not worth showing.
    is_smart_pointer: bool = False


Shape = Atom | Text | Group | Alias


def read_bytes(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size)) if size else b""


def read_word(address: int, index: int = 0) -> int:
    return int.from_bytes(read_bytes(address + 8 * index, 8), "little")


def terminated_text(address: int, room: int | None = None) -> Text:
    """A C string, within its array if it has one."""
    length, size = 0, _PAGE_BYTES - address % _PAGE_BYTES
    while room is None or length < room:
        try:
            chunk = read_bytes(address + length, size if room is None else min(size, room - length))
        except gdb.MemoryError:
            if size == 1:
                raise
            # It ran past the end of a mapping; or in a core file of a section, which can end anywhere.
            size = min(size // 2, _PAGE_BYTES)
            continue
        if (end := chunk.find(0)) >= 0:
            return Text(address, length + end)
        length += len(chunk)
        size = min(_LONGEST_READ, max(_PAGE_BYTES, size // _PAGE_BYTES * 2 * _PAGE_BYTES))
    return Text(address, length)


def sequence(count: int, item: Callable[[int], gdb.Value]) -> Group:
    if count < 0:
        raise gdb.MemoryError("negative length")
    return Group("list", count, lambda start: ((index, item(index)) for index in range(start, count)))


def elements(first: gdb.Value, count: int) -> Group:
    """`first` is a pointer. Address arithmetic also serves for items of no size, which gdb's refuses."""
    size, address = first.type.strip_typedefs().target().sizeof, int(first)
    if size and count > 0:
        read_bytes(address + size * count - 1, 1)  # a count that is rubbish fails here
    return sequence(count, lambda index: gdb.Value(address + index * size).cast(first.type).dereference())


def record(kind: str, children: Sequence[Child], label: str = "") -> Group:
    return Group(kind, len(children), lambda start: children[start:], label)


def from_printer(printer: Printer, count: int | None = None) -> Shape:
    """Adapts one of a standard library's own pretty-printers."""
    hint = getattr(printer, "display_hint", lambda: None)()
    summary = getattr(printer, "to_string", lambda: None)()
    if not hasattr(printer, "children"):
        if isinstance(summary, gdb.Value):
            return Alias(summary)
        if not isinstance(summary, gdb.LazyString):
            return Atom(str(summary))
        width = summary.type.strip_typedefs().target().sizeof
        is_terminated = summary.length < 0
        return (
            terminated_text(summary.address)
            if is_terminated
            else Text(summary.address, summary.length, width)
        )

    def values() -> Iterable[gdb.Value]:
        return (
            child if isinstance(child, gdb.Value) else gdb.Value(child) for _, child in printer.children()
        )

    def children() -> Iterable[Child]:
        return itertools.batched(values(), 2) if hint == "map" else enumerate(values())

    if count is None:
        count = sum(1 for _ in itertools.islice(children(), _MOST_COUNTED))
    kind = "map" if hint == "map" else "list"
    return Group(kind, count, lambda start: itertools.islice(children(), start, None))
