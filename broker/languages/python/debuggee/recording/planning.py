"""Makes a statement's plan, the first time that it runs."""

from __future__ import annotations

import ast
from types import FrameType
from typing import Any

from .collector import keep_plans
from .event_log import EventLog
from .expressions import Expressions, computed, part_of
from .paths import NOTHING
from .plans import Call, Plan
from .previews import logger
from .reads import CONSTANT, Read, Reads, Source
from .statements import Statement, first_line
from .writes import Writes


def plan_for(log: EventLog, call: Call, statement: Statement, frame: FrameType) -> Plan:
    plan = Plan(log.reserve())
    reads = Reads(log, plan, call, frame, statement.context)
    planner = _Planner(reads, statement.line)
    try:
        used = planner.plan(statement.nodes)
    except RecursionError:  # an expression of thousands of terms
        plan, used, reads.sites = Plan(plan.site), CONSTANT, [{}]
    if len(plan.call_sites) < 2:
        plan.call_sites = {}
    plan.is_in_subtest = statement.context.is_in_subtest
    reads.sites[0] = {
        "kind": "line",
        "line": statement.line,
        "within": statement.context.within,
        "source": used,
    }
    log.describe(plan.site, call.function.site, reads.sites)
    keep_plans(plan)
    return plan


class _Planner:
    def __init__(self, reads: Reads, line: int) -> None:
        self._line = line
        self._reads, self._plan, self._writes = reads, reads.plan, Writes(reads)
        self._expressions = Expressions(reads, self._writes)

    def plan(self, nodes: list[Any]) -> Source:
        """Returns all that the statements use."""
        used = []
        for node in nodes:
            used.append(self._statement(node))
            if (body := getattr(node, "body", None)) and type(body) is list:
                is_shared = node is not nodes[-1] or first_line(body[0]) == first_line(node)
                self._writes.is_conditional |= is_shared
                if not is_shared and not isinstance(node, (ast.If, ast.While)):
                    self._plan.body = range(
                        first_line(body[0]) - len(getattr(body[0], "decorator_list", ())),
                        body[-1].end_lineno + 1,
                    )
        return computed(*used, *self._expressions.keys)

    def _statement(self, node: Any) -> Source:
        source = self._expressions.source
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            value = source(node.value)
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            is_early = len(targets) > 1 or isinstance(targets[0], (ast.Tuple, ast.List))
            return computed(value, *(self._assign(target, value, is_early=is_early) for target in targets))
        if isinstance(node, ast.AugAssign):
            value = computed(source(node.target), source(node.value))
            if isinstance(node.target, ast.Name):
                self._writes.name(node.target.id, value, may_be_in_place=True)
                return value
            return computed(value, self._assign(node.target, value, has_read=True))
        if isinstance(node, (ast.For, ast.AsyncFor)):
            return self._loop(node)
        if isinstance(node, (ast.With, ast.AsyncWith)):
            self._plan.is_with = True
            entered = [(source(item.context_expr), item.optional_vars) for item in node.items]
            for manager, target in entered:
                self._assign(target, ["either", manager])
            return computed(*(manager for manager, _ in entered))
        if isinstance(node, (ast.Return, ast.Lambda)):
            value = source(node.value if isinstance(node, ast.Return) else node.body)
            site = self._plan.site + self._reads.add("return", source=value, line=self._line)
            self._plan.returning = logger(self._reads.log.calls, site)
            return value
        return self._other(node)

    def _other(self, node: Any) -> Source:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.AnnAssign)):
            return CONSTANT
        if isinstance(node, ast.Delete):
            for target in node.targets:
                if not isinstance(target, ast.Name) and hasattr(target, "value"):
                    self._writes.whole(target.value, CONSTANT, is_certain=True)
            return CONSTANT
        binders = ast.walk(node.pattern) if hasattr(node, "pattern") else [node]
        for binder in binders if hasattr(node, "pattern") or isinstance(node, ast.ExceptHandler) else ():
            if name := getattr(binder, "name", None) or getattr(binder, "rest", None):
                self._writes.name(name, CONSTANT)
        children = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
        return computed(*map(self._expressions.source, children))

    def _loop(self, node: Any) -> Source:
        """Of equal items, only the round or the key says which one was taken."""
        reads, plan, iterable, target = self._reads, self._plan, node.iter, node.target
        plan.is_loop = True
        item, exact = self._expressions.each(iterable), None
        called = iterable.func if isinstance(iterable, ast.Call) and len(iterable.args) < 2 else None
        is_pair = item[0] == "new" and len(getattr(target, "elts", ())) == 2 and item[1]["1"][0] == "part"
        wanted = item[1]["1"] if is_pair else item
        if is_pair and isinstance(called, ast.Attribute):
            exact = called.value, reads.getter(target.elts[0])
        elif wanted[0] == "part" and (not isinstance(iterable, ast.Call) or (is_pair and called)):
            sequence = iterable.args[0] if is_pair else iterable
            exact = (
                (sequence, lambda call, *_: call.rounds.get(plan, NOTHING))
                if type(reads.now(sequence)) in (list, tuple)
                else None
            )
        found = exact and reads.item(exact[0], Read(wanted[2], reads.getter(exact[0])), exact[1])
        if found and (get := found.get):
            plan.after.append(get)
            wanted[:] = ["either", wanted[:], found.source]
        return computed(item, self._assign(target, item))

    def _assign(
        self, target: Any, source: Source, *, is_early: bool = False, has_read: bool = False
    ) -> Source:
        """Returns what the target itself uses."""
        if isinstance(target, ast.Name):
            self._writes.name(target.id, source)
        elif isinstance(target, (ast.Attribute, ast.Subscript)):
            of = CONSTANT if has_read else self._reads.schedule(self._expressions.read(target.value))
            if isinstance(target, ast.Attribute):
                self._writes.field(target, of, source, is_early=is_early)
                return CONSTANT
            self._writes.item(target.value, target.slice, of, source, is_early=is_early)
            return CONSTANT if has_read else self._expressions.source(target.slice)
        elif isinstance(target, (ast.Tuple, ast.List)):
            has_star = False
            for at, inner in enumerate(target.elts):
                if isinstance(inner, ast.Starred):
                    has_star = True
                    self._assign(inner.value, ["new", {}, ["items", source]])
                else:
                    self._assign(
                        inner, ["part", None, source] if has_star else part_of(source, at), is_early=is_early
                    )
        return CONSTANT
