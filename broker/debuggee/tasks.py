"""The asyncio tasks that are waiting, which the broker is shown as threads."""

from __future__ import annotations

import collections
import gc
import sys
from contextlib import suppress
from types import FrameType
from typing import Any

_FRAME_AND_AWAITED = (("cr_frame", "cr_await"), ("gi_frame", "gi_yieldfrom"), ("ag_frame", "ag_await"))


def waiting_tasks() -> list[Any]:
    """One of each stack comes first, so that the odd one out is seen among thousands."""
    asyncio = sys.modules.get("asyncio")
    if asyncio is None or not hasattr(asyncio, "Task"):
        return []
    registry = getattr(asyncio.tasks, "_all_tasks", None) or getattr(asyncio.tasks, "_scheduled_tasks", ())
    found: list[Any] = []
    if sys.version_info >= (3, 14):  # whose registry is per thread, and in C
        found = [each for each in gc.get_objects() if issubclass(type(each), asyncio.Task)]
    while registry and not found:
        with suppress(RuntimeError):  # it changed while being read
            found = list(registry)
    seen: collections.Counter[object] = collections.Counter()
    ranked = []
    for task in sorted(found, key=lambda each: (len(each.get_name()), each.get_name())):
        # A running task's frames are on its thread's stack.
        if not task.done() and not getattr(task.get_coro(), "cr_running", False):
            place = tuple((frame.f_code, frame.f_lineno) for frame in frames_of(task))
            seen[place] += 1
            ranked.append((seen[place], task))
    return [task for _, task in sorted(ranked, key=lambda pair: pair[0])]


def frames_of(task: Any) -> list[FrameType]:
    """Innermost first."""
    frames: list[FrameType] = []
    awaited = task.get_coro()
    while awaited is not None:
        names = next((pair for pair in _FRAME_AND_AWAITED if hasattr(type(awaited), pair[0])), None)
        if names is None:  # a future, or the object that drives an async generator
            inner = gc.get_referents(awaited) if "async_generator" in type(awaited).__name__ else []
            awaited = next(iter(inner), None)
            continue
        if getattr(awaited, names[0]):
            frames.insert(0, getattr(awaited, names[0]))
        awaited = getattr(awaited, names[1])
    return frames
