"""A session that first runs a series of trials. To its callers it is starting, until it shows one of them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import structlog

from broker.controller.run import Run
from broker.controller.snapshot import REPLACED
from broker.environments.jobs import Requester
from broker.environments.tools import Fetched
from broker.errors import BrokerError
from broker.link.client import Link
from broker.link.state_saver import StateSaver
from broker.provisioning.launch import Launch, Plan
from broker.provisioning.prepared import Recipe
from broker.recording.archive import Label
from broker.recording.findings import Explanation
from broker.run.state import Exited, Failed, Preparing, State
from broker.sandboxes.backend import Image
from broker.session.session import REJECTIONS, Session
from broker.sources import Sources

log = structlog.get_logger()

Trials = Callable[[], Awaitable[tuple[Run, Explanation | None]]]
# Looks at a paused trial, and returns whether to end it there.
AtStop = Callable[[Run], Awaitable[bool]]


class TrialSession(Session):
    _trial: Run | None = None
    _starting_trial: asyncio.Task[None] | None = None
    _doing = ""
    # Whether nobody will go on with it, so that it ends once its explanation is stored.
    ends_when_explained = False
    _installed: tuple[Plan, Recipe] | None = None

    def start_trials(self, trials: Trials) -> None:
        """`trials` returns the run to show in the end. A restart or a stop cancels it."""
        self._starting = self._tasks.spawn(self._run_trials(self.run, trials))

    @property
    def requester(self) -> Requester:
        return self._requester(self.run)

    def say(self, doing: str) -> None:
        self._doing = doing
        self.run.progress(doing)

    def begin_trial(self, launch: Launch, *, is_asked_for: bool) -> Run:
        """One that the caller asked for may set `rejection`."""
        run = self._trial = self._new_run(self.run.number, launch, Preparing(self._doing))
        self._starting_trial = self._tasks.spawn(self._start(run, is_first=is_asked_for))
        return run

    async def end_trial(self, seconds: float, ends_at: AtStop | None) -> None:
        """Waits for a trial that has started, and ends it if it runs for that long."""
        assert self._trial and self._starting_trial
        self.run.progress(self._doing)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._run_to_end(self._trial, ends_at)
        self._trial.end(Exited(f"because it was still running after {seconds:g} s (`timeout_seconds`)"))
        await asyncio.wait([self._starting_trial])

    def keep_install(self, run: Run) -> None:
        """Later trials use its dependencies, though the install may have read a file that they edit."""
        if run.plan and run.program:
            self._installed = run.plan, run.program.ready.prepared.recipe

    async def keep(self, run: Run, file: Path, lines: int, verdict: str | None) -> str:
        """Moves a trial's recording to the archive, and returns its id."""
        self._recordings += 1
        label = Label(self.id, self._recordings, self.owner.name)
        program = self.redactor.mask((run.plan.launch if run.plan else run.launch).audit_text(), code=True)
        await self._facilities.recordings.keep(label, file, lines, program, verdict)
        return str(label)

    async def _run_to_end(self, run: Run, ends_at: AtStop | None) -> None:
        await run.wait_while("running")
        # The code may have a `breakpoint()` or a `debugger` in it.
        while run.stop and not (ends_at and await ends_at(run)):
            await run.resume(self.owner.automatic, "continue", 1, None)
            await run.wait_while("running")

    async def _run_trials(self, waiting: Run, trials: Trials) -> None:
        try:
            shown, explanation = await trials()
            shown.explanation = explanation
            async with self._preparing:
                await self._close_retired()
                await self._show(shown, waiting)
            if self.ends_when_explained and explanation and explanation.recording:
                self.on_expired("its explanation was stored")
        except BrokerError as error:
            self.rejection = error if isinstance(error, REJECTIONS) else self.rejection
            waiting.end(Failed(str(error)))
        except Exception:
            log.exception("a failure could not be explained", session=self.id)
            waiting.end(Failed("the broker met an internal error; its log has the details"))
        finally:
            self._abandon_trial()

    def _abandon_trial(self) -> None:
        if self._trial and self._starting_trial:
            self._starting_trial.cancel()
            self._trial.end(Exited(REPLACED))
            self._retired.append(self._trial)
        self._trial = None

    def _replace_run(self, number: int, launch: Launch, state: State) -> None:
        self._abandon_trial()
        super()._replace_run(number, launch, state)

    async def _show(self, run: Run, waiting: Run) -> None:
        """Also puts the run's files back, since later trials may have had others."""
        plan, last, ready = run.plan, self._trial and self._trial.plan, None
        if plan and run.program and not (last and last.snapshot is plan.snapshot):
            with suppress(BrokerError):  # the explanation holds even if the sandbox is gone
                ready = await self._provisioner.prepare(
                    plan, run.program.ready.prepared.recipe, self.requester
                )
                run.sources = Sources(ready.sandbox, plan.snapshot, plan.language, self.redactor)
        run.launch, run.recorder, self._trial, self.run = waiting.launch, None, None, run
        self._retired.append(waiting)
        waiting.end(Exited(REPLACED))
        with suppress(BrokerError):
            if run.program:
                saver = self._saver(run, ready.sandbox.link if ready else run.program.link)
                saver.begin(run.output.kept, run.output.total)
                saver.close()
            self.on_launched()
            if plan and ready:  # so that the next session finds this build, and not an experiment's
                ready = await self._provisioner.build(plan, ready, self.requester, run.note, lambda _: None)
                self._provisioner.after_first_stop(self.owner.name, plan, ready)

    async def _install(
        self, plan: Plan, image: Image, tools: tuple[Fetched, ...], requester: Requester
    ) -> Recipe:
        if self._trial and self._installed:
            earlier, recipe = self._installed
            keys = {one.install and one.install.key("", image, None) for one in (plan, earlier)}
            if len(keys) == 1 and (image, tools) == (recipe.image, recipe.tools):
                return recipe
        return await super()._install(plan, image, tools, requester)

    def _requester(self, run: Run) -> Requester:
        def progress(text: str) -> None:
            self.run.progress(f"{self._doing}: {text}")

        usual = super()._requester(run)
        return replace(usual, progress=progress) if run is self._trial else usual

    def _saver(self, run: Run, link: Link) -> StateSaver:
        """Another broker must not take a trial for the session's run."""
        if run is self._trial:
            return StateSaver(link, self._facilities.sealer.within(self.id), dict)
        return super()._saver(run, link)

    def _on_sandbox_lost(self, reason: str) -> None:
        if self._trial and self._starting:
            self._starting.cancel()
        super()._on_sandbox_lost(reason)
