"""Processes that build and query recordings. On threads, that work would hold up every user's event loop."""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import TypeVar

from broker.errors import LimitExceeded, Unavailable
from broker.recording.jobs import Job
from broker.resources import PACKAGE
from broker.tasks import Tasks

T = TypeVar("T")

_MOST_WORKERS = 4
_IDLE_SECONDS = 300
_LONGEST_JOB_SECONDS = 300


class Workers:
    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(max(2, min(os.cpu_count() or 1, _MOST_WORKERS)))
        self._idle: dict[asyncio.Task[Process], asyncio.TimerHandle] = {}
        self._busy = 0
        self._tasks = Tasks()

    def warm(self) -> None:
        """Has a worker load while the program runs."""
        if not (self._idle or self._busy):
            self._rest(self._tasks.spawn(_start()))

    async def run(self, job: Job[T]) -> T:
        async with self._turns:
            for dead in [task for task in self._idle if task.done() and not _is_alive(task)]:
                self._retire(dead)
            if self._idle:
                starting, timer = self._idle.popitem()
                timer.cancel()
            else:
                starting = self._tasks.spawn(_start())
            self._busy += 1
            try:
                async with asyncio.timeout(_LONGEST_JOB_SECONDS):
                    result, error = await _ask(await asyncio.shield(starting), job)
            except BaseException as failure:
                self._tasks.spawn(_stop(starting))
                if isinstance(failure, TimeoutError):
                    raise LimitExceeded(
                        "That took too long. Ask about one `function`, or record less."
                    ) from None
                if isinstance(failure, OSError | asyncio.IncompleteReadError):
                    raise Unavailable("The process that reads recordings ended. Try again.") from None
                raise
            finally:
                self._busy -= 1
            self._rest(starting)
        if error:
            raise error
        found: T = result
        return found

    async def close(self) -> None:
        for starting in list(self._idle):
            self._retire(starting)
        await self._tasks.drain()

    def _rest(self, starting: asyncio.Task[Process]) -> None:
        self._idle[starting] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, starting)

    def _retire(self, starting: asyncio.Task[Process]) -> None:
        self._idle.pop(starting).cancel()
        self._tasks.spawn(_stop(starting))


async def _start() -> Process:
    # It reads what sandboxes wrote, so it gets none of the broker's settings or credentials.
    env = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "PATH", "LD_"))}
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "broker.recording"),
        stdin=PIPE,
        stdout=PIPE,
        cwd=PACKAGE.parent,
        env=env | {"OPENBLAS_NUM_THREADS": "1"},
    )


def _is_alive(started: asyncio.Task[Process]) -> bool:
    return not started.exception() and started.result().returncode is None


async def _ask(worker: Process, job: Job[T]) -> tuple[T, Exception | None]:
    assert worker.stdin and worker.stdout
    worker.stdin.write(pickle.dumps(job))
    await worker.stdin.drain()
    size = int.from_bytes(await worker.stdout.readexactly(8))
    outcome: tuple[T, Exception | None] = pickle.loads(await worker.stdout.readexactly(size))
    return outcome


async def _stop(starting: asyncio.Task[Process]) -> None:
    with suppress(OSError):
        worker = await starting
        worker.kill()
        await worker.wait()
