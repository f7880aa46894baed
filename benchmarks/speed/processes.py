"""Memory and CPU time, from /proc."""

import asyncio
import os
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from broker.supervisor.probes import resident_bytes
from broker.supervisor.processes import descendants


def family(roots: Iterable[int]) -> list[int]:
    return list({pid for root in roots for pid in (root, *descendants(root))})


def kill_family(root: int) -> None:
    for pid in family([root]):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def family_megabytes(roots: Iterable[int]) -> float:
    return resident_bytes(family(roots)) / 1e6


async def machine_is_idle() -> None:
    """So that no product pays for what another, or its own last round, left running."""

    def busy_ticks() -> int:
        user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
        return user + nice + system

    for _ in range(50):
        before = busy_ticks()
        await asyncio.sleep(0.2)
        if busy_ticks() - before <= 3:
            return
