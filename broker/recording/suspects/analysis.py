"""Explains the failure in a recording, with whatever other evidence there is."""

from dataclasses import replace

import numpy as np

from broker.recording.findings import Explanation, Place, Suspicion
from broker.recording.flow import Flow
from broker.recording.jobs import Analysis, Evidence, Lead
from broker.recording.model import Recording
from broker.recording.rows import clipped
from broker.recording.store.opening import opened
from broker.recording.suspects import ranking
from broker.recording.suspects.changes import mark_changes
from broker.recording.suspects.contrast import mark_coverage, mark_differences
from broker.recording.suspects.coverage import Coverage, entry_of
from broker.recording.suspects.describing import chain_from, suspect_of
from broker.recording.suspects.failure import Failure, find_failure, find_hang
from broker.recording.suspects.near_misses import mark_near_misses
from broker.recording.suspects.priors import mark_priors
from broker.recording.suspects.shared_state import mark_races, other_writers
from broker.recording.suspects.signs import Signs
from broker.recording.suspects.statements import Statement
from broker.recording.suspects.test_runs import (
    MOST_TESTS,
    failed_roots,
    is_set_up,
    is_test,
    real_failures,
    root_of,
)
from broker.syntax.test_files import is_test_code

_MOST_SUSPECTS = 5
_MOST_LEADS = 20
_MOST_SUSPICIONS = 60
_LONGEST_VALUE, _LONGEST_MESSAGE = 400, 500


def analyse(recording: Recording, evidence: Evidence) -> Analysis:
    flow = Flow(recording)
    failure = failure_in(recording, flow, evidence)
    if failure is None:
        return Analysis(Explanation("hang" if evidence.is_hang else "unknown"))
    signs, passing = weigh(failure, flow, evidence)
    chances = ranking.chances(signs.statements.all())
    best = ranking.ranked(chances, _MOST_SUSPECTS)
    chain, left_out = chain_from(best[0].statement, signs, flow) if best else ([], [])
    explanation = replace(
        _described(failure, evidence),
        part=(signs.wrong and signs.wrong.path) or None,
        suspects=tuple(suspect_of(one, signs, flow) for one in best),
        chain=tuple(chain),
        left_out=tuple(left_out),
        suspicions=_suspicions(chances),
    )
    leads = [_lead(one) for one in list(chances)[:_MOST_LEADS] if not is_test_code(one.function.file)]
    return Analysis(
        explanation, tuple(leads), tuple(other_writers(signs)), passing.tests, len(real_failures(recording))
    )


def failure_in(recording: Recording, flow: Flow, evidence: Evidence) -> Failure | None:
    return find_hang(recording) if evidence.is_hang else find_failure(recording, flow, evidence.tests)


def weigh(failure: Failure, flow: Flow, evidence: Evidence) -> tuple[Signs, Coverage]:
    """Gives each statement its signs."""
    signs, passing = Signs(failure, flow), _coverage(failure, evidence)
    passing.add_entries(failure.root.recording, _unrelated_entries(signs))
    mark_priors(signs)
    mark_coverage(signs.statements, passing)
    mark_near_misses(signs, flow)
    mark_races(signs)
    if evidence.after and (row := other_writers(signs).get(evidence.after)):
        remark = f"{evidence.after.name} changes here what the failing test then uses"
        signs.statements.mark(row, "left behind", remark=remark)
    if evidence.twin:
        with opened(evidence.twin) as twin:
            mark_differences(signs, twin, evidence)
    mark_changes(signs, evidence.changed, evidence.changed_since)
    successes = {(one.file, one.line): one for one in reversed(evidence.successes)}
    for statement in signs.statements.all():
        if experiment := successes.get((statement.function.file, statement.line)):
            degree = (0.5 if experiment.is_coarse else 1) * (0.4 if experiment.breaks_others else 1)
            others = ", though others then fail" if experiment.breaks_others else ""
            statement.signs["experiment"] = degree
            statement.remarks["experiment"] = f"the test passes with {experiment.change}{others}"
    return signs, passing


def _suspicions(chances: dict[Statement, float]) -> tuple[Suspicion, ...]:
    by_line: dict[tuple[str, int], float] = {}
    for statement, chance in list(chances.items())[:_MOST_SUSPICIONS]:
        by_line.setdefault((statement.function.file, statement.line), float(f"{chance:.3g}"))
    return tuple(Suspicion(*place, chance) for place, chance in by_line.items())


def _lead(statement: Statement) -> Lead:
    return Lead(statement.function.file, statement.line, tuple(statement.turns))


def _coverage(failure: Failure, evidence: Evidence) -> Coverage:
    passing, recording = Coverage(), failure.root.recording
    roots = set(recording.roots[:MOST_TESTS].tolist()) - failed_roots(recording) - {failure.root.index}
    passing.add(recording, [root for root in roots if _has_passed_apart(recording, root, failure)])
    for file in evidence.others:
        with opened(file) as other:
            passing.add(other, passed_roots(other, failure))
    return passing


def _unrelated_entries(signs: Signs) -> set[int]:
    """The test's calls into the project on which its failure does not depend, such as earlier rows."""
    recording, root = signs.trace.recording, signs.failure.root
    if not signs.slice.distances:
        return set()
    entries = recording.once(entry_of, recording)
    is_known = (recording.once(root_of, recording) == root.index) & (
        recording.calls("first") >= signs.trace.start
    )
    ended = is_known & (recording.calls("last") < signs.failure.step.row)
    related = entries[[signs.trace.call(row) for row in signs.slice.distances]]
    return set(np.setdiff1d(np.intersect1d(entries, np.flatnonzero(ended)), related).tolist())


def passed_roots(other: Recording, failure: Failure) -> set[int]:
    """A test that a time limit ended counts, since most pass. But the one that hangs may be among them."""
    roots = set(other.roots[:MOST_TESTS].tolist()) - failed_roots(other)
    if failure.verdict != "hang":
        return roots
    return {root for root in roots if other.call(root).has_start and other.call(root).outcome == "returned"}


def _has_passed_apart(recording: Recording, root: int, failure: Failure) -> bool:
    call = recording.call(root)
    return is_test(call) and (call.last < failure.root.first or call.first > failure.root.last)


def _described(failure: Failure, evidence: Evidence) -> Explanation:
    function, recording = failure.step.call.function, failure.root.recording
    code = recording.text_at(function, failure.line) or failure.checks[0].code
    return Explanation(
        verdict="set-up"
        if failure.verdict != "hang" and is_set_up(failure.root, evidence.test_name)
        else failure.verdict,
        test=failure.root.function.name,
        place=Place(function.file, failure.line, function.name, code),
        at=failure.step.row,
        message=clipped(failure.message.strip(), _LONGEST_MESSAGE) or None,
        expected=failure.expected and clipped(failure.expected, _LONGEST_VALUE),
        got=failure.got and clipped(failure.got, _LONGEST_VALUE),
    )
