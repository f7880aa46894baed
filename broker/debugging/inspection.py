"""Reads stacks and variables, and evaluates, through one caller's requests to the gate."""

import re
from collections import deque
from dataclasses import dataclass, field, replace

from broker.auth.identity import Caller
from broker.dap.codec import Message
from broker.debugging.gate import AdapterRefused, AdapterSlow
from broker.debugging.sources import Sources
from broker.debugging.target import Stop, Thread
from broker.debugging.views import Frame, Variable
from broker.errors import InvalidRequest, NotFound
from broker.redaction.redactor import CUT, Redactor

_MOST_NODES = 150
_NESTED_PAGE = 20
_LONGEST_VALUE = 4000
_STEP = re.compile(r"""\.?([^\W\d]\w*)|\[\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\]]+?)\s*\]""")


@dataclass
class Node:
    """A variable while its children are being gathered."""

    variable: Variable
    reference: int
    ancestors: tuple[int, ...] = ()
    children: list["Node"] = field(default_factory=list)

    def view(self) -> Variable:
        return replace(self.variable, children=tuple(child.view() for child in self.children))


async def read_stack(
    caller: Caller, thread: Thread, sources: Sources, start: int, count: int, stop: Stop | None = None
) -> tuple[tuple[Frame, ...], int]:
    arguments = {"threadId": thread.id, "startFrame": start, "levels": count}
    answer = await thread.target.gate.request(caller, "stackTrace", arguments)
    frames = []
    for index, each in enumerate(answer["stackFrames"][:count], start):
        file, is_library = sources.name_of(str((each.get("source") or {}).get("path", "?"))[:1000])
        frames.append(Frame(index, str(each["name"])[:200], file, int(each["line"]), is_library))
        if stop:
            stop.frame_ids[thread, index] = each["id"]
    return tuple(frames), int(answer.get("totalFrames", start + len(frames)))


class FrameReader:
    """One frame of a paused program. Secrets are noticed as they pass, to be masked at the exit."""

    def __init__(self, caller: Caller, thread: Thread, frame_id: int, redactor: Redactor) -> None:
        self._caller = caller
        self._gate = thread.target.gate
        self._frame_id = frame_id
        self._redactor = redactor
        self._scopes: list[Message] | None = None

    @classmethod
    async def at(
        cls, caller: Caller, stop: Stop, thread: Thread, index: int, sources: Sources, redactor: Redactor
    ) -> "FrameReader":
        if (thread, index) not in stop.frame_ids:
            frames, total = await read_stack(caller, thread, sources, index, 1, stop)
            if not frames:
                raise NotFound(f"There is no frame {index}: the stack has frames 0 to {total - 1}.")
        return cls(caller, thread, stop.frame_ids[thread, index], redactor)

    async def scope(self, name: str, start: int, count: int) -> tuple[list[Node], int]:
        """A page of the `locals` or `globals`, and how many there are."""
        scope = await self._scope(name)
        page = await self._variables(
            Node(Variable(""), scope["variablesReference"]), start=start, count=count
        )
        return page, int(scope.get("namedVariables", start + len(page)))

    async def find(self, path: str, scopes: tuple[str, ...]) -> Node:
        """Walks stored fields, keys and indexes, so that nothing is run."""
        steps = _parse_path(path)
        for name in scopes:
            root = Node(Variable(""), (await self._scope(name))["variablesReference"])
            if found := await self._variables(root, name=steps[0]):
                break
        else:
            raise NotFound(f"no variable {steps[0]} in this frame; get_variables with names_only lists them")
        for step in steps[1:]:
            parent = found[0]
            found = await self._variables(parent, name=step) if parent.reference else []
            if not found:
                raise NotFound(
                    f"{parent.variable.name} ({parent.variable.type}) stores no {step}; "
                    "for a property or other computed value, use evaluate"
                )
        return replace(found[0], variable=replace(found[0].variable, name=path), ancestors=())

    async def expand(self, roots: list[Node], depth: int, start: int, count: int, *, always: bool) -> None:
        """Breadth first, within a budget. Unless `always`, a value that is shown whole is left closed."""
        budget = _MOST_NODES
        pending = deque((root, 0) for root in roots)
        while pending and budget > 0:
            node, level = pending.popleft()
            is_whole = CUT not in (node.variable.value or "")
            if level >= depth or not node.reference or node.reference in node.ancestors:
                continue
            if is_whole and not always:
                continue
            first, size = (start, count) if level == 0 else (0, min(_NESTED_PAGE, budget))
            node.children = await self._variables(node, start=first, count=size)
            node.variable = replace(node.variable, first_child=first)
            budget -= len(node.children)
            pending.extend((child, level + 1) for child in node.children)

    async def evaluate(self, expression: str, timeout: float) -> Variable:
        arguments = {"expression": expression, "frameId": self._frame_id, "context": "repl"}
        return await self._run("evaluate", arguments, expression, "result", timeout)

    async def assign(self, name: str, value: str, timeout: float) -> Variable:
        self._redactor.notice_value(name, value)
        arguments = {"expression": name, "value": value, "frameId": self._frame_id}
        return await self._run("setExpression", arguments, name, "value", timeout)

    async def _run(self, command: str, arguments: Message, name: str, key: str, timeout: float) -> Variable:
        try:
            answer = await self._gate.request(self._caller, command, arguments, timeout)
        except (AdapterRefused, AdapterSlow) as error:
            return Variable(name, error=str(error)[:_LONGEST_VALUE])
        return self._variable(name, {**answer, "value": answer[key]})

    async def _scope(self, name: str) -> Message:
        if self._scopes is None:
            answer = await self._gate.request(self._caller, "scopes", {"frameId": self._frame_id})
            self._scopes = answer["scopes"]
        return next(scope for scope in self._scopes if scope.get("presentationHint") == name)

    async def _variables(self, parent: Node, **selection: object) -> list[Node]:
        arguments = {"variablesReference": parent.reference, **selection}
        answer = await self._gate.request(self._caller, "variables", arguments)
        return [
            Node(
                self._variable(_join(parent.variable.name, str(each["name"])[:200]), each),
                each["variablesReference"],
                (*parent.ancestors, parent.reference),
            )
            for each in answer["variables"]
        ]

    def _variable(self, name: str, described: Message) -> Variable:
        value = str(described["value"])
        if len(value) > _LONGEST_VALUE:
            value = f"{value[:_LONGEST_VALUE]}{CUT} ({len(value)} chars)"
        self._redactor.notice_value(name, value)
        total = int(described.get("indexedVariables") or described.get("namedVariables") or 0)
        kind = str(described["type"])[:200] if described.get("type") else None
        return Variable(name, value, kind, total_children=total)


def without_values(variable: Variable) -> Variable:
    children = tuple(map(without_values, variable.children))
    return replace(variable, value=None, previous=None, children=children)


def _join(parent: str, child: str) -> str:
    return parent + child if not parent or child.startswith("[") else f"{parent}.{child}"


def _parse_path(path: str) -> list[str]:
    steps, at, path = [], 0, path.strip()
    while at < len(path) and (step := _STEP.match(path, at)):
        if step[1] and at and not step[0].startswith("."):
            break
        steps.append(step[1] or f"[{step[2]}]")
        at = step.end()
    if at < len(path) or not steps:
        raise InvalidRequest("not a path such as order.items[3]; for an expression, use evaluate")
    return steps
