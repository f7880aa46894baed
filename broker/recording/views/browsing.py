"""Paged views of a recording for a person."""

import numpy as np

from broker.recording.jobs import Ancestor, Branch, Branches, Question, Statement, Statements
from broker.recording.model import Call, Recording, Step
from broker.recording.rows import Row, bindings
from broker.recording.views.describing import call_row, changes
from broker.recording.views.lines import heading
from broker.recording.views.questions import chosen_call, summary
from broker.recording.walking.flow import IndexedFlow

_PAGE = 200
_MOST_CALLEES = 20
_LONGEST_VALUE = 2000


def branches(recording: Recording, id: str, question: Question) -> Branches:
    """A page of the calls that one call made, or of those that have no caller."""
    calls = chosen_call(recording, question).callees if question.function else recording.roots
    start, about = question.start or 0, summary(recording, "calls", [])
    page = tuple(
        Branch(call_row(one), one.beneath) for one in map(recording.call, calls[start : start + _PAGE])
    )
    return Branches(id, about.lines, about.calls, about.notes, page, start, len(calls))


def statements(recording: Recording, question: Question) -> Statements:
    """A page of one call's statements. With no call named, the one that failed, or else the last."""
    flow = IndexedFlow(recording)

    def statement(step: Step) -> Statement:
        values = bindings(changes(flow, step), _LONGEST_VALUE, 4 * _LONGEST_VALUE)
        error = step.error and step.error.text
        row = Row("line", line=step.line, code=step.code, values=values, error=error, at=step.row)
        callees = tuple(call_row(recording.call(callee)) for callee in step.callees[:_MOST_CALLEES])
        return Statement(row, callees, len(step.callees), step.follows_cut)

    def ancestor(one: Call) -> Ancestor:
        siblings = one.parent.callees if one.parent else recording.roots
        return Ancestor(one.function.label, one.number, int(np.searchsorted(siblings, one.index)))

    call, start = chosen_call(recording, question), question.start or 0
    total = len(call.step_rows)
    page = tuple(statement(call.step(at)) for at in range(start, min(start + _PAGE, total)))
    return Statements(heading(call)[0], tuple(map(ancestor, call.lineage())), page, start, total)
