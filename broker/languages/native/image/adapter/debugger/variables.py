"""DAP's variables: references that last until the program resumes."""

from dataclasses import dataclass

import gdb

from debugger import frames, moves, values
from debugger.shapes import Child, Group, record

_PREVIEW_ROOM = 120
_PREFETCHED_FRAMES, _PREFETCHED_LOCALS = 30, 60


@dataclass(frozen=True)
class _Handle:
    frame_id: int
    group: Group
    is_locals: bool


_handles: dict[int, _Handle] = {}
# One object has one reference, which is how the broker knows a cycle.
_references: dict[object, int] = {}


def forget() -> None:
    _handles.clear()
    _references.clear()


def scopes(frame_id: int, returned: Child | None) -> list[dict[str, object]]:
    frame = frames.select(frame_id)
    own = _locals(frame, returned)
    return [
        {
            "name": kind,
            "presentationHint": kind,
            "variablesReference": _refer(
                (kind, frame_id), frame_id, record("object", found), kind == "locals"
            ),
            "namedVariables": len(found),
        }
        for kind, found in (("locals", own), ("globals", frames.global_variables(frame)))
    ]


def prefetched(thread: int, returned: Child | None) -> dict[str, object]:
    """The top of the stack and its locals, which a recording would else ask for after each step."""
    stack, top = frames.stack(thread, 0, _PREFETCHED_FRAMES), frames.id_of(thread, 0)
    own = record("object", _locals(frames.select(top), returned))
    return {**stack, "locals": children(_refer(("locals", top), top, own, True), 0, _PREFETCHED_LOCALS, None)}


def _locals(frame: gdb.Frame, returned: Child | None) -> list[Child]:
    return [*([returned] if returned and frame.level() == 0 else []), *frames.local_variables(frame)]


def children(reference: int, start: int, count: int, name: str | None) -> list[dict[str, object]]:
    if reference not in _handles:
        raise gdb.error("the program has moved since this variable was read")
    handle = _handles[reference]
    frame = frames.select(handle.frame_id)
    remarked = remarks(frame) if handle.is_locals else {}
    found: list[Child] = []
    try:
        if name is None:
            for item in handle.group.page(start, count or handle.group.count):
                found.append(item)
        elif child := values.find_child(handle.group, name) or _by_last_name(handle.group, name):
            found.append(child)
    except values.UNREADABLE:
        pass  # a corrupt container: what was read before the fault is all that there is
    return [
        {
            "name": (label := values.child_name(key)),
            **with_remark(describe(value, handle.frame_id, _PREVIEW_ROOM), remarked.get(label)),
        }
        for key, value in found
    ]


def remarks(frame: gdb.Frame) -> dict[str, str | None]:
    """By name, what must be said of a local before its value is believed."""
    symbols = frames.local_symbols(frame) if frame.language() == "rust" else {}
    return {name: moves.remark(symbol, frame) for name, symbol in symbols.items()}


def with_remark(described: dict[str, object], remark: str | None) -> dict[str, object]:
    if remark == moves.MOVED:
        return {"value": remark, "type": described["type"], "variablesReference": 0}
    return {**described, "value": f"{remark} {described['value']}"} if remark else described


def describe(value: gdb.Value, frame_id: int, room: int) -> dict[str, object]:
    text = values.preview(value, room)
    described: dict[str, object] = {
        "value": text,
        "type": values.type_name(value),
        "variablesReference": 0,
    }
    try:
        target, shape = values.resolve(value)
        if isinstance(shape, Group) and shape.count and not text.endswith("<unreadable>"):
            described["variablesReference"] = _refer(values.identity(target) or object(), frame_id, shape)
            described["indexedVariables" if shape.kind == "list" else "namedVariables"] = shape.count
    except values.UNREADABLE:
        pass  # the preview says so
    return described


def _by_last_name(group: Group, name: str) -> Child | None:
    """A global is listed with its namespace or module."""
    candidates = group.page(0, group.count) if group.kind == "object" else ()
    return next((candidate for candidate in candidates if str(candidate[0]).endswith(f"::{name}")), None)


def _refer(key: object, frame_id: int, group: Group, is_locals: bool = False) -> int:
    reference = _references.setdefault(key, len(_references) + 1)
    _handles[reference] = _Handle(frame_id, group, is_locals)
    return reference
