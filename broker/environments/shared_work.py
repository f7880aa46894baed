"""Slow work that several sessions may need at once: it is done once, and all of them watch."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from broker.tasks import Tasks

Progress = Callable[[str], None]


class SharedWork:
    def __init__(self) -> None:
        self._tasks = Tasks()
        self._under_way: dict[str, tuple[asyncio.Task[None], list[Progress]]] = {}

    async def join(
        self, key: str, work: Callable[[Progress], Coroutine[Any, Any, None]], progress: Progress
    ) -> None:
        """The work goes on if a waiter leaves: its result is kept for the next."""
        if key not in self._under_way:
            watchers: list[Progress] = []

            def tell_all(step: str) -> None:
                for watcher in watchers:
                    watcher(step)

            task = self._tasks.spawn(work(tell_all))
            task.add_done_callback(lambda _: self._under_way.pop(key))
            self._under_way[key] = task, watchers
        task, watchers = self._under_way[key]
        watchers.append(progress)
        await asyncio.shield(task)

    async def cancel(self) -> None:
        await self._tasks.cancel()
