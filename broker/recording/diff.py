"""Where two runs first take different paths, and where they first hold different values."""

import difflib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from broker.recording.incidental import without_incidentals
from broker.recording.model import MODULE, Call, Named, Recording, Step
from broker.recording.previews import parts
from broker.recording.rows import Row, bindings, call_row, event_row, fitting, name_of, note
from broker.recording.statements import is_loop_head
from broker.recording.unwatched import is_cut
from broker.recording.values import used_by
from broker.redaction.redactor import CUT

_MOST_DIFFERENCES = 200
_MOST_OPENED = 8
_TITLES = {
    "value": "value that differs",
    "rounds": "loop that differs in length",
    "path": "branch that differs",
    "incidental": "value that may differ by itself, as an address or the time does",
}


@dataclass(frozen=True)
class _Side:
    call: Call
    # The statement at which the difference appears, or None for an argument.
    step: Step | None
    values: Sequence[Named] = ()
    # For a difference of path, a description of what ran next.
    then: str = ""


@dataclass(frozen=True)
class _Difference:
    # `rounds`: a path that differs only in how often a loop goes round.
    kind: Literal["path", "rounds", "value", "incidental"]
    ours: _Side
    theirs: _Side


Pair = tuple[Call, Call]


def diff(
    ours: Recording, theirs: Recording, tops: Pair | None, other: str, start: int | None, room: int
) -> list[Row]:
    comparison = _Comparison(ours, theirs)
    found = comparison.differences([tops] if tops else comparison.paired(ours.roots, theirs.roots))
    if not comparison.compared:
        return [note(f"it and {other} have no function in common; give both the same `record`")]
    found.sort(key=lambda difference: difference.kind == "incidental")
    is_partial = comparison.met_cut or any(map(is_cut, (ours, theirs)))
    but = ", as far as both were recorded" if is_partial else ""
    if comparison.met_long_value:
        but += "; of long values, only the start is compared"
    if not found:
        return [note(f"no difference from {other} in {comparison.compared} calls{but}")]

    def rows_of(difference: _Difference, is_first: bool) -> list[Row]:
        title = note(f"{'the first' if is_first else 'a'} {_TITLES[difference.kind]}")
        return [
            title,
            *_rows(ours, difference.ours, "here"),
            *_rows(theirs, difference.theirs, f"in {other}"),
        ]

    firsts = {
        kind: next((difference for difference in found if difference.kind == kind), None) for kind in _TITLES
    }
    is_only_incidental = found[0].kind == "incidental"
    wanted = [first for kind, first in firsts.items() if is_only_incidental or kind != "incidental"]
    chosen = [difference for difference in found if difference in wanted] if start is None else found[start:]
    rows: list[Row] = []
    if is_only_incidental and start is None:
        rows.append(note(f"no difference from {other} in {comparison.compared} calls but such as this{but}"))
    shown = 0
    for difference in chosen:
        more = rows_of(difference, difference in firsts.values())
        if shown and len(fitting(rows + more, room)) < len(rows + more):
            break
        rows, shown = rows + more, shown + 1
    if not (firsts["rounds"] or firsts["path"] or is_only_incidental) and start is None:
        rows.append(note("the path is the same" + (" as far as both were recorded" if is_partial else "")))
    if left := len(found) - (start or 0) - shown:
        following = 1 if start is None else start + shown
        rows.append(note(f"{left} more places: start={following}" if left > 0 else f"there are {len(found)}"))
    return rows


def _rows(recording: Recording, side: _Side, where: str) -> list[Row]:
    call, step = side.call, side.step
    if step is None:
        return [replace(call_row(call, 1, is_brief=False, remark=where), values=bindings(side.values))]
    rows = [replace(event_row(recording, call, step.line, side.values, where), depth=1)]
    if used := used_by(recording, call, step):
        rows.append(Row("note", 2, values=bindings(used, 120, 300), note="from"))
    return rows + ([note(f"then {side.then}", 2)] if side.then else [])


