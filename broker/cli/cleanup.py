"""`debug-broker cleanup`"""

import asyncio
import sys
from contextlib import ExitStack
from datetime import timedelta

from broker.auth.keys import Keys
from broker.errors import Unavailable, WrongState
from broker.sandboxes.docker.compose_down import remove_after_down, watch_for_down
from broker.sandboxes.docker.engine import Engine
from broker.sandboxes.docker.leftovers import remove_leftovers
from broker.sandboxes.presence import address, presence_at
from broker.sandboxes.process import ProcessBackend
from broker.settings import Settings, load_settings
from broker.store.folder import DataFolder

# A broker that is running would have removed an ended Pod long before this.
_LEAST_AGE_SECONDS = 600


def clean_up(everything: bool, after_down: str | None, watched_project: str | None) -> None:
    settings = load_settings()
    if after_down and watched_project:
        removed = asyncio.run(watch_for_down(Engine(), watched_project, after_down))
    elif after_down:
        removed = asyncio.run(remove_after_down(Engine(), after_down))
    elif settings.backend == "kubernetes":
        removed = asyncio.run(_remove_pods(settings, everything))
    else:
        removed = _clean_up_this_machine(settings, everything)
    print(f"Removed {len(removed)} sandboxes" + (f": {', '.join(removed)}." if removed else "."))


async def _remove_pods(settings: Settings, everything: bool) -> list[str]:
    from broker.sandboxes.kubernetes.cluster import Cluster
    from broker.sandboxes.kubernetes.leftovers import remove_pods
    from broker.sandboxes.kubernetes.manifests import sandbox_labels

    cluster = Cluster(settings.kubernetes_namespace)
    try:
        least_age = timedelta(seconds=max(_LEAST_AGE_SECONDS, 10 * settings.reconcile_seconds))
        return await remove_pods(
            cluster, sandbox_labels(settings), over_for=None if everything else least_age
        )
    finally:
        await cluster.close()


def _clean_up_this_machine(settings: Settings, everything: bool) -> list[str]:
    folder = DataFolder(settings.data_dir)
    stopped = None
    with ExitStack() as held:
        if folder.key_file.exists():
            try:
                held.enter_context(folder.serving_lock())
                stopped = Keys.load(folder).deployment
            except WrongState:
                print(f"A broker is serving {folder.path}, and clears up after itself.", file=sys.stderr)
        return asyncio.run(_remove(settings, stopped, everything))


async def _remove(settings: Settings, stopped: str | None, everything: bool) -> list[str]:
    removed = []
    seen = presence_at(address(stopped)) if stopped else None
    if seen == "running" and not everything:
        print("A broker with this folder's key is running, and clears up after itself.", file=sys.stderr)
    if stopped and (everything or seen == "stopped"):
        processes = ProcessBackend(stopped, settings)
        for name in sorted(await processes.names()):
            await processes.remove(name)
            removed.append(name)
    try:
        engine = Engine()
    except Unavailable:
        print("No Docker engine answered, so containers were not checked.", file=sys.stderr)
        return removed
    return removed + await remove_leftovers(engine, stopped_deployment=stopped, everything=everything)
