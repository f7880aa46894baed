"""Runs a program or a test to its end in the session's sandbox, and says how it went."""

import itertools
import json
import time
from dataclasses import dataclass, replace
from pathlib import Path

from broker.controller.run import Run
from broker.masking import masked
from broker.provisioning.launch import Launch, TrialRecording
from broker.recorder.scope import EVERYTHING
from broker.recording.findings import Explanation
from broker.recording.jobs import Contents, ListTests, TestId
from broker.recording.moments import StoreExplanation
from broker.recording.workers import Workers
from broker.serialising import dump
from broker.session.trials import AtStop, TrialSession
from broker.workspaces.edited import Edits, Fixed, edited
from broker.workspaces.snapshot import Snapshot

# More than an analysis reads, and quick to store if the test spins.
_MOST_BYTES = 64 * 1024 * 1024
_SHORT_BUILD_SECONDS = 2
_NOTHING = Contents(0, (), ())


@dataclass(frozen=True)
class Trial:
    run: Run
    # When the run began, by the monotonic clock, less a long install or build; and how long the program ran.
    began: float
    seconds: float
    recording: Path | None = None
    contents: Contents = _NOTHING

    @property
    def could_not_run(self) -> bool:
        return self.run.status == "failed"

    @property
    def has_timed_out(self) -> bool:
        return self.run.status == "exited" and self.run.exit is None

    @property
    def is_hang(self) -> bool:
        """If a test failed before the time ran out, that is what there is to explain."""
        return self.has_timed_out and not self.failed_tests

    @property
    def has_passed(self) -> bool:
        return self.run.status == "exited" and self.run.exit is not None and self.run.exit.code == 0

    @property
    def tests(self) -> frozenset[TestId]:
        return frozenset(test.id for test in self.contents.tests)

    @property
    def failed_tests(self) -> list[TestId]:
        return list(dict.fromkeys(test.id for test in self.contents.tests if test.has_failed))


class Trials:
    def __init__(self, session: TrialSession, workers: Workers, files: Snapshot, scratch: Path) -> None:
        self.session, self.workers, self.files = session, workers, files
        asked = session.run.launch
        # Nobody is there to answer a prompt.
        self.launch = replace(asked, workspace=Fixed(files), exceptions="none", stdin=asked.stdin or "")
        self._paths = (scratch / f"recording-{number}" for number in itertools.count())

    def with_edits(self, launch: Launch, edits: Edits) -> Launch:
        """They add to those that it has."""
        files = launch.workspace.files if isinstance(launch.workspace, Fixed) else self.files
        return replace(launch, workspace=Fixed(edited(files, edits)))

    def with_test(self, test: str) -> Launch:
        return replace(self.launch, kind="test", words=(test,), configuration=None)

    async def run(
        self, launch: Launch, seconds: float, *, is_asked_for: bool = False, ends_at: AtStop | None = None
    ) -> Trial:
        asked, run = time.monotonic(), self.session.begin_trial(launch, is_asked_for=is_asked_for)
        await run.wait_while("starting")
        began = time.monotonic()
        await self.session.end_trial(seconds, ends_at)
        took = time.monotonic() - began
        await run.close()
        return Trial(run, max(asked, began - _SHORT_BUILD_SECONDS), took)

    async def record(
        self, launch: Launch, seconds: float, *, most_bytes: int = _MOST_BYTES, is_asked_for: bool = False
    ) -> Trial:
        file = next(self._paths)
        recorded = replace(launch, record=(EVERYTHING,), trial_recording=TrialRecording(file, most_bytes))
        trial = await self.run(recorded, seconds, is_asked_for=is_asked_for)
        if not file.exists():
            return trial
        return replace(trial, recording=file, contents=await self.workers.run(ListTests(file)))

    async def keep(self, trial: Trial, explanation: Explanation | None = None) -> str | None:
        """Archives its recording, which can then no longer be read here, and returns the id."""
        if trial.recording is None:
            return None
        if explanation:
            stored = json.dumps(dump(masked(explanation, self.session.redactor)))
            await self.workers.run(StoreExplanation(trial.recording, stored))
        verdict = explanation.verdict if explanation else None
        return await self.session.keep(trial.run, trial.recording, trial.contents.lines, verdict)
