"""`debug-broker cleanup`"""

import asyncio
import sys
from contextlib import ExitStack

from broker.auth.keys import Keys
from broker.errors import Unavailable, WrongState
from broker.sandboxes.docker.engine import Engine
from broker.sandboxes.docker.leftovers import remove_leftovers
from broker.sandboxes.process import ProcessBackend
from broker.settings import Settings, load_settings
from broker.store.folder import DataFolder


def clean_up(everything: bool) -> None:
    settings = load_settings()
    folder = DataFolder(settings.data_dir)
    stopped = None
    with ExitStack() as held:
        if folder.key_file.exists():
            try:
                held.enter_context(folder.serving_lock())
                stopped = Keys.load(folder).deployment
            except WrongState:
                print(f"A broker is serving {folder.path}, and clears up after itself.", file=sys.stderr)
        removed = asyncio.run(_remove(settings, stopped, everything))
    print(f"Removed {len(removed)} sandboxes" + (f": {', '.join(removed)}." if removed else "."))


async def _remove(settings: Settings, stopped: str | None, everything: bool) -> list[str]:
    removed = []
    if stopped:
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
