"""A run's targets: which are connected, which is the main one, and how their threads are numbered."""

from collections.abc import Iterator

from broker.errors import NotFound
from broker.program.target import Target, Thread

_MOST_EARLY = 8


class Roster:
    def __init__(self) -> None:
        self.connected: list[Target] = []
        # The first few that connected, in order, whether or not they still are.
        self.earliest: list[Target] = []
        self.threads: dict[Thread, int] = {}

    def __iter__(self) -> Iterator[Target]:
        """Over those that are connected now, since more come and go while the caller waits."""
        return iter(list(self.connected))

    @property
    def stoppable(self) -> list[Target]:
        return [each for each in self.connected if each.driver.can_stop]

    @property
    def survivors(self) -> list[Target]:
        """Those that may have more to say once the main process has exited."""
        return [each for each in self.stoppable if each.driver.runs_in_program or not self.is_main(each)]

    @property
    def was_debugged(self) -> bool:
        return any(each.driver.can_stop for each in self.earliest)

    def add(self, target: Target) -> None:
        self.connected.append(target)
        if not self.earliest and target.driver.main_thread is not None:
            self.thread_number(Thread(target, target.driver.main_thread))
        self.earliest = [*self.earliest, target][:_MOST_EARLY]

    def is_main(self, target: Target) -> bool:
        if target.driver.runs_in_program:  # it knows its pid
            return target.has_main_pid
        return target is next((each for each in self.earliest if each.driver.can_stop), None)

    def is_vital(self, target: Target) -> bool:
        """Whether the run cannot be debugged without it."""
        return self.is_main(target) or (target is self.earliest[0] and not target.driver.runs_in_program)

    def thread_number(self, thread: Thread) -> int:
        """Each process numbers its own threads; the caller gets one series for them all."""
        return self.threads.setdefault(thread, len(self.threads) + 1)

    def find_thread(self, number: int | None) -> Thread | None:
        if number is not None and not 1 <= number <= len(self.threads):
            raise NotFound(f"There is no thread {number}. get_stack with all_threads lists them.")
        return None if number is None else list(self.threads)[number - 1]
