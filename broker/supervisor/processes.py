"""Starts, reaps and kills the sandbox's processes."""

import ctypes
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from broker.link.frames import Header

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_MEMORY_EVENTS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def become_supervisor() -> None:
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        # The program runs as the same user, and must not open the link through /proc.
        prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Processes:
    def __init__(self) -> None:
        self._running: dict[int, tuple[subprocess.Popen[bytes], Callable[[Header], None]]] = {}
        self._groups: set[int] = set()
        self._memory_kills = _memory_kills()
        self._kill_cause: str | None = None

    def spawn(
        self,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        errors_to: str | None,
        on_exit: Callable[[Header], None],
    ) -> tuple[int, int, int]:
        """Returns the pid, one pipe for stdout and stderr (to keep their order), and a pipe to stdin."""
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK
        log = os.open(errors_to, flags, 0o600) if errors_to else None
        stdin, to_stdin = os.pipe()
        from_output, output = os.pipe()
        errors = os.dup(output) if log is None else log
        try:
            process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=stdin, stdout=output, stderr=errors, start_new_session=True
            )
        except (OSError, ValueError):
            os.close(to_stdin)
            os.close(from_output)
            raise
        finally:
            os.close(stdin)
            os.close(output)
            os.close(errors)
        # The OOM killer should pick the program, so that the supervisor survives to report it.
        with suppress(OSError):
            Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")
        self._running[process.pid] = process, on_exit
        self._groups.add(process.pid)
        self._kill_cause = None
        return process.pid, from_output, to_stdin

    def reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self._report(*ended)

    def send(self, pid: int, number: int) -> None:
        if pid in descendants():
            os.kill(pid, number)

    def kill_all(self, cause: str | None = None, spare: Collection[int] = ()) -> None:
        self._kill_cause = cause
        is_alone = os.getpid() == 1
        if is_alone:
            # To spare a process, the rest must be listed. They are stopped first, so that none forks.
            _signal_everyone(signal.SIGSTOP if spare else signal.SIGKILL)
        if spare or not is_alone:
            for target in [*descendants(), *(-group for group in self._groups)]:
                with suppress(ProcessLookupError, PermissionError):
                    if abs(target) not in spare:
                        os.kill(target, signal.SIGKILL)
        if is_alone and spare:
            _signal_everyone(signal.SIGCONT)
        self._groups &= set(spare)
        # Waited for, so that the next run finds their ports and locks free.
        for pid in self._running.keys() - set(spare):
            self._report(*os.waitpid(pid, 0))

    def _report(self, pid: int, status: int) -> None:
        if pid not in self._running:
            return
        process, on_exit = self._running.pop(pid)
        code = process.returncode = os.waitstatus_to_exitcode(status)
        if code >= 0:
            on_exit({"event": "exit", "code": code})
            return
        before, self._memory_kills = self._memory_kills, _memory_kills()
        cause = "memory" if code == -signal.SIGKILL and self._memory_kills > before else self._kill_cause
        name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
        on_exit({"event": "exit", "signal": name, "cause": cause})


def _signal_everyone(number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(-1, number)


def descendants(root: int | None = None) -> list[int]:
    """Returns the descendants of `root`, which is this process by default."""
    children: dict[int, list[int]] = {}
    for pid, parent in parents():
        children.setdefault(parent, []).append(pid)
    found = list(children.get(root or os.getpid(), []))
    for pid in found:
        found += children.get(pid, [])
    return found


def other_processes() -> list[tuple[int, str]]:
    """In a sidecar, returns the pid and name of each process that is not the sandbox's own."""
    own, found = {os.getpid(), *descendants()}, []
    for pid in sorted({pid for pid, _ in parents()} - own):
        with suppress(OSError):
            words = Path(f"/proc/{pid}/cmdline").read_bytes().decode(errors="replace").split("\0")
            # Skip ended processes, which have an empty command line, and other sidecars' supervisors.
            if words[0] and not any(word.endswith("/broker/supervisor/__main__.py") for word in words):
                found.append((pid, os.path.basename(words[0])[:100]))
    return found


def parents() -> Iterator[tuple[int, int]]:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            yield int(stat.parent.name), int(stat.read_bytes().rpartition(b")")[2].split()[1])


def _memory_kills() -> int:
    for path in _MEMORY_EVENTS:
        with suppress(OSError):
            if count := re.search(r"^oom_kill (\d+)", Path(path).read_text(), re.MULTILINE):
                return int(count[1])
    return 0
