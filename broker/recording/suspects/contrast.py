"""The signs that come from comparing a failing run with passing ones."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from broker.recording.jobs import Evidence
from broker.recording.model import Call, Function, Recording
from broker.recording.suspects.coverage import Coverage, Turn
from broker.recording.suspects.signs import Signs
from broker.recording.suspects.statements import Statement, Statements
from broker.recording.views.comparison import ARBITRARY, Comparison, Difference, Pair
from broker.syntax.test_files import is_test_code

_MOST_DIFFERENCES = 3
_CLEARLY_NEW = 0.9


def mark_coverage(statements: Statements, passing: Coverage) -> None:
    novelty = passing.novelty({turn for one in statements.all() for turn in _turns(one)})
    in_function: dict[Function, float] = {}
    for statement in statements.all():
        # One with no turns ran only in an earlier test.
        degree = max(map(novelty.__getitem__, _turns(statement)), default=0)
        statement.signs |= {"new turn": degree, "new turn in slice": degree * statement.signs.get("slice", 0)}
        in_function[statement.owner] = max(in_function.get(statement.owner, 0), degree)
    for statement in statements.all():
        file, signs = statement.function.file, statement.signs
        count, callers = passing.lines[file, statement.line], passing.functions[file, statement.function.line]
        rarest = min(map(passing.turns.__getitem__, _turns(statement)), default=count)
        signs["beside new turn"], signs["passing runs"] = in_function[statement.owner], math.log(1 + rarest)
        signs["new function"] = not callers
        if not passing.paths or is_test_code(file) or signs["new turn"] < _CLEARLY_NEW:
            continue
        if rarest or not passing.tests:
            what = "the passing calls that are most like this one do not go this way"
        elif not callers:
            what = "no passing test calls this function"
        elif count:
            what = f"only the failing test goes this way here, though {_tests(count)} the line"
        else:
            what = f"no passing test runs this line, though {_tests(callers)} the function"
        statement.remarks["new turn"] = what


def _turns(statement: Statement) -> list[Turn]:
    return [(statement.function.file, statement.line, line) for line in statement.turns]


def mark_differences(signs: Signs, twin: Recording, evidence: Evidence) -> None:
    """Where the run first parts from one that passed."""
    ours, root = signs.trace.recording, signs.failure.root
    comparison, same = Comparison(ours, twin), _same_test(root, twin)
    found = comparison.differences(_pairs(comparison, ours, twin, root, same))
    telling = (
        one for one in found if _is_telling(one, same is not None, evidence) and signs.matters(_row(one))
    )
    # After a race or another test's write, a difference is only its effect.
    is_effect = any(one.signs.keys() & {"race", "left behind"} for one in signs.statements.all())
    degree = 0.1 if is_effect else 1 if same else 0.4
    for count, difference in enumerate(islice(telling, _MOST_DIFFERENCES)):
        is_value = difference.kind in ("value", "incidental")
        what = "a value differs from" if is_value else "it goes another way than"
        cause = f"; it comes from {difference.cause}" if difference.cause else ""
        remark = f"{'here' if count else 'this is the first place where'} {what} {evidence.twin_title}{cause}"
        signs.statements.mark(_row(difference), "differs", degree / (1 + 2 * count), remark)
        if statement := signs.statements.at(_row(difference)):
            statement.when_passing = statement.when_passing or difference.theirs.values


def _is_telling(difference: Difference, is_same_test: bool, evidence: Evidence) -> bool:
    """Another test has other values all along. The clock and chance explain only a flaky one."""
    if difference.kind == "incidental":
        return evidence.is_flaky and difference.cause != ARBITRARY
    return is_same_test or difference.kind != "value"


def _same_test(root: Call, twin: Recording) -> Call | None:
    ours = root.function.file, root.function.name
    alike = [one.index for one in twin.functions if (one.file, one.name) == ours]
    roots = twin.roots[np.isin(twin.calls("function")[twin.roots], alike)]
    numbered = [call for call in map(twin.call, roots[:1000]) if call.number == root.number]
    return numbered[0] if numbered else twin.call(roots[0]) if len(roots) else None


def _pairs(
    comparison: Comparison, ours: Recording, twin: Recording, root: Call, same: Call | None
) -> Iterator[Pair]:
    if same and len(ours.roots) != len(twin.roots):
        yield root, same
    else:
        yield from comparison.paired(ours.roots, twin.roots)


def _row(difference: Difference) -> int:
    """With no statement, it is in a call's arguments."""
    call, step = difference.ours.call, difference.ours.step
    return step.row if step else call.arguments[0].row if call.arguments else call.first


def _tests(count: int) -> str:
    return "one runs" if count == 1 else f"{count} run"
