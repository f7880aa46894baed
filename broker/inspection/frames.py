"""Reads stacks and variables, and evaluates expressions, on behalf of one caller."""

import math
import re
import time
from collections import deque
from collections.abc import Awaitable
from dataclasses import dataclass, field, replace

from broker.adapters.failures import AdapterRefused, AdapterSlow
from broker.adapters.model import ScopeKind, Value
from broker.auth.identity import Caller
from broker.errors import InvalidRequest, NotFound
from broker.inspection.previews import Previews, join
from broker.program.stops import ShownStop, Thread
from broker.redaction.redactor import CUT, Redactor
from broker.replies import Frame, Variable
from broker.sources import Sources

_MOST_NODES = 150
_NESTED_PAGE = 20
_LONGEST_VALUE = 4000
_STEP = re.compile(r"""(\.|->)?([$@#]{0,2}[\w$]+)|\[\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\]]+?)\s*\]""")


@dataclass
class Node:
    """A variable while its children are being gathered."""

    variable: Variable
    value: Value | None = None
    ancestors: tuple[str | None, ...] = ()
    children: list["Node"] = field(default_factory=list)

    def view(self) -> Variable:
        return replace(self.variable, children=tuple(child.view() for child in self.children))


async def read_stack(
    caller: Caller, thread: Thread, sources: Sources, start: int, count: int, stop: ShownStop | None
) -> tuple[tuple[Frame, ...], int]:
    hidden = stop.info.hidden_frames if stop and stop.thread == thread else 0
    target = thread.target
    found, depth = await target.driver.stack(target.asked_by(caller), thread.id, start + hidden, count)
    frames = []
    for index, frame in enumerate(found, start):
        file, is_library = sources.name_of(frame.path[:1000])
        frames.append(Frame(index, frame.function[:200], file, frame.line, is_library, frame.column))
        if stop:
            stop.frame_ids[thread, index] = frame.id
    return tuple(frames), depth - hidden


