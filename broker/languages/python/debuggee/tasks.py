"""The asyncio tasks, trio tasks and greenlets that are waiting, which the broker is shown as threads."""

from __future__ import annotations

import collections
import gc
import sys
from contextlib import suppress
from types import FrameType
from typing import Any

from . import values
from .frames import outwards

_FRAME_AND_AWAITED = (("cr_frame", "cr_await"), ("gi_frame", "gi_yieldfrom"), ("ag_frame", "ag_await"))


def waiting_tasks() -> list[tuple[Any, str]]:
    """Each with its name. One of each stack comes first, so that the odd one out is seen among thousands."""
    named = [(task, f"task {task.get_name()}") for task in _asyncio_tasks() if not task.done()]
    named.sort(key=lambda pair: (len(pair[1]), pair[1]))
    named += [(task, f"task {task.name}") for task in _instances("trio.lowlevel", "Task")]
    named += [(greenlet, f"greenlet {values.type_name(greenlet)}") for greenlet in waiting_greenlets()]
    seen: collections.Counter[object] = collections.Counter()
    ranked = []
    for task, name in named:
        # A running task's frames are on its thread's stack.
        if not getattr(_coroutine(task), "cr_running", False) and (frames := frames_of(task)):
            place = tuple((id(frame.f_code), frame.f_lineno) for frame in frames)
            seen[place] += 1
            ranked.append((seen[place], task, name))
    return [(task, name) for _, task, name in sorted(ranked, key=lambda entry: entry[0])]


def waiting_greenlets() -> list[Any]:
    found = _instances("greenlet", "greenlet")
    # The collector does not list a thread's first greenlet.
    parents = {id(task.parent): task.parent for task in found if task.parent is not None}
    return [parent for parent in (parents | {id(task): task for task in found}).values() if parent.gr_frame]


def frames_of(task: Any) -> list[FrameType]:
    """Innermost first."""
    awaited = _coroutine(task)
    if awaited is None:
        return list(outwards(task.gr_frame))
    frames: list[FrameType] = []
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


def _coroutine(task: Any) -> Any:
    return task.get_coro() if hasattr(type(task), "get_coro") else getattr(task, "coro", None)


def _asyncio_tasks() -> list[Any]:
    if sys.version_info >= (3, 14):  # whose registry is per thread, and in C
        return _instances("asyncio", "Task")
    module = sys.modules.get("asyncio.tasks")
    registry = getattr(module, "_all_tasks", None) or getattr(module, "_scheduled_tasks", ())
    while True:
        with suppress(RuntimeError):  # it changed while being read
            return list(registry)


def _instances(module: str, name: str) -> list[Any]:
    kind = getattr(sys.modules.get(module), name, None)
    if not isinstance(kind, type):
        return []
    return [item for item in gc.get_objects() if type.__subclasscheck__(kind, type(item))]
