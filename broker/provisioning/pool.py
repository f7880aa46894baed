"""Prepares sandboxes, and the first process of a session's next run, before they are needed.

A sandbox leaves the pool once, for one session, and never comes back.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

from broker.audit.chain import Entry
from broker.audit.log import AuditLog
from broker.environments.layers import Layers
from broker.errors import BrokerError
from broker.languages.base import Standby
from broker.provisioning.admission import Admission
from broker.provisioning.build_saver import BuildSaver
from broker.provisioning.prepared import PreparedSandbox, ProjectFiles, Recipe
from broker.sandboxes.in_use import Sandboxes
from broker.settings import Settings
from broker.settings.kinds import MIB
from broker.tasks import within

log = structlog.get_logger()

# Refilling waits this long, so that the start that took a sandbox is answered first.
_QUIET_SECONDS = 0.3
# A standby is started after this delay. An edit takes longer, and a session that ends sooner needs none.
_NEXT_RUN_SECONDS = 2
_ANSWER_SECONDS = 2
# The memory of the engine's own process for each container, which cannot be measured from inside.
_CONTAINER_BYTES = 12 * MIB


@dataclass(frozen=True)
class PoolStatus:
    sandboxes: int
    next_runs: int
    memory_bytes: int
    is_filling: bool


@dataclass
class _SpareGroup:
    recipe: Recipe
    standby: Standby | None
    # If set, its sandboxes have those files, and serve no other user or workspace.
    project: ProjectFiles | None = None
    wanted: int = 0
    used: float = 0
    # Maps each spare sandbox to its memory in bytes, which is 0 until it is ready.
    spares: dict[PreparedSandbox, int] = field(default_factory=dict)

    @property
    def key(self) -> tuple[Recipe, Standby | None] | str:
        return self.project.key if self.project else (self.recipe, self.standby)


@dataclass
class _NextRun:
    prepared: PreparedSandbox
    prepare: Callable[[], Awaitable[None]] | None
    used: float
    size: int = 0


class Pool:
    def __init__(
        self,
        sandboxes: Sandboxes,
        layers: Layers,
        saver: BuildSaver,
        admission: Admission,
        audit: AuditLog,
        settings: Settings,
    ) -> None:
        self._sandboxes = sandboxes
        self._layers = layers
        self._saver = saver
        self._admission = admission
        self._audit = audit
        self._settings = settings
        # By recipe and standby, or by the key of the project.
        self._groups: dict[tuple[Recipe, Standby | None] | str, _SpareGroup] = {}
        # One for each user, from the session that most recently paused or finished its run.
        self._next_runs: dict[str, _NextRun] = {}
        self._superseded: list[PreparedSandbox] = []
        self._has_work = asyncio.Event()
        self._is_working = False

    def status(self) -> PoolStatus:
        spares = [size for group in self._groups.values() for size in group.spares.values() if size]
        runs = [run.size for run in self._next_runs.values() if run.size]
        is_filling = self._is_working or self._has_work.is_set() or self._saver.is_busy
        return PoolStatus(len(spares), len(runs), sum(spares) + sum(runs), is_filling)

    def expect(self, recipe: Recipe, standby: Standby | None) -> None:
        """Keeps one more sandbox of this kind ready, up to the pool's size."""
        if self._settings.pool_size:
            group = self._groups.setdefault((recipe, standby), _SpareGroup(recipe, standby))
            group.wanted = min(group.wanted + 1, self._settings.pool_size)
            group.used = time.monotonic()
            self._has_work.set()

    def expect_project(self, recipe: Recipe, standby: Standby | None, project: ProjectFiles) -> None:
        """Keeps one sandbox ready with those files, in place of any with an earlier build of them."""
        if self._settings.pool_size:
            group = self._groups.get(project.key)
            if group and group.project != project:
                self._clear(group)
            group = self._groups.setdefault(project.key, _SpareGroup(recipe, standby, project))
            group.standby, group.project, group.wanted, group.used = standby, project, 1, time.monotonic()
            self._has_work.set()

    def forget_projects(self, prefix: str) -> None:
        for group in list(self._groups.values()):
            if group.project and group.project.key.startswith(prefix):
                self._clear(group)

    async def claim(
        self, recipe: Recipe, standby: Standby | None, project: ProjectFiles | None
    ) -> PreparedSandbox:
        """Returns a ready sandbox if there is one, else one that is being prepared, else a new one."""
        if recipe.image.beside:  # sidecars are never pooled
            return self._new_sandbox(recipe)
        if project and (group := self._groups.get(project.key)) and group.project == project:
            group.wanted = 0  # the session may build anew, and asks for the next one after that
            if prepared := await self._take([group], standby):
                return prepared
        if project and await self._layers.to_mount(project.build[:1]):
            return self._new_sandbox(recipe, project.build)
        self.expect(recipe, standby)
        blank = [group for group in self._groups.values() if group.recipe == recipe and not group.project]
        return await self._take(blank, standby) or self._new_sandbox(recipe)

    def expect_run(
        self, owner: str, prepared: PreparedSandbox, prepare: Callable[[], Awaitable[None]]
    ) -> None:
        if not self._settings.pool_size:
            return
        earlier = self._next_runs.get(owner)
        if earlier and earlier.prepared is not prepared:
            self._superseded.append(earlier.prepared)
        self._next_runs[owner] = _NextRun(prepared, prepare, time.monotonic())
        self._has_work.set()

    def forget_run(self, prepared: PreparedSandbox) -> None:
        """Called when the run has begun, or its sandbox is being given up."""
        self._next_runs = {
            owner: run for owner, run in self._next_runs.items() if run.prepared is not prepared
        }

    async def run(self) -> None:
        try:
            while True:
                with suppress(TimeoutError):
                    await within(self._settings.reconcile_seconds, self._has_work.wait())
                self._is_working = self._has_work.is_set()
                await asyncio.sleep(_QUIET_SECONDS)
                self._has_work.clear()
                try:
                    await self._refill()
                except Exception:
                    log.exception("the pool could not be tended; will try again")
                self._is_working = False
        finally:
            for group in list(self._groups.values()):
                self._clear(group)

    async def _take(self, groups: list[_SpareGroup], standby: Standby | None) -> PreparedSandbox | None:
        while offers := [
            (size == 0, group.standby != standby, group, prepared)
            for group in groups
            for prepared, size in group.spares.items()
        ]:
            is_unready, _, group, prepared = min(offers, key=lambda offer: offer[:2])
            del group.spares[prepared]
            if is_unready or await self._answers(prepared):
                return prepared
        return None

    async def _refill(self) -> None:
        """Prepares one sandbox or standby at a time, and only while few starts need the CPUs."""
        while True:
            await self._evict()
            runs = [run for run in self._next_runs.values() if run.prepare]
            short = [group for group in self._groups.values() if len(group.spares) < group.wanted]
            if not runs and not short:
                return
            self._is_working = True
            due = [run for run in runs if run.used + _NEXT_RUN_SECONDS < time.monotonic()]
            if not self._admission.is_quiet or not (due or short):
                self._has_work.set()
                return
            if due:
                await self._prepare_run(due[0])
            else:
                await self._add_spare(min(short, key=lambda group: (len(group.spares), -group.used)))

    async def _prepare_run(self, run: _NextRun) -> None:
        prepare, run.prepare = run.prepare, None
        assert prepare
        with suppress(BrokerError):  # the run itself will report the error
            await prepare()
            run.size = await run.prepared.measure_memory(whole=False)

    async def _add_spare(self, group: _SpareGroup) -> None:
        prepared, project = None, group.project
        try:
            name = self._sandboxes.new_name("box")
            if owner := project.owner if project else group.recipe.owner:
                # This is audited, since the user's image or dependencies may run code as the standby starts.
                detail = {"sandbox": name, "image": group.recipe.image.name}
                await self._audit.commit(Entry(owner, None, "prepare_sandbox", "sent", detail=detail))
            if self._groups.get(group.key) is not group:  # it was cleared meanwhile
                return
            prepared = self._new_sandbox(group.recipe, project.build if project else (), name)
            group.spares[prepared] = 0
            await prepared.sandbox()
            if project and prepared in group.spares:
                await prepared.copy(project.snapshot)
            if group.standby and prepared in group.spares:
                with suppress(BrokerError):
                    await prepared.stand_by(group.standby)
            size = await prepared.measure_memory(whole=True) if prepared in group.spares else 0
            if prepared in group.spares:
                group.spares[prepared] = size + _CONTAINER_BYTES
        except BrokerError as error:
            if prepared is None or prepared in group.spares:
                log.warning("could not prepare a sandbox; its next use will try again", cause=str(error))
                self._clear(group)

    async def _evict(self) -> None:
        """Evicts lost and idle sandboxes, then the least recently used until the rest fit in memory."""
        oldest = time.monotonic() - self._settings.pool_idle_seconds
        for group in list(self._groups.values()):
            if group.used < oldest:
                self._clear(group)
            for prepared in [spare for spare in group.spares if spare.is_lost]:
                self._remove(group, prepared)
        while self.status().memory_bytes > self._settings.pool_memory_bytes:
            holders: list[_SpareGroup | _NextRun] = [group for group in self._groups.values() if group.spares]
            holders += [run for run in self._next_runs.values() if run.size]
            least_used = min(holders, key=lambda holder: holder.used)
            if isinstance(least_used, _SpareGroup):
                self._remove(least_used, next(iter(least_used.spares)))
                least_used.wanted = len(least_used.spares)
            else:
                self.forget_run(least_used.prepared)
                self._superseded.append(least_used.prepared)
        while self._superseded:
            with suppress(BrokerError):
                await self._superseded.pop().dismiss_standby()

    async def _answers(self, prepared: PreparedSandbox) -> bool:
        """Pings a spare sandbox, which may have been killed or have sat through a laptop's sleep."""
        answered = False
        try:
            with suppress(BrokerError, TimeoutError):
                await within(_ANSWER_SECONDS, (await prepared.sandbox()).link.request("ping"))
                answered = True
        finally:
            if not answered:
                prepared.discard()
        return answered

    def _new_sandbox(self, recipe: Recipe, build: tuple[str, ...] = (), name: str = "") -> PreparedSandbox:
        return PreparedSandbox(
            name or self._sandboxes.new_name("box"), recipe, self._sandboxes, self._layers, build
        )

    def _remove(self, group: _SpareGroup, prepared: PreparedSandbox) -> None:
        del group.spares[prepared]
        prepared.discard()

    def _clear(self, group: _SpareGroup) -> None:
        for prepared in list(group.spares):
            self._remove(group, prepared)
        if self._groups.get(group.key) is group:
            del self._groups[group.key]
