"""Chooses and checks the process to attach to."""

import os
import posixpath
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from broker.errors import Forbidden, InvalidRequest, NotFound, Unavailable
from broker.provisioning.attachment import Attachment
from broker.supervisor.processes import descendants

# Shells, init processes and helpers, which are seldom the process that the caller wants.
_HELPERS = frozenset(
    {"sh", "ash", "bash", "dash", "docker-init", "dumb-init", "tini", "pause", "sleep", "tail", "cat"}
)
_MOST_LISTED = 20
_TRIAL_SECONDS = 30


def choose(wanted: Attachment, running: Mapping[int, str]) -> int:
    """Picks a pid from `running`, which maps a container's pids to the names of their executables."""
    if wanted.pid:
        fitting = [pid for pid in running if pid == wanted.pid]
    elif wanted.program:
        fitting = [pid for pid, name in running.items() if name == posixpath.basename(wanted.program)]
    else:
        fitting = [pid for pid, name in running.items() if name not in _HELPERS]
    if len(fitting) == 1:
        return fitting[0]
    listed = ", ".join(f"{pid} ({running[pid]})" for pid in (fitting or list(running))[:_MOST_LISTED])
    raise InvalidRequest(
        f"{'Several processes fit' if fitting else 'No process fits'} in the {wanted.kind} {wanted.name}. "
        f"Give the `pid` of one of these, as it is numbered in there: {listed}."
    )


def check_local(pid: int) -> None:
    """Raises unless the broker can attach to this process on its own machine. Does blocking I/O."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        raise NotFound(f"There is no process {pid} where the broker runs. Check the `pid`.") from None
    except PermissionError:
        raise Forbidden(f"Process {pid} is another OS user's. Give its debug server's `address`.") from None
    if pid == os.getpid() or pid in descendants():
        raise Forbidden(f"Process {pid} is the broker's own, or one of its sandboxes'. Check the `pid`.")
    with suppress(OSError):
        if b"python" not in Path(f"/proc/{pid}/maps").read_bytes():
            raise InvalidRequest(
                f"Process {pid} is not Python, and a `pid` alone is only for that. Use a broker with the "
                "docker backend, and give a `container` or an `address`."
            )
    _check_gdb()


def _check_gdb() -> None:
    """debugpy attaches through gdb. An old gdb fails halfway on a newer CPU, which can kill the process."""
    trial = ("set breakpoint pending on", "break exit", "run", "print (int) getpid()")
    argv = ["gdb", "--nx", "--batch", *(f"--eval-command={candidate}" for candidate in trial), "true"]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TRIAL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    else:
        if b"$1 = " in done.stdout:
            return
        problem = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    raise Unavailable(
        f"A `pid` needs a gdb that can call a program's functions, and the broker's cannot ({problem}). The "
        "process was not touched. Put a recent gdb on the broker's PATH, or give an `address`."
    )
