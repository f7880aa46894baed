"""A session's sandbox, and what must be in it before a run: image, dependencies, files, services, build."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import structlog

from broker.environments.dependencies import InstallSource
from broker.environments.jobs import BuildFailed, JobFailed, Requester
from broker.environments.permissions import is_allowed, require_allowed
from broker.environments.saved_builds import build_key
from broker.environments.tools import Fetched, Tool
from broker.errors import BrokerError, Forbidden, InvalidRequest, LimitExceeded
from broker.languages.base import Build, LaunchContext
from broker.outbound.tunnel import Tunnel
from broker.provisioning.build_saver import Save
from broker.provisioning.builder import Builder
from broker.provisioning.confined_builds import with_packages
from broker.provisioning.dockerfiles import build_image
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Plan
from broker.provisioning.prepared import PreparedSandbox, ProjectFiles, Ready, Recipe, Variables
from broker.provisioning.services import Services, host_names, service_variables
from broker.sandboxes.backend import Image
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import run_to_end
from broker.settings.kinds import split_address
from broker.workspaces import history
from broker.workspaces.launch_json import ROOT
from broker.workspaces.names import CONFIG_FILE
from broker.workspaces.transfer import entries_of, restore_history, send_changes

log = structlog.get_logger()


# Copying and compiling fewer files takes less than keeping them ready costs.
_FEW_FILES = 30
# An adopted sandbox's contents are unknown. This matches no real recipe, so a restart makes a new one.
_UNKNOWN = Recipe(Image("", ""))


@dataclass(frozen=True)
class OpenTunnels:
    ports: dict[str, int]
    listeners: list[str]
    # The compose services that were running.
    services: tuple[str, ...] = ()


class Provisioner:
    def __init__(self, facilities: Facilities, on_lost: Callable[[str], None]) -> None:
        self._facilities = facilities
        self._on_lost = on_lost
        self._prepared: PreparedSandbox | None = None
        self._tunnel: Tunnel | None = None
        self.services = Services(facilities)
        # The key of the build in the sandbox. It is None until a run has been prepared there.
        self._key: str | None = None
        self._save: Save | None = None
        self._has_migrated = False
        # The sandbox's name, which may be known before there is a link to it.
        self.name: str | None = None
        # Each service's port inside the sandbox. The proxy's port has the key "".
        self.tunnels: dict[str, int] = {}

    @property
    def reconnect_seconds(self) -> float:
        """How many seconds to keep trying a sandbox that cannot be reached."""
        return self._facilities.settings.sandbox_silence_seconds

    async def choose_image(self, plan: Plan, requester: Requester, note: Callable[[str], None]) -> Image:
        """Also refuses what the operator does not allow, before any time goes into installing."""
        settings, images = self._facilities.settings, self._facilities.images
        for name in (
            set(plan.config.services or ()) - settings.services.keys() - {one.name for one in plan.services}
        ):
            offered = ", ".join(settings.services) or "none"
            raise Forbidden(
                f"{CONFIG_FILE} asks for the service {name}, which is in no compose file. "
                f"This broker offers {offered} (BROKER_SERVICES)."
            )
        packages = plan.config.system_packages
        if packages and not is_allowed(settings.allow_system_packages, settings):
            raise Forbidden(
                "This broker does not install `system_packages` (BROKER_ALLOW_SYSTEM_PACKAGES). "
                "Name an `image` that has them."
            )
        if packages and settings.backend == "process":
            note("the process backend does not install `system_packages`")
        image = None
        if named := plan.launch.image or plan.config.image:
            require_allowed(named, settings)
            image = await images.own(named, None, plan.language.toolchain, requester.progress)
        elif plan.has_devcontainers_image:
            try:
                image = await self._devcontainers_image(plan, requester)
            except (Forbidden, InvalidRequest, LimitExceeded) as error:
                note(f"devcontainer.json's image was passed over. {error}")
        image = image or await images.builtin(plan.language.toolchain, requester.progress)
        image = await with_packages(image, packages, self._facilities, requester) if packages else image
        return replace(image, hosts=host_names(plan.services))

    async def fetch(
        self, tools: Sequence[Tool], requester: Requester
    ) -> tuple[tuple[Fetched, ...], list[str]]:
        """Returns the tools and a note on each. The image's own stands in for one that cannot be had."""
        fetched, notes = [], []
        for tool in tools:
            if self._facilities.settings.backend == "process":
                notes.append(f"{tool.reason}, but the process backend has only its own {tool.title}")
                continue
            try:
                fetched.append(await self._facilities.tools.ensure(tool, requester))
                notes.append(f"this runs with {tool.title} {fetched[-1].version}, since {tool.reason}")
            except JobFailed as error:
                cause = str(error).rpartition("\n")[2].strip()
                notes.append(f"{tool.reason}, but this runs without that {tool.title}: {cause}")
        return tuple(fetched), notes

    async def install(
        self, plan: Plan, image: Image, tools: tuple[Fetched, ...], requester: Requester
    ) -> Recipe:
        async def copy_to(installer: Sandbox) -> None:
            await send_changes(installer, snapshot, entries_of(snapshot), {})
            await restore_history(installer, snapshot, history.SETTLE)

        snapshot, owner = plan.snapshot, requester.caller.name
        if plan.install is None:
            return Recipe(image, owner=owner if image.is_foreign else None, tools=tools)
        source = InstallSource(repr((snapshot.name, snapshot.root, snapshot.folder)), snapshot, copy_to)
        tidying = (f'cd "$WORKSPACE" && {history.REMOVE}',) if history.PACK in snapshot.files else ()
        install = replace(plan.install, steps=plan.install.steps + tidying, tools=tools)
        installed = await self._facilities.dependencies.ensure(requester, image, install, source)
        return Recipe(image, installed.archive, install.path, owner, installed.changed, tools)

    async def prepare(self, plan: Plan, recipe: Recipe, requester: Requester) -> Ready:
        key = _build_key(requester.caller.name, plan, recipe)
        requester.progress("starting the sandbox")
        self._cancel_save()
        if not await self._can_be_reused(plan, recipe, key):
            await self.discard()
            build = () if plan.launch.attachment else await self._facilities.saver.latest(key)
            project = ProjectFiles(requester.caller.name, key, build, plan.snapshot)
            try:
                await self._claim(plan, recipe, project, requester)
            except BrokerError as error:
                if not build:
                    raise
                await self._claim(plan, recipe, None, requester)
                log.warning("a saved build could not be restored, and was deleted", cause=str(error))
                await self._facilities.saver.delete(key)
        assert self._prepared
        prepared, sandbox, self._key = self._prepared, await self._prepared.sandbox(), key
        self._facilities.pool.forget_run(prepared)
        requester.progress("copying the workspace")
        await prepared.copy(plan.snapshot)
        env = {
            **prepared.variables(sandbox),
            **await self._open_tunnels(sandbox, plan, requester),
            **{name: value for name, value in plan.launch.env.items() if value is not None},
        }
        for name, value in plan.env_templates:
            requester.trail.redactor.notice_setting(name, value or "")
        versions = {fetched.tool.package: fetched.version for fetched in recipe.tools}
        context = replace(_launch_context(plan, sandbox), versions=versions)
        return Ready(prepared, sandbox, Variables(env, plan.env_templates), context)

    async def _can_be_reused(self, plan: Plan, recipe: Recipe, key: str) -> bool:
        """Also undoes the last run's changes to the project's files, if the sandbox can be reused."""
        prepared = self._prepared
        if prepared is None or prepared.is_lost or prepared.recipe != recipe or self._key is None:
            return False
        return await prepared.undo_run(plan.snapshot, keeps_outputs=key == self._key)

    async def _claim(
        self, plan: Plan, recipe: Recipe, project: ProjectFiles | None, requester: Requester
    ) -> None:
        prepared = self._prepared = await self._facilities.pool.claim(recipe, plan.standby, project)
        self.name, prepared.on_lost, prepared.on_progress = prepared.name, self._on_lost, requester.progress
        try:
            await prepared.sandbox()
            await prepared.restore_build(project.build if project else ())
        except BrokerError:
            await self.discard()
            raise

    async def reach(self, lease: int) -> Sandbox:
        """Opens a new link to the sandbox called `self.name`."""
        assert self.name
        await self.release()
        facilities = self._facilities
        self._prepared = PreparedSandbox(
            self.name, _UNKNOWN, facilities.sandboxes, facilities.layers, lease=lease
        )
        return await self._prepared.sandbox()

    async def adopt(
        self, plan: Plan, tunnels: OpenTunnels, streams: list[str], requester: Requester
    ) -> Ready:
        """Reopens the tunnels on the same ports. Their earlier connections are lost."""
        assert self._prepared
        settings, sandbox = self._facilities.settings, await self._prepared.sandbox()
        self._prepared.on_lost = self._on_lost
        for listener in set(tunnels.listeners) & set(streams):
            sandbox.link.close_stream(listener)
        tunnel = self._tunnel = Tunnel(
            sandbox.link, self._facilities.jobs.dialler, requester.trail, requester.caller
        )
        await self.services.connect(tunnel)
        self.tunnels = tunnels.ports
        for name, inside in self.tunnels.items():
            if name in settings.services:
                await tunnel.open_service(*split_address(settings.services[name]), inside)
            elif not name and settings.outbound_for_programs:
                await tunnel.open_proxy(inside)
        return Ready(self._prepared, sandbox, Variables({}), _launch_context(plan, sandbox))

    @property
    def open_tunnels(self) -> OpenTunnels:
        return OpenTunnels(
            self.tunnels, list(self._tunnel.listeners) if self._tunnel else [], tuple(self.services.names)
        )

    async def release(self) -> None:
        """Disconnects from the sandbox, and leaves it running."""
        self._cancel_save()
        prepared, tunnel = self._prepared, self._tunnel
        self._prepared = self._tunnel = None
        if prepared:
            self._facilities.pool.forget_run(prepared)
            await prepared.release()
        if tunnel:
            await tunnel.close()

    def after_first_stop(self, owner: str, plan: Plan, ready: Ready) -> None:
        """Saves the build and asks for a standby, since the same program is likely to run again."""
        if ready.prepared is not self._prepared or ready.prepared.is_lost:
            return
        ready.sandbox.link.note_stopped()
        if self._save:
            self._save.is_due.set()
        # The project's own build may install packages, which a standby started earlier would miss.
        if plan.standby and not plan.config.build:
            prepare = partial(ready.prepared.stand_by, plan.standby, ready.variables, plan.cwd)
            self._facilities.pool.expect_run(owner, ready.prepared, prepare)

    async def build(
        self,
        plan: Plan,
        ready: Ready,
        requester: Requester,
        note: Callable[[str], None],
        on_output: Callable[[bytes], None],
    ) -> Ready:
        """Runs migrations or the project's own commands, then the language's build if it is out of date."""
        builder, own = (
            Builder(plan, ready, requester, self._facilities.settings.install_seconds),
            plan.config.build,
        )
        build = await asyncio.to_thread(plan.language.build, ready.context)
        needs_tables = self.services.needs_tables and not own
        result = await builder.review(build, is_trusted=bool(own) or self._has_migrated)
        if needs_tables and (script := await asyncio.to_thread(plan.language.migrate, plan.project)):
            failure, self._has_migrated = await builder.migrate(script), True
            self.services.needs_tables = failure is not None
            if failure:
                note(failure)
        try:
            if own:
                await ready.prepared.dismiss_standby()
                await builder.run(Build(tuple(own)), on_output)
            if build and (own or result is None):
                result = await builder.run_for_language(build, on_output)
        except BuildFailed:
            # The dependencies may have compiled, which is most of the work.
            self._offer_build(plan, ready, build, requester).is_due.set()
            raise
        if build or len(plan.snapshot.files) > _FEW_FILES:
            self._offer_build(plan, ready, build, requester)
        return replace(ready, context=replace(ready.context, built=result or ""))

    async def require_language(self, plan: Plan, ready: Ready) -> None:
        check = ["/bin/sh", "-c", 'command -v "$0"', plan.language.executable]
        if (
            await run_to_end(ready.sandbox.link, check, "/", ready.variables.values, lambda _: None)
        ).code != 0:
            raise JobFailed(f"The image has no {plan.language.executable}.")

    async def discard(self) -> None:
        if self._tunnel:
            await self._tunnel.close()
        if prepared := self._prepared:
            self._facilities.pool.forget_run(prepared)
            if self._save:
                prepared.on_lost = lambda _: None
                self._save.hurry()
                self._save.task.add_done_callback(lambda _: prepared.discard())
            else:
                prepared.discard()
        self._prepared = self._tunnel = self._key = self._save = self.name = None
        self._has_migrated = False

    def _offer_build(self, plan: Plan, ready: Ready, build: Build | None, requester: Requester) -> Save:
        def keep_ready(archives: tuple[str, ...]) -> None:
            project = ProjectFiles(requester.caller.name, key, archives, plan.snapshot)
            self._facilities.pool.expect_project(ready.prepared.recipe, plan.standby, project)

        key = _build_key(requester.caller.name, plan, ready.prepared.recipe)
        # The project's own commands need not work twice on the same files, so each session starts afresh.
        with_outputs = not (plan.config.build or self._has_migrated or (build and not build.can_be_saved))
        self._save = self._facilities.saver.offer(key, ready, keep_ready, with_outputs=with_outputs)
        return self._save

    def _cancel_save(self) -> None:
        if self._save:
            self._save.task.cancel()
        self._save = None

    async def _devcontainers_image(self, plan: Plan, requester: Requester) -> Image:
        described = plan.devcontainer
        if described.build:
            name = await build_image(described.build, plan.snapshot, self._facilities, requester)
        else:
            require_allowed(name := described.image or "", self._facilities.settings)
        user = None if (described.user or "").partition(":")[0] in ("root", "0") else described.user
        return await self._facilities.images.own(name, user, plan.language.toolchain, requester.progress)

    async def _open_tunnels(self, sandbox: Sandbox, plan: Plan, requester: Requester) -> dict[str, str]:
        settings, jobs = self._facilities.settings, self._facilities.jobs
        if self._tunnel:
            await self._tunnel.close()
        tunnel = self._tunnel = Tunnel(sandbox.link, jobs.dialler, requester.trail, requester.caller)
        env, self.tunnels = await self.services.connect(tunnel), {}
        for name in filter(settings.services.__contains__, plan.config.services or ()):
            inside = self.tunnels[name] = await tunnel.open_service(*split_address(settings.services[name]))
            env |= service_variables(name, inside)
        if settings.outbound_for_programs:
            env |= await jobs.connect(sandbox, tunnel) | dict.fromkeys(
                ("NO_PROXY", "no_proxy"), "localhost,127.0.0.1"
            )
            self.tunnels[""] = int(env["HTTP_PROXY"].rpartition(":")[2])
        return env


