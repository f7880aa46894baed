"""Tells `cleanup` whether any broker of a deployment is running on this machine.

The data folder's lock is not enough, since a restored copy is the same deployment with a lock of its own.
"""

import fcntl
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

Presence = Literal["running", "stopped", "unknown"]


def address(deployment: str) -> str:
    """The machine, and the file that each of the deployment's brokers locks there."""
    return f"{socket.gethostname()}:{_lock_file(deployment)}"


@contextmanager
def announced(deployment: str) -> Iterator[None]:
    """Holds a shared lock on the deployment's file. The file stays, to show that a broker has stopped."""
    path = _lock_file(deployment)
    with ExitStack() as held:
        with suppress(OSError):  # without the lock, `cleanup` assumes that the broker may be running
            path.parent.mkdir(mode=0o700, exist_ok=True)
            if path.parent.lstat().st_uid == os.getuid():
                fcntl.flock(held.enter_context(path.open("w")), fcntl.LOCK_SH)
        yield


def presence_at(where: str) -> Presence:
    machine, _, path = where.partition(":")
    if machine != socket.gethostname():
        return "unknown"
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return "running"
    except OSError:  # the file is another user's, or in another temporary folder
        return "unknown"
    return "stopped"


def _lock_file(deployment: str) -> Path:
    return Path(tempfile.gettempdir(), f"debug-broker-locks-{os.getuid()}", deployment)
