"""Works out the source of an expression, and plans the reads and the changes in it."""

from __future__ import annotations

import ast
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .. import values
from . import callees
from .paths import NOTHING
from .previews import logger
from .reads import CONSTANT, Read, Reads, Source
from .shapes import shape_of
from .writes import Writes

_MOST_PARTS = 64
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def part_of(source: Source, index: int) -> Source:
    is_known = source[0] == "new" and str(index) in source[1]
    return source[1][str(index)] if is_known else ["part", index, source]


def computed(*sources: Source) -> Source:
    return ["computed", *(source for source in sources if source != CONSTANT)]


class Expressions:
    def __init__(self, reads: Reads, writes: Writes) -> None:
        # The sources of keys, which a statement uses though no value is made from them.
        self.keys: list[Source] = []
        self._reads, self._writes, self._plan = reads, writes, reads.plan

    def source(self, node: ast.AST | None) -> Source:
        return CONSTANT if node is None else self._reads.schedule(self.read(node))

    @contextmanager
    def conditionally(self) -> Iterator[None]:
        before, self._writes.is_conditional = self._writes.is_conditional, True
        yield
        self._writes.is_conditional = before

    def read(self, node: Any) -> Read:
        reads = self._reads
        if isinstance(node, ast.Name):
            return reads.name(node)
        if isinstance(node, ast.Attribute):
            return reads.field(node, self.read(node.value))
        if not isinstance(node, ast.Subscript):
            return Read(self._composite(node))
        of, key = self.read(node.value), node.slice
        if isinstance(key, ast.Slice):
            return Read(["new", {}, ["items", reads.schedule(of)], self.source(key)])
        self.keys.append(used := self.source(key))
        if found := reads.item(node.value, of, reads.getter(key)):
            return found
        known = key.value if isinstance(key, ast.Constant) and type(key.value) in (str, int) else None
        return Read(["either", computed(used), ["part", known, reads.schedule(of)]])

    def each(self, node: ast.AST) -> Source:
        """The source of the items that a loop takes."""
        if isinstance(node, ast.Call) and not node.keywords:
            home, name = callees.home_and_name(self._reads.now(node.func))
            if (home, name) == ("builtins", "range"):
                return computed(*map(self.source, node.args))
            if (home, name) == ("builtins", "enumerate") and node.args:
                return ["new", {"0": CONSTANT, "1": self.each(node.args[0])}]
            if (home, name) == ("builtins", "zip"):
                return ["new", {str(at): self.each(argument) for at, argument in enumerate(node.args)}]
            if isinstance(node.func, ast.Attribute) and self._kind_of(node.func.value) == "map":
                holder = self.source(node.func.value)
                pair = {"0": computed(holder), "1": ["part", None, holder]}
                if node.func.attr in ("items", "values"):
                    return ["new", pair] if node.func.attr == "items" else pair["1"]
        if self._kind_of(node) == "map":
            return computed(self.source(node))
        return ["part", None, self.source(node)]

    def _composite(self, node: Any) -> Source:
        if isinstance(node, (ast.Constant, ast.Lambda)):
            return CONSTANT
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, (ast.BoolOp, ast.IfExp)):
            first, *others = (
                node.values if isinstance(node, ast.BoolOp) else (node.test, node.body, node.orelse)
            )
            decider = self.source(first)
            with self.conditionally():
                choices = list(map(self.source, others))
            return ["either", decider if isinstance(node, ast.BoolOp) else computed(decider), *choices]
        if isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.Dict)):
            return self._literal(node)
        if isinstance(node, _COMPREHENSIONS):
            return self._comprehension(node)
        if isinstance(node, ast.NamedExpr):
            source = self.source(node.value)
            self._writes.name(node.target.id, source)
            return source
        if isinstance(node, ast.BinOp) and ast.List in (type(node.left), type(node.right)):
            return ["new", {}, *(["items", self.source(side)] for side in (node.left, node.right))]
        if isinstance(node, ast.Await):
            return ["awaited", self.source(node.value)]
        if isinstance(node, (ast.Yield, ast.YieldFrom)):
            source = self.each(node.value) if isinstance(node, ast.YieldFrom) else self.source(node.value)
            site = self._plan.site + self._reads.add("yield", source=source)
            self._plan.yielding = self._plan.yielding or logger(self._reads.log.lines, site)
            self.keys.append(source)
            return CONSTANT
        return computed(
            *(self.source(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
        )

    def _literal(self, node: Any) -> Source:
        parts: dict[str, Source] = {}
        others: list[Source] = []
        is_dict = isinstance(node, ast.Dict)
        for at, item in enumerate((node.values if is_dict else node.elts)[:_MOST_PARTS]):
            key = (
                node.keys[at]
                if is_dict
                else None
                if others or isinstance(node, ast.Set)
                else ast.Constant(at)
            )
            if isinstance(item, ast.Starred) or (is_dict and key is None):
                others.append(["items", self.source(item.value if isinstance(item, ast.Starred) else item)])
            elif isinstance(key, ast.Constant):
                parts[str(key.value)] = self.source(item)
            else:
                self.keys.append(self.source(key))
                parts["*"] = [*parts.get("*", ["either"]), self.source(item)]
        return ["new", parts, *others]

    def _comprehension(self, node: Any) -> Source:
        outer, used = dict(self._reads.inner_names), []
        self._plan.loops = True
        for loop in node.generators:
            used.append(item := self.each(loop.iter))
            self._bind(loop.target, item)
            with self.conditionally():
                used += map(self.source, loop.ifs)
        with self.conditionally():
            used.append(self.source(getattr(node, "key", None)))
            item = self.source(node.value if isinstance(node, ast.DictComp) else node.elt)
        self._reads.inner_names = outer
        return ["new", {"*": item}, computed(*used)]

    def _bind(self, target: Any, source: Source) -> None:
        if isinstance(target, ast.Name):
            self._reads.inner_names[target.id] = source
        for at, inner in enumerate(getattr(target, "elts", ())):
            self._bind(inner, part_of(source, at))

    def _call(self, node: ast.Call) -> Source:
        reads, function = self._reads, node.func
        callee = reads.now(function)
        is_method = isinstance(function, ast.Attribute)
        holder = self.read(function.value) if isinstance(function, ast.Attribute) else Read(CONSTANT)
        receiver = reads.schedule(holder) if is_method else self.source(function)
        arguments: list[Source] = []
        spread: list[Source] = []
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                spread.append(self.source(argument.value))
            else:
                (spread if spread else arguments).append(
                    ["new", {"*": self.source(argument)}] if spread else self.source(argument)
                )
        keywords = {keyword.arg: self.source(keyword.value) for keyword in node.keywords if keyword.arg}
        spread += [self.source(keyword.value) for keyword in node.keywords if not keyword.arg]
        given = computed(*arguments, *keywords.values(), *spread)
        if reads.is_full:
            return computed(receiver, given)
        home, name = callees.home_and_name(callee)
        method = function.attr if isinstance(function, ast.Attribute) else ""
        site = {
            "name": name or method or getattr(function, "id", ""),
            "arguments": arguments,
            "keywords": keywords,
        }
        site |= {"receiver": receiver} if receiver != CONSTANT and not values.is_a(callee, type) else {}
        site |= {"rest": ["either", *spread]} if spread else {}
        called = ["call", index := reads.add("call", **site)]
        self._plan.call_sites[node.end_lineno or 0, node.end_col_offset or 0] = self._plan.site + index
        result = self._container_call(node, holder, arguments, given, called)
        if result is None:
            self._watch(node, callee, given)
        reads.has_called = True
        if cause := callees.varies_with(callee):
            return computed(called, ["varying", cause])
        if name in callees.COPIERS and home in ("builtins", "copy", "collections") and arguments:
            return ["new", keywords, ["items", arguments[0]], called]
        if values.is_a(callee, type):
            return ["new", dict(zip(callees.field_names(callee), arguments)) | keywords, called]
        return result or called

    def _container_call(
        self, node: ast.Call, holder: Read, arguments: list[Source], given: Source, called: Source
    ) -> Source | None:
        """The source of a built-in container's method's result. None for any other call."""
        function, writes = node.func, self._writes
        if not isinstance(function, ast.Attribute):
            return None
        method, of, kind = function.attr, holder.source, self._kind_of(function.value)
        is_unknown = kind is None and self._reads.now(function.value) is NOTHING
        if kind is None and not (is_unknown and method in callees.CHANGERS):
            return None
        if method == "append" and arguments:
            writes.item(function.value, None, of, arguments[0])
        elif method == "setdefault" and len(arguments) == 2:
            with self.conditionally():
                writes.item(function.value, node.args[0], of, arguments[1])
        elif method in callees.CHANGERS:
            writes.whole(function.value, given, is_certain=not is_unknown)
        if method == "copy":
            return ["new", {}, ["items", of]]
        if method in callees.GETTERS:
            key = node.args[0] if node.args else ast.Constant(0 if method == "popleft" else -1)
            quiet = Read(of, self._reads.getter(function.value))
            found = self._reads.item(function.value, quiet, self._reads.getter(key))
            if found and found.get:
                self._plan.reads.append(found.get)
            return ["either", called, *arguments[1:2], found.source if found else ["part", None, of]]
        return ["either", called, ["items", of]] if method == "values" else called

    def _watch(self, node: ast.Call, callee: Any, given: Source) -> None:
        """Unrecorded code may change the objects that it is given."""
        reads = self._reads
        if type(callee) is types.BuiltinMethodType and isinstance(node.func, ast.Name):
            # As after `add = items.append`.
            owners = [name for name, value in reads.frame.f_locals.items() if value is callee.__self__]
            for owner in map(ast.Name, owners[:1]):
                with self.conditionally():
                    if callee.__name__ == "append" and node.args:
                        self._writes.item(owner, None, CONSTANT, given[-1] if len(given) > 1 else CONSTANT)
                    else:
                        self._writes.whole(owner, given, is_certain=False)
        if callee is NOTHING or not callees.changes_nothing(callee):
            receivers = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            is_text = any(type(reads.now(receiver)) in (str, bytes) for receiver in receivers)
            # A library's own objects change all the time, in ways that say little.
            sets_field = "setattr" in ast.unparse(node.func)
            for path in () if is_text else (*receivers, *node.args):
                shape = shape_of(reads.now(path))
                if (
                    shape.has_identity
                    and (shape.kind != "object" or sets_field)
                    and reads.now(path) is not NOTHING
                ):
                    self._writes.whole(path, given, is_certain=False)

    def _kind_of(self, node: ast.AST) -> str | None:
        value = self._reads.now(node)
        kind = None if value is NOTHING else shape_of(value).kind
        return kind if kind in ("list", "map", "set") else None
