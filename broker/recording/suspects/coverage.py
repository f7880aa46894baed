"""What the passing tests ran."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from broker.recording.model import Recording
from broker.recording.sites import Kind
from broker.recording.store.table import Array
from broker.recording.suspects.test_runs import is_test, root_of
from broker.syntax.test_files import is_test_code

# A file and a line; and with them the line that ran next in the same call, or 0.
Line = tuple[str, int]
Turn = tuple[str, int, int]

_BITS = 21
_MASK = (1 << _BITS) - 1
# A path that is 2% less alike than the nearest counts about half as much.
_SHARPNESS = 40


@dataclass
class Coverage:
    """In how many passing tests each thing ran."""

    tests: int = 0
    lines: Counter[Line] = field(default_factory=Counter)
    turns: Counter[Turn] = field(default_factory=Counter)
    functions: Counter[Line] = field(default_factory=Counter)
    # The turns of each call from a test into the project. One test may make many, as the rows of a table do.
    paths: set[frozenset[Turn]] = field(default_factory=set)

    def add(self, recording: Recording, roots: Collection[int]) -> None:
        tops = recording.once(root_of, recording)
        calls, packed = _turns_in(recording, np.isin(tops, list(roots)))
        lines, turns, functions = set(), set(), set()
        for one in np.unique(tops[calls].astype(np.int64) << 2 * _BITS | packed).tolist():
            top, turn = one >> 2 * _BITS, _turn(recording, one)
            function = recording.functions[recording.sites[one >> _BITS & _MASK].function]
            lines.add((top, turn[:2]))
            turns.add((top, turn))
            functions.add((top, (function.file, function.line)))
        # A test that ran none of the project's code is no evidence.
        telling = {top for top, (file, _) in functions if not is_test_code(file)}
        self.tests += sum(is_test(recording.call(root)) for root in telling)
        self.lines.update(line for _, line in lines)
        self.turns.update(turn for _, turn in turns)
        self.functions.update(function for _, function in functions)
        self._add_paths(recording, calls, packed)

    def add_entries(self, recording: Recording, entries: Collection[int]) -> None:
        """Calls into the project that went well, though their test did not."""
        is_wanted = np.isin(recording.once(entry_of, recording), list(entries))
        self._add_paths(recording, *_turns_in(recording, is_wanted))

    def novelty(self, failing: set[Turn]) -> dict[Turn, float]:
        """For each turn of the failing run: 0 if the paths most like that run take it, 1 if none does."""
        shared = [common for path in self.paths if (common := path & failing)]
        counts = Counter(chain.from_iterable(shared))
        rarity = {turn: math.log(1 + len(shared) / (1 + count)) for turn, count in counts.items()}
        likeness = [sum(map(rarity.__getitem__, common)) for common in shared]
        best = max(likeness, default=1)
        weights = [(one / best) ** _SHARPNESS for one in likeness]
        found, total = dict.fromkeys(failing, 1.0), sum(weights)
        for common, weight in zip(shared, weights, strict=True):
            for turn in common:
                found[turn] -= weight / total
        return found

    def _add_paths(self, recording: Recording, calls: Array, packed: Array) -> None:
        entries = recording.once(entry_of, recording)[calls].astype(np.int64)
        is_own = ~_are_test_code(recording)[calls]
        taken = np.unique(entries[is_own] << 2 * _BITS | packed[is_own])
        starts = np.flatnonzero(np.diff(taken >> 2 * _BITS, prepend=-1)).tolist()
        numbers = (taken & (1 << 2 * _BITS) - 1).tolist()
        named = {number: _turn(recording, number) for number in set(numbers)}
        distinct = {tuple(numbers[start:end]) for start, end in pairwise([*starts, len(numbers)])}
        self.paths.update(frozenset(map(named.__getitem__, path)) for path in distinct)


def entry_of(recording: Recording) -> Array:
    """Each call's outermost caller that is not test code, or else itself."""
    parents, is_own = recording.calls("parent"), ~_are_test_code(recording)
    entries = np.arange(len(parents))
    above = np.where(parents < 0, entries, parents)
    while True:
        entries = np.where(is_own[entries[above]], entries[above], entries)
        if np.array_equal(further := above[above], above):
            return entries
        above = further


def _are_test_code(recording: Recording) -> Array:
    by_function = np.array([is_test_code(function.file) for function in recording.functions], bool)
    found: Array = by_function[recording.calls("function")]
    return found


def _turns_in(recording: Recording, is_wanted: Array) -> tuple[Array, Array]:
    """For each statement that the wanted calls ran: its call, and its site and next line in one number."""
    rows = recording.rows(lambda columns: columns["kind"] == Kind.LINE)
    calls, sites = recording.take("call", rows), recording.take("site", rows)
    kept = np.flatnonzero(is_wanted[calls])
    kept = kept[np.argsort(calls[kept], kind="stable")]
    calls, sites = calls[kept], sites[kept]
    following = np.zeros(len(calls), np.int64)
    following[:-1] = np.where(calls[1:] == calls[:-1], recording.site_lines[sites[1:]], 0)
    return calls, sites.astype(np.int64) << _BITS | following


def _turn(recording: Recording, packed: int) -> Turn:
    site = recording.sites[packed >> _BITS & _MASK]
    return recording.functions[site.function].file, site.line, packed & _MASK
