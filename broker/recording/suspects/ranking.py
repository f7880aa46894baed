"""Weighs each statement's signs. docs/explaining.md says how the weights were chosen."""

import math
from collections import defaultdict
from typing import NamedTuple

from broker.recording.model import Function
from broker.recording.suspects.statements import Statement

# A weight is the logarithm of how much likelier the sign makes a statement to be at fault.
FITTED = {
    "slice": 1.4, "near": 1.1, "input": 0.6, "origin": 0.6, "first wrong": 0.5, "stack": 1.6,
    "passing runs": -1.0, "new turn": 0.7, "new turn in slice": 1.0, "beside new turn": 0.5,
    "new function": 0.7, "length": 1.1, "arithmetic": 0.7, "logic": 0.7, "text": 1.0, "pattern": 1.2,
    "branch": 0.7, "constructor": -0.5,
}  # fmt: skip
# These seldom occur, and then say much.
DIRECT = {
    "experiment": 4.0,
    "changed": 4.0,
    "differs": 6.0,
    "near miss": 6.0,
    "race": 8.0,
    "left behind": 11.0,
}
WEIGHTS = FITTED | DIRECT | {"bad value": 2.0, "test code": -3.0}
_NEGLIGIBLE = 0.01


class Ranked(NamedTuple):
    statement: Statement
    # The estimated chance that the fault is in its function; for a function's later ones, in the statement.
    chance: float


def chances(statements: list[Statement]) -> dict[Statement, float]:
    """Likeliest first."""
    scores = {
        statement: sum(WEIGHTS.get(sign, 0) * degree for sign, degree in statement.signs.items())
        for statement in statements
    }
    best = max(scores.values(), default=0)
    total = sum(math.exp(score - best) for score in scores.values())
    return {one: math.exp(scores[one] - best) / total for one in sorted(scores, key=lambda one: -scores[one])}


def _is_worth_naming(statement: Statement) -> bool:
    """The reply shows the test's failed statement anyway."""
    return not statement.signs.get("test code") or any(map(statement.signs.get, DIRECT))


def ranked(by_statement: dict[Statement, float], most: int) -> list[Ranked]:
    """Each function's best statement. If few functions are likely, their other statements follow."""
    grouped: dict[Function, list[Statement]] = defaultdict(list)
    by_statement = {
        one: chance for one, chance in by_statement.items() if _is_worth_naming(one)
    } or by_statement
    for statement in by_statement:
        grouped[statement.owner].append(statement)
    firsts = [Ranked(group[0], sum(map(by_statement.__getitem__, group))) for group in grouped.values()]
    firsts.sort(key=lambda one: -one.chance)
    chosen = firsts[:1] + [one for one in firsts[1:most] if one.chance >= _NEGLIGIBLE / 10]
    others = (Ranked(one, chance) for one, chance in by_statement.items() if one is not grouped[one.owner][0])
    return chosen + [one for one in others if one.chance >= 5 * _NEGLIGIBLE][: most - len(chosen)]
