"""Reads a function's result as it leaves, by the System V ABI for x86-64."""

import struct
from collections.abc import Iterator

import gdb

from debugger import values

_WORD, _PAIR = 8, 16
_LOWEST_ADDRESS = 1 << 16
_COMPOSITE = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_ARRAY)


def hidden_argument(frame: gdb.Frame) -> int:
    """At the start of a body that gcc made: the first argument's register, unless a parameter took it."""
    first = _register(frame, "rdi")
    for symbol in frame.block():
        if symbol.is_argument and symbol.type.sizeof:
            address = symbol.value(frame).address
            if address and int(address.cast(gdb.lookup_type("long").pointer()).dereference()) == first:
                return 0
    return first if first >= _LOWEST_ADDRESS else 0


def read(frame: gdb.Frame, function: gdb.Symbol, hidden: int | None) -> gdb.Value | None:
    """`hidden` is from `hidden_argument`. A small class with a destructor is returned at that address."""
    declared = function.type.target()
    kind, address = declared.strip_typedefs(), _register(frame, "rax")
    if kind.code == gdb.TYPE_CODE_VOID or not kind.sizeof:
        return None
    if kind.code in _COMPOSITE:
        if kind.sizeof > _PAIR or (hidden and hidden == address):
            return gdb.Value(address).cast(declared.pointer()).dereference()
        # Rust has its own way with small structs and enums.
        is_known = (
            str(kind).startswith("&") if values.is_rust() else frame.language() == "c" or hidden is not None
        )
        if not is_known:
            return None
    if kind.code == gdb.TYPE_CODE_FLT and kind.sizeof > _WORD:
        return frame.read_register("st0") if kind.name == "long double" else None
    integers = (struct.pack("Q", _register(frame, name)) for name in ("rax", "rdx"))
    floats = (frame.read_register(name).bytes[:_WORD] for name in ("xmm0", "xmm1"))
    with_integers = set(_words_with_integers(kind, 0))
    words = [
        next(integers if word in with_integers else floats) for word in range(2) if word * _WORD < kind.sizeof
    ]
    return gdb.Value(b"".join(words)[: kind.sizeof], declared)


def _words_with_integers(kind: gdb.Type, offset: int) -> Iterator[int]:
    kind = kind.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY:
        for inner in range(0, kind.sizeof, kind.target().sizeof or 1):
            yield from _words_with_integers(kind.target(), offset + inner)
    elif kind.code in _COMPOSITE:
        for field in kind.fields():
            if getattr(field, "bitpos", None) is not None:
                yield from _words_with_integers(field.type, offset + field.bitpos // 8)
    elif kind.code not in (gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_COMPLEX):
        yield from range(offset // _WORD, (offset + kind.sizeof - 1) // _WORD + 1)


def _register(frame: gdb.Frame, name: str) -> int:
    return int(frame.read_register(name)) % 2**64
