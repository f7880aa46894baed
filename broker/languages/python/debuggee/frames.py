"""A frame's variables, read and written without changing how long they live."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

_IS_FUNCTION = 0x1  # CO_OPTIMIZED
# Of `f_fast_as_locals` in Python 3.11's frame object.
_WRITE_BACK_FLAG = object.__basicsize__ + 3 * ctypes.sizeof(ctypes.c_void_p) + 6


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def read_locals(frame: FrameType) -> Any:
    """A mapping that must not be written to."""
    if sys.version_info >= (3, 13) or not _has_snapshot(frame):
        return frame.f_locals
    copied = dict(frame.f_locals)
    _empty_snapshot(frame)
    return copied


def write_locals(frame: FrameType, changed: dict[str, object]) -> None:
    frame.f_locals.update(changed)
    if sys.version_info < (3, 13) and _has_snapshot(frame):
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
        _empty_snapshot(frame)


def _has_snapshot(frame: FrameType) -> bool:
    return type(frame) is FrameType and bool(frame.f_code.co_flags & _IS_FUNCTION)


def _empty_snapshot(frame: FrameType) -> None:
    """Before Python 3.13, `f_locals` is a copy that the frame keeps, which would keep each value alive."""
    if sys.version_info < (3, 11):  # these write the copy back after each event, and renew it before each
        frame.f_trace_lines = True
        return
    snapshot, code = frame.f_locals, frame.f_code
    if sys.version_info < (3, 12):
        ctypes.c_char.from_address(id(frame) + _WRITE_BACK_FLAG).value = b"\0"
    if sys.getrefcount(snapshot) <= 3:  # or the program holds it, from `locals()`
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            snapshot.pop(name, None)
