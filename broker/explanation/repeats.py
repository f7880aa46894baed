"""Runs a test again and again, each time a little differently, until it has both passed and failed."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

from broker.explanation.trials import Trial, Trials
from broker.languages.base import Variation
from broker.provisioning.launch import Launch, Plan
from broker.syntax.test_files import may_hold_tests

# Far apart, so that the day and the hour differ. They need no time zone database.
_TIME_ZONES = ("", "UTC-14", "", "UTC+12", "", "UTC-5:30", "", "UTC+5")


@dataclass(frozen=True)
class Attempt:
    launch: Launch
    variation: Variation
    trial: Trial
    has_failed: bool
    # Whether other tests ran with it.
    has_company: bool = False


class Repeats:
    def __init__(
        self, trials: Trials, plan: Plan, first: Attempt, seconds: float, *, must_run_alone: bool
    ) -> None:
        self.attempts = [first]
        self._trials, self._plan, self._seconds = trials, plan, seconds
        self._tests = first.trial.tests
        self._company = [] if must_run_alone else company_of(plan)

    @property
    def failure(self) -> Attempt | None:
        return next((one for one in self.attempts if one.has_failed), None)

    @property
    def success(self) -> Attempt | None:
        """The one most like the failure."""
        passed = [one for one in self.attempts if not one.has_failed]
        failure = self.failure
        alike = [one for one in passed if failure and one.has_company == failure.has_company]
        return next(iter(passed if failure and failure.has_company else alike or passed), None)

    async def until_both(self, most: int) -> None:
        for launch, variation, has_company in itertools.islice(self._ways(), most - len(self.attempts)):
            if self.failure and self.success:
                return
            self._trials.session.say(f"run {len(self.attempts) + 1} of at most {most}")
            if attempt := await self.attempt(launch, variation, has_company=has_company):
                self.attempts.append(attempt)

    async def attempt(self, launch: Launch, variation: Variation, *, has_company: bool) -> Attempt | None:
        """None if the test was not reached."""
        trial = await self._trials.record(varied(launch, variation), self._seconds)
        # A time limit may have ended the run in the last test that began.
        ended = trial.contents.tests[: -1 if trial.has_timed_out else None]
        if trial.could_not_run or (has_company and not any(test.id in self._tests for test in ended)):
            return None
        has_failed = (
            bool(self._tests.intersection(trial.failed_tests)) if has_company else not trial.has_passed
        )
        return Attempt(launch, variation, trial, has_failed, has_company)

    async def is_repeatable(self, failure: Attempt, success: Attempt) -> bool:
        """Whether how it is run decides how it ends. Else it is chance, such as timing."""
        if (failure.launch, failure.variation) == (success.launch, success.variation):
            return False
        self._trials.session.say("checking that the failure comes again")
        # They do not simply alternate, or the clock could keep in step with them.
        for attempt in (failure, failure, success, failure, success, success):
            again = await self.attempt(attempt.launch, attempt.variation, has_company=attempt.has_company)
            if again is None or again.has_failed != attempt.has_failed:
                return False
        return True

    async def deciding_part(self, failure: Attempt, success: Attempt) -> Attempt:
        """A failure that differs from the success in one setting, if one is enough."""
        ours, theirs = failure.variation, success.variation
        parts = [
            Variation({name: value}) for name, value in ours.env.items() if theirs.env.get(name) != value
        ]
        parts += [Variation(args=ours.args)] if ours.args != theirs.args else []
        for part in parts if len(parts) > 1 and not (theirs.args and ours.args) else ():
            again = await self.attempt(failure.launch, theirs | part, has_company=False)
            if again and again.has_failed:
                return again
        return failure

    def _ways(self) -> Iterator[tuple[Launch, Variation, bool]]:
        """Some runs are among other tests: first as they come, and then shuffled."""
        language, project, launch = self._plan.language, self._plan.project, self._trials.launch
        groups = [self._trials.with_test(path) for path in self._company]
        shuffled = (
            (group, order)
            for seed in itertools.count(1)
            for group in groups or [launch]
            if (order := language.shuffle(project, seed))
        )
        orders = itertools.chain(
            ((group, Variation()) for group in groups), shuffled if language.shuffle(project, 1) else ()
        )
        for seed in itertools.count(2):
            if seed % 2 == 0 and (among := next(orders, None)):
                yield among[0], language.reseed(project, 1) | among[1], among[0] is not launch
            zone = _TIME_ZONES[seed % len(_TIME_ZONES)]
            yield launch, language.reseed(project, seed) | Variation({"TZ": zone} if zone else {}), False


def company_of(plan: Plan) -> list[str]:
    """The test's file if only a part of it was asked for, and its folder."""
    entry = plan.project.entry
    if entry.kind != "test" or entry.path not in plan.snapshot.files:
        return []
    folder = entry.path.rpartition("/")[0] or "."
    beside = [path for path in plan.snapshot.files if (path.rpartition("/")[0] or ".") == folder]
    return [
        *([entry.path] if entry.name else []),
        *([folder] if sum(map(may_hold_tests, beside)) > 1 else []),
    ]


def varied(launch: Launch, variation: Variation) -> Launch:
    """The caller's own variables win."""
    return replace(launch, env={**variation.env, **launch.env}, args=(*launch.args, *variation.args))


def call_for(attempt: Attempt) -> str:
    """The arguments of `start_debugging` that run it so again, less those that the caller gave."""
    launch, variation = attempt.launch, attempt.variation
    given: dict[str, object] = (
        {launch.kind: list(launch.words) if launch.kind == "command" else launch.words[0]}
        if launch.words
        else {}
    )
    given |= {"args": list(variation.args)} if variation.args else {}
    given |= {"env": [f"{name}={value}" for name, value in variation.env.items()]} if variation.env else {}
    return f"start_debugging {json.dumps(given, ensure_ascii=False)}"
