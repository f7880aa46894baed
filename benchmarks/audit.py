"""Takes the CPU time and peak memory of the commands that read a whole audit log. Linux only.

Run by `make bench-audit`. Memory is bounded if a log ten times as long takes no more of it.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

COMMAND = [sys.executable, "-m", "broker"]
SIZES = (100_000, 1_000_000)
AT_ONCE = 5000
READS = (
    "audit verify",
    "audit export",
    "audit export --format csv",
    "audit export --remote",
    "audit search --user user7",
    "audit search --text absent",
    "backup -",
)


def grow(size: int) -> None:
    """With evaluates and their outcomes, by 20 users, in sessions of 500 records."""
    from broker.audit.chain import Entry
    from broker.service.installation import Installation
    from broker.settings import load_settings
    from broker.store.schema import timestamp

    chain, began = Installation.open(load_settings()).chain, datetime.now(UTC) - timedelta(days=30)

    def entry(seq: int) -> Entry:
        who, when = (
            (f"user{seq // 500 % 20}", f"s_{seq // 500:06}"),
            timestamp(began + timedelta(seconds=seq)),
        )
        if seq % 2:
            result = {"of": seq - 1, "type": "Decimal", "size": 16, "digest": chain.digest(str(seq))}
            return Entry(*who, "outcome", "ok", None, result, when)
        return Entry(*who, "evaluate", "sent", f"cart.lines[{seq}].product.price", {"frameId": 1}, when)

    for first in range(chain.head().seq + 1, size + 1, AT_ONCE):
        chain.append([entry(seq) for seq in range(first, min(first + AT_ONCE, size + 1))])


def run(words: str) -> tuple[float, int, int]:
    """CPU seconds, peak memory in MiB, and lines printed."""
    lines = 0
    command = subprocess.Popen([*COMMAND, *words.split()], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert command.stdout
    while piece := command.stdout.read(1024 * 1024):
        lines += piece.count(b"\n")
    _, command.returncode, usage = os.wait4(command.pid, 0)
    assert command.returncode == 0, f"`{words}` failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, lines


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run_on_a_broker(words: str, data: Path) -> tuple[float, int, int]:
    """The time and the memory are the broker's."""
    serve = [*COMMAND, "serve", "--backend", "process", "--port", "0"]
    (data / "broker.url").unlink(missing_ok=True)
    with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as broker:
        try:
            while not (data / "broker.url").exists():
                assert broker.poll() is None, "the broker did not start"
                time.sleep(0.1)
            began, lines = cpu_seconds(broker.pid), run(words)[2]
            seconds = cpu_seconds(broker.pid) - began
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{broker.pid}/status").read_text())[0]
        finally:
            broker.terminate()
    return seconds, int(peak) // 1024, lines


def measure(size: int, data: Path) -> dict[str, str]:
    # In a process of its own, since a child's peak memory starts from its parent's.
    with get_context("spawn").Pool(1) as filler:
        filler.apply(grow, (size,))
    cells = {}
    for words in READS:
        seconds, memory, lines = run_on_a_broker(words, data) if "--remote" in words else run(words)
        assert "export" not in words or lines >= size, f"`{words}` printed only {lines} lines"
        cells[words] = f"{seconds:.1f} s, {memory} MiB"
    cells["broker.db"] = f"{(data / 'broker.db').stat().st_size // 2**20} MiB"
    return cells


if __name__ == "__main__":
    sizes = sorted(map(int, sys.argv[1:])) or SIZES
    with tempfile.TemporaryDirectory() as folder:
        # The made-up records must never reach a real broker's database.
        for name in [name for name in os.environ if name.upper().startswith("BROKER_")]:
            del os.environ[name]
        os.environ["BROKER_DATA_DIR"] = folder
        columns = [measure(size, Path(folder)) for size in sizes]
    print("| |", " | ".join(f"{size:,} records" for size in sizes), "|")
    print("|---" * (len(sizes) + 1) + "|")
    for row in columns[0]:
        print(f"| `{row}` |", " | ".join(column[row] for column in columns), "|")
