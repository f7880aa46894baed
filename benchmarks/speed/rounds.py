"""What is measured, and how often. Times are in milliseconds."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from benchmarks.speed.bare import Bare
from benchmarks.speed.cases import PYTHON, Case, edit
from benchmarks.speed.products import Ours, Peer, WrongAnswer
from broker.tasks import within
from tests.languages.sample import Sample
from tests.support.agent import Project

T = TypeVar("T")

_CALLS_IN_A_ROUND = 10
# The pool makes the next sandbox within this time of a start.
_REFILL_SECONDS = 1
_WEIGHED_SESSIONS = 10
_BURST_SECONDS = 180
BURST = 50


class Times(defaultdict[str, list[float]]):
    def __init__(self) -> None:
        super().__init__(list)

    async def take(self, name: str, work: Awaitable[T]) -> T:
        began = time.perf_counter()
        result = await work
        self[name].append((time.perf_counter() - began) * 1000)
        return result


async def sessions(product: Ours | Peer | Bare, case: Case, rounds: int) -> Times:
    """The first round is not counted: it builds the image, and tells the pool what is in use."""
    for number in range(rounds + 1):
        if number <= 1:
            times = Times()
        await product.rest()
        session = await times.take("first", product.first_value(case))
        until = time.monotonic() + (_REFILL_SECONDS if case == PYTHON else 0)
        while time.monotonic() < until:
            await times.take("evaluate at once", product.evaluate(session))
        await product.rest()
        for _ in range(_CALLS_IN_A_ROUND):
            await times.take("evaluate", product.evaluate(session))
        for _ in range(_CALLS_IN_A_ROUND):
            await times.take("step", product.step(session))
        if isinstance(product, Bare):
            times["memory"].append(product.megabytes())
        else:
            edit(product.workspace, case)
            await times.take("restart", product.restart(session))
        await product.close(session)
    return times


async def first_values(product: Ours | Peer, case: Case, rounds: int) -> list[float]:
    times = Times()
    for _ in range(rounds + 1):
        await product.rest()
        await product.close(await times.take("first", product.first_value(case)))
    return times["first"][1:]


async def memory(product: Ours | Peer, case: Case) -> float:
    """Megabytes that each paused session adds."""
    await product.rest()
    before, paused = product.megabytes(), []
    for _ in range(_WEIGHED_SESSIONS):
        paused.append(await product.first_value(case))
    await product.rest()
    added = product.megabytes() - before
    for session in paused:
        await product.close(session)
    return added / _WEIGHED_SESSIONS


async def burst(product: Ours | Peer) -> tuple[list[str], float]:
    """The sessions that reached their value, of those asked for at once; and the seconds that it took."""
    reached = []

    async def start() -> None:
        with suppress(WrongAnswer, LookupError, ValueError, TimeoutError):
            reached.append(await within(_BURST_SECONDS, product.first_value(PYTHON)))

    began = time.perf_counter()
    await asyncio.gather(*(start() for _ in range(BURST)))
    return reached, time.perf_counter() - began


async def crowd(product: Ours) -> tuple[Times, int, float]:
    """One session's steps: alone, during a burst, and once the burst's sessions are all paused."""
    times = Times()
    (product.workspace / "endless.py").write_text("count = 0\nwhile True:\n    count += 1\n    count += 1\n")
    point = {"file": "endless.py", "line": 3}
    session = (await product.start(product.workspace.name, point, program="endless.py")).split()[0]

    async def steps(name: str) -> None:
        await product.rest()
        for _ in range(200):
            await times.take(name, product.step(session))

    await steps("alone")
    starting = asyncio.create_task(burst(product))
    while not (await asyncio.wait([starting], timeout=0.1))[0]:
        await times.take("during", product.step(session))
    reached, seconds = starting.result()
    await steps("among")
    for text in (session, *reached):
        await product.close(text)
    return times, len(reached), seconds


async def sample_starts(product: Ours, sample: Sample, folder: Path, rounds: int) -> Times:
    """The test suite's program for a language. A start uses the build that the round before it kept."""
    project = sample.copy_to(Project(folder))
    point = project.at("add")
    for number in range(rounds + 1):
        if number <= 1:
            times = Times()
        await product.rest()
        starting = product.start(project.name, point, program=sample.program, args=["cart"])
        session = (await times.take("first", starting)).split()[0]
        await product.rest()
        edit(folder, Case(sample.language, point["file"]))
        await times.take("restart", product.start_again(session))
        await product.close(session)
    return times
