"""Recovers a run from its sandbox after a change of broker or a lost link."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from broker import languages
from broker.adapters.driver import PROMPT_SECONDS
from broker.adapters.failures import MALFORMED
from broker.auth.identity import Caller
from broker.breakpoints.table import Breakpoints
from broker.controller.connector import Connector
from broker.controller.run import Run
from broker.controller.snapshot import FORMAT, REPLACED, PlanSnapshot, RunSnapshot
from broker.environments.jobs import Requester
from broker.errors import BrokerError, Unavailable
from broker.languages.base import Project
from broker.link.client import SupervisorError
from broker.link.state_saver import SavedState, Seal, fetch_saved_state
from broker.program.target import Target
from broker.provisioning.launch import Launch, Plan
from broker.provisioning.provisioner import Provisioner
from broker.run import events
from broker.run.state import Exited, Over, Paused
from broker.serialising import load
from broker.sources import Sources
from broker.workspaces.repositories import Repository
from broker.workspaces.snapshot import Snapshot

_RETRY_SECONDS = 1


async def recover(
    run: Run, provisioner: Provisioner, breakpoints: Breakpoints, requester: Requester, seal: Seal, lease: int
) -> bool:
    """Returns False if the sandbox has no saved state for this run, as when it had not finished starting."""
    stored = await _fetch(run, provisioner, seal, lease)
    heading = stored.parts.get("run") or {}
    if (heading.get("format"), heading.get("number")) != (FORMAT, run.number):
        return False
    saved = load(RunSnapshot, stored.parts)
    if saved.run.state == Exited(REPLACED):
        return False
    redactor = requester.trail.redactor
    redactor.learn(saved.secrets)
    plan = _plan(run.launch, saved.plan, await _snapshot(run.launch, requester))
    ready = await provisioner.adopt(plan, saved.tunnels, stored.streams, requester)
    if lost := [name for name in saved.tunnels.services if name not in provisioner.services.names]:
        run.note(f"{', '.join(lost)} ended with the last broker; restart_debugging starts the services again")
    sources = Sources(ready.sandbox, plan.snapshot, plan.language, redactor)
    await breakpoints.continue_run(saved.breakpoints, sources)
    connector = run.connect(plan, ready, sources)
    await connector.context.program.prepare_again(saved.run.program)
    link = ready.sandbox.link
    own = [stream for stream in _restore(run, connector, saved, stored) if stream in stored.streams]
    for stream in set(stored.streams) - set(own):
        link.close_stream(stream)
    for stream in dict.fromkeys(own):
        link.replay(stream)
    await link.request("ping")  # its answer arrives after all the replayed data
    run.dispatch(events.BreakpointsChanged(breakpoints.numbers))
    if settling := [connector.tasks.spawn(_settle(target, requester.caller)) for target in run.targets]:
        await asyncio.wait(settling, timeout=PROMPT_SECONDS)
    return True


def _restore(run: Run, connector: Connector, saved: RunSnapshot, stored: SavedState) -> list[str]:
    """Returns the run's streams in replay order. This function must stay synchronous."""
    progress, program = saved.run, connector.context.program
    run.output.skip(stored.dropped_bytes)
    program.show(stored.output)
    run.output_mark, run.output_reported = progress.output_mark, progress.output_reported
    run.notes += progress.notes
    if isinstance(progress.state, Over) or run.is_over:
        run.dispatch(events.Restored(progress.state))
        return []
    streams = program.adopt(progress.program)
    run.targets.numbers = {thread: number for number, thread in enumerate(progress.threads, 1)}
    connector.has_connected = True
    for key, target in progress.targets.items():
        connector.add(key, saved.setups[key], target)
    run.dispatch(events.Restored(progress.state))
    if run.stop and isinstance(progress.state, Paused):
        run.stop.is_seen, run.stop.watch = progress.is_seen, progress.watch
    for known in run.targets:
        if known.key not in stored.streams:
            known.connection.close()
        elif not known.is_configured:
            known.connection.close("the broker was away while it connected")
    # Processes that connected while no broker was there are still waiting for one.
    for stream in stored.streams:
        if stream.startswith(f"{program.listener}.") and stream not in progress.targets:
            program.accept(stream)
    return [*streams, *run.targets.by_key, *run.exchanges.adopt(progress.requests, program.link)]


async def _settle(target: Target, owner: Caller) -> None:
    """Ends any abandoned evaluation, and sends the breakpoints that have changed."""
    with suppress(BrokerError):
        await target.connection.settle(owner)
        if target.driver.can_stop and not target.is_terminated:
            await target.send_breakpoints(owner, target.placements.out_of_date())


async def _fetch(run: Run, provisioner: Provisioner, seal: Seal, lease: int) -> SavedState:
    deadline = time.monotonic() + provisioner.reconnect_seconds
    while True:
        try:
            return await fetch_saved_state((await provisioner.reach(lease)).link, seal)
        except SupervisorError:
            raise
        except Unavailable as error:  # an unreachable sandbox may still be alive
            if time.monotonic() > deadline:
                raise
            run.progress(f"reconnecting to its sandbox. {error}")
        except MALFORMED:
            raise BrokerError("what its sandbox had kept of it cannot be read") from None
        await asyncio.sleep(_RETRY_SECONDS)


async def _snapshot(launch: Launch, requester: Requester) -> Snapshot:
    """The snapshot is only used to resolve paths, so an empty one will do if reading fails."""
    with suppress(BrokerError):
        if isinstance(workspace := launch.workspace, Repository):
            return await workspace.source.last_clone(requester.caller.name, workspace)
        return await workspace.snapshot(requester, launch.named_files)
    return Snapshot(launch.workspace.name, {}, open, None)  # type: ignore[arg-type]


def _plan(launch: Launch, saved: PlanSnapshot, snapshot: Snapshot) -> Plan:
    launch = replace(
        launch, kind=saved.kind, words=saved.words, args=saved.args, stop_on_entry=saved.stop_on_entry
    )
    project = Project(saved.entry, saved.folder, snapshot.files, snapshot.read)
    return Plan(launch, snapshot, languages.named(saved.language).suited_to(project), project, saved.cwd)
