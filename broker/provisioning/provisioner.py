"""A session's sandbox, and what must be in it before a run: image, dependencies, files, services, build."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from broker.environments.dependencies import InstallSource
from broker.environments.jobs import BuildFailed, JobFailed, Requester
from broker.environments.permissions import is_allowed, require_allowed
from broker.environments.tools import Fetched, Tool
from broker.errors import BrokerError, Forbidden, InvalidRequest, LimitExceeded
from broker.languages.base import Build, LaunchContext
from broker.link.client import SupervisorError
from broker.outbound.tunnel import Tunnel
from broker.provisioning.dockerfiles import build_image
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Plan
from broker.provisioning.prepared import PreparedSandbox, Recipe, Variables
from broker.provisioning.services import Services, host_names, service_variables
from broker.sandboxes.backend import Image
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import run_to_end
from broker.settings.kinds import split_address
from broker.tasks import within
from broker.workspaces import history
from broker.workspaces.launch_json import ROOT
from broker.workspaces.manifest import Manifest
from broker.workspaces.names import CONFIG_FILE
from broker.workspaces.snapshot import Snapshot
from broker.workspaces.transfer import entries_of, send_changes, undo_run

_LARGEST_BUILD_RESULT = 512 * 1024
_LONGEST_REFUSAL = 2000

# An adopted sandbox's contents are unknown. This matches no real recipe, so a restart makes a new one.
_UNKNOWN = Recipe(Image("", ""))


@dataclass(frozen=True)
class Ready:
    prepared: PreparedSandbox
    sandbox: Sandbox
    variables: Variables
    context: LaunchContext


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
        self._sent: Manifest = {}
        self._tunnel: Tunnel | None = None
        self.services = Services(facilities)
        # What the last build was made from, and its result.
        self._built: tuple[object, str] | None = None
        # The project's own build commands at the last build.
        self._own_build: list[str] = []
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
        image = await images.with_packages(image, packages, requester.progress) if packages else image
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
            await _restore_history(installer, snapshot, history.SETTLE)

        snapshot, owner = plan.snapshot, requester.caller.name
        if plan.install is None:
            return Recipe(image, owner=owner if image.is_foreign else None, tools=tools)
        source = InstallSource(repr((snapshot.name, snapshot.root, snapshot.folder)), snapshot, copy_to)
        tidying = (f'cd "$WORKSPACE" && {history.REMOVE}',) if history.PACK in snapshot.files else ()
        install = replace(plan.install, steps=plan.install.steps + tidying, tools=tools)
        installed = await self._facilities.dependencies.ensure(requester, image, install, source)
        return Recipe(image, installed.archive, install.path, owner, installed.changed, tools)

    async def prepare(self, plan: Plan, recipe: Recipe, requester: Requester) -> Ready:
        pool, wanted = self._facilities.pool, entries_of(plan.snapshot, less=recipe.changed)
        requester.progress("starting the sandbox")
        if self._prepared is None or not await self._can_be_reused(self._prepared, plan, recipe, wanted):
            await self.discard()
            self._prepared = await pool.claim(recipe, plan.standby)
        prepared = self._prepared
        self.name = prepared.name
        pool.forget_run(prepared)
        prepared.on_lost, prepared.on_progress = self._on_lost, requester.progress
        try:
            sandbox = await prepared.sandbox()
        except BrokerError:
            await self.discard()
            raise
        requester.progress("copying the workspace")
        await send_changes(sandbox, plan.snapshot, wanted, self._sent)
        await _restore_history(sandbox, plan.snapshot)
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

    async def _can_be_reused(
        self, prepared: PreparedSandbox, plan: Plan, recipe: Recipe, wanted: Manifest
    ) -> bool:
        """Also undoes the last run's changes to the project's files, if the sandbox can be reused."""
        if prepared.is_lost or prepared.recipe != recipe:
            return False
        if not self._sent:
            return True
        is_same_build = plan.config.build == self._own_build
        is_still_built = await undo_run(
            await prepared.sandbox(), wanted, self._sent, keeps_built=is_same_build
        )
        if not is_still_built:
            self._built = None
        return is_still_built is not None

    async def reach(self, lease: int) -> Sandbox:
        """Opens a new link to the sandbox called `self.name`."""
        assert self.name
        await self.release()
        facilities = self._facilities
        self._prepared = PreparedSandbox(
            self.name, _UNKNOWN, facilities.sandboxes, facilities.archives, lease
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
            sandbox.link, self._facilities.jobs.policy, requester.trail, requester.caller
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
        prepared, tunnel = self._prepared, self._tunnel
        self._prepared = self._tunnel = None
        if prepared:
            self._facilities.pool.forget_run(prepared)
            await prepared.release()
        if tunnel:
            await tunnel.close()

    def expect_next_run(self, owner: str, plan: Plan, ready: Ready) -> None:
        """Asks the pool for a standby, since the same program is likely to run again after an edit."""
        standby = plan.standby
        # The project's own build may install packages, which a standby started earlier would miss.
        if standby and not plan.config.build and not ready.prepared.is_lost:
            prepare = partial(ready.prepared.stand_by, standby, ready.variables, plan.cwd)
            self._facilities.pool.expect_run(owner, ready.prepared, prepare)

    async def build(
        self, plan: Plan, ready: Ready, requester: Requester, on_output: Callable[[bytes], None]
    ) -> Ready:
        """Runs the project's build commands, then the language's build unless its inputs are unchanged."""
        self._own_build = plan.config.build
        if plan.config.build:
            await ready.prepared.dismiss_standby()
            await self._run_build(Build(tuple(plan.config.build)), plan, ready, requester, on_output)
        build = await asyncio.to_thread(plan.language.build, ready.context)
        if build is None:
            return ready
        inputs = (build, plan.snapshot.files, plan.env_templates)
        if plan.config.build or self._built is None or self._built[0] != inputs:
            self._built = None
            result = await ready.sandbox.write_scratch("build-result", [b""])
            with_result = replace(build, env={**build.env, "BUILD_RESULT": result})
            await self._run_build(with_result, plan, ready, requester, on_output)
            built = await ready.sandbox.read_file(result, _LARGEST_BUILD_RESULT) or b""
            self._built = inputs, built.decode(errors="replace").strip()
        return replace(ready, context=replace(ready.context, built=self._built[1]))

    async def require_language(self, plan: Plan, ready: Ready) -> None:
        check = ["/bin/sh", "-c", 'command -v "$0"', plan.language.executable]
        if (
            await run_to_end(ready.sandbox.link, check, "/", ready.variables.values, lambda _: None)
        ).code != 0:
            raise JobFailed(f"The image has no {plan.language.executable}.")

    async def migrate(
        self, plan: Plan, ready: Ready, requester: Requester, note: Callable[[str], None]
    ) -> None:
        """Gives a new database its tables, unless the project has its own `build` for that."""
        if not self.services.needs_tables or plan.config.build:
            return
        output = bytearray()
        try:
            if script := await asyncio.to_thread(plan.language.migrate, plan.project):
                await self._run_build(Build((script,)), plan, ready, requester, output.extend)
            self.services.needs_tables = False
        except BuildFailed:
            last = output.decode(errors="replace").strip().rpartition("\n")[2][:300]
            note(f"the database has no tables, since `{script}` failed: {last}")

    async def _run_build(
        self, build: Build, plan: Plan, ready: Ready, requester: Requester, on_output: Callable[[bytes], None]
    ) -> None:
        script, limit = "\n".join(build.steps), self._facilities.settings.install_seconds
        requester.progress("building")
        # A build script that fails for a reason other than a compiler error writes the reason here.
        refusal = await ready.sandbox.write_scratch("build-refusal", [b""])
        env = {**build.env, **ready.variables.values, "BUILD_REFUSAL": refusal}
        cwd = ready.context.absolute(plan.project.folder)
        async with requester.trail.attempt(requester.caller, "build", script):
            running = run_to_end(
                ready.sandbox.link, ["/bin/sh", "-ec", script], cwd, env, on_output, plan.env_templates
            )
            try:
                ended = await within(limit, running)
            except TimeoutError:
                raise LimitExceeded(f"the build took over {limit:g} s (BROKER_INSTALL_SECONDS)") from None
            finally:
                await ready.prepared.kill_processes()
                with suppress(SupervisorError):  # the next run then builds from scratch
                    await ready.sandbox.link.request("note_built")
            if ended.code != 0:
                reason = await ready.sandbox.read_file(refusal, _LARGEST_BUILD_RESULT) or b""
                said = " ".join(reason.decode(errors="replace").split())[:_LONGEST_REFUSAL]
                raise BuildFailed(said or f"the build ended {ended}")

    async def discard(self) -> None:
        if self._tunnel:
            await self._tunnel.close()
        if self._prepared:
            self._facilities.pool.forget_run(self._prepared)
            self._prepared.discard()
        self._prepared = self._tunnel = self._built = self.name = None
        self._sent = {}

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
        tunnel = self._tunnel = Tunnel(sandbox.link, jobs.policy, requester.trail, requester.caller)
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


async def _restore_history(sandbox: Sandbox, snapshot: Snapshot, then: str = "") -> None:
    """If this fails, so does the build's own call of git, which says why."""
    if history.PACK in snapshot.files:
        await run_to_end(
            sandbox.link, ["/bin/sh", "-ec", history.RESTORE + then], sandbox.workspace, {}, lambda _: None
        )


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
    )
