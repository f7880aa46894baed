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
        named = [each for each in known if isinstance(each, ast.Name)]
        defined = [each.name for each in known if isinstance(each, _DEFINITIONS)]
        self.names = tuple(dict.fromkeys([*(each.id for each in named), *defined]))
        self.assigned = {each.id for each in named if isinstance(each.ctx, ast.Store)}
        self.attributes = tuple(
            {
                (each.value.id, each.attr): None
                for each in known
                if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name)
            }
        )
        # A `case` or an `except … as` binds names too, which are not among its nodes.
        binds_unseen = any(type(each).__name__ in ("match_case", "ExceptHandler") for each in known)
        self.may_call = nodes is None or binds_unseen or any(isinstance(n, _RUNS_OTHER_CODE) for n in known)
        # Whether `called(…)` or `receiver.method(…)` runs other code shows only in what those names hold.
        callees = [each.func for each in known if isinstance(each, ast.Call)]
        holders = [each.value for each in callees if isinstance(each, ast.Attribute)]
        self.called = [each.id for each in callees if isinstance(each, ast.Name)]
        self.receivers = [each.id for each in holders if isinstance(each, ast.Name)]
        self.may_call |= len(self.called) + len(self.receivers) < len(callees)
        self.loops = any(isinstance(each, _COMPREHENSIONS) for each in known)


class Outline:
    def __init__(self) -> None:
        self.statements: dict[int, Statement] = {}
        # By first line. Code objects have them only from Python 3.11 on.
        self.qualified_names: dict[int, str] = {}

    def add(self, node: Any, owner: str) -> None:
        inner = [each for block in _BLOCKS for each in getattr(node, block, ())]
        own = (each for each in ast.iter_child_nodes(node) if not isinstance(each, _BLOCK_MEMBERS))
        head = [part for each in own if type(each).__name__ != "match_case" for part in ast.walk(each)]
        placed: list[Any] = [each for each in (node, *head) if hasattr(each, "lineno")]
        lines = [each.lineno for each in placed]
        ends = [each.end_lineno for each in placed if each is not node or not inner]
        statement = Statement(getattr(node, "lineno", min(lines, default=0)), [node, *head])
        for line in range(min(lines), max(lines + ends) + 1) if lines else ():
            # Statements that share a line cannot be told apart.
            if self.statements.setdefault(line, statement) is not statement:
                self.statements[line].may_call = True
        if isinstance(node, _DEFINITIONS):
            owner = self.qualified_names[min(lines)] = f"{owner}.{node.name}".lstrip(".")
        for each in inner:
            self.add(each, owner)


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
