"""The failure to explain: its statement, its test, and the value that was wrong."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from broker.recording.findings import Verdict
from broker.recording.flow import Flow, Use, Value
from broker.recording.jobs import TestId
from broker.recording.model import Call, Event, Recording, Step
from broker.recording.previews import NOTHING, is_same_text, plain
from broker.recording.sites import Kind
from broker.recording.statements import is_loop_head
from broker.recording.store.calls import OUTCOMES
from broker.recording.suspects.messages import asserted_literal, compared_in
from broker.recording.suspects.test_runs import id_of, real_failures
from broker.recording.views.failures import failed_step, failures
from broker.syntax.test_files import is_test_code

_ASSERTION = re.compile(r"[\w.:]*(Assert|Comparison|Expectation|Fail)")
_RECENT_STEPS = 2000
_EARLY_EVENTS, _HANG_EVENTS = 1000, 20_000


@dataclass(frozen=True)
class Failure:
    verdict: Verdict
    step: Step
    line: int
    message: str
    # The statements whose values decided the failure: its own, and the test's `if` around it.
    checks: tuple[Step, ...]
    # Their values that may be wrong, the likeliest first.
    operands: tuple[Event, ...] = ()
    expected: str | None = None
    got: str | None = None

    @property
    def end(self) -> int:
        """The row after the last that matters."""
        last = self.step.row + _HANG_EVENTS if self.verdict == "hang" else self.step.call.last
        return min(self.step.end, last + 1)

    @property
    def root(self) -> Call:
        return self.step.call.lineage()[0]


def is_in_test(call: Call) -> bool:
    return is_test_code(call.function.file)


def find_failure(recording: Recording, flow: Flow, tests: Collection[TestId]) -> Failure | None:
    """The first, among `tests` if any of them failed. A crash leaves only calls that never ended."""
    found = real_failures(recording) or failures(recording)
    found = [call for call in found if id_of(call.lineage()[0]) in tests] or found
    failed = next(filter(None, map(failed_step, sorted(found, key=lambda call: call.last))), None)
    if failed is None:
        return None
    step, line, message = failed
    error = step.error
    is_reported = error is not None and error.site.kind == Kind.FAIL
    is_check = is_reported or bool(_ASSERTION.match(message))
    if not (is_check and (is_in_test(step.call) or step.call.parent is None)):
        blamed = (
            one for one in _used(flow, step) if one.text in NOTHING or message.endswith(plain(one.text))
        )
        return Failure("error", step, line, message, (step,), tuple(blamed))
    branch = flow.decided_by(step)
    checks = (branch, step) if branch and not is_loop_head(branch.code) and _reports(step) else (step,)
    made, written = _operands(flow, checks)
    expected = got = None
    if compared := compared_in(message):
        expected, got = compared.expected, compared.got
        if not compared.is_ordered and _has(made, expected) and not _has(made, got):
            expected, got = got, expected
        if "..." in expected + got and not compared.is_ordered:
            expected = asserted_literal(step.code) or expected
            got = next((one.text for one in made if one.text[0] == got[0]), got) if "..." in got else got
        made.sort(key=lambda operand: not _has([operand], got or ""))
    if made and (got is None or _has(made[:1], got)):
        got = max(made[0].text, got or "", key=len) if "…" in made[0].text else made[0].text
    if len(written) == 1 and made and (expected is None or _is_alike(written[0].text, expected)):
        expected = written[0].text if "…" not in written[0].text else expected
    if got and expected and got[0] == '"' != expected[0] and compared and compared.got[:1] != '"':
        got = compared.got  # the message quotes neither
    return Failure("wrong value", step, line, message, checks, tuple(made), expected, got)


def find_hang(recording: Recording) -> Failure | None:
    """The outermost loop that is still going round, or else the statement that ran last."""
    rows = recording.rows(lambda columns: columns["kind"] == Kind.LINE, recording.size - 20 * _RECENT_STEPS)
    rows = rows[-_RECENT_STEPS:]
    calls = recording.take("call", rows)
    is_open = recording.calls("end")[calls] < 0
    if not is_open.any():  # it loops in a library, which calls back
        step = next(filter(None, (call.step_at(call.last) for call in reversed(failures(recording)))), None)
        return Failure("hang", step, step.line, "", (step,)) if step else None
    is_stuck = is_open & (recording.calls("outcome")[calls] == OUTCOMES.index("unfinished"))
    rows, calls = (column[is_stuck if is_stuck.any() else is_open] for column in (rows, calls))
    step = Step(recording.event(int(rows[-1])))
    numbers, counts = np.unique(calls, return_counts=True)
    for number in numbers[counts > 1] if recording.lines > 10 * _RECENT_STEPS else ():
        own = [Step(event) for event in recording.events(rows[calls == number][-200:])]
        heads = [one for one in own if is_loop_head(one.code)]
        repeated = [one for one in heads if sum(other.line == one.line for other in heads) > 1]
        if repeated:
            step = _early_round(min(reversed(repeated), key=lambda one: one.line))
            break
    return Failure("hang", step, step.line, "", (step,))


def _early_round(head: Step) -> Step:
    """The cause is before the loop or in its first rounds, too far back to reach from the end."""
    recording, rows = head.call.recording, head.call.step_rows
    rounds = rows[recording.site_lines[recording.take("site", rows)] == head.line]
    early = max(int(np.searchsorted(rounds, rounds[0] + _EARLY_EVENTS)) - 1, 1)
    return Step(recording.event(int(rounds[early])))


def _reports(step: Step) -> bool:
    """Whether it fails the test whenever it runs, as `t.Errorf` and `fail()` do."""
    return not re.match(r"(await |self\.|\w+\.)?(assert|expect|require)", step.code, re.IGNORECASE)


def _operands(flow: Flow, checks: tuple[Step, ...]) -> tuple[list[Event], list[Event]]:
    """Those that the code under test made, and those that the test wrote down."""
    made, written = [], []
    for operand in dict.fromkeys(event for step in checks for event in _used(flow, step)):
        origin = flow.chain(Value(operand))[0].event
        if not is_in_test(origin.call) or _follows_a_call(origin):
            made.append(operand)
        elif origin.site.kind == Kind.WRITE or (operand.site.kind == Kind.ARGUMENT and operand.call.parent):
            written.append(operand)
    return made, written


def _used(flow: Flow, step: Step) -> Iterator[Event]:
    for given in flow.inputs(step.site.source, Use(step, step.end)):
        if isinstance(given, Event) and given.text and given.site.position != "receiver":
            yield given


def _follows_a_call(event: Event) -> bool:
    step = event.step
    return step is not None and len(step.callees) > 0


def _has(operands: list[Event], text: str) -> bool:
    return any(_is_alike(operand.text, text) for operand in operands)


def _is_alike(preview: str, text: str) -> bool:
    """A message and a preview may quote and space one value differently."""
    one, other = (re.sub(r"""[\s'"\\,]""", "", plain(side)) for side in (preview, text.replace("...", "…")))
    return is_same_text(one, other)
