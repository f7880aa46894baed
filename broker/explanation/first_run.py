"""Records what the caller asked about, and tells a hang from a run that is only long."""

from dataclasses import replace

from broker.controller.run import Run
from broker.explanation.trials import Trial, Trials
from broker.inspection.frames import read_stack
from broker.provisioning.launch import Launch
from broker.syntax.test_files import may_hold_tests

_RUNNERS_START_SECONDS = 20
_BUSY_LINES = 20_000
# How many times its limit a run may take, when it is recorded and known to end, or is of many tests.
_RECORDING_SLOWNESS, _SUITE_SLOWNESS = 4, 10
_FRAMES_READ = 200


async def record_first(
    trials: Trials, launch: Launch, seconds: float, *, may_repeat: bool
) -> tuple[Trial, list[str]]:
    """Returns the trial, and notes on it."""
    trials.session.say("recording the test")
    trial = await trials.record(launch, seconds, is_asked_for=True)
    if trial.has_timed_out and not trial.contents.lines and may_repeat:  # the time went on the runner's start
        trial = await trials.record(launch, seconds + _RUNNERS_START_SECONDS)
    if not (trial.is_hang and may_repeat):
        return trial, []
    if trial.contents.is_progressing:
        trials.session.say("running the tests unrecorded, until one fails")
        plain, file = await _until_failure(trials, launch, _SUITE_SLOWNESS * seconds)
        if file:
            trials.session.say(f"recording {file}")
            trials.launch = trials.with_test(file)
            narrowed = replace(trials.launch, env=launch.env, args=launch.args)
            trial = await trials.record(narrowed, _RECORDING_SLOWNESS * seconds)
            return trial, [f"only {file} was recorded, which has the first test that fails"]
    elif trial.contents.lines > _BUSY_LINES:
        trials.session.say("checking whether it ends when it is not recorded")
        plain = await trials.run(launch, seconds)
    else:
        return trial, []
    if plain.has_timed_out or plain.has_passed:
        return plain if plain.has_passed else trial, []
    if plain.seconds < seconds / _RECORDING_SLOWNESS:
        trials.session.say("recording the test, which is slow")
        trial = await trials.record(launch, _RECORDING_SLOWNESS * seconds)
    doubt = (
        f"unrecorded, it fails after {plain.seconds:.0f} s, so this may be a long loop and no hang: "
        "start_debugging pauses at that failure, and a higher `timeout_seconds` may record it"
    )
    return trial, [doubt] if trial.is_hang else []


async def _until_failure(trials: Trials, launch: Launch, seconds: float) -> tuple[Trial, str | None]:
    """Also returns the file of the first test that fails."""
    files: list[str] = []

    async def find_file(run: Run) -> bool:
        assert run.stop and run.sources
        frames, _ = await read_stack(
            trials.session.owner.automatic, run.stop.thread, run.sources, 0, _FRAMES_READ, run.stop
        )
        files.extend(frame.file for frame in frames if not frame.library and may_hold_tests(frame.file))
        return bool(files)

    trial = await trials.run(replace(launch, exceptions="uncaught"), seconds, ends_at=find_file)
    return trial, files[-1] if files else None
