"""A session's sandbox, and what must be in it before a run: image, dependencies, files, services, build."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

from broker.environments.dependencies import Source
from broker.environments.jobs import ErrandFailed, Sponsor
from broker.errors import BrokerError, Forbidden, InvalidRequest, LimitExceeded
from broker.languages.base import Build, Situation
from broker.link.client import SupervisorError
from broker.outbound.tunnel import Tunnel
from broker.plain import Plain
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Plan
from broker.provisioning.prepared import Berth, Recipe, Variables
from broker.sandboxes.backend import Image
from broker.sandboxes.sandbox import Sandbox
from broker.sandboxes.spawned import run_to_end
from broker.settings import Settings
from broker.tasks import within
from broker.workspaces.launch_json import ROOT
from broker.workspaces.manifest import Manifest
from broker.workspaces.names import CONFIG_FILE
from broker.workspaces.transfer import entries_of, send_changes, undo_run

_LARGEST_BUILD_RESULT = 512 * 1024
_LONGEST_REFUSAL = 2000

# Equal to no other, since it is not known what is in a sandbox that was taken up. A restart makes a new one.
_UNKNOWN = Recipe(Image("", ""))


@dataclass(frozen=True)
class Ready:
    berth: Berth
    sandbox: Sandbox
    variables: Variables
    situation: Situation


class Workbench:
    def __init__(self, facilities: Facilities, on_lost: Callable[[str], None]) -> None:
        self._facilities = facilities
        self._on_lost = on_lost
        self._berth: Berth | None = None
        self._sent: Manifest = {}
        self._tunnel: Tunnel | None = None
        # What the last build was made from, and its result.
        self._built: tuple[object, str] | None = None
        # The project's own commands, as they were then.
        self._own_build: list[str] = []
        # Its sandbox's name, even before that has been reached.
        self.name: str | None = None
        # The port in the sandbox of each service, and under "" that of the proxy.
        self.ways_out: dict[str, int] = {}

    @property
    def sandbox_patience(self) -> float:
        """For how many seconds a sandbox that cannot be reached may still be there."""
        return self._facilities.settings.sandbox_silence_seconds

    async def choose_image(self, plan: Plan, sponsor: Sponsor, note: Callable[[str], None]) -> Image:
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
            image = await self._own_image(named, None, plan, sponsor)
        elif plan.devcontainer.image:
            # It was written for an editor, and the caller did not ask for it: the run can do without.
            try:
                image = await self._own_image(plan.devcontainer.image, plan.devcontainer.user, plan, sponsor)
            except (Forbidden, InvalidRequest) as error:
                note(f"devcontainer.json's image was passed over. {error}")
        image = image or await images.builtin(plan.language.toolchain, sponsor.progress)
        return await images.with_packages(image, packages, sponsor.progress) if packages else image

    async def install(self, plan: Plan, image: Image, sponsor: Sponsor) -> Recipe:
        async def copy_to(installer: Sandbox) -> None:
            await send_changes(installer, snapshot, entries_of(snapshot), {})

        snapshot, owner = plan.snapshot, sponsor.caller.name
        if plan.install is None:
            return Recipe(image, owner=owner if image.is_foreign else None)
        source = Source(repr((snapshot.name, snapshot.root, snapshot.folder)), snapshot, copy_to)
        installed = await self._facilities.dependencies.ensure(sponsor, image, plan.install, source)
        return Recipe(image, installed.archive, plan.install.path, owner, installed.changed)

    async def prepare(self, plan: Plan, recipe: Recipe, sponsor: Sponsor) -> Ready:
        pool, wanted = self._facilities.pool, entries_of(plan.snapshot, less=recipe.changed)
        sponsor.progress("starting the sandbox")
        if self._berth is None or not await self._can_be_reused(self._berth, plan, recipe, wanted):
            await self.discard()
            self._berth = await pool.claim(recipe, plan.standby)
        berth = self._berth
        self.name = berth.name
        pool.forget_run(berth)
        berth.on_lost, berth.on_progress = self._on_lost, sponsor.progress
        try:
            sandbox = await berth.sandbox()
        except BrokerError:
            await self.discard()
            raise
        sponsor.progress("copying the workspace")
        await send_changes(sandbox, plan.snapshot, wanted, self._sent)
        env = {
            **berth.variables(sandbox),
            **await self._open_ways_out(sandbox, plan, sponsor),
            **{name: value for name, value in plan.launch.env.items() if value is not None},
        }
        for name, value in plan.env_templates:
            sponsor.trail.redactor.notice_setting(name, value or "")
        return Ready(berth, sandbox, Variables(env, plan.env_templates), _situation(plan, sandbox))

    async def _can_be_reused(self, berth: Berth, plan: Plan, recipe: Recipe, wanted: Manifest) -> bool:
        """If so, what the last run did to the project's files has been undone."""
        if berth.is_lost or berth.recipe != recipe:
            return False
        if not self._sent:
            return True
        is_same_build = plan.config.build == self._own_build
        is_still_built = await undo_run(await berth.sandbox(), wanted, self._sent, keeps_built=is_same_build)
        if not is_still_built:
            self._built = None
        return is_still_built is not None

    async def reach(self, lease: int) -> Sandbox:
        """A new link to the sandbox that it names."""
        assert self.name
        await self.release()
        facilities = self._facilities
        self._berth = Berth(self.name, _UNKNOWN, facilities.fleet, facilities.dependencies, lease)
        return await self._berth.sandbox()

    async def take_up(self, plan: Plan, ways_out: Plain, streams: list[str], sponsor: Sponsor) -> Ready:
        """The ways out open again on the same ports. What was connected through them is not."""
        assert self._berth
        settings, sandbox = self._facilities.settings, await self._berth.sandbox()
        self._berth.on_lost = self._on_lost
        for listener in set(ways_out["listeners"]) & set(streams):
            sandbox.link.close_stream(listener)
        tunnel = self._tunnel = Tunnel(
            sandbox.link, self._facilities.errands.policy, sponsor.trail, sponsor.caller
        )
        self.ways_out = ways_out["ports"]
        for name, inside in self.ways_out.items():
            if name in settings.services:
                await tunnel.open_service(*_address(settings.services[name]), inside)
            elif not name and settings.outbound_for_programs:
                await tunnel.open_proxy(inside)
        return Ready(self._berth, sandbox, Variables({}), _situation(plan, sandbox))

    def remember_ways_out(self) -> Plain:
        return {
            "ports": dict(self.ways_out),
            "listeners": list(self._tunnel.listeners) if self._tunnel else [],
        }

    async def release(self) -> None:
        """Let go of the sandbox, and leave it running."""
        berth, tunnel = self._berth, self._tunnel
        self._berth = self._tunnel = None
        if berth:
            self._facilities.pool.forget_run(berth)
            await berth.release()
        if tunnel:
            await tunnel.close()

    def expect_next_run(self, owner: str, plan: Plan, ready: Ready) -> None:
        """It is most likely the same again, after an edit."""
        standby = plan.standby
        # The project's own build may install into the interpreter, so none is kept across it.
        if standby and not plan.config.build and not ready.berth.is_lost:
            prepare = partial(ready.berth.stand_by, standby, ready.variables, plan.cwd)
            self._facilities.pool.expect_run(owner, ready.berth, prepare)

    async def build(
        self, plan: Plan, ready: Ready, sponsor: Sponsor, on_output: Callable[[bytes], None]
    ) -> Ready:
        """The project's own commands, and then the language's, unless nothing has changed since it ran."""
        self._own_build = plan.config.build
        if plan.config.build:
            await ready.berth.dismiss_standby()
            await self._run_build(Build(tuple(plan.config.build)), plan, ready, sponsor, on_output)
        build = await asyncio.to_thread(plan.language.build, ready.situation)
        if build is None:
            return ready
        inputs = (build, plan.snapshot.files, plan.env_templates)
        if plan.config.build or self._built is None or self._built[0] != inputs:
            self._built = None
            result = await ready.sandbox.write_scratch("build-result", [b""])
            told = replace(build, env={**build.env, "BUILD_RESULT": result})
            await self._run_build(told, plan, ready, sponsor, on_output)
            built = await ready.sandbox.read_file(result, _LARGEST_BUILD_RESULT) or b""
            self._built = inputs, built.decode(errors="replace").strip()
        return replace(ready, situation=replace(ready.situation, built=self._built[1]))

    async def _run_build(
        self, build: Build, plan: Plan, ready: Ready, sponsor: Sponsor, on_output: Callable[[bytes], None]
    ) -> None:
        script, limit = "\n".join(build.steps), self._facilities.settings.install_seconds
        sponsor.progress("building")
        # A script writes here why there is nothing to run, when no compiler has failed.
        refusal = await ready.sandbox.write_scratch("build-refusal", [b""])
        env = {**build.env, **ready.variables.values, "BUILD_REFUSAL": refusal}
        cwd = ready.situation.absolute(plan.project.folder)
        async with sponsor.trail.attempt(sponsor.caller, "build", script):
            running = run_to_end(
                ready.sandbox.link, ["/bin/sh", "-ec", script], cwd, env, on_output, plan.env_templates
            )
            try:
                ended = await within(limit, running)
            except TimeoutError:
                raise LimitExceeded(f"the build took over {limit:g} s (BROKER_INSTALL_SECONDS)") from None
            finally:
                await ready.berth.kill_processes()
                with suppress(SupervisorError):  # the next run then builds from nothing
                    await ready.sandbox.link.request("note_built")
            if ended.code != 0:
                reason = await ready.sandbox.read_file(refusal, _LARGEST_BUILD_RESULT) or b""
                said = " ".join(reason.decode(errors="replace").split())[:_LONGEST_REFUSAL]
                raise ErrandFailed(said or f"the build ended {ended}")

    async def discard(self) -> None:
        if self._tunnel:
            await self._tunnel.close()
        if self._berth:
            self._facilities.pool.forget_run(self._berth)
            self._berth.discard()
        self._berth = self._tunnel = self._built = self.name = None
        self._sent = {}

    async def _own_image(self, name: str, user: str | None, plan: Plan, sponsor: Sponsor) -> Image:
        settings = self._facilities.settings
        patterns = settings.allowed_images
        if not _is_allowed(
            None if patterns is None else any(fnmatchcase(name, each) for each in patterns), settings
        ):
            allowed = ", ".join(patterns or []) or "none"
            raise Forbidden(
                f"This broker does not allow the image {name}. BROKER_ALLOWED_IMAGES has: {allowed}."
            )
        is_root = user is not None and user.partition(":")[0] in ("root", "0")
        return await self._facilities.images.own(
            name, None if is_root else user, plan.language.toolchain, sponsor.progress
        )

    async def _open_ways_out(self, sandbox: Sandbox, plan: Plan, sponsor: Sponsor) -> dict[str, str]:
        settings, errands = self._facilities.settings, self._facilities.errands
        if self._tunnel:
            await self._tunnel.close()
        tunnel = self._tunnel = Tunnel(sandbox.link, errands.policy, sponsor.trail, sponsor.caller)
        env: dict[str, str] = {}
        self.ways_out = {}
        for name in plan.config.services:
            prefix = "SERVICE_" + re.sub(r"\W", "_", name).upper()
            inside = self.ways_out[name] = await tunnel.open_service(*_address(settings.services[name]))
            env |= {f"{prefix}_HOST": "127.0.0.1", f"{prefix}_PORT": str(inside)}
        if settings.outbound_for_programs:
            env |= await errands.connect(sandbox, tunnel) | dict.fromkeys(
                ("NO_PROXY", "no_proxy"), "localhost,127.0.0.1"
            )
            self.ways_out[""] = int(env["HTTP_PROXY"].rpartition(":")[2])
        return env


def _address(service: str) -> tuple[str, int]:
    host, _, port = service.rpartition(":")
    return host.strip("[]"), int(port)


def _situation(plan: Plan, sandbox: Sandbox) -> Situation:
    def rooted(words: tuple[str, ...]) -> tuple[str, ...]:
        is_template = plan.launch.args_are_templates
        return tuple(each.replace(ROOT, sandbox.workspace) for each in words) if is_template else words

    entry = plan.project.entry
    return Situation(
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
