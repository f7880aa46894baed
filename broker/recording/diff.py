"""Where two runs first take different paths, and where they first hold different values."""

import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from broker.recording.model import MODULE, Call, Named, Recording, Step
from broker.recording.previews import parts
from broker.recording.rows import Row, bindings, call_row, event_row, fitting, name_of, note
from broker.recording.sightings import used_by
from broker.recording.statements import is_loop_head
from broker.redaction.redactor import CUT

_MOST_DIFFERENCES = 200
_MOST_OPENED = 8
_TITLES = {
    "value": "value that differs",
    "rounds": "loop that differs in length",
    "path": "branch that differs",
}
# What differs from run to run by itself.
_INCIDENTAL = re.compile(
    r"0x[0-9a-fA-F]{6,}|(?<=\w@)[0-9a-f]{5,8}\b|\bid='?\d{6,}"
    r"|[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,]\d{3,}|datetime\((\d+, ){6}\d+"
    r"|\b[12]\d{9}(\.\d+|\d{3}|\d{6}|\d{9})\b|\b1[34]\d{13}\b"
    r"""|/(tmp|var/folders)/[^\s'",)]*|(?<=pid[=:]) ?\d+"""
)
_INCIDENTAL_NAME = re.compile(r"(\A|[._])(p?pid|tid|elapsed|duration)(_\w+)?\Z")


@dataclass(frozen=True)
class _Side:
    call: Call
    # The statement at which it shows. None for an argument.
    step: Step | None
    values: Sequence[Named] = ()
    # For a path: what came next.
    then: str = ""


@dataclass(frozen=True)
class _Difference:
    # `rounds`: a path that differs only in how often a loop goes round.
    kind: Literal["path", "rounds", "value"]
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
    if not found:
        but = ", as far as both were recorded" * comparison.met_cut
        but += "; of long values, only the start is compared" * comparison.met_long_value
        return [note(f"no difference from {other} in {comparison.compared} calls{but}")]

    def rows_of(difference: _Difference, is_first: bool) -> list[Row]:
        title = note(f"{'the first' if is_first else 'a'} {_TITLES[difference.kind]}")
        return [
            title,
            *_rows(ours, difference.ours, "here"),
            *_rows(theirs, difference.theirs, f"in {other}"),
        ]

    firsts = [next((each for each in found if each.kind == kind), None) for kind in _TITLES]
    chosen = [each for each in found if each in firsts] if start is None else found[start:]
    rows: list[Row] = []
    shown = 0
    for difference in chosen:
        more = rows_of(difference, difference in firsts)
        if rows and len(fitting(rows + more, room)) < len(rows + more):
            break
        rows, shown = rows + more, shown + 1
    if not any(firsts[1:]) and start is None:
        rows.append(note("the path is the same" + " as far as both were recorded" * comparison.met_cut))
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
    return rows + [note(f"then {side.then}", 2)] * bool(side.then)


