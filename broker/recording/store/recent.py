"""Keeps the recordings that people are walking open in a worker, with what has been worked out of them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from broker.errors import BrokerError
from broker.recording.model import Recording
from broker.recording.store.opening import opened

_MOST_OPEN = 2


class Recent:
    def __init__(self) -> None:
        self._open: dict[Path, tuple[ExitStack, Recording]] = {}

    @contextmanager
    def opened(self, file: Path) -> Iterator[Recording]:
        """The broker never uses a path for a second content."""
        if file not in self._open:
            self.trim(_MOST_OPEN - 1)
            stack = ExitStack()
            self._open[file] = stack, stack.enter_context(opened(file))
        stack, recording = self._open.pop(file)
        with stack:
            try:
                yield recording
            except BrokerError:  # the question was wrong, and not the recording
                self._open[file] = stack.pop_all(), recording
                raise
            self._open[file] = stack.pop_all(), recording

    def trim(self, most: int = _MOST_OPEN) -> None:
        """Closes those whose files the broker has removed, and all but the latest `most`."""
        for age, file in enumerate(list(self._open)[::-1]):
            if age >= most or not file.exists():
                self._open.pop(file)[0].close()
