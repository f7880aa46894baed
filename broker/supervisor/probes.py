"""Finds what a running program is waiting for, from Linux's /proc. Other systems report nothing."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# The numbers of the system calls that wait for input.
_WAITS = {
    "x86_64": {0: "read", 19: "read", 7: "poll", 271: "poll", 232: "epoll", 281: "epoll", 441: "epoll"},
    "aarch64": {63: "read", 65: "read", 73: "poll", 22: "epoll", 441: "epoll"},
}.get(os.uname().machine, {})
_MOST_POLLED = 64
_LISTENING = "0A"
# 127.0.0.2, where a debugger inside the program listens.
_DEBUGGERS_ADDRESS = "0200007F:"


def is_reading(pids: list[int], pipe: int) -> bool:
    """Whether any thread of these processes is waiting on the pipe with that inode."""
    for pid in pids:
        for thread in _threads(pid):
            with suppress(OSError, ValueError, struct.error):
                if any(os.readlink(thread / "fd" / fd) == f"pipe:[{pipe}]" for fd in _awaited(thread)):
                    return True
    return False


def _threads(pid: int) -> list[Path]:
    try:
        return list(Path(f"/proc/{pid}/task").iterdir())
    except OSError:
        return []


def _awaited(thread: Path) -> Iterator[str]:
    number, first, second = (int(word, 0) for word in (thread / "syscall").read_text().split()[:3])
    wait = _WAITS.get(number)
    if wait == "read":
        yield str(first)
    elif wait == "epoll":
        yield from re.findall(r"(?m)^tfd:\s*(\d+)", (thread / "fdinfo" / str(first)).read_text())
    elif wait == "poll":
        with (thread / "mem").open("rb", buffering=0) as memory:
            polled = os.pread(memory.fileno(), 8 * min(second, _MOST_POLLED), first)
        yield from (str(fd) for fd, _, _ in struct.iter_unpack("ihh", polled) if fd >= 0)


def listening_ports(pids: list[int]) -> list[int]:
    listeners = {}
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for row in map(str.split, Path("/proc/net", table).read_text().splitlines()[1:]):
                if row[3] == _LISTENING and not row[1].startswith(_DEBUGGERS_ADDRESS):
                    listeners[f"socket:[{row[9]}]"] = int(row[1].rpartition(":")[2], 16)
    held = set()
    for pid in pids if listeners else []:
        with suppress(OSError):
            for fd in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    held.add(os.readlink(f"/proc/{pid}/fd/{fd}"))
    return sorted({port for socket, port in listeners.items() if socket in held})


def is_busy(pids: list[int]) -> bool:
    """Whether any thread of these processes is on a CPU, or waiting for one or for the disk."""
    for pid in pids:
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with suppress(OSError):  # one thread's exit says nothing of the others
                    stat = Path(f"/proc/{pid}/task/{thread}/stat").read_bytes()
                    if stat.rpartition(b") ")[2][:1] in b"RD":
                        return True
    return False


def resident_bytes(pids: list[int]) -> int:
    pages = 0
    for pid in pids:
        with suppress(OSError):
            pages += int(Path(f"/proc/{pid}/statm").read_bytes().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")
