"""A suspect as the reply shows it, and the chain from it to the failure."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from broker.recording.findings import Strength, Suspect
from broker.recording.flow import Flow, Use
from broker.recording.model import Step
from broker.recording.rows import Named, Row, bindings, note
from broker.recording.sites import Kind
from broker.recording.statements import is_branch
from broker.recording.suspects.ranking import DIRECT, Ranked
from broker.recording.suspects.signs import Signs
from broker.recording.suspects.statements import Statement
from broker.recording.views.describing import changes, event_row, inputs_row, name_of

_MOST_REASONS = 3
_CHAIN_START, _CHAIN_END = 4, 3
_MOST_LEFT_OUT = 20
_FEW_LINES, _LINES_BEFORE = 12, 5
_FAIR, _STRONG = 0.5, 0.6


def suspect_of(one: Ranked, signs: Signs, flow: Flow) -> Suspect:
    statement, function = one.statement, one.statement.function
    step = Step(signs.trace.recording.event(statement.shown))
    used = [value for row in inputs_row(flow, step.site.source, Use(step, step.end)) for value in row.values]
    return Suspect(
        file=function.file,
        line=statement.line,
        function=statement.owner.name,
        code=statement.code,
        call=name_of(step.call),
        start=_start(step),
        inputs=bindings(((value.name, value.value) for value in used if value.value), 100, 260),
        outputs=bindings(_outputs(flow, step), 120, 200),
        when_passing=bindings(statement.when_passing, 120, 200),
        reasons=tuple(_reasons(statement, signs))[:_MOST_REASONS],
        strength=_strength(one),
        at=step.row,
    )


def chain_from(statement: Statement, signs: Signs, flow: Flow) -> tuple[list[Row], list[Row]]:
    """One row for each statement on the shortest way. A long way's middle is returned apart."""
    trace = signs.trace
    way = list(filter(trace.has, statement.way or signs.way_from(statement.shown)))
    # The way to a change of an object leads through where the object was made, which was earlier.
    latest = accumulate(way, max)
    onward = (row for row in way if row == next(latest) or trace.site(row).kind == Kind.LINE)
    firsts: dict[tuple[int, int], Step] = {}
    for row in [*filter(None, map(signs.statements.step_of, onward)), signs.failure.step.row]:
        step = Step(trace.recording.event(row))
        firsts.setdefault((step.site.function, step.line), step)
    steps = list(firsts.values())
    if not way or len(steps) < 2:
        return [], []

    def row_of(step: Step) -> Row:
        row = event_row(step.call, step.line, [], at=step.row)
        return replace(row, values=bindings(_outputs(flow, step), 100, 140))

    hidden = len(steps) - _CHAIN_START - _CHAIN_END
    if hidden < 2:
        return list(map(row_of, steps)), []
    start, end = steps[:_CHAIN_START], steps[-_CHAIN_END:]
    middle = list(map(row_of, steps[_CHAIN_START:-_CHAIN_END][:_MOST_LEFT_OUT]))
    return [*map(row_of, start), note(f"{hidden} more statements"), *map(row_of, end)], middle


def _outputs(flow: Flow, step: Step) -> list[Named]:
    ending = step.call.ending
    if (
        ending
        and ending.site.kind == Kind.RETURN
        and ending.text
        and (last := ending.step)
        and last.row == step.row
    ):
        return [*changes(flow, step), ("result", ending.text)]
    if is_branch(step.code) and step.end <= step.call.last:
        return [*changes(flow, step), ("next line", str(step.call.recording.event(step.end).site.line))]
    return changes(flow, step)


def _start(step: Step) -> int | None:
    """A long call is shown with its loops folded, which may hide this run of the statement."""
    rows = step.call.step_rows
    return max(int(rows.searchsorted(step.row)) - _LINES_BEFORE, 0) if len(rows) > _FEW_LINES else None


def _strength(one: Ranked) -> Strength:
    if one.chance >= _STRONG and any(one.statement.signs.get(sign, 0) > 0.5 for sign in DIRECT):
        return "strong"
    return "fair" if one.chance >= _FAIR else "weak"


def _reasons(statement: Statement, signs: Signs) -> Iterator[str]:
    has, remarks = statement.signs.get, statement.remarks
    wrong = "the wrong value" if signs.failure.verdict == "wrong value" else "the failure"
    yield from (remarks[sign] for sign in DIRECT if sign in remarks)
    if "stack" in remarks:
        yield remarks["stack"]
    elif has("bad value"):
        yield "it makes the value that the error is about"
    elif has("origin"):
        yield f"it makes {wrong}"
    elif has("first wrong"):
        yield "the wrong text first appears here"
    elif has("data"):
        yield f"{wrong} is computed from it"
    elif has("slice"):
        yield f"it decides the way to {wrong}" if has("branch") else f"a branch on the way to {wrong} uses it"
    else:
        yield "it runs in the failing test"
    if "new turn" in remarks:
        yield remarks["new turn"]
