"""Where each method ranks a bug's faulty function."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.explain.corpus import Bug
from broker.recording.flow import Flow
from broker.recording.jobs import Evidence
from broker.recording.store.opening import opened
from broker.recording.suspects.analysis import analyse, failure_in, weigh
from broker.syntax.test_files import is_test_code

# A file and a line.
Place = tuple[str, int]
# Each function's best line, best first. Those in one list are tied, and so in an order by chance.
Ranking = list[list[Place]]
_NEAR_LINES = 3


@dataclass(frozen=True)
class Result:
    bug: Bug
    report: dict[str, Any]
    # The failure's is the last.
    recordings: list[Path]

    @classmethod
    def read(cls, bug: Bug, results: Path) -> "Result":
        recordings = sorted((results / bug.name).glob("*.zip"), key=lambda file: int(file.stem))
        return cls(bug, json.loads((results / bug.name / "report.json").read_text()), recordings)

    @property
    def suspects(self) -> list[dict[str, Any]]:
        return list((self.report["explanation"] or {}).get("suspects", ()))

    @property
    def evidence(self) -> Evidence:
        return Evidence(is_hang=self.report["exit_code"] is None, others=tuple(self.recordings[:-1]))

    def is_in_fault(self, place: Place) -> bool:
        return any(place[0] == one.path and one.first <= place[1] <= one.last for one in self.bug.faults)

    def is_near_fix(self, place: Place) -> bool:
        lines = (line for one in self.bug.faults if one.path == place[0] for line in one.lines)
        return any(abs(place[1] - line) <= _NEAR_LINES for line in lines)


def explained(result: Result) -> Ranking:
    return [[(one["file"], one["line"])] for one in result.suspects]


def without_experiments(result: Result) -> Ranking:
    return _analysed(result, result.evidence)


def without_other_runs(result: Result) -> Ranking:
    return _analysed(result, Evidence(is_hang=result.evidence.is_hang))


def by_ochiai(result: Result) -> Ranking:
    """On the lines of the same passing tests. With one failing test, fewer of them is a higher score."""
    for file in result.recordings[-1:]:
        with opened(file) as recording:
            if failure := failure_in(recording, flow := Flow(recording), result.evidence):
                signs, passing = weigh(failure, flow, result.evidence)
                best: dict[object, tuple[int, Place]] = {}
                for one in (one for one in signs.statements.all() if one.runs and not one.signs["test code"]):
                    scored = passing.lines[one.function.file, one.line], (one.function.file, one.line)
                    best[one.owner] = min(best.get(one.owner, scored), scored)
                tied = defaultdict(list)
                for count, place in best.values():
                    tied[count].append(place)
                return [tied[count] for count in sorted(tied)]
    return []


def by_traceback(result: Result) -> Ranking:
    """The frames in the package's own code, innermost first. A failed assertion has none."""
    for file in result.recordings[-1:]:
        with opened(file) as recording:
            if failure := failure_in(recording, Flow(recording), result.evidence):
                calls = [call for call in failure.step.call.lineage() if not is_test_code(call.function.file)]
                steps = filter(None, (call.step_at(failure.step.row) for call in reversed(calls)))
                return [[(step.call.function.file, step.line)] for step in steps]
    return []


METHODS: dict[str, Callable[[Result], Ranking]] = {
    "`explain_failure`": explained,
    "The same, with no experiment": without_experiments,
    "With no passing test either": without_other_runs,
    "Ochiai on coverage alone": by_ochiai,
    "The traceback alone": by_traceback,
}


def chance_within(ranking: Ranking, most: int, is_right: Callable[[Place], bool]) -> float:
    for tied in ranking:
        wrong = sum(not is_right(place) for place in tied)
        if most > 0 and wrong < len(tied):
            taken = min(most, len(tied))
            return 1 - math.comb(wrong, taken) / math.comb(len(tied), taken)
        most -= len(tied)
    return 0


def tables(title: str, results: Sequence[Result]) -> str:
    heads = "First | Top five | First line within 3 of the fix | Any of five within 3 |"
    lines = [f"| {title}: {len(results)} bugs | {heads}", "|---|---|---|---|---|"]
    lines += [f"| {name} | {_shares(results, method)} |" for name, method in METHODS.items()]
    lines += ["", f"| By language | {heads} Median time, s |", "|---|---|---|---|---|---|"]
    groups = defaultdict(list)
    for result in results:
        groups[result.bug.language.replace("typescript", "javascript")].append(result)
    for name, group in (*sorted(groups.items()), ("all", list(results))):
        seconds = statistics.median(one.report["seconds"] for one in group)
        lines.append(f"| {name}, {len(group)} | {_shares(group, explained)} | {seconds:.1f} |")
    for strength in ("strong", "fair", "weak"):
        called = [one for one in results if one.suspects and one.suspects[0]["strength"] == strength]
        right = sum(one.is_in_fault(explained(one)[0][0]) for one in called)
        lines.append(f"First suspects called {strength}: {len(called)}, of which {right} were right")
    return "\n".join(lines)


def _analysed(result: Result, evidence: Evidence) -> Ranking:
    for file in result.recordings[-1:]:
        with opened(file) as recording:
            return [[(one.file, one.line)] for one in analyse(recording, evidence).explanation.suspects]
    return []


def _shares(results: Sequence[Result], method: Callable[[Result], Ranking]) -> str:
    rows = [
        [chance_within(ranking, most, test) for test in (one.is_in_fault, one.is_near_fix) for most in (1, 5)]
        for one in results
        for ranking in [method(one)]
    ]
    return " | ".join(f"{statistics.mean(column):.0%}" for column in zip(*rows, strict=True))
