"""Threads, stacks, variables and source. Frame ids and variable references are valid for one stop."""

import itertools
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeVar

from broker.api.ide import arguments
from broker.api.ide.editor import Editor
from broker.dap.codec import Message
from broker.errors import InvalidRequest, MovedOn, NotFound
from broker.replies import Frame
from broker.tools.editors import MOST_AT_ONCE, Item

_PAGE = 100
_LONGEST_PATH = 4096
MOST_NUMBERED = 100_000
WHOLE_FILE = 1_000_000
HIDDEN = "<hidden: hover over it, or watch it>"


@dataclass(frozen=True)
class _Frame:
    stop: str
    thread: int
    frame: int


@dataclass(frozen=True)
class _Container:
    """A scope, or a value with children."""

    at: _Frame
    scope: str | None = None
    handle: int | None = None
    # The prefix of its children's names.
    name: str = ""
    # False inside an expression's result, which can be reached again only by re-evaluating it.
    has_path: bool = True
    # Whether the editor was told how many children it has, and so asks for them in pages.
    is_paged: bool = False
    start: int = 0
    # Maps the displayed name of each child shown so far to its full path.
    paths: dict[str, str] = field(default_factory=dict, compare=False)


T = TypeVar("T", _Frame, _Container)


class Inspector:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        # Numbers are never reused, so that a request meant for one stop is not answered from the next.
        self._numbers = itertools.count(1)
        self._numbered: dict[int, _Frame | _Container] = {}
        self._threads: dict[int, str] = {}

    def forget(self, *, threads: bool = False) -> None:
        self._numbered.clear()
        if threads:
            self._threads.clear()

    async def threads(self, _: arguments.Arguments) -> Message:
        """List the last stop's threads, without pausing the program. A placeholder lets an editor pause."""
        if self._editor.stop:
            with suppress(MovedOn):
                self._threads = dict((await self._editor.call_at_stop("look_at_threads")).threads)
        known = self._threads or {1: "program"}
        return {"threads": [{"id": id, "name": name or f"thread {id}"} for id, name in known.items()]}

    async def stack_trace(self, request: arguments.StackTrace) -> Message:
        stop = self._editor.require_stop().id
        stacks = await self._editor.call(
            "look_at_stack", stop=stop, thread=request.thread_id, start=request.start_frame
        )
        (stack,) = stacks.threads
        frames = [
            self._frame(frame, _Frame(stop, stack.thread, frame.index))
            for frame in stack.frames[: request.levels or None]
        ]
        return {"stackFrames": frames, "totalFrames": stack.total_frames}

    async def scopes(self, request: arguments.Scopes) -> Message:
        at = self._known(_Frame, request.frame_id)
        local, other = (self._number(_Container(at, scope)) for scope in ("locals", "globals"))
        return {
            "scopes": [
                {
                    "name": "Locals",
                    "presentationHint": "locals",
                    "variablesReference": local,
                    "expensive": False,
                },
                # `expensive` keeps an editor from reading the globals unasked.
                {"name": "Globals", "variablesReference": other, "expensive": True},
            ]
        }

    async def variables(self, request: arguments.Variables) -> Message:
        container = self._known(_Container, request.variables_reference)
        if request.filter == ("named" if container.is_paged else "indexed"):
            return {"variables": []}
        start, count = container.start + request.start, min(request.count or _PAGE, MOST_AT_ONCE)
        page = await self._editor.call(
            "look_inside",
            **vars(container.at),
            scope=container.scope,
            handle=container.handle,
            start=start,
            count=count,
        )
        shown = []
        for item in page.items:
            path = item.variable.name
            name = path.removeprefix(container.name).removeprefix("." if container.name else "") or path
            container.paths[name] = path
            named = {"name": name} | ({"evaluateName": path} if container.has_path else {})
            shown.append(named | self._value(item, container.at, has_path=container.has_path))
        end = start + len(shown)
        if shown and end < page.total and not 0 < request.count <= len(shown):
            rest = self._number(replace(container, start=end, is_paged=False))
            shown.append({"name": "…", "value": f"{page.total - end} more", "variablesReference": rest})
        return {"variables": shown}

    async def evaluate(self, request: arguments.Evaluate) -> Message:
        """A hover never runs code, and a watch does only if it is not a plain variable path."""
        stop = self._editor.require_stop()
        at = self._known(_Frame, request.frame_id) if request.frame_id else _Frame(stop.id, stop.thread, 0)
        item = None if request.context == "repl" else await self._at_path(at, request.expression)
        if item is None and request.context == "hover":
            raise NotFound("That is not a stored variable. Evaluate it in the debug console.")
        has_path = item is not None
        item = item or await self._editor.call(
            "evaluate", **vars(at), expression=request.expression, is_watch=request.context != "repl"
        )
        value = self._value(_unless_failed(item), at, has_path=has_path)
        return {"result": value.pop("value"), **value}

    async def set_variable(self, request: arguments.SetVariable) -> Message:
        container = self._known(_Container, request.variables_reference)
        if not container.has_path or request.name not in container.paths:
            raise InvalidRequest(
                "That is not a variable of the program's. Assign to it in the debug console."
            )
        path = container.paths[request.name]
        done = await self._editor.call("set_variable", **vars(container.at), name=path, value=request.value)
        item = _unless_failed(Item(done.results[0], None))
        if item.variable.is_expandable:
            item = await self._at_path(container.at, path) or item
        return self._value(item, container.at, has_path=True)

    async def exception_info(self, _: arguments.OfThread) -> Message:
        if not (text := self._editor.require_stop().exception):
            raise NotFound("The program is not paused at an exception.")
        return exception_body(text)

    async def source(self, request: arguments.ReadSource) -> Message:
        file = self._editor.file_asked_for(request)
        page = await self._editor.call("look_at_source", file=file, line=1, count=WHOLE_FILE)
        return {"content": "".join(f"{line.code}\n" for line in page.lines)}

    async def _at_path(self, at: _Frame, path: str) -> Item | None:
        if not 0 < len(path) <= _LONGEST_PATH:
            return None
        return next(iter((await self._editor.call("look_inside", **vars(at), path=path)).items), None)

    def _frame(self, frame: Frame, at: _Frame) -> Message:
        shown = {"id": self._number(at), "name": frame.function, "line": 0, "column": 0}
        if frame.file and frame.line > 0:
            shown["source"] = self._editor.source(frame.file)
            shown |= {
                "line": self._editor.line_out(frame.line),
                "column": int(self._editor.client.columns_start_at1),
            }
        return shown | ({"presentationHint": "subtle"} if frame.library else {})

    def _value(self, item: Item, at: _Frame, *, has_path: bool) -> Message:
        variable = item.variable
        shown: Message = {
            "value": HIDDEN if variable.value is None else variable.value,
            "variablesReference": 0,
        }
        if variable.type:
            shown["type"] = variable.type
        if item.handle:
            is_paged = self._editor.client.supports_variable_paging and variable.total_children > _PAGE
            shown["variablesReference"] = self._number(
                _Container(at, handle=item.handle, name=variable.name, has_path=has_path, is_paged=is_paged)
            )
            if is_paged:
                shown["indexedVariables"] = min(variable.total_children, 2**31 - 1)
        return shown

    def _number(self, thing: _Frame | _Container) -> int:
        if len(self._numbered) >= MOST_NUMBERED:
            del self._numbered[next(iter(self._numbered))]
        number = next(self._numbers)
        self._numbered[number] = thing
        return number

    def _known(self, kind: type[T], number: int) -> T:
        if not isinstance(found := self._numbered.get(number), kind):
            raise MovedOn("That frame or variable is not one of this stop's. Read the stack again.")
        return found


def exception_body(text: str) -> Message:
    kind, _, rest = text.partition(": ")
    is_named = rest and "\n" not in kind
    return {
        "exceptionId": kind if is_named else "Exception",
        "description": rest if is_named else text,
        "breakMode": "unhandled",
    }


def _unless_failed(item: Item) -> Item:
    if item.variable.error is not None:
        raise InvalidRequest(item.variable.error)
    return item
