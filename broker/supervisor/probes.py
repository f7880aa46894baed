"""What a running program is waiting for, as far as Linux's /proc tells. Elsewhere: nothing."""

import os
from contextlib import suppress
from pathlib import Path

_READ_SYSCALL = {"x86_64": "0", "aarch64": "63"}.get(os.uname().machine)
_LISTENING = "0A"


def is_reading_stdin(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/syscall").read_text().split()[:2] == [_READ_SYSCALL, "0x0"]
    except OSError:
        return False


def listening_ports(pids: list[int]) -> list[int]:
    listeners = {}
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for row in map(str.split, Path("/proc/net", table).read_text().splitlines()[1:]):
                if row[3] == _LISTENING:
                    listeners[f"socket:[{row[9]}]"] = int(row[1].rpartition(":")[2], 16)
    held = set()
    for pid in pids if listeners else []:
        with suppress(OSError):
            for fd in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    held.add(os.readlink(f"/proc/{pid}/fd/{fd}"))
    return sorted({port for socket, port in listeners.items() if socket in held})


def is_busy(pids: list[int]) -> bool:
    """Whether any of their threads is on a CPU, or waiting for one or for the disk."""
    for pid in pids:
        with suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                if Path(f"/proc/{pid}/task/{thread}/stat").read_bytes().rpartition(b") ")[2][:1] in b"RD":
                    return True
    return False
