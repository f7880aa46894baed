"""Runs a plan's builds in its sandbox, unless an earlier one still holds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from broker.environments.archives import digest
from broker.environments.jobs import BuildFailed, Requester
from broker.errors import LimitExceeded
from broker.languages.base import Build
from broker.link.client import SupervisorError
from broker.provisioning.launch import Plan
from broker.provisioning.prepared import Ready
from broker.sandboxes.spawned import run_to_end
from broker.tasks import within

_LARGEST_RESULT = 512 * 1024
_LONGEST_REFUSAL = 2000
_EDITS = "build-edits"


@dataclass(frozen=True)
class Builder:
    plan: Plan
    ready: Ready
    requester: Requester
    seconds: float

    async def review(self, build: Build | None, *, is_trusted: bool) -> str | None:
        """Removes what may be stale. Returns the build's result, if it need not run again.

        With `is_trusted`, the outputs are of the project's own commands, which say what an edit calls for.
        """
        request = build and digest([build.steps, dict(build.env), self.plan.project.folder])
        follows = None if is_trusted else build.follows if build else ()
        reply = await self.ready.sandbox.link.request(
            "review_build",
            request=request,
            follows=follows,
            ignores=build.ignores if build else (),
            edits=_EDITS,
        )
        result = reply.header["result"]
        return None if result is None else str(result)

    async def migrate(self, script: str) -> str | None:
        """Gives a new database its tables. Returns a note if that fails."""
        output = bytearray()
        try:
            await self.run(Build((script,)), output.extend)
        except BuildFailed:
            last = output.decode(errors="replace").strip().rpartition("\n")[2][:300]
            return f"the database has no tables, since `{script}` failed: {last}"
        return None

    async def run_for_language(self, build: Build, on_output: Callable[[bytes], None]) -> str:
        sandbox = self.ready.sandbox
        env = {**build.env, "BUILD_RESULT": await sandbox.write_scratch("build-result", [b""])}
        # The project's own commands may have changed any file.
        if not self.plan.config.build:
            env["BUILD_EDITS"] = f"{sandbox.scratch}/{_EDITS}"
        return await self.run(replace(build, env=env), on_output) or ""

    async def run(self, build: Build, on_output: Callable[[bytes], None]) -> str | None:
        """Returns what it wrote to $BUILD_RESULT, if it has that."""
        plan, ready, requester = self.plan, self.ready, self.requester
        script, link, result = "\n".join(build.steps), ready.sandbox.link, None
        requester.progress("building")
        # A build script that fails for a reason other than a compiler error writes the reason here.
        refusal = await ready.sandbox.write_scratch("build-refusal", [b""])
        env = {**build.env, **ready.variables.values, "BUILD_REFUSAL": refusal}
        argv, cwd = ["/bin/sh", "-ec", script], ready.context.absolute(plan.project.folder)
        async with requester.trail.attempt(requester.caller, "build", script):
            await link.request("begin_build")
            was_cut_short = True
            try:
                ended = await within(
                    self.seconds, run_to_end(link, argv, cwd, env, on_output, plan.env_templates)
                )
                # A shell gives a killed command's signal as 128 and its number.
                was_cut_short = ended.code is None or ended.code > 128
                if ended.code == 0 and "BUILD_RESULT" in build.env:
                    result = await self._read(build.env["BUILD_RESULT"])
            except TimeoutError:
                raise LimitExceeded(
                    f"the build took over {self.seconds:g} s (BROKER_INSTALL_SECONDS)"
                ) from None
            finally:
                await ready.prepared.kill_processes()
                with suppress(SupervisorError):  # the next run then builds from scratch
                    await link.request("end_build", result=result, was_cut_short=was_cut_short)
            if ended.code != 0:
                said = " ".join((await self._read(refusal)).split())[:_LONGEST_REFUSAL]
                raise BuildFailed(said or f"the build ended {ended}")
        return result

    async def _read(self, path: str) -> str:
        return (
            (await self.ready.sandbox.read_file(path, _LARGEST_RESULT) or b"")
            .decode(errors="replace")
            .strip()
        )
