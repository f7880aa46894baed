"""Times `debug-broker sync`, as a whole command, against a broker on loopback. Linux only.

Run by `make bench-sync`. Each size gets a new broker, so that its peak memory is that size's own.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("debug-broker"))
SIZES = (1_000, 10_000, 30_000, 100_000)
EDITS = 9
CLIENT_SETTINGS = {"BROKER_URL": "broker.url", "BROKER_TOKEN": "admin.token"}
IGNORED = [f"*.ext{number}" for number in range(40)] + [f"build{number}/" for number in range(40)]


def timed_sync(project: Path, env: dict[str, str]) -> tuple[float, int]:
    """Seconds, and the command's peak memory in MiB."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = subprocess.Popen([COMMAND, "sync", str(project)], env=env, **quiet)
    _, status, usage = os.wait4(command.pid, 0)
    command.returncode = status
    assert status == 0, "the sync failed"
    return time.perf_counter() - began, usage.ru_maxrss // 1024


def measure(files: int, scratch: Path, *, in_git: bool) -> str:
    project, data = scratch / "project", scratch / "data"
    for number in range(files):
        path = project / f"package{number // 1000}" / f"module{number // 20 % 50}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 150)
    (project / ".gitignore").write_text("\n".join(IGNORED))
    for words in ("init -q", "add .") if in_git else ():
        subprocess.run(["git", *words.split()], cwd=project, check=True)
    env = {**os.environ, "BROKER_DATA_DIR": str(data), "XDG_CACHE_HOME": str(scratch / "cache")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    serve = [COMMAND, "serve", "--backend", "process", "--port", "0"]
    with subprocess.Popen(serve, env=env, stderr=subprocess.DEVNULL) as broker:
        try:
            while not (data / "broker.url").exists():
                assert broker.poll() is None, "the broker did not start"
                time.sleep(0.1)
            env |= {name: (data / file).read_text().strip() for name, file in CLIENT_SETTINGS.items()}
            first, _ = timed_sync(project, env)
            again = []
            for edit in range(EDITS):
                path.write_text(f"edited = {edit}\n")
                again.append(timed_sync(project, env))
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{broker.pid}/status").read_text())[0]
        finally:
            broker.terminate()
    kind = "repository" if in_git else "plain folder"
    seconds, memory = (statistics.median(column) for column in zip(*again, strict=True))
    return (
        f"| {files:,} | {kind} | {first:.1f} s | {seconds:.2f} s | {memory} MiB | {int(peak) // 1024} MiB |"
    )


if __name__ == "__main__":
    print("| Files | In a | First sync | After one edit | Client's memory | Broker's peak memory |")
    print("|---|---|---|---|---|---|")
    for size in map(int, sys.argv[1:]) if sys.argv[1:] else SIZES:
        for in_git in (True, False):
            with tempfile.TemporaryDirectory() as folder:
                print(measure(size, Path(folder), in_git=in_git), flush=True)
