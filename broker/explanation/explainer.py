"""One call of `explain_failure`, from the first run to the explanation."""

import asyncio
from dataclasses import dataclass, replace

from broker.controller.run import Run
from broker.explanation.baseline import Baseline, find_baseline
from broker.explanation.contrast import record_others
from broker.explanation.experiments import experiment
from broker.explanation.first_run import record_first
from broker.explanation.flaky import Flakiness, find_flakiness
from broker.explanation.narrowing import record_alone
from broker.explanation.repeats import Attempt, varied
from broker.explanation.trials import Trial, Trials
from broker.languages.base import Variation
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Plan, make_plan
from broker.recording.findings import Explanation
from broker.recording.jobs import Analysis, Evidence, Explain, TestId
from broker.session.trials import TrialSession
from broker.settings import Settings
from broker.workspaces.edited import Edits

_NO_CONTRAST = "no passing test was found to contrast it with"
_UNSTEADY = (
    "it passed when it was run again, unrecorded: it is flaky, so give `repeat`; or it depends on its speed"
)


@dataclass(frozen=True)
class Wishes:
    good: str | None
    repeat: int
    timeout_seconds: float
    # The files at `good`, or else at the last commit, if the caller has sent them.
    earlier: Edits | None = None


async def explain(
    session: TrialSession, facilities: Facilities, wishes: Wishes
) -> tuple[Run, Explanation | None]:
    launch, library = session.run.launch, facilities.recordings
    files = await launch.workspace.snapshot(session.requester, launch.named_files)
    async with library.scratch() as scratch:
        trials = Trials(session, library.workers, files, scratch)
        plan = await asyncio.to_thread(make_plan, trials.launch, files, facilities.settings)
        return await _Explainer(trials, plan, facilities.settings, wishes).run()


class _Explainer:
    def __init__(self, trials: Trials, plan: Plan, settings: Settings, wishes: Wishes) -> None:
        self._trials, self._plan, self._settings, self._wishes = trials, plan, settings, wishes
        self._say = trials.session.say
        self._notes: list[str] = []
        # Runs of other tests, and the passing run that is most like the failure.
        self._others: list[Trial] = []
        self._twin: Trial | None = None
        services = set(plan.config.services or ()) & settings.services.keys()
        # What it does outside the sandbox cannot be undone, so it runs only what the caller named.
        self._reaches_out = bool(services) or settings.outbound_for_programs

    async def run(self) -> tuple[Run, Explanation | None]:
        trials, plan, wishes = self._trials, self._plan, self._wishes
        # It comes first, since an earlier commit may need other dependencies, and so another sandbox.
        baseline = await find_baseline(trials, plan, wishes.good, wishes.earlier, wishes.timeout_seconds)
        variation = plan.language.reseed(plan.project, 1) if wishes.repeat > 1 else Variation()
        launch = varied(trials.launch, variation)
        trial, self._notes = await record_first(
            trials, launch, wishes.timeout_seconds, may_repeat=not self._reaches_out
        )
        if trial.could_not_run:
            return trial.run, None
        trials.session.keep_install(trial.run)
        first = Attempt(trials.launch, variation, trial, not trial.has_passed)
        seconds = wishes.timeout_seconds + trial.seconds
        flakiness = await find_flakiness(trials, plan, first, wishes.repeat, seconds, self._reaches_out)
        if (failure := flakiness.failure) is None:
            passed = Explanation("passed", findings=flakiness.findings)
            return trial.run, replace(passed, recording=await trials.keep(trial, passed))
        evidence = self._evidence(failure.trial, baseline, flakiness)
        failed_tests = failure.trial.failed_tests
        if flakiness.success:
            explanation = (await self._analyse(failure.trial, evidence)).explanation
        else:
            failure = await self._narrowed(failure, seconds)
            explanation = await self._explain_steady(failure, evidence)
        findings = (*flakiness.findings, *explanation.findings, *_other_failures(explanation, failed_tests))
        return failure.trial.run, await self._finish(replace(explanation, findings=findings), failure.trial)

    async def _narrowed(self, failure: Attempt, seconds: float) -> Attempt:
        """The run of many tests is then one to contrast it with."""
        if self._reaches_out:
            return failure
        alone = await record_alone(self._trials, self._plan, failure, seconds, self._settings)
        self._others += [failure.trial] if alone else []
        return alone or failure

    def _evidence(self, failing: Trial, baseline: Baseline, flakiness: Flakiness) -> Evidence:
        self._notes += baseline.notes
        if baseline.changed:
            self._notes.append(
                f"{_count(len(baseline.changed), 'source file')} changed since {baseline.since}"
            )
        self._others += [baseline.trial] if baseline.trial and baseline.is_another_test else []
        self._twin = flakiness.success.trial if flakiness.success else baseline.trial
        return Evidence(
            is_hang=failing.is_hang,
            is_flaky=flakiness.success is not None,
            tests=flakiness.tests,
            test_name=self._plan.project.entry.name if self._plan.project.entry.kind == "test" else None,
            twin=self._twin.recording if self._twin else None,
            twin_title="a run that passed" if flakiness.success else baseline.title,
            after=flakiness.after,
            changed=baseline.changed,
            changed_since=baseline.since,
        )

    async def _explain_steady(self, failure: Attempt, evidence: Evidence) -> Explanation:
        trial = failure.trial
        if self._reaches_out:
            self._notes.append(
                "it can reach outside its sandbox, so no other test was run and no experiment made"
            )
            return (await self._analyse(trial, evidence)).explanation
        self._others += await record_others(self._trials, self._plan, trial, self._settings)
        analysis = await self._analyse(trial, evidence)
        if analysis.explanation.suspects:
            tests = analysis.passing_tests
            self._notes.append(f"contrasted with {_count(tests, 'passing test')}" if tests else _NO_CONTRAST)
        # With several failures, no edit could make the run pass.
        if trial.has_timed_out or not analysis.leads or analysis.failures > 1:
            return analysis.explanation
        launch = varied(failure.launch, failure.variation)
        outcome = await experiment(self._trials, launch, trial, analysis.leads, self._others)
        if outcome.passes_unedited:
            return replace(analysis.explanation, findings=(_UNSTEADY,))
        if outcome.made:
            self._notes.append(
                f"{_count(outcome.made, 'experiment')}, of which {len(outcome.successes)} made it pass"
            )
        if outcome.successes:
            analysis = await self._analyse(trial, replace(evidence, successes=outcome.successes))
        return analysis.explanation

    async def _finish(self, explanation: Explanation, failing: Trial) -> Explanation:
        """The failure's recording is kept last, so that a question means it unless it says otherwise."""
        for other in reversed(self._others):
            if other is not self._twin:
                await self._trials.keep(other)
        passing = await self._trials.keep(self._twin) if self._twin else None
        whole = replace(explanation, evidence=tuple(self._notes), passing_recording=passing)
        return replace(whole, recording=await self._trials.keep(failing, whole))

    async def _analyse(self, trial: Trial, evidence: Evidence) -> Analysis:
        if trial.recording is None:
            return Analysis(Explanation("hang" if trial.is_hang else "unknown"))
        self._say("following the failure back")
        others = tuple(one.recording for one in self._others if one.recording)
        return await self._trials.workers.run(Explain(trial.recording, replace(evidence, others=others)))


def _other_failures(explanation: Explanation, failed: list[TestId]) -> list[str]:
    # A subtest's failure is its parent's too.
    others = [test.name for test in failed if not (explanation.test or "").startswith(test.name)]
    return [f"{_count(len(others), 'other test')} failed too, such as {name}" for name in others[:1]]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
