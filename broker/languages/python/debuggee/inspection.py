"""Stacks, scopes and variables. None of it runs the program's code, so it answers for a blocked thread."""

from __future__ import annotations

import sys
import types
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple, TypeVar

from . import places, tasks, values
from .frames import outwards, read_locals
from .private import os
from .raises import entries
from .threads import Threads
from .wire import Message, Refusal

T = TypeVar("T")

_PREVIEW_ROOM = 160
_NAMED_TEXT_ROOM = 2000
_DEFAULT_PAGE = 1000
_FRAMES_WITH_A_STOP = 60
_DEFINITIONS = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)


class Activation(NamedTuple):
    # A thread's id, or a task.
    thread: Any
    frame: FrameType
    line: int


class _Scope(NamedTuple):
    frame: FrameType
    is_global: bool
    returned: dict[str, object]

    def namespace(self) -> dict[str, object]:
        return dict(self.frame.f_globals if self.is_global else read_locals(self.frame))

    def listed(self) -> list[values.Child]:
        """Without what is there only for the interpreter, and a module's imports and definitions."""
        is_module = self.is_global or read_locals(self.frame) is self.frame.f_globals
        stored = [
            (name, value)
            for name, value in self.namespace().items()
            if type(name) is str
            and name.isidentifier()
            and not name.startswith("__")
            and not (is_module and _is_definition(value))
        ]
        return [*((f"{name}() returned", value) for name, value in self.returned.items()), *stored]


class _Value(NamedTuple):
    value: object


def _is_definition(value: object) -> bool:
    return issubclass(type(value), _DEFINITIONS) or type(value).__module__ in ("typing", "__future__")


class Inspector:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._last_handle = 0

    def list_threads(self, _: Message) -> Message:
        named = [
            (number, self._threads.name(number)) for number in self._threads.all()
        ] + tasks.waiting_tasks()
        return {"threads": [{"id": self._threads.number(entry), "name": name} for entry, name in named]}

    def stack_trace(self, arguments: Message) -> Message:
        stack = self._stack(self._threads.find(arguments["threadId"]))
        start = arguments.get("startFrame", 0)
        frames = [
            {
                "id": self._handle(frame, ("frame", id(frame.frame))),
                "name": frame.frame.f_code.co_name,
                "source": {"path": _absolute(frame.frame.f_code.co_filename)},
                "line": frame.line,
                "column": 1,
            }
            for frame in stack[start : start + (arguments.get("levels") or len(stack))]
        ]
        return {"stackFrames": frames, "totalFrames": len(stack)}

    def scopes(self, arguments: Message) -> Message:
        scopes = {name: self._scope(arguments["frameId"], name) for name in ("locals", "globals")}
        return {
            "scopes": [
                {
                    "name": name.title(),
                    "presentationHint": name,
                    "variablesReference": self._handle(scope, (name, id(scope.frame))),
                    "namedVariables": len(scope.listed()),
                    "expensive": False,
                }
                for name, scope in scopes.items()
            ]
        }

    def variables(self, arguments: Message) -> Message:
        """Beyond DAP, `name` asks for that one child, which may be a key among millions.

        `frameId` and `scope` may stand for a reference, which saves asking for the scopes.
        """
        if "scope" in arguments:
            parent: Any = self._scope(arguments["frameId"], arguments["scope"])
        else:
            parent = self.resolve(arguments["variablesReference"], object)
        start, count = arguments.get("start", 0), arguments.get("count") or _DEFAULT_PAGE
        name, total = arguments.get("name"), None
        if not isinstance(parent, _Scope):
            found = values.child(parent.value, name) if name else values.children(parent.value, start, count)
        elif name:
            namespace = parent.namespace()
            found = [(name, namespace[name])] if name in namespace else []
        else:
            listed = parent.listed()
            found, total = listed[start : start + count], len(listed)
        variables = []
        for label, value in found:
            room = _NAMED_TEXT_ROOM if name and type(value) in (str, bytes) else _PREVIEW_ROOM
            variables.append({"name": label, "value": values.preview(value, room), **self.describe(value)})
        return {"variables": variables, "total": total}

    def describe(self, value: object) -> Message:
        total, numbered = values.count_children(value)
        described = {"type": values.type_name(value), "variablesReference": 0}
        if total:
            described["variablesReference"] = self._handle(_Value(value), ("value", id(value)))
            described["indexedVariables" if numbered else "namedVariables"] = total
        return described

    def resolve(self, handle: int, kind: type[T]) -> T:
        found = self._threads.handles.get(handle)
        if found is None or not isinstance(found, kind):
            raise Refusal("The program has moved since that was read. Call get_status and ask again.")
        return found

    def whole_stack(self, thread: int) -> Message | None:
        """It goes with each stop, which saves a round trip. The broker asks for one that is too deep."""
        with suppress(Exception):  # the broker then asks, and is told what went wrong
            found = self.stack_trace({"threadId": thread, "levels": _FRAMES_WITH_A_STOP})
            return found if found["totalFrames"] <= _FRAMES_WITH_A_STOP else None
        return None

    def _scope(self, frame_id: int, name: str) -> _Scope:
        where = self.resolve(frame_id, Activation)
        parking = self._threads.parking(where.thread)
        has_returned = parking and parking.frame is where.frame and name == "locals"
        return _Scope(where.frame, name == "globals", parking.returned if parking and has_returned else {})

    def _handle(self, thing: object, identity: tuple[str, int]) -> int:
        """The same object keeps its number during a stop, which lets the broker see a cycle."""
        handles = self._threads.handles
        if identity not in handles:
            self._last_handle += 1
            handles[identity] = self._last_handle
        handle: int = handles[identity]
        handles[handle] = thing
        return handle

    def _stack(self, thread: Any) -> list[Activation]:
        if type(thread) is not int:
            return [Activation(thread, frame, frame.f_lineno) for frame in tasks.frames_of(thread)]
        parking = self._threads.parking(thread)
        top = parking.frame if parking else sys._current_frames().get(thread)
        stack = [(entry.tb_frame, entry.tb_lineno) for entry in entries(parking.trace if parking else None)][
            ::-1
        ]
        if stack:
            top = stack[-1][0].f_back
        while len(stack) > 1 and _is_assertion_helper(stack[0][0]):
            del stack[0]
        stack += [(frame, frame.f_lineno) for frame in outwards(top)]
        if parking and parking.line:
            stack[0] = parking.frame, parking.line
        earlier = parking.past.frames if parking and parking.past else {}
        return [
            Activation(thread, earlier.get(id(frame), frame), max(line or frame.f_code.co_firstlineno, 1))
            for frame, line in stack
            if not places.is_debuggers(frame.f_code.co_filename)
        ]


def _is_assertion_helper(frame: FrameType) -> bool:
    """Test frameworks mark the frames between a test's assertion and the `raise`."""
    return "__unittest" in frame.f_globals or read_locals(frame).get("__tracebackhide__") is True


def _absolute(filename: str) -> str:
    return filename if filename.startswith("<") else os.path.abspath(filename)
