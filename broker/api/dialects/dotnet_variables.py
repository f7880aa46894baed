"""Variables in DotnetDebugMcp's format: text, or a JSON tree with a reference for each container."""

import itertools
import json
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from broker.api.text.page import Advise, clip, size
from broker.api.text.replies import render
from broker.errors import NotFound
from broker.replies import Report, Variable, Variables
from broker.tools import inspecting, requests
from broker.tools.call import Call
from broker.tools.requests import Index, Request

_DEEPEST = 10
_MOST_IN_A_FRAME = 200
_LONGEST_VALUE = 1000
# References are never reused, so one from an earlier stop is an error and not another variable.
_references = itertools.count(1)


class Expansion(Request):
    frame_index: Index = Field(0, description="0 is the top")
    fast: bool = Field(False, description="No children, unless max_depth says")
    time_budget_ms: int | None = Field(None, description="For reading children: 100 to 10000; default 1800")
    max_depth: int | None = Field(None, description="Default 4")
    max_children_per_node: int | None = Field(None, description="Default 48")
    json_indented: bool = True


class Children(Request):
    variables_reference: int
    named_variables: int | None = Field(None, description="Ignored")
    indexed_variables: int | None = Field(None, description="Ignored")
    max_children: int = 64
    json_indented: bool = True


@dataclass(frozen=True)
class Branch:
    # The variable's children are moved to `branches`.
    variable: Variable
    reference: int
    branches: tuple["Branch", ...]


@dataclass(frozen=True)
class Tree:
    # The parent's path, which prefixes each branch's name.
    name: str
    branches: tuple[Branch, ...]
    total: int
    is_indented: bool
    # For a frame: its index, the depth limit, and the limit on children per node.
    limits: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Context:
    report: Report
    variables: Variables | Tree


async def of_frame(call: Call, request: Expansion, *, as_json: bool) -> Variables | Tree:
    depth = _clamp(request.max_depth, 0 if request.fast else 4, 0, _DEEPEST)
    breadth = _clamp(request.max_children_per_node, 24 if request.fast else 48, 1, 256)
    seconds = _clamp(request.time_budget_ms, 700 if request.fast else 1800, 100, 10_000) / 1000
    native = requests.GetVariables(frame=request.frame_index, depth=depth, count=_MOST_IN_A_FRAME)
    found = await inspecting.get_variables(call, native, seconds, breadth)
    if not as_json:
        return found
    branches = _numbered(call, request.frame_index, found.variables)
    return Tree("", branches, found.total or 0, request.json_indented, (request.frame_index, depth, breadth))


async def of_reference(call: Call, request: Children) -> Tree:
    stop = call.require_stop(None)
    if request.variables_reference not in stop.handles:
        raise NotFound(
            "That variables_reference is not from this stop. debug_variables with format=json gives new ones."
        )
    frame, path = stop.handles[request.variables_reference]
    count = _clamp(request.max_children, 64, 1, 256)
    native = requests.GetVariables(frame=frame, names=[path], depth=1, count=count)
    (parent,) = (await inspecting.get_variables(call, native)).variables
    if parent.error is not None:
        raise NotFound(f"{path} cannot be opened: {parent.error}")
    return Tree(path, _numbered(call, frame, parent.children), parent.total_children, request.json_indented)


def render_any(result: object, limit: int, advise: Advise) -> str:
    if isinstance(result, Context):
        first = render(result.report, limit // 2, advise)
        rest = render_any(result.variables, limit - size(first) - size("variables"), advise)
        is_text = isinstance(result.variables, Variables)
        return "\n".join([first, "variables", rest.partition("\n")[2] if is_text else rest])
    return _render_json(result, limit) if isinstance(result, Tree) else render(result, limit, advise)


def _clamp(given: int | None, default: int, least: int, most: int) -> int:
    return min(max(default if given is None else given, least), most)


def _numbered(call: Call, frame: int, variables: tuple[Variable, ...]) -> tuple[Branch, ...]:
    stop = call.session.run.stop
    handles = stop.handles if stop else {}
    known = {handle: number for number, handle in handles.items()}

    def branch(variable: Variable) -> Branch:
        number = 0
        if variable.is_expandable:
            number = known.get((frame, variable.name)) or next(_references)
            handles[number] = frame, variable.name
        return Branch(replace(variable, children=()), number, tuple(map(branch, variable.children)))

    return tuple(map(branch, variables))


def _render_json(tree: Tree, limit: int) -> str:
    """Fit the limit as valid JSON, by dropping the deepest levels first and then the last variables."""
    count = len(tree.branches)
    cuts = [(depth, count) for depth in range(tree.limits[1] if tree.limits else 0, -1, -1)]
    for depth, shown in (*cuts, *((0, fewer) for fewer in reversed(range(count)))):
        nodes = [_node(branch, tree.name, depth) for branch in tree.branches[:shown]]
        is_partial = shown < tree.total or (depth, shown) != cuts[0]
        note = f"{shown} of {tree.total} variables, to depth {depth}" if is_partial else None
        document: dict[str, Any] = {"partial": is_partial, "note": note, "variables": nodes}
        if tree.limits:
            limits = dict(zip(("frameIndex", "maxDepth", "maxChildrenPerNode"), tree.limits, strict=True))
            scopes = [{"name": "Locals", "variables": document.pop("variables")}]
            document = {**limits, **document, "scopes": scopes}
        text = json.dumps(document, indent=1 if tree.is_indented else None, ensure_ascii=False)
        if size(text) <= limit:
            break
    return text


def _node(branch: Branch, parent: str, depth: int) -> dict[str, Any]:
    variable = branch.variable
    node: dict[str, Any] = {
        "name": variable.name.removeprefix(parent).removeprefix("."),
        "value": variable.value and clip(variable.value, _LONGEST_VALUE),
        "type": variable.type,
        "variablesReference": branch.reference,
    }
    if branch.reference and variable.total_children:
        node["totalChildren"] = variable.total_children
    if depth and branch.branches:
        node["children"] = [_node(candidate, variable.name, depth - 1) for candidate in branch.branches]
    return node
