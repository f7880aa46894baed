"""The program's side of a recording: the hooks of recorder.c, the calls of them, and the ring they fill."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

import gdb

from debugger.shapes import read_bytes

# What the compiler calls, until the call is pointed elsewhere.
FIRST_RUN, RING_IS_FULL = "__sanitizer_cov_trace_pc", "debug_broker_ring_is_full"
CALL_BYTES = 5
ENTER, BLOCK, LEAVE, _KINDS = range(4)

_OWN_NAMES = ("debug_broker_", FIRST_RUN, "__x86_return_thunk", "mcount", "__cyg_profile_func_enter_bare")
# Offsets from FIRST_RUN.
_THUNK, _LOG_POINTER, _HOOK_BYTES = 8, 22, 64
_HOOKS = [_HOOK_BYTES * (number + 1) for number in range(2 * _KINDS)]
_CALL, _JUMP = b"\xe8", b"\xe9"
_NOTHING = {_CALL: b"\x0f\x1f\x44\x00\x00", _JUMP: b"\xc3\xcc\xcc\xcc\xcc"}
_HEADER, _RECORD, _RING_RECORDS = struct.Struct("4Q"), struct.Struct("5Q"), 1 << 15


def address_of(name: str) -> int:
    """In the program itself, since gdb looks there before its libraries."""
    with gdb.with_parameter("language", "c"):
        return int(gdb.parse_and_eval(f"(long) &{name}", global_context=True))


def is_inside(frame: gdb.Frame) -> bool:
    return (frame.name() or "").startswith(_OWN_NAMES)


class Hooks:
    """Those of one program or library."""

    def __init__(self, base: int) -> None:
        self._base = base
        self._targets = {base + offset for offset in (0, _THUNK, *_HOOKS)}

    def connect(self, log: int) -> None:
        _write(self._base + _LOG_POINTER, struct.pack("Q", log))

    def uses(self, start: int, end: int) -> dict[int, bool]:
        """The address of each call of a hook or jump to one, and whether it is a call."""
        code = read_bytes(start, end - start)
        return {
            start + found.start(): found[0] == _CALL
            for found in re.finditer(rb"(?s)[\xe8\xe9](?=(....))", code)
            if start + found.start() + CALL_BYTES + int.from_bytes(found[1], "little", signed=True)
            in self._targets
        }

    def point(self, address: int, kind: int, *, is_chosen: bool) -> None:
        self._aim(address, kind != LEAVE, _HOOKS[kind if is_chosen else _KINDS + kind])

    def remove(self, uses: dict[int, bool]) -> None:
        for address, is_call in uses.items():
            _write(address, _NOTHING[_CALL if is_call else _JUMP])

    def reset(self, uses: dict[int, bool]) -> None:
        for address, is_call in uses.items():
            self._aim(address, is_call, 0 if is_call else _THUNK)

    def all_uses(self) -> dict[int, bool]:
        sections = re.findall(r"(0x\w+) - (0x\w+) is \.text", gdb.execute("info files", to_string=True))
        spans = ((int(start, 16), int(end, 16)) for start, end in sections)
        return next((self.uses(start, end) for start, end in spans if start <= self._base < end), {})

    def _aim(self, address: int, is_call: bool, offset: int) -> None:
        distance = struct.pack("<i", self._base + offset - address - CALL_BYTES)
        _write(address, (_CALL if is_call else _JUMP) + distance)


class Ring:
    """It is read without gdb, which is quicker, and needs no stopped thread."""

    def __init__(self, process: int) -> None:
        self._address = address_of("debug_broker_ring")
        self._memory = os.open(f"/proc/{process}/mem", os.O_RDWR)
        written, _, parent, _ = _HEADER.unpack(os.pread(self._memory, _HEADER.size, self._address))
        self.is_inherited = bool(parent)
        self._read = written
        os.pwrite(self._memory, _HEADER.pack(written, written, process, 0), self._address)

    @property
    def is_gone(self) -> bool:
        """Whether the process has ended, or has become another program."""
        with suppress(OSError):
            return not os.pread(self._memory, 1, self._address)
        return True

    def take(self) -> Iterator[tuple[int, int, int, int, int]]:
        content = b""
        with suppress(OSError):
            written = int.from_bytes(os.pread(self._memory, 8, self._address), "little")
            count, first = min(written - self._read, _RING_RECORDS), self._read % _RING_RECORDS
            if count > 0:
                before_end = min(count, _RING_RECORDS - first)
                content = self._records(first, before_end) + self._records(0, count - before_end)
                self._read = written
                os.pwrite(self._memory, struct.pack("Q", written), self._address + 8)
        return _RECORD.iter_unpack(content)

    def _records(self, first: int, count: int) -> bytes:
        return os.pread(
            self._memory, count * _RECORD.size, self._address + _HEADER.size + first * _RECORD.size
        )


def _write(address: int, content: bytes) -> None:
    gdb.selected_inferior().write_memory(address, content)
