"""What each statement of a file can touch, so that little is compared after most of them."""

from __future__ import annotations

import ast
import warnings
from functools import cache
from typing import Any

from ..private import open

_RUNS_OTHER_CODE = (ast.Await, ast.Yield, ast.YieldFrom, ast.withitem, ast.alias)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_BLOCK_MEMBERS = (ast.stmt, ast.ExceptHandler)


class Statement:
    """A simple statement, or the head of a compound one."""

    __slots__ = ("assigned", "attributes", "called", "line", "loops", "may_call", "names", "receivers")

    def __init__(self, line: int, nodes: list[Any] | None = None) -> None:
        self.line = line
        known = nodes or []
        named = [name for name in known if isinstance(name, ast.Name)]
        defined = [entry.name for entry in known if isinstance(entry, _DEFINITIONS)]
        self.names = tuple(dict.fromkeys([*(name.id for name in named), *defined]))
        self.assigned = {name.id for name in named if isinstance(name.ctx, ast.Store)}
        self.attributes = tuple(
            {
                (attribute.value.id, attribute.attr): None
                for attribute in known
                if isinstance(attribute, ast.Attribute) and isinstance(attribute.value, ast.Name)
            }
        )
        # A `case` or an `except … as` binds names too, which are not among its nodes.
        binds_unseen = any(type(entry).__name__ in ("match_case", "ExceptHandler") for entry in known)
        self.may_call = nodes is None or binds_unseen or any(isinstance(n, _RUNS_OTHER_CODE) for n in known)
        # Whether `called(…)` or `receiver.method(…)` runs other code shows only in what those names hold.
        callees = [call.func for call in known if isinstance(call, ast.Call)]
        holders = [callee.value for callee in callees if isinstance(callee, ast.Attribute)]
        self.called = [callee.id for callee in callees if isinstance(callee, ast.Name)]
        self.receivers = [holder.id for holder in holders if isinstance(holder, ast.Name)]
        self.may_call |= len(self.called) + len(self.receivers) < len(callees)
        self.loops = any(isinstance(entry, _COMPREHENSIONS) for entry in known)


class Outline:
    def __init__(self) -> None:
        self.statements: dict[int, Statement] = {}
        # By first line. Code objects have them only from Python 3.11 on.
        self.qualified_names: dict[int, str] = {}

    def add(self, node: Any, owner: str) -> None:
        inner = [child for block in _BLOCKS for child in getattr(node, block, ())]
        own = (child for child in ast.iter_child_nodes(node) if not isinstance(child, _BLOCK_MEMBERS))
        head = [part for node in own if type(node).__name__ != "match_case" for part in ast.walk(node)]
        placed: list[Any] = [part for part in (node, *head) if hasattr(part, "lineno")]
        lines = [entry.lineno for entry in placed]
        ends = [entry.end_lineno for entry in placed if entry is not node or not inner]
        statement = Statement(getattr(node, "lineno", min(lines, default=0)), [node, *head])
        for line in range(min(lines), max(lines + ends) + 1) if lines else ():
            # Statements that share a line cannot be told apart.
            if self.statements.setdefault(line, statement) is not statement:
                self.statements[line].may_call = True
        if isinstance(node, _DEFINITIONS):
            owner = self.qualified_names[min(lines)] = f"{owner}.{node.name}".lstrip(".")
        for child in inner:
            self.add(child, owner)


@cache
def outline_of(filename: str) -> Outline:
    """Empty for code that has no Python source, such as a template's."""
    outline = Outline()
    try:
        with open(filename, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            outline.add(ast.parse(file.read()), "")
    except (OSError, SyntaxError, ValueError):
        pass
    return outline
