"""Holds a debugged run to a plain one: where it stops and how often, where steps go, and how it ends."""

import os
import random
import re
import shutil
from collections import Counter

from tests.support.cache import cached

BREAKPOINTS = int(os.environ.get("BREAKPOINTS", 10))
WALKS = int(os.environ.get("WALKS", 2))
SEED = os.environ.get("SEED", "1")

_BREAKPOINTS_IN_A_RUN = 10
_MOST_HITS = 40
_STEPS_IN_A_WALK = 25
_ACTIONS = {"step_into": 5, "step_over": 4, "step_out": 1}
# From such a line, a function goes on under other callers.
_SUSPENDS = re.compile(r"\b(yield|await)\b")
_NOT_LIVE = re.compile(r"^(async|earlier) ")


def check(agent, subject, scratch):
    """Asserts that nothing disagrees."""
    fetched = cached("subject", subject.name, subject.fetch)
    for folder in (agent.project.root, scratch / "plain"):
        shutil.copytree(fetched, folder, symlinks=True, dirs_exist_ok=True)
    trial = _Trial(agent, subject, subject.observe(scratch / "plain"))
    chance = random.Random(f"{SEED} {subject.name}")
    reached = sorted(line for line, count in trial.plain.counts.items() if 0 < count <= _MOST_HITS)
    missed = sorted(line for line, count in trial.plain.counts.items() if count == 0)
    lines = chance.sample(missed, min(len(missed), BREAKPOINTS // 10))
    lines += chance.sample(reached, BREAKPOINTS - len(lines))
    chance.shuffle(lines)
    for first in range(0, len(lines), _BREAKPOINTS_IN_A_RUN):
        trial.stop_at(lines[first : first + _BREAKPOINTS_IN_A_RUN])
    for line in chance.sample(reached, WALKS):
        trial.walk_from(line, chance)
    print(
        f"\n{subject.name}, seed {SEED}: {len(lines)} breakpoints with {trial.stops} stops, "
        f"{WALKS} walks with {trial.steps} steps, {len(trial.disagreements)} disagreements"
    )
    assert not trial.disagreements, "\n".join(trial.disagreements)


class _Trial:
    def __init__(self, agent, subject, plain):
        self.plain = plain
        self.disagreements = []
        self.stops = self.steps = 0
        self._agent, self._subject = agent, subject
        self._watched = {file for file, _ in plain.ran}
        self._session = {}

    def stop_at(self, lines):
        stops, report = Counter(), self._start(lines)
        while report["state"] == "paused":
            for named in re.findall(r"breakpoint (at\d+)", report["detail"]):
                wanted = lines[int(named[2:])]
                stops[wanted] += 1
                if _place(report["location"]) != wanted:
                    self._disagree(f"the breakpoint at {wanted} stopped at {_place(report['location'])}")
            if "breakpoint at" not in report["detail"] and self.plain.exit_code == 0:
                self._disagree(f"it stopped for no breakpoint: {report['detail']}, {report['exception']}")
            if stops.total() > 3 * _MOST_HITS * len(lines):
                self._call("remove_breakpoints", all=True)
            report = self._move("resume")
        self.stops += stops.total()
        for line in lines:
            if stops[line] != self.plain.counts[line]:
                self._disagree(f"{line} ran {self.plain.counts[line]} times, and stopped {stops[line]}")
        self._compare_end(report, f"with breakpoints at {lines}")

    def walk_from(self, line, chance):
        report = self._start([line], hit_count=chance.randint(1, self.plain.counts[line]))
        while report["state"] == "paused" and "breakpoint at" not in report["detail"]:
            report = self._move("resume")
        if report["state"] != "paused":
            self._disagree(f"the walk from {line} never began")
        self._call("remove_breakpoints", all=True)
        actions = chance.choices(list(_ACTIONS), list(_ACTIONS.values()), k=_STEPS_IN_A_WALK)
        for number, action in enumerate(actions, 1):
            if report["state"] != "paused" or report["exception"] or not report["location"]:
                break
            before, report = report, self._move("resume", action=action)
            self.steps += 1
            if problem := self._fault_in_step(before, action, report):
                self._disagree(
                    f"walk from {line}, step {number}, {action} at {_stack(before)[:3]}: {problem}"
                )
                break
        while report["state"] == "paused":
            report = self._move("resume")
        self._compare_end(report, f"after the walk from {line}")

    def _fault_in_step(self, before, action, after):
        old = _stack(before)
        if after["state"] != "paused":
            return "it ran to the end, past its callers" if _has_callers(before) else None
        if after["exception"] or not after["location"]:
            return None
        new, place = _stack(after), _place(after["location"])
        if place[0] in self._watched and place not in self.plain.ran:
            return f"it stopped at {place}, which never ran"
        code = next(
            (line["code"] for line in before["source"] if line["line"] == before["location"]["line"]), ""
        )
        is_whole = all(len(report["stack"]) + 1 >= report["total_frames"] for report in (before, after))
        if not _has_callers(before) or _SUSPENDS.search(code) or not is_whole:
            return None
        is_from_library = before["location"]["library"]
        return None if _may_follow(old, action, new, is_from_library) else f"it went to {new[:3]}"

    def _start(self, lines, **options):
        points = [
            {"id": f"at{number}", "file": file, "line": line, **options}
            for number, (file, line) in enumerate(lines)
        ]
        if not self._session:
            workspace = self._agent.project.name
            return self._move(
                "start_debugging", workspace=workspace, breakpoints=points, **self._subject.launch
            )
        self._call("remove_breakpoints", all=True)
        self._call("set_breakpoints", breakpoints=points)
        return self._move("restart_debugging")

    def _compare_end(self, report, when):
        output, page = "", {"next_cursor": 0, "total_bytes": 1}
        while page["next_cursor"] < page["total_bytes"]:
            page = self._call("read_output", cursor=page["next_cursor"])["output"]
            output += page["text"]
        ours = report["exit_code"], self._subject.essence(output)
        theirs = self.plain.exit_code, self._subject.essence(self.plain.output)
        if ours != theirs:
            self._disagree(f"{when} it ended as {ours} ({report['detail']}), and plainly as {theirs}")

    def _move(self, tool, **arguments):
        report = self._call(tool, wait_seconds=50, **arguments)
        self._session = {"session": report["session"]}
        for _ in range(20):
            if report["state"] not in ("starting", "running"):
                assert report["state"] != "failed", report
                return report
            report = self._call("get_status", wait_seconds=50)
        raise AssertionError(f"it hangs: {report}")

    def _call(self, tool, **arguments):
        answer = self._agent.rest(tool, **self._session, **arguments)
        assert answer.is_success, answer.text
        return answer.json()

    def _disagree(self, text):
        self.disagreements.append(text)


def _place(frame):
    return frame["file"], frame["line"]


def _stack(report):
    """The project's own frames, innermost first. A caller that has begun to await is still the same call."""
    frames = [frame for frame in (report["location"], *report["stack"]) if not frame["library"]]
    return [(frame["file"], _NOT_LIVE.sub("", frame["function"]), frame["line"]) for frame in frames]


def _has_callers(report):
    """Node also lists the calls that only scheduled this one. They have returned, so no step goes there."""
    frames = [frame for frame in (report["location"], *report["stack"]) if not frame["library"]]
    return sum(not frame["function"].startswith("earlier ") for frame in frames) > 1


def _may_follow(old, action, new, is_from_library):
    """Only a call that was on the stack has moved, and only `step_into` has entered a new one."""
    kept = 0
    while kept < min(len(old), len(new)) and old[-1 - kept] == new[-1 - kept]:
        kept += 1
    if kept < min(len(old), len(new)):
        if old[-1 - kept][:2] == new[-1 - kept][:2]:
            kept += 1
        elif action != "step_into" or kept == 0:
            return False
    if action == "step_into":
        return kept > 0
    return kept == len(new) > 0 and (action == "step_over" or is_from_library or len(new) < len(old))
