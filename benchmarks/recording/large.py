"""Long recordings: how quick each view is, what it costs the broker, and what it costs another user."""

import asyncio
import re
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from benchmarks.recording.runs import run
from benchmarks.speed import processes, products
from benchmarks.speed.clients import ThinHttp
from benchmarks.speed.products import Ours
from benchmarks.speed.report import table

_LINES_A_ROUND = 3
_ROUNDS = 3
_VIEWS = {
    "`calls`": {},
    "`calls` of one function": {"function": "square"},
    "`call`, of the loop": {"function": "numbers"},
    "A call by its arguments": {"function": "square(number=777)"},
    "`history`": {"variable": "total"},
    "`origin` of a value": {"value": "0"},
    "`origin` of a variable": {"view": "origin", "variable": "total"},
}


async def measure(workspace: Path, _: list[str]) -> str:
    columns = [await _column(workspace, lines) for lines in (10**6, 10**7)]
    return table(
        ("", "1,000,000 lines", "10,000,000"),
        *((name, *(one[name] for one in columns)) for name in columns[0]),
    )


async def _column(workspace: Path, lines: int) -> dict[str, str]:
    async with products.ours(workspace) as ours:
        what = {
            "workspace": workspace.name,
            "program": "work.py",
            "args": ["numbers", lines // _LINES_A_ROUND],
        }
        await run(ours, **what)
        with _peak_growth(ours.broker.process.pid) as peak:
            earlier, recorded = await run(ours, record=["*"], **what), await run(ours, record=["*"], **what)
            stored = max(path.stat().st_size for path in ours.broker.data.glob("blobs/recordings/*"))
            column = {
                "Recording and storing, s": f"{recorded.seconds:.1f}",
                "Stored, MB": f"{stored / 1e6:.0f}",
            }
            views = _VIEWS | {"`diff`": {"other": earlier.session}}
            with _another_user_stepping(ours) as steps:
                for title, question in views.items():
                    times = [await _ask(ours, session=recorded.session, **question) for _ in range(_ROUNDS)]
                    column[f"{title}, ms"] = f"{statistics.median(times):,.0f}"
    return column | {
        "Another user's step meanwhile, 99th percentile, ms": f"{statistics.quantiles(steps, n=100)[98]:.0f}",
        "Peak growth of the broker and its workers, MB": f"{peak[0] / 1e6:.0f}",
    }


async def _ask(ours: Ours, **question: object) -> float:
    began = time.perf_counter()
    products.expect(r"recording \S+: \d+ lines", await ours.call("query_recording", **question))
    return 1000 * (time.perf_counter() - began)


@contextmanager
def _beside(work: Callable[[threading.Event], object]) -> Iterator[None]:
    done = threading.Event()
    (thread := threading.Thread(target=work, args=(done,))).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def _peak_growth(pid: int) -> Iterator[list[int]]:
    def resident() -> int:
        total = 0
        for member in processes.family([pid]):
            with suppress(OSError, IndexError):
                total += 1024 * int(
                    re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{member}/status").read_text())[0]
                )
        return total

    def watch(done: threading.Event) -> None:
        while not done.wait(0.05):
            peak[0] = max(peak[0], resident() - before)

    peak, before = [0], resident()
    with _beside(watch):
        yield peak


@contextmanager
def _another_user_stepping(ours: Ours) -> Iterator[list[float]]:
    token = ours.broker.cli("token", "create", "another").stdout.strip()
    steps: list[float] = []

    async def step(done: threading.Event) -> None:
        with closing(ThinHttp(ours.broker.url, token)) as client:
            other = Ours(client, ours.workspace, ours.broker, None)
            point = {"file": "work.py", "text": "total = 0"}
            reply = await other.start(ours.workspace.name, point, program="work.py", args=["numbers", 10**9])
            is_paused.set()
            while not done.wait(0.06):  # within the limit on calls
                began = time.perf_counter()
                await other.step(reply.split()[0])
                steps.append(1000 * (time.perf_counter() - began))

    is_paused = threading.Event()
    with _beside(lambda done: asyncio.run(step(done))):
        is_paused.wait(60)
        yield steps
