"""Interrupts a step that does not end. A debugger may take hours over a loop that is all on one line."""

import asyncio

from broker.auth.identity import Caller
from broker.program.stops import Thread
from broker.tasks import Tasks

_TIMEOUT_SECONDS = 1


class Watchdog:
    def __init__(self, owner: Caller) -> None:
        # Whether the last watched step was interrupted.
        self.has_fired = False
        self._owner = owner
        self._is_dismissed = False
        self._timer: asyncio.TimerHandle | None = None
        self._tasks = Tasks()

    def watch(self, thread: Thread) -> None:
        self.cancel()
        self.has_fired = False
        if not self._is_dismissed:
            self._timer = asyncio.get_running_loop().call_later(_TIMEOUT_SECONDS, self._fire, thread)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()

    def dismiss(self) -> None:
        self._is_dismissed = True
        self.cancel()

    def _fire(self, thread: Thread) -> None:
        target, self.has_fired = thread.target, True
        if not target.is_stopped:
            self._tasks.spawn(target.driver.pause(target.asked_by(self._owner), thread.id))
