"""Turns a statement's expressions into sources, and into the reads to log before it runs."""

from __future__ import annotations

import ast
import builtins
import operator
from types import FrameType
from typing import Any, NamedTuple

from . import actions
from .event_log import SITES_A_BLOCK, EventLog
from .paths import NOTHING, any_field, is_data, item_of
from .plans import Call, Getter, Plan
from .previews import logger
from .statements import Context
from .streams import Log

Source = list[Any]

CONSTANT: Source = ["computed"]
_LONGEST_PATH = 80
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_DIVISIONS = {ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod}


class Read(NamedTuple):
    source: Source
    # Gives the value and logs the reads on the way to it. None if only the program can work it out.
    get: Getter | None = None


def path_of(node: ast.AST) -> str:
    text = ast.unparse(node)
    return text if len(text) <= _LONGEST_PATH else f"{text[:_LONGEST_PATH]}…"


class Reads:
    def __init__(self, log: EventLog, plan: Plan, call: Call, frame: FrameType, context: Context) -> None:
        self._call = call
        self.log, self.plan, self.frame = log, plan, frame
        self.sites: list[dict[str, Any]] = [{}]
        # A comprehension's variables, which are never seen, and their sources.
        self.inner_names: dict[str, Source] = {}
        self.has_called = False
        code = frame.f_code
        self._shared = {*code.co_cellvars, *code.co_freevars}
        self._own = set(code.co_varnames) - self._shared
        self._context = context

    @property
    def is_full(self) -> bool:
        return len(self.sites) >= SITES_A_BLOCK - 16

    def add(self, kind: str, **site: Any) -> int:
        self.sites.append({"kind": kind, **site})
        return len(self.sites) - 1

    def place_of(self, name: str) -> dict[str, str]:
        if self.mangled(name) in self._own:
            return {"path": name}
        shared = f"{self.frame.f_code.co_filename}:{self._context.outermost}:{name}"
        return {"path": name, "place": "field", "key": shared if self.mangled(name) in self._shared else name}

    def is_global(self, name: str) -> bool:
        return self.mangled(name) not in self._own and self.mangled(name) not in self._shared

    def mangled(self, name: str) -> str:
        is_private = name.startswith("__") and not name.endswith("__") and self._context.class_name
        return f"_{self._context.class_name.lstrip('_')}{name}" if is_private else name

    def schedule(self, read: Read) -> Source:
        if read.get and read.source[0] == "read":
            self.plan.reads.append(read.get)
            self.plan.late_reads += [read.get] if self.has_called else []
        return read.source

    def now(self, node: ast.AST) -> Any:
        """What the path leads to as the statement first runs."""
        get = self.getter(node)
        return get(self._call, self.frame.f_locals, self.frame) if get else NOTHING

    def name(self, node: ast.Name) -> Read:
        if node.id in self.inner_names:
            return Read(self.inner_names[node.id])
        get, place, is_global = self.getter(node), self.place_of(node.id), self.is_global(node.id)
        assert get
        if "key" not in place:
            return Read(["variable", node.id], get)
        if self.is_full or (is_global and (found := self.now(node)) is not NOTHING and not is_data(found)):
            return Read(CONSTANT, get)
        index = self.add("read", **place)
        return Read(["read", index], actions.logged_variable(get, self._logger(index), is_global))

    def field(self, node: ast.Attribute, of: Read) -> Read:
        get, name = of.get, self.mangled(node.attr)
        if get is None or self.is_full:
            return Read(["part", node.attr, self.schedule(of)])
        if of.source is CONSTANT and (found := self.now(node)) is not NOTHING and not is_data(found):
            return Read(CONSTANT, self.getter(node))
        index = self.add("read", path=path_of(node), place="field", key=node.attr, of=of.source)
        return Read(["read", index], actions.field(get, name, any_field, self._logger(index)))

    def item(self, holder_node: ast.AST, of: Read, get_key: Getter | None) -> Read | None:
        get = of.get
        if get is None or get_key is None or self.is_full:
            return None
        index = self.add("read", path=path_of(holder_node), place="item", of=of.source)
        return Read(["read", index], actions.item(get, get_key, item_of, self._logger(index)))

    def getter(self, node: ast.AST) -> Getter | None:
        """It logs nothing."""
        if isinstance(node, ast.Constant):
            constant = node.value
            return lambda call, scope, frame: constant
        if isinstance(node, ast.Name):
            return None if node.id in self.inner_names else self._name_getter(node.id)
        if isinstance(node, ast.Attribute):
            of, name = self.getter(node.value), self.mangled(node.attr)
            return of and actions.field(of, name, any_field, None)
        if isinstance(node, ast.Subscript):
            of, key = self.getter(node.value), self.getter(node.slice)
            return of and key and actions.item(of, key, item_of, None)
        operands = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        combine = _combiner(node)
        getters = [get for get in map(self.getter, operands if combine else ()) if get]
        if combine is None or len(getters) < len(operands):
            return None

        def get(call: Call, scope: Any, frame: FrameType) -> Any:
            found = [get(call, scope, frame) for get in getters]
            for operand in found:
                if operand is NOTHING:
                    return NOTHING
            return combine(*found)

        return get

    def _name_getter(self, given: str) -> Getter:
        name = self.mangled(given)
        if self.is_global(given):
            return actions.global_variable(name, vars(builtins).get(name, NOTHING))
        return actions.local_variable(name)

    def _logger(self, index: int) -> Log:
        return logger(self.log.lines, self.plan.site + index, True)


def _combiner(node: ast.AST) -> Any:
    """How to work out a key from its operands, for the kinds that are common."""
    if isinstance(node, ast.Tuple):
        return lambda *items: items
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return lambda number: -number if type(number) is int else NOTHING
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and len(node.args) == 1:
        return (
            (lambda function, sized: len(sized) if function is len and type(sized) is list else NOTHING)
            if node.func.id == "len"
            else None
        )
    if isinstance(node, ast.BinOp) and (work := {**_ARITHMETIC, **_DIVISIONS}.get(type(node.op))):
        divides = type(node.op) in _DIVISIONS
        return lambda a, b: work(a, b) if type(a) is type(b) is int and (b or not divides) else NOTHING
    return None