def _build_key(owner: str, plan: Plan, recipe: Recipe) -> str:
    snapshot, tools = plan.snapshot, [tool.archive for tool in recipe.tools]
    conditions = [snapshot.root, recipe.image.identity, recipe.image.hosts, recipe.dependencies, tools]
    # The runs of a flaky test vary the time zone, which makes no difference to a build.
    env = {name: value for name, value in plan.launch.env.items() if name != "TZ"}
    return build_key(owner, snapshot.name, [*conditions, env, plan.env_templates, plan.config.build])


def _launch_context(plan: Plan, sandbox: Sandbox) -> LaunchContext:
    def rooted(words: tuple[str, ...]) -> tuple[str, ...]:
        is_template = plan.launch.args_are_templates
        return tuple(word.replace(ROOT, sandbox.workspace) for word in words) if is_template else words

    entry = plan.project.entry
    return LaunchContext(
        project=replace(plan.project, entry=replace(entry, command=rooted(entry.command))),
        args=rooted(plan.launch.args),
        cwd=plan.cwd,
        has_dependencies=plan.install is not None,
        workspace=sandbox.workspace,
        home=sandbox.home,
        tools=sandbox.tools,
        runtime=tuple(sandbox.supervisor[:-1]),
        record=plan.launch.record,
    )
