"""Our own copies of what tests mock and green threads replace. No such patch may reach the debugger."""

from __future__ import annotations

import importlib.util
import io
import json
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["from_json", "open", "os", "select", "signal", "socket", "thread", "time", "to_json"]

open = io.open
to_json = json.JSONEncoder().encode
from_json = json.JSONDecoder().decode


def _copy(name: str, *, afresh: bool = False) -> ModuleType:
    """Loaded `afresh`, its functions call each other's originals too."""
    original, copy = importlib.import_module(name), ModuleType("private")
    if afresh and original.__spec__ and original.__spec__.loader:
        exec(original.__spec__.loader.get_code(name), vars(copy))  # type: ignore[attr-defined]
    else:
        vars(copy).update(vars(original), __name__="private")
    return copy


if TYPE_CHECKING:
    import _thread as thread
    import os
    import select
    import signal
    import socket
    import time
else:
    select, signal, socket, thread, time = map(_copy, ("select", "_signal", "_socket", "_thread", "time"))
    os = _copy("os")
    os.path = _copy("posixpath", afresh=True)
    _generic = _copy("genericpath", afresh=True)
    os.path.os = _generic.os = os
    vars(os.path).update({name: getattr(_generic, name) for name in _generic.__all__})