class _Comparison:
    def __init__(self, ours: Recording, theirs: Recording) -> None:
        self.compared = 0
        self.met_cut = self.met_long_value = False
        self._ours, self._theirs = ours, theirs

    def differences(self, pairs: list[Pair]) -> list[_Difference]:
        """One for each place in the code. Without recursion, since a program's may be deep."""
        found: dict[object, _Difference] = {}
        stack: list[Iterator[_Difference | Pair]] = [iter(pairs)]
        while stack:
            item = next(stack[-1], None)
            if item is None:
                stack.pop()
            elif isinstance(item, tuple):
                stack.append(self._compare(*item))
            elif len(found) < _MOST_DIFFERENCES or item.kind != "value":
                side = item.ours
                found.setdefault((item.kind, side.call.function, side.step and side.step.line), item)
        return list(found.values())

    def paired(self, ours: list[Call], theirs: list[Call]) -> list[Pair]:
        """Calls of the same function, in order. Two different tests are opened to find them."""
        for _ in range(_MOST_OPENED):
            shared = {_key(each) for each in ours} & {_key(each) for each in theirs}
            strangers = [each for each in ours + theirs if _key(each) not in shared and each.beneath]
            if not strangers:
                break
            ours, theirs = (
                [inner for each in side for inner in ([each] if _key(each) in shared else each.callees)]
                for side in (ours, theirs)
            )
        waiting = defaultdict(list)
        for call in reversed(theirs):
            waiting[_key(call)].append(call)
        return [(call, waiting[_key(call)].pop()) for call in ours if waiting[_key(call)]]

    def _compare(self, ours: Call, theirs: Call) -> Iterator[_Difference | Pair]:
        self.compared += 1
        changed = (each.text for step in ours.steps for each in step.changes)
        texts = itertools.chain((text for _, text in ours.arguments + _ending(ours)), changed)
        self.met_long_value = self.met_long_value or any(CUT in each for each in texts)
        if unlike := _unlike(ours.arguments, theirs.arguments):
            yield _Difference("value", _Side(ours, None, unlike[0]), _Side(theirs, None, unlike[1]))
        here = there = 0
        while here < len(ours.steps) or there < len(theirs.steps):
            one, other = ours.steps[here : here + 1], theirs.steps[there : there + 1]
            if any(each.follows_cut for each in one + other) or (
                not (one and other) and "cut" in (ours.outcome, theirs.outcome)
            ):
                self.met_cut = True
                return
            if one and other and self._is_same_statement(ours, one[0], theirs, other[0]):
                yield from self._compare_steps(ours, one[0], theirs, other[0])
                here, there = here + 1, there + 1
                continue
            sides = _parting(self._ours, ours, here), _parting(self._theirs, theirs, there)
            is_loop = sides[0].step is not None and is_loop_head(self._ours.code(ours, sides[0].step.line))
            yield _Difference("rounds" if is_loop else "path", *sides)
            mine, yours = self._rejoining(ours, here, theirs, there)
            apart = (ours.steps[here:mine], theirs.steps[there:yours])
            yield from self.paired(
                *([callee for step in steps for callee in step.callees] for steps in apart)
            )
            here, there = mine, yours
        if ours.steps and theirs.steps and (unlike := _unlike(_ending(ours), _ending(theirs))):
            yield _Difference(
                "value", _Side(ours, ours.steps[-1], unlike[0]), _Side(theirs, theirs.steps[-1], unlike[1])
            )

    def _compare_steps(
        self, ours: Call, one: Step, theirs: Call, other: Step
    ) -> Iterator[_Difference | Pair]:
        mine, yours = list(map(_key, one.callees)), list(map(_key, other.callees))
        if mine != yours:
            sides = _Side(ours, one, then=_called(one)), _Side(theirs, other, then=_called(other))
            yield _Difference("rounds" if set(mine) == set(yours) else "path", *sides)
        yield from self.paired(one.callees, other.callees)
        if unlike := _unlike(_effects(one), _effects(other)):
            yield _Difference("value", _Side(ours, one, unlike[0]), _Side(theirs, other, unlike[1]))

    def _rejoining(self, ours: Call, here: int, theirs: Call, there: int) -> tuple[int, int]:
        """The nearest steps at which both run the same statement again, or else their ends."""
        mine: dict[str, int] = {}
        yours: dict[str, int] = {}
        for ahead in range(max(len(ours.steps) - here, len(theirs.steps) - there)):
            sides = ((mine, self._ours, ours, here + ahead), (yours, self._theirs, theirs, there + ahead))
            for seen, recording, call, at in (each for each in sides if each[3] < len(each[2].steps)):
                seen.setdefault(code := recording.code(call, call.steps[at].line), at)
                if code in mine and code in yours and (mine[code], yours[code]) != (here, there):
                    return mine[code], yours[code]
        return len(ours.steps), len(theirs.steps)

    def _is_same_statement(self, ours: Call, one: Step, theirs: Call, other: Step) -> bool:
        """By its text, since an edit moves lines. One that was edited in place is still the same."""
        mine, yours = self._ours.code(ours, one.line), self._theirs.code(theirs, other.line)
        if mine == yours:
            return bool(mine) or one.line == other.line
        is_in_place = one.line - ours.function.line == other.line - theirs.function.line
        return is_in_place and difflib.SequenceMatcher(None, mine, yours).quick_ratio() > 0.5


def _key(call: Call) -> tuple[str, str]:
    return call.function.name, call.function.file


def _called(step: Step) -> str:
    names = [name_of(each) for each in step.callees if each.function.name != MODULE]
    listed = ", ".join(names if len(names) <= 4 else [*names[:2], "…", names[-1]])
    return f"it made {len(names)} call{'s' * (len(names) != 1)}" + f": {listed}" * bool(names)


def _parting(recording: Recording, call: Call, at: int) -> _Side:
    """`at` is the first step that the two do not share."""
    following = call.steps[at] if at < len(call.steps) else None
    then = (
        f"line {following.line}: {recording.code(call, following.line)}"
        if following
        else f"it ended ({call.outcome})"
    )
    return _Side(call, call.steps[max(at - 1, 0)] if call.steps else None, then=then)


def _effects(step: Step) -> list[Named]:
    return [(each.path, each.text) for each in step.changes] + [("raised", step.error or "")] * bool(
        step.error
    )


def _ending(call: Call) -> list[Named]:
    return [("result", call.result)] if call.outcome == "returned" and call.result is not None else []


def _unlike(ours: list[Named], theirs: list[Named]) -> tuple[list[Named], list[Named]] | None:
    if ours == theirs:
        return None
    one, other = dict(ours), dict(theirs)
    names = [
        name
        for name in one | other
        if _essence(one.get(name, "")) != _essence(other.get(name, "")) and not _INCIDENTAL_NAME.search(name)
    ]
    if not names:
        return None
    return [(name, one.get(name, "(no change)")) for name in names], [
        (name, other.get(name, "(no change)")) for name in names
    ]


@lru_cache(maxsize=1024)
def _essence(text: str) -> str:
    """Without addresses, times and the like; and with a map's entries in one order."""
    text = _INCIDENTAL.sub("*", text)
    return ", ".join(sorted(map("".join, parts(text)))) or text if text.startswith("{") else text
