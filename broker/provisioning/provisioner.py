"""A session's sandbox, and what must be in it before a run: image, dependencies, files, services, build."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

from broker.environments.dependencies import InstallSource
from broker.environments.jobs import JobFailed, Requester
from broker.errors import BrokerError, Forbidden, InvalidRequest, LimitExceeded
from broker.languages.base import Build, LaunchContext
from broker.link.client import SupervisorError
from broker.outbound.tunnel import Tunnel
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Plan
from broker.provisioning.prepared import PreparedSandbox, Recipe, Variables
from broker.sandboxes.backend import Image
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import run_to_end
from broker.settings import Settings
from broker.settings.kinds import split_address
from broker.tasks import within
from broker.workspaces.launch_json import ROOT
from broker.workspaces.manifest import Manifest
from broker.workspaces.names import CONFIG_FILE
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


class Provisioner:
    def __init__(self, facilities: Facilities, on_lost: Callable[[str], None]) -> None:
        self._facilities = facilities
        self._on_lost = on_lost
        self._prepared: PreparedSandbox | None = None
        self._sent: Manifest = {}
        self._tunnel: Tunnel | None = None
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
        for name in set(plan.config.services) - settings.services.keys():
            offered = ", ".join(settings.services) or "none"
            raise Forbidden(
                f"{CONFIG_FILE} asks for the service {name}. This broker offers {offered} (BROKER_SERVICES)."
            )
        packages = plan.config.system_packages
        if packages and not _is_allowed(settings.allow_system_packages, settings):
            raise Forbidden(
                "This broker does not install `system_packages` (BROKER_ALLOW_SYSTEM_PACKAGES). "
                "Name an `image` that has them."
            )
        if packages and settings.backend == "process":
            note("the process backend does not install `system_packages`")
        image = None
        if named := plan.launch.image or plan.config.image:
            image = await self._own_image(named, None, plan, requester)
        elif plan.devcontainer.image:
            # The caller did not ask for the devcontainer's image, so the run can do without it.
            try:
                image = await self._own_image(
                    plan.devcontainer.image, plan.devcontainer.user, plan, requester
                )
            except (Forbidden, InvalidRequest) as error:
                note(f"devcontainer.json's image was passed over. {error}")
        image = image or await images.builtin(plan.language.toolchain, requester.progress)
        return await images.with_packages(image, packages, requester.progress) if packages else image

    async def install(self, plan: Plan, image: Image, requester: Requester) -> Recipe:
        async def copy_to(installer: Sandbox) -> None:
            await send_changes(installer, snapshot, entries_of(snapshot), {})

        snapshot, owner = plan.snapshot, requester.caller.name
        if plan.install is None:
            return Recipe(image, owner=owner if image.is_foreign else None)
        source = InstallSource(repr((snapshot.name, snapshot.root, snapshot.folder)), snapshot, copy_to)
        installed = await self._facilities.dependencies.ensure(requester, image, plan.install, source)
        return Recipe(image, installed.archive, plan.install.path, owner, installed.changed)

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
        env = {
            **prepared.variables(sandbox),
            **await self._open_tunnels(sandbox, plan, requester),
            **{name: value for name, value in plan.launch.env.items() if value is not None},
        }
        for name, value in plan.env_templates:
            requester.trail.redactor.notice_setting(name, value or "")
        return Ready(prepared, sandbox, Variables(env, plan.env_templates), _launch_context(plan, sandbox))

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
            self.name, _UNKNOWN, facilities.sandboxes, facilities.dependencies, lease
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
        self.tunnels = tunnels.ports
        for name, inside in self.tunnels.items():
            if name in settings.services:
                await tunnel.open_service(*split_address(settings.services[name]), inside)
            elif not name and settings.outbound_for_programs:
                await tunnel.open_proxy(inside)
        return Ready(self._prepared, sandbox, Variables({}), _launch_context(plan, sandbox))

    @property
    def open_tunnels(self) -> OpenTunnels:
        return OpenTunnels(self.tunnels, list(self._tunnel.listeners) if self._tunnel else [])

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
                raise JobFailed(said or f"the build ended {ended}")

    async def discard(self) -> None:
        if self._tunnel:
            await self._tunnel.close()
        if self._prepared:
            self._facilities.pool.forget_run(self._prepared)
            self._prepared.discard()
        self._prepared = self._tunnel = self._built = self.name = None
        self._sent = {}

    async def _own_image(self, name: str, user: str | None, plan: Plan, requester: Requester) -> Image:
        settings = self._facilities.settings
        patterns = settings.allowed_images
        if not _is_allowed(
            None if patterns is None else any(fnmatchcase(name, pattern) for pattern in patterns), settings
        ):
            allowed = ", ".join(patterns or []) or "none"
            raise Forbidden(
                f"This broker does not allow the image {name}. BROKER_ALLOWED_IMAGES has: {allowed}."
            )
        is_root = user is not None and user.partition(":")[0] in ("root", "0")
        return await self._facilities.images.own(
            name, None if is_root else user, plan.language.toolchain, requester.progress
        )

    async def _open_tunnels(self, sandbox: Sandbox, plan: Plan, requester: Requester) -> dict[str, str]:
        settings, jobs = self._facilities.settings, self._facilities.jobs
        if self._tunnel:
            await self._tunnel.close()
        tunnel = self._tunnel = Tunnel(sandbox.link, jobs.policy, requester.trail, requester.caller)
        env: dict[str, str] = {}
        self.tunnels = {}
        for name in plan.config.services:
            prefix = "SERVICE_" + re.sub(r"\W", "_", name).upper()
            inside = self.tunnels[name] = await tunnel.open_service(*split_address(settings.services[name]))
            env |= {f"{prefix}_HOST": "127.0.0.1", f"{prefix}_PORT": str(inside)}
        if settings.outbound_for_programs:
            env |= await jobs.connect(sandbox, tunnel) | dict.fromkeys(
                ("NO_PROXY", "no_proxy"), "localhost,127.0.0.1"
            )
            self.tunnels[""] = int(env["HTTP_PROXY"].rpartition(":")[2])
        return env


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


def _is_allowed(operators_choice: bool | None, settings: Settings) -> bool:
    return settings.is_personal if operators_choice is None else operators_choice
