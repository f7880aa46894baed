"""Finds the signs that one failing run gives by itself: what the failure depends on, and its origin."""

import numpy as np

from broker.recording.findings import Verdict
from broker.recording.flow import Flow
from broker.recording.model import Step
from broker.recording.sites import Kind
from broker.recording.statements import is_loop_head
from broker.recording.suspects.failure import Failure
from broker.recording.suspects.slicing import Edge, Slice, Slicer
from broker.recording.suspects.statements import Statements
from broker.recording.suspects.test_runs import MOST_TESTS, is_test, root_of
from broker.recording.suspects.trace import Trace
from broker.recording.suspects.wrong_part import bare, chain_of, has_piece, surplus, wrong_part
from broker.recording.views.failures import failures
from broker.syntax.test_files import is_test_code

_HALF_DISTANCE = 12
# How much further off the rest of a value is than its wrong part.
_RIGHT_PART = 4
_DEEPEST = 50
_VALUES = (Kind.WRITE, Kind.RETURN, Kind.YIELD, Kind.ARGUMENT)


class Signs:
    def __init__(self, failure: Failure, flow: Flow) -> None:
        recording = failure.root.recording
        self.failure, self.wrong, self.trace = failure, wrong_part(failure), Trace(recording, failure.end)
        # The calls of the tests that ran before.
        self.left_out = self._other_tests_calls()
        self.statements = Statements(self.trace, self.left_out)
        self.chain = chain_of(flow, failure, self.wrong) if recording.has_flow else []
        self.slice = self._mark_slices() if recording.has_flow else Slice({}, {}, {})
        # For each run of a statement in the slice, its nearest event.
        self._nearest = {self.statements.step_of(row): row for row in reversed(self.slice.distances)}
        self._mark_wrong_value()
        self._mark_stack()

    def matters(self, row: int) -> bool:
        """Whether the failure depends on the statement that has that event, as far as is known."""
        return not self.slice.distances or self.statements.step_of(row) in self._nearest

    def way_from(self, step: int) -> list[int]:
        return self.slice.way_from(self._nearest[step]) if step in self._nearest else []

    def _other_tests_calls(self) -> set[int]:
        """A test that is still open has the failing one as a subtest."""
        recording, begun = self.trace.recording, self.failure.root.first
        roots = map(recording.call, recording.roots[:MOST_TESTS])
        others = [root.index for root in roots if root.last < begun and is_test(root)]
        return set(np.flatnonzero(np.isin(recording.once(root_of, recording), others)).tolist())

    def _mark_slices(self) -> Slice:
        slicer, seeds = Slicer(self.trace), self._seeds()
        whole = slicer.slice(seeds, with_control=True)
        for row, distance in whole.distances.items():
            self.statements.mark(row, "slice")
            self.statements.mark(row, "near", _HALF_DISTANCE / (_HALF_DISTANCE + distance))
        for row in slicer.slice(seeds, with_control=False).distances:
            self.statements.mark(row, "data")
        for row in whole.made_from(filter(self._is_input, whole.distances)):
            if statement := self.statements.at(row):
                statement.signs["input"] = 1
        return whole

    def _seeds(self) -> list[Edge]:
        trace, failure = self.trace, self.failure
        seeds = [Edge(0, check.row) for check in failure.checks]
        if failure.verdict == "wrong value" and not failure.operands:  # it checks what was printed, say
            seeds += [Edge(1, step) for step in trace.effects if step > failure.root.first]
        if self.chain and self.wrong and self.wrong.steps:
            others = (seed._replace(cost=seed.cost + _RIGHT_PART) for seed in seeds)
            return [Edge(0, self.chain[0].event.row, trace.end), *others]
        return seeds

    def _is_input(self, row: int) -> bool:
        """Whether it is a number or a text that the test passed to the code under test."""
        site = self.trace.site(row)
        caller = (
            self.statements.at(row) if site.kind == Kind.ARGUMENT and not self.trace.identity(row) else None
        )
        return caller is not None and is_test_code(caller.function.file)

    def _mark_wrong_value(self) -> None:
        trace, recording = self.trace, self.trace.recording
        for made in self.chain[:1]:
            self.statements.mark(
                made.event.row, "origin" if self.failure.verdict == "wrong value" else "bad value"
            )
        if pieces := surplus(self.wrong) if self.wrong else []:
            start = max(trace.start, self.failure.root.first)
            rows = recording.rows(
                lambda columns: np.isin(columns["kind"], _VALUES), start, trace.end
            ).tolist()
            texts = [bare(text.decode(errors="replace")) for text in recording.texts(np.array(rows, int))]
            for piece in pieces:
                first = next(
                    (row for row, text in zip(rows, texts, strict=True) if has_piece(text, piece)), None
                )
                if first is not None:
                    self.statements.mark(first, "first wrong")

    def _mark_stack(self) -> None:
        verdict, recording = self.failure.verdict, self.trace.recording
        ends = [] if verdict == "wrong value" else [self.failure.step]
        if verdict == "hang" and not is_loop_head(self.failure.step.code):  # other threads may wait too
            waiting = (call for call in failures(recording) if call.outcome == "unfinished")
            ends += filter(None, (call.step_at(call.last) for call in waiting))
        for end in ends:
            row = end.row
            for depth, call in enumerate(reversed(end.call.lineage()[-_DEEPEST:])):
                if step := call.step_at(row):
                    self.statements.mark(step.row, "stack", 1 / (1 + depth), _on_stack(verdict, step, depth))
                row = call.first


def _on_stack(verdict: Verdict, step: Step, depth: int) -> str:
    if verdict != "hang":
        return "the error comes out of this call" if depth else "the error is raised here"
    if depth:
        return "this call never returns"
    return "this loop never ends" if is_loop_head(step.code) else "it waits here"
