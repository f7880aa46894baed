"""Lets a few starts use the CPUs at a time, so that a burst leaves room for sessions that are under way."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# A start that takes longer is compiling or stuck. It continues, but gives up its slot.
_LONGEST_TURN_SECONDS = 5


class Admission:
    def __init__(self, at_once: int, longest_turn: float = _LONGEST_TURN_SECONDS) -> None:
        self._at_once = at_once
        self._longest_turn = longest_turn
        # Each turn in progress, with the timer that ends it.
        self._turns: dict[asyncio.Event, asyncio.TimerHandle] = {}
        # The user at the front is served next, and then goes to the back.
        self._queues: dict[str, deque[asyncio.Event]] = {}

    @property
    def is_quiet(self) -> bool:
        """Whether there is spare capacity for background work."""
        return len(self._turns) * 2 < self._at_once

    @asynccontextmanager
    async def turn(self, user: str) -> AsyncIterator[None]:
        admitted = asyncio.Event()
        self._queues.setdefault(user, deque()).append(admitted)
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            if not admitted.is_set():
                self._queues[user].remove(admitted)
                if not self._queues[user]:
                    del self._queues[user]
            self._end(admitted)

    def _end(self, turn: asyncio.Event) -> None:
        if timer := self._turns.pop(turn, None):
            timer.cancel()
            self._admit()

    def _admit(self) -> None:
        while self._queues and len(self._turns) < self._at_once:
            user = next(iter(self._queues))
            queue = self._queues.pop(user)
            turn = queue.popleft()
            if queue:
                self._queues[user] = queue
            self._turns[turn] = asyncio.get_running_loop().call_later(self._longest_turn, self._end, turn)
            turn.set()
