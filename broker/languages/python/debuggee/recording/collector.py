"""Keeps the recorder's lasting objects from the garbage collector.

They soon outnumber the program's own, and would make each of its collections several times slower.
"""

from __future__ import annotations

import ast
import gc
import types

from .compiled import compiled
from .plans import Plan

_NODES = [ast.AST]
for _node in _NODES:
    _NODES += _node.__subclasses__()
_IN_A_TREE = frozenset((*_NODES, list, dict))
# With no dicts, this stops short of the functions' globals.
_IN_A_PLAN = frozenset((Plan, list, tuple, types.FunctionType, types.BuiltinFunctionType, types.CellType))


def keep_tree(*roots: object) -> None:
    """Syntax trees, and the named tuples among `roots` that refer to them."""
    _keep(list(roots), _IN_A_TREE.union(map(type, roots)))


def keep_plans(*roots: object) -> None:
    _keep(list(roots), _IN_A_PLAN)


@compiled
def untrack(objects: list[object], kinds: frozenset[type], /) -> list[object]:
    """In C, this hides those of these kinds from the collector for good, and returns the ones that it saw."""
    return []


def _keep(level: list[object], kinds: frozenset[type]) -> None:
    while level := untrack(level, kinds):
        level = gc.get_referents(*level)
