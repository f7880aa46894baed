"""What a running program is waiting for, as far as Linux's /proc tells. Elsewhere: nothing."""

import os
from pathlib import Path

_READ_SYSCALL = {"x86_64": "0", "aarch64": "63"}.get(os.uname().machine)


def is_reading_stdin(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/syscall").read_text().split()[:2] == [_READ_SYSCALL, "0x0"]
    except OSError:
        return False