class FrameReader:
    """Reads one frame. Secrets in its values are reported to the redactor, which masks them in replies."""

    def __init__(self, caller: Caller, thread: Thread, frame_id: int, redactor: Redactor) -> None:
        self._driver = thread.target.driver
        self._ask = thread.target.asked_by(caller)
        self._ask_to_run = thread.target.asked_by(caller, with_their_code=True)
        self._frame = frame_id
        self._redactor = redactor
        self._previews = Previews(self._driver, self._ask, redactor.notice_value)

    @classmethod
    async def at(
        cls, caller: Caller, stop: ShownStop, thread: Thread, index: int, sources: Sources, redactor: Redactor
    ) -> "FrameReader":
        if (thread, index) not in stop.frame_ids:
            frames, _ = await read_stack(caller, thread, sources, index, 1, stop)
            if not frames:
                _, total = await read_stack(caller, thread, sources, 0, 1, stop)
                raise NotFound(f"There is no frame {index}: the stack has frames 0 to {total - 1}.")
        return cls(caller, thread, stop.frame_ids[thread, index], redactor)

    async def scope(self, kind: ScopeKind, start: int, count: int) -> tuple[list[Node], int]:
        """A page of the `locals` or `globals`, and how many there are."""
        page, total = await self._driver.variables(self._ask, self._frame, kind, start, count)
        return await self.nodes(page[:count]), total

    async def nodes(self, variables: list[Value]) -> list[Node]:
        return [await self._node(variable.name[:200], variable) for variable in variables]

    async def find(self, path: str, scopes: tuple[ScopeKind, ...]) -> Node:
        """Walks stored fields, keys and indexes, so that nothing is run."""
        walked, *steps = _parse_path(path)
        for kind in scopes:
            if found := await self._driver.variable(self._ask, self._frame, kind, walked):
                break
        else:
            raise NotFound(f"no variable {walked} in this frame; get_variables with names_only lists them")
        for step in steps:
            child = await self._driver.child(self._ask, found, step) if found.reference else None
            if child is None:
                raise NotFound(
                    f"{walked} ({found.type}) stores no {step}; "
                    "for a property or other computed value, use evaluate"
                )
            found, walked = child, join(walked, step)
        return await self._node(path, found)

    async def expand(
        self,
        roots: list[Node],
        depth: int,
        start: int,
        count: int,
        *,
        always: bool,
        seconds: float = math.inf,
        breadth: int | None = None,
    ) -> None:
        """Fetches children breadth first, within a budget. Unless `always`, only cut previews expand."""
        budget, deadline = _MOST_NODES, time.monotonic() + seconds
        pending = deque((root, 0) for root in roots)
        while pending and budget > 0 and time.monotonic() < deadline:
            node, level = pending.popleft()
            value, is_whole = node.value, CUT not in (node.variable.value or "")
            if level >= depth or not value or not value.reference or (is_whole and not always):
                continue
            if value.identity and value.identity in node.ancestors:
                continue
            first, size = (start, count) if level == 0 else (0, min(_NESTED_PAGE, budget))
            size = min(size, breadth or size)
            page, total = await self._driver.children(self._ask, value, first, size)
            inside = (*node.ancestors, value.identity)
            node.children = [
                await self._node(join(node.variable.name, item.name[:200]), item, inside)
                for item in page[:size]
            ]
            node.variable = replace(node.variable, first_child=first, total_children=total)
            budget -= len(node.children)
            pending.extend((child, level + 1) for child in node.children)

    async def evaluate(self, expression: str, timeout: float, children: int = 0) -> Variable:
        node = await self.evaluated(expression, timeout)
        await self.expand([node], 1 if children else 0, 0, children, always=True)
        return node.view()

    async def evaluated(self, expression: str, timeout: float) -> Node:
        return await self._run(
            expression, self._driver.evaluate(self._ask_to_run, self._frame, expression, timeout)
        )

    async def preview_return(self, expression: str) -> str | None:
        values = await self._driver.preview_return(self._ask, self._frame, expression)
        texts = [(await self._node("", value)).variable.value or "" for value in values]
        return f"({', '.join(texts)})" if len(texts) > 1 else next(iter(texts), None)

    async def is_true(self, condition: str, timeout: float) -> bool:
        return self._driver.is_true(await self._driver.evaluate(self._ask, self._frame, condition, timeout))

    async def assign(self, name: str, value: str, timeout: float) -> Variable:
        self._redactor.notice_value(name, value)
        return (
            await self._run(name, self._driver.assign(self._ask_to_run, self._frame, name, value, timeout))
        ).view()

    async def _run(self, name: str, running: Awaitable[Value]) -> Node:
        self._previews.forget()
        try:
            return await self._node(name, await running)
        except (AdapterRefused, AdapterSlow) as error:
            return Node(Variable(name, error=str(error)[:_LONGEST_VALUE]))

    async def _node(self, path: str, value: Value, ancestors: tuple[str | None, ...] = ()) -> Node:
        value = await self._previews.complete(path, value)
        text = value.text or ""
        if len(text) > _LONGEST_VALUE:
            text = f"{text[:_LONGEST_VALUE]}{CUT} ({len(text)} chars)"
        self._redactor.notice_value(path, text)
        variable = Variable(
            path,
            text,
            value.type and value.type[:200],
            is_expandable=bool(value.reference),
            total_children=value.size or 0,
        )
        return Node(variable, value, ancestors)


def without_values(variable: Variable) -> Variable:
    children = tuple(map(without_values, variable.children))
    return replace(variable, value=None, previous=None, children=children)


def _parse_path(path: str) -> list[str]:
    steps, at, path = [], 0, path.strip()
    while at < len(path) and (step := _STEP.match(path, at)):
        if step[2] and ((at and not step[1]) or (not at and step[2][0].isdigit())):
            break
        steps.append(step[2] or f"[{step[3]}]")
        at = step.end()
    if at < len(path) or not steps:
        raise InvalidRequest("not a path such as order.items[3]; for an expression, use evaluate")
    return steps
