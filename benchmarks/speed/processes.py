"""Memory and CPU time, from /proc."""

import asyncio
import os
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def parents() -> dict[int, int]:
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            found[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b")")[2].split()[1])
    return found


def family(roots: Iterable[int]) -> set[int]:
    """Those processes and all their descendants."""
    found, tree = set(roots), parents()
    while more := {pid for pid, parent in tree.items() if parent in found} - found:
        found |= more
    return found


def kill_family(root: int) -> None:
    for pid in family([root]):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def family_megabytes(roots: Iterable[int]) -> float:
    """Resident memory."""
    pages = 0
    for pid in family(roots):
        with suppress(OSError):
            pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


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
