"""Picks the first failing test out of a run of many, so that experiments can be made on it."""

import asyncio
from dataclasses import replace

from broker.explanation.nearest import needs_no_install
from broker.explanation.repeats import Attempt, varied
from broker.explanation.trials import Trials
from broker.provisioning.launch import Plan
from broker.recording.jobs import NameTests
from broker.settings import Settings


async def record_alone(
    trials: Trials, plan: Plan, failure: Attempt, seconds: float, settings: Settings
) -> Attempt | None:
    """None if there is no need, or if the test cannot be named or does not fail alone."""
    entry, trial = plan.project.entry, failure.trial
    test = next(iter(trial.failed_tests), None)
    if entry.kind != "test" or entry.name or test is None or test.file not in plan.snapshot.files:
        return None
    if entry.path == test.file and len(trial.failed_tests) == 1 and not trial.has_timed_out:
        return None
    text = await asyncio.to_thread(plan.project.text, test.file)
    names = (await trials.workers.run(NameTests({test.file: text})))[test.file]
    # A recording has it with its class or its `describe`, and a subtest after it.
    name = max((one for one in names if one.replace("::", ".") in test.name), key=len, default=None)
    if name is None or not await asyncio.to_thread(needs_no_install, plan, test.file, settings):
        return None
    trials.session.say(f"recording {name} alone")
    launch = trials.with_test(f"{test.file}::{name}")
    alone = await trials.record(varied(launch, failure.variation), seconds)
    if alone.has_timed_out or test not in alone.failed_tests:
        return None
    return replace(failure, launch=launch, trial=alone)
