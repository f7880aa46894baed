"""A session whose program is somebody's running service, and must never be left stopped.

However the session ends, the debugger must detach. So a detach message is registered beforehand with whoever
holds its connection: the supervisor for an adapter in the sandbox, a proxy process for a debug server. They
send it when the broker asks, and also if the broker dies or falls silent.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from broker.adapters.attaching import Remote
from broker.audit.chain import Entry, Outcome
from broker.auth.identity import Caller
from broker.controller.run import Run
from broker.errors import BrokerError, InvalidRequest
from broker.languages.base import AttachMethod, AttachTarget
from broker.link.client import Link
from broker.outbound.allowlist import Server, allowed_server
from broker.outbound.debug_server import DebugServer, resend_detach_message
from broker.outbound.tunnel import Tunnel
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Launch, Plan
from broker.provisioning.prepared import Ready, Recipe
from broker.run.state import Exited, Failed
from broker.session.attach.permissions import permit
from broker.session.attach.planning import attach_method, make_plan
from broker.session.attach.processes import choose
from broker.session.session import Client, History, Session
from broker.tasks import Tasks, within
from broker.workspaces.paths import Paths

_BEAT_SECONDS = 0.5
_BEATS_A_PING = 2


class AttachedSession(Session):
    outlives_broker = False

    def __init__(
        self, id: str, owner: Caller, client: Client, launch: Launch, facilities: Facilities, history: History
    ) -> None:
        super().__init__(id, owner, client, launch, facilities, history)
        assert launch.attachment
        self.attachment = launch.attachment
        self._link: Link | None = None
        self._debug_server: DebugServer | None = None
        self._tunnel: Tunnel | None = None
        self._saved_steps = list(history.rescue)
        self._was_adopted = False
        self._ended_by: str | None = None
        # These are kept apart from `_tasks`, so that `close` does not cancel a detach.
        self._detach_tasks = Tasks()
        self._detaching: asyncio.Task[bool] | None = None

    @property
    def history(self) -> History:
        message = self._debug_server.detach_message if self._debug_server and not self._detaching else None
        steps = (*message.greeting, *message.steps) if message and message.greeting else ()
        return replace(super().history, rescue=steps)

    def adopt(self, sandbox: str | None, lease: int) -> None:
        """Does not take over the old sandbox, which the reconciler removes."""
        self._was_adopted = True

    def recover(self, cause: str) -> None:
        self.on_expired(f"{cause}, so {self._outcome}")

    def restart(self, launch: Launch) -> None:
        raise InvalidRequest(
            f"{self.id} is attached to {self.attachment}, which the broker did not start, so it cannot be "
            "restarted or recorded. Call stop_debugging, then attach again or use start_debugging."
        )

    async def attached(self, seconds: float) -> None:
        """Waits only until attached, since a service reaches a breakpoint after the caller's next action."""
        unready = ("starting", "running") if self.attachment.kind == "core_file" else ("starting",)
        with suppress(TimeoutError):
            await within(seconds, self.run.wait_while(*unready))

    async def detach(self, by: str | None) -> str:
        self._ended_by = by
        if await self._detach():
            return f"(the session only); {self._outcome}"
        return "(the session only), but its debugger did not confirm the detach: check the program"

    async def leave(self) -> None:
        self.run.end(Exited(f"because another broker took over, so {self._outcome}"))
        await self.close()

    async def close(self) -> None:
        await self._detach()
        await super().close()

    @property
    def _outcome(self) -> str:
        is_core = self.attachment.kind == "core_file"
        return "the core file was closed" if is_core else "the program was detached and left running"

    def _on_sandbox_lost(self, reason: str) -> None:
        if self.run.is_over:
            return
        if self.attachment.kind in ("container", "pod"):
            self.on_expired(
                f"its sidecar was lost ({reason}), as it is when the {self.attachment.kind} stops"
            )
        else:
            self.recover(f"the link to its sandbox was lost ({reason})")

    async def _prepare_and_launch(self, run: Run) -> None:
        launch, wanted = run.launch, self.attachment
        snapshot = await launch.workspace.snapshot(self._requester(run), launch.named_files)
        plan = await asyncio.to_thread(make_plan, launch, wanted, snapshot, self._first_breakpoints)
        method = attach_method(wanted, plan.language)
        image = await self._facilities.images.builtin(
            method.toolchain or plan.language.toolchain, run.progress
        )
        # Permission is checked again, since building an image can take minutes.
        allowed = await permit(self._facilities, launch.workspace.name, wanted)
        about = {"target": str(wanted), "workspace": launch.workspace.name, "language": plan.language.name}
        if isinstance(allowed, Server):
            about["addresses"] = " ".join(allowed.addresses)
        elif allowed:
            image, about["id"] = replace(image, beside=allowed.id), allowed.id
        run.progress("waiting for other starts")
        async with self._admission.turn(self.owner.name):
            record = await self.trail.announce(self.owner, "attach", str(wanted), **about)
            try:
                ready = await self._provisioner.prepare(plan, Recipe(image), self._requester(run))
                await self._attach(run, plan, ready, method, allowed if isinstance(allowed, Server) else None)
                await run.wait_while("starting")
            finally:
                self.trail.conclude(
                    self.owner, record, "ok" if run.status in ("running", "paused") else "error"
                )
        self.on_launched()

    async def _attach(
        self, run: Run, plan: Plan, ready: Ready, method: AttachMethod, server: Server | None
    ) -> None:
        if run.is_over:
            return
        link = self._link = ready.sandbox.link
        self._tasks.spawn(self._watch(run, link))
        await link.request("exit_with_link", seconds=self._settings.attach_silence_seconds)
        target = await self._find_target(run, plan, ready, method, server)
        language = replace(
            plan.language, adapter=method.adapter(target.remote), plan=partial(method.start, target)
        )
        await self._launch(run, replace(plan, language=language), ready)

    async def _find_target(
        self, run: Run, plan: Plan, ready: Ready, method: AttachMethod, server: Server | None
    ) -> AttachTarget:
        wanted, entry, place = self.attachment, plan.project.entry.path, ready.context.absolute
        target = AttachTarget(Remote(plan.snapshot.files, lambda _: None), program=entry and place(entry))
        if wanted.kind == "core_file":
            return replace(target, core_file=place(Paths(plan.snapshot).file(wanted.name).path))
        if wanted.kind == "pid":
            return replace(target, pid=wanted.pid or 0)
        if server is None:
            seen = (await ready.sandbox.link.request("other_processes")).header["processes"]
            return replace(target, pid=choose(wanted, {int(pid): str(name) for pid, name in seen}))
        seconds = self._settings.attach_silence_seconds
        debug_server = self._debug_server = DebugServer(server, seconds, lambda why: run.end(Failed(why)))
        debug_server.set_detach_message(method.detach_message)
        self._tunnel = Tunnel(ready.sandbox.link, self._facilities.jobs.dialler, self.trail, self.owner)
        port = await self._tunnel.open_to(server.name, debug_server.dial)
        return replace(target, remote=Remote(plan.snapshot.files, debug_server.set_detach_message), port=port)

    async def _watch(self, run: Run, link: Link) -> None:
        """Sends heartbeats, and detaches from a program that was left paused for too long."""
        limit, moved, beats = self._settings.attach_pause_seconds, time.monotonic(), 0
        while not run.is_over:
            if self._debug_server:
                self._debug_server.beat()
            if (beats := beats + 1) % _BEATS_A_PING == 0:
                link.beat()
            if run.status != "paused" or self.calls or self.attachment.kind == "core_file":
                moved = time.monotonic()
            elif time.monotonic() - max(moved, self.last_used) > limit:
                self.recover(f"it was paused for {limit:g} s with no call (BROKER_ATTACH_PAUSE_SECONDS)")
                return
            await asyncio.sleep(_BEAT_SECONDS)
        await self._detach()

    async def _detach(self) -> bool:
        """Detaches after the run has ended. Returns whether the debugger confirmed the detach."""
        self._detaching = self._detaching or self._detach_tasks.spawn(self._detach_now())
        return await asyncio.shield(self._detaching)

    async def _detach_now(self) -> bool:
        if self._link is None and not self._was_adopted:
            return True
        is_confirmed = False
        if self._debug_server and self._tunnel:
            is_confirmed = await self._debug_server.detach()
            await self._tunnel.close()
        elif self._link:
            with suppress(BrokerError):
                is_confirmed = bool((await self._link.request("detach")).header["is_confirmed"])
        elif self._saved_steps:
            with suppress(BrokerError):
                workspace = self.run.launch.workspace.name
                server = await allowed_server(self._settings, workspace, self.attachment.name)
                is_confirmed = await asyncio.to_thread(resend_detach_message, server, self._saved_steps)
        outcome: Outcome = "ok" if is_confirmed else "unknown"
        detail = {"target": str(self.attachment), "why": self.redactor.mask(self.run.detail or "")}
        await self._facilities.audit.record_now(
            Entry(self._ended_by, self.id, "detach", outcome, detail=detail)
        )
        return is_confirmed


def session_for(
    id: str, owner: Caller, client: Client, launch: Launch, facilities: Facilities, history: History
) -> Session:
    return (AttachedSession if launch.attachment else Session)(id, owner, client, launch, facilities, history)
