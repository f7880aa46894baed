"""Describes a function's sites when it first runs, and finds the plans of its lines."""

from __future__ import annotations

import ast
from itertools import islice
from types import FrameType
from typing import Any

from ..private import os
from .event_log import EventLog
from .planning import plan_for
from .plans import Call, Plan
from .previews import logger
from .reads import Reads
from .selection import Function, name_of
from .statements import Context, Statement, outline_of

# The places of these sites in a function's block.
RAISE, UNWIND, WAIT, FAIL, NOTE, _RETURN = range(1, 7)
_MOST_ARGUMENTS = 20
_VARARGS, _VARKEYWORDS = 0x4, 0x8


def describe(log: EventLog, call: Call, frame: FrameType) -> None:
    function, code, first = call.function, frame.f_code, log.reserve()
    statement = outline_of(code.co_filename).statements.get(code.co_firstlineno)
    context = statement.context if statement else Context()
    outermost = context.outermost or (statement.line if statement and code.co_name != "<lambda>" else 0)
    reads = Reads(log, Plan(first), call, frame, context._replace(outermost=outermost))
    head = {"name": name_of(code), "file": os.path.realpath(code.co_filename), "line": code.co_firstlineno}
    reads.sites[0] = {"kind": "function", **head, "words": function.matches}
    for kind in ("raise", "unwind", "wait", "fail", "note", "return"):
        reads.add(kind)
    named = code.co_argcount + code.co_kwonlyargcount
    names = code.co_varnames[: named + bool(code.co_flags & _VARARGS) + bool(code.co_flags & _VARKEYWORDS)]
    has_receiver = code.co_argcount > 0 and names[0] in ("self", "cls") and bool(context.class_name)
    parameters = []
    for at, name in enumerate(names[:_MOST_ARGUMENTS]):
        is_receiver = has_receiver and at == 0
        position = "receiver" if is_receiver else at - has_receiver if at < code.co_argcount else None
        is_new = is_receiver and code.co_name == "__init__"
        index = reads.add("argument", **reads.place_of(name), position=position, rest=at >= named, new=is_new)
        parameters.append((name, logger(log.calls, first + index)))
    log.describe(first, first, reads.sites)
    function.parameters, function.returning, function.site = (
        parameters,
        logger(log.calls, first + _RETURN),
        first,
    )


def plan_at(log: EventLog, call: Call, frame: FrameType, line: int) -> Plan:
    code, plans = frame.f_code, call.function.plans
    statement = outline_of(code.co_filename).statements.get(line) or Statement(line, [], Context())
    if code.co_name == "<lambda>":
        statement = Statement(
            code.co_firstlineno, _lambdas(statement, frame), statement.context._replace(within=0)
        )
    elif statement.nodes and getattr(statement.nodes[0], "name", None) == code.co_name:
        statement = statement._replace(
            nodes=statement.nodes[1:] or statement.nodes
        )  # as in `def f(): return 1`
    elif statement.nodes and isinstance(
        statement.nodes[0], (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    ):
        statement = statement._replace(nodes=statement.nodes[:1])
    plans[line] = plans[statement.line] = plans.get(statement.line) or plan_for(log, call, statement, frame)
    return plans[line]


def call_site_at(function: Function, plan: Plan, instruction: int) -> int | None:
    """Only Python 3.11 and later know an instruction's column."""
    if instruction not in function.call_sites:
        positions: Any = getattr(function.code, "co_positions", tuple)()
        _, line, _, column = next(islice(positions, instruction // 2, None), (0, 0, 0, 0))
        function.call_sites[instruction] = plan.call_sites.get((line, column))
    return function.call_sites[instruction]


def _lambdas(statement: Statement, frame: FrameType) -> list[Any]:
    """The lambda that is running, unless another on its line has the same parameters."""
    code = frame.f_code
    found = [
        node
        for top in statement.nodes
        for node in ast.walk(top)
        if isinstance(node, ast.Lambda)
        and node.lineno == code.co_firstlineno
        and tuple(argument.arg for argument in node.args.args) == code.co_varnames[: code.co_argcount]
    ]
    return found if len(found) == 1 else []