class _Comparison:
    def __init__(self, ours: Recording, theirs: Recording) -> None:
        self.compared = 0
        self.met_cut = self.met_long_value = False
        self._ours, self._theirs = ours, theirs

    def differences(self, pairs: list[Pair]) -> list[_Difference]:
        """Return one difference per place in the code. This is iterative, since call trees may be deep."""
        found: dict[object, _Difference] = {}
        counts: Counter[str] = Counter()
        stack: list[Iterator[_Difference | Pair]] = [iter(pairs)]
        while stack:
            item = next(stack[-1], None)
            if item is None:
                stack.pop()
            elif isinstance(item, tuple):
                stack.append(self._compare(*item))
            elif counts[item.kind] < _MOST_DIFFERENCES:
                place = item.kind, item.ours.call.function, item.ours.step and item.ours.step.line
                counts[item.kind] += found.setdefault(place, item) is item
        return list(found.values())

    def paired(self, ours: list[Call], theirs: list[Call]) -> list[Pair]:
        """Pair calls of one function in order, descending into unmatched ones such as two tests."""
        for _ in range(_MOST_OPENED):
            shared = {_key(item) for item in ours} & {_key(item) for item in theirs}
            unmatched = [item for item in ours + theirs if _key(item) not in shared and item.beneath]
            if not unmatched:
                break
            ours, theirs = (
                [inner for call in side for inner in ([call] if _key(call) in shared else call.callees)]
                for side in (ours, theirs)
            )
        waiting = defaultdict(list)
        for call in reversed(theirs):
            waiting[_key(call)].append(call)
        return [(call, waiting[_key(call)].pop()) for call in ours if waiting[_key(call)]]

    def _compare(self, ours: Call, theirs: Call) -> Iterator[_Difference | Pair]:
        self.compared += 1
        changed = (change.text for step in ours.steps for change in step.changes)
        texts = itertools.chain((text for _, text in ours.arguments + _ending(ours)), changed)
        self.met_long_value = self.met_long_value or any(CUT in text for text in texts)
        yield from _unlike(_Side(ours, None, ours.arguments), _Side(theirs, None, theirs.arguments))
        here = there = 0
        while here < len(ours.steps) or there < len(theirs.steps):
            one, other = ours.steps[here : here + 1], theirs.steps[there : there + 1]
            if any(step.follows_cut for step in one + other) or (
                not (one and other) and "cut" in (ours.outcome, theirs.outcome)
            ):
                self.met_cut = True
                return
            if one and other and self._is_same_statement(ours, one[0], theirs, other[0]):
                yield from self._compare_steps(ours, one[0], theirs, other[0])
                here, there = here + 1, there + 1
                continue
            sides = _side_at_branch(self._ours, ours, here), _side_at_branch(self._theirs, theirs, there)
            is_loop = sides[0].step is not None and is_loop_head(self._ours.code(ours, sides[0].step.line))
            yield _Difference("rounds" if is_loop else "path", *sides)
            mine, yours = self._rejoining(ours, here, theirs, there)
            apart = (ours.steps[here:mine], theirs.steps[there:yours])
            yield from self.paired(
                *([callee for step in steps for callee in step.callees] for steps in apart)
            )
            here, there = mine, yours
        if ours.steps and theirs.steps:
            yield from _unlike(*(_Side(call, call.steps[-1], _ending(call)) for call in (ours, theirs)))

    def _compare_steps(
        self, ours: Call, one: Step, theirs: Call, other: Step
    ) -> Iterator[_Difference | Pair]:
        mine, yours = list(map(_key, one.callees)), list(map(_key, other.callees))
        if mine != yours:
            sides = _Side(ours, one, then=_called(one)), _Side(theirs, other, then=_called(other))
            yield _Difference("rounds" if set(mine) == set(yours) else "path", *sides)
        yield from self.paired(one.callees, other.callees)
        yield from _unlike(_Side(ours, one, _effects(one)), _Side(theirs, other, _effects(other)))

    def _rejoining(self, ours: Call, here: int, theirs: Call, there: int) -> tuple[int, int]:
        """The nearest steps at which both run the same statement again, or else their ends."""
        mine: dict[str, int] = {}
        yours: dict[str, int] = {}
        for ahead in range(max(len(ours.steps) - here, len(theirs.steps) - there)):
            sides = ((mine, self._ours, ours, here + ahead), (yours, self._theirs, theirs, there + ahead))
            for seen, recording, call, at in (side for side in sides if side[3] < len(side[2].steps)):
                seen.setdefault(code := recording.code(call, call.steps[at].line), at)
                if code in mine and code in yours and (mine[code], yours[code]) != (here, there):
                    return mine[code], yours[code]
        return len(ours.steps), len(theirs.steps)

    def _is_same_statement(self, ours: Call, one: Step, theirs: Call, other: Step) -> bool:
        """Compare by text, since an edit moves lines. A statement edited in place counts as the same."""
        mine, yours = self._ours.code(ours, one.line), self._theirs.code(theirs, other.line)
        if mine == yours:
            return bool(mine) or one.line == other.line
        is_in_place = one.line - ours.function.line == other.line - theirs.function.line
        return is_in_place and difflib.SequenceMatcher(None, mine, yours).quick_ratio() > 0.5


def _key(call: Call) -> tuple[str, str]:
    return call.function.name, call.function.file


def _called(step: Step) -> str:
    names = [name_of(callee) for callee in step.callees if callee.function.name != MODULE]
    listed = ", ".join(names if len(names) <= 4 else [*names[:2], "…", names[-1]])
    return f"it made {len(names)} call{'s' if len(names) != 1 else ''}" + (f": {listed}" if names else "")


def _side_at_branch(recording: Recording, call: Call, at: int) -> _Side:
    """Describe one side of a branch, where `at` is the first step that the two runs do not share."""
    following = call.steps[at] if at < len(call.steps) else None
    then = (
        f"line {following.line}: {recording.code(call, following.line)}"
        if following
        else f"it ended ({call.outcome})"
    )
    return _Side(call, call.steps[max(at - 1, 0)] if call.steps else None, then=then)


def _effects(step: Step) -> list[Named]:
    return [(change.path, change.text) for change in step.changes] + (
        [("raised", step.error or "")] if step.error else []
    )


def _ending(call: Call) -> list[Named]:
    return [("result", call.result)] if call.outcome == "returned" and call.result is not None else []


def _unlike(ours: _Side, theirs: _Side) -> Iterator[_Difference]:
    one, other = dict(ours.values), dict(theirs.values)
    differing = [(name, one.get(name, "(no change)"), other.get(name, "(no change)")) for name in one | other]
    differing = [pair for pair in differing if pair[1] != pair[2] and _sorted(pair[1]) != _sorted(pair[2])]
    real = [pair for pair in differing if len({_sorted(without_incidentals(text)) for text in pair[1:]}) > 1]
    if shown := real or differing:
        yield _Difference(
            "value" if real else "incidental",
            replace(ours, values=[(name, text) for name, text, _ in shown]),
            replace(theirs, values=[(name, text) for name, _, text in shown]),
        )


def _sorted(text: str) -> str:
    """Sort a map preview's entries, so that their order is not a difference."""
    return ", ".join(sorted(map("".join, parts(text)))) or text if text.startswith("{") else text
