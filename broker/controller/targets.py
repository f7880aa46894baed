"""A run's open connections to its adapter, and the numbers by which callers know their threads."""

from collections.abc import Iterator

from broker.errors import NotFound
from broker.program.stops import Thread
from broker.program.target import Target
from broker.run.state import ThreadId


class Targets:
    def __init__(self) -> None:
        self.by_key: dict[str, Target] = {}
        # Each process numbers its own threads. The caller gets one series for them all, starting at 1.
        self.numbers: dict[ThreadId, int] = {}

    def __iter__(self) -> Iterator[Target]:
        """Iterates over a copy, since targets come and go while the caller awaits."""
        return iter(list(self.by_key.values()))

    @property
    def stoppable(self) -> list[Target]:
        return [target for target in self if target.driver.can_stop]

    def thread(self, key: ThreadId) -> Thread:
        return Thread(self.by_key[key.target], key.id)

    def thread_number(self, thread: Thread) -> int:
        return self.numbers.setdefault(thread.key, len(self.numbers) + 1)

    def find_thread(self, number: int | None) -> Thread | None:
        if number is None:
            return None
        if not 1 <= number <= len(self.numbers):
            raise NotFound(f"There is no thread {number}. get_stack with all_threads lists them.")
        key = list(self.numbers)[number - 1]
        if key.target not in self.by_key:
            raise NotFound("That thread has ended. get_stack with all_threads lists them.")
        return self.thread(key)
