"""Takes up a run in a sandbox that an earlier broker, or an earlier link, has left."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from broker import languages
from broker.adapters.driver import PROMPT_SECONDS
from broker.adapters.failures import MALFORMED
from broker.breakpoints.table import Breakpoints
from broker.controller import snapshot
from broker.controller.run import Run
from broker.environments.jobs import Requester
from broker.errors import BrokerError, Unavailable
from broker.languages.base import EntryPoint, Project
from broker.link.client import SupervisorError
from broker.link.state_saver import SavedState, Seal, fetch_saved_state
from broker.plain import Plain, rebuilt
from broker.provisioning.launch import Launch, Plan
from broker.provisioning.provisioner import Provisioner
from broker.sources import Sources
from broker.workspaces.repositories import Repository
from broker.workspaces.snapshot import Snapshot

_RETRY_SECONDS = 1


def remember_plan(plan: Plan) -> Plain:
    """What the workspace, which may have changed by then, had to say."""
    launch = {name: getattr(plan.launch, name) for name in ("kind", "words", "args", "stop_on_entry")}
    entry = dict(vars(plan.project.entry))
    return {
        "language": plan.language.name,
        "launch": launch,
        "entry": entry,
        "folder": plan.project.folder,
        "cwd": plan.cwd,
    }


async def revive(
    run: Run, provisioner: Provisioner, breakpoints: Breakpoints, requester: Requester, seal: Seal, lease: int
) -> bool:
    """False if its sandbox holds no such run, since that had not got under way."""
    kept = await _fetch(run, provisioner, seal, lease)
    if not snapshot.can_be_recalled(kept, run.number):
        return False
    redactor = requester.trail.redactor
    redactor.recall(kept.memos["secrets"])
    plan = _plan(run.launch, kept.memos["plan"], await _snapshot(run.launch, requester))
    ready = await provisioner.take_up(plan, kept.memos["tunnels"], kept.streams, requester)
    sources = Sources(ready.sandbox, plan.snapshot, plan.language, redactor)
    await breakpoints.recall_run(kept.memos["breakpoints"], sources)
    await run.take_up(plan, ready, sources, kept.memos["run"]["program"])
    link = ready.sandbox.link
    own = snapshot.recall(run, kept)
    for stream in set(kept.streams) - set(own):
        link.close_stream(stream)
    for stream in own:
        link.replay(stream)
    await link.request("ping")  # by its answer, all that happened meanwhile has arrived
    if settling := run.catch_up():
        await asyncio.wait(settling, timeout=PROMPT_SECONDS)
    return True


async def _fetch(run: Run, provisioner: Provisioner, seal: Seal, lease: int) -> SavedState:
    deadline = time.monotonic() + provisioner.sandbox_patience
    while True:
        try:
            return await fetch_saved_state((await provisioner.reach(lease)).link, seal)
        except SupervisorError:
            raise
        except Unavailable as error:  # "could not ask" never means "dead"
            if time.monotonic() > deadline:
                raise
            run.progress(f"reconnecting to its sandbox. {error}")
        except MALFORMED:
            raise BrokerError("what its sandbox had kept of it cannot be read") from None
        await asyncio.sleep(_RETRY_SECONDS)


async def _snapshot(launch: Launch, requester: Requester) -> Snapshot:
    """It serves only to understand paths, which can be done without."""
    with suppress(BrokerError):
        if isinstance(workspace := launch.workspace, Repository):
            return await workspace.source.last_clone(requester.caller.name, workspace)
        return await workspace.snapshot(requester, launch.named_files)
    return Snapshot(launch.workspace.name, {}, open, None)  # type: ignore[arg-type]


def _plan(launch: Launch, memo: Plain, snapshot: Snapshot) -> Plan:
    changes = {name: tuple(each) if isinstance(each, list) else each for name, each in memo["launch"].items()}
    project = Project(rebuilt(EntryPoint, memo["entry"]), memo["folder"], snapshot.files, snapshot.read)
    planned = replace(launch, **changes)  # type: ignore[arg-type]
    return Plan(planned, snapshot, languages.named(memo["language"]), project, memo["cwd"])
