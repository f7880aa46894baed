"""The statements of a file, by line."""

from __future__ import annotations

import ast
import warnings
from functools import cache
from typing import Any, NamedTuple

from ..private import open
from .collector import keep_tree

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BRANCHES = (ast.If, ast.For, ast.AsyncFor, ast.While)
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


class Context(NamedTuple):
    # The qualified name of the function or the class around it.
    owner: str = ""
    class_name: str = ""
    # The line of the outermost function, which tells one closure's variables from another's.
    outermost: int = 0
    # The line of the branch that decides whether it runs.
    within: int = 0
    # Whether an error that leaves it fails a subtest, and lets the test go on.
    is_in_subtest: bool = False


class Statement(NamedTuple):
    """A simple statement, or the head of a compound one."""

    line: int
    # Statements that share a line cannot be told apart, and count as one.
    nodes: list[Any]
    context: Context


class Outline:
    def __init__(self) -> None:
        self.statements: dict[int, Statement] = {}
        # By first line. Code objects have them only from Python 3.11 on.
        self.qualified_names: dict[int, str] = {}

    def add(self, block: list[Any], context: Context) -> None:
        for node in block:
            line = first_line(node)
            blocks = [inner for name in _BLOCKS if type(inner := getattr(node, name, None)) is list and inner]
            first = min([line, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
            last = max(first_line(blocks[0][0]) - 1, line) if blocks else node.end_lineno
            statement = self.statements.setdefault(line, Statement(line, [], context))
            statement.nodes.append(node)
            for number in range(first, last + 1):
                self.statements.setdefault(number, statement)
            inside = _inside(node, context)
            if inside.owner != context.owner:
                self.qualified_names[first] = inside.owner
            for inner in blocks:
                self.add(inner, inside)
            if isinstance(node, ast.If) and isinstance(node.body[-1], _EXITS):
                context = context._replace(within=line)


def first_line(node: Any) -> int:
    line: int = node.lineno if hasattr(node, "lineno") else node.pattern.lineno
    return line


def _inside(node: Any, context: Context) -> Context:
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        owner = f"{context.owner}.{node.name}".lstrip(".")
        if isinstance(node, ast.ClassDef):
            return Context(owner, node.name, context.outermost)
        return Context(owner, context.class_name, context.outermost or node.lineno)
    if isinstance(node, _BRANCHES) or type(node).__name__ in ("Match", "match_case"):
        return context._replace(within=first_line(node))
    if isinstance(node, (ast.With, ast.Try)):
        heads = [ast.unparse(item.context_expr) for item in getattr(node, "items", ())]
        return context._replace(
            is_in_subtest=any("subtest" in head.partition("(")[0].lower() for head in heads)
        )
    return context


@cache
def outline_of(filename: str) -> Outline:
    """Empty for code that has no Python source, such as a template's."""
    outline = Outline()
    try:
        with open(filename, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            keep_tree(tree := ast.parse(file.read()))
            outline.add(tree.body, Context())
            keep_tree(*outline.statements.values())
    except (OSError, SyntaxError, ValueError):
        pass
    return outline
