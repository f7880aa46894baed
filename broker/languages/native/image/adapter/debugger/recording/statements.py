"""Which statement each line of a file is in. The broker has the parsers, so it is asked."""

import functools
import itertools
import json
import os
import time
from contextlib import suppress
from pathlib import Path

from gdb.dap.server import send_event

# Stands for a line that only closes a block, or only declares a function.
NO_STATEMENT = 0

_LONGEST_WAIT_SECONDS, _POLL_SECONDS = 10, 0.002
_questions = itertools.count()


class Statements:
    def __init__(self, first_lines: list[int]) -> None:
        self._first_lines = first_lines

    def at(self, line: int) -> int:
        return self._first_lines[line - 1] if 0 < line <= len(self._first_lines) else line


@functools.cache
def of(path: str, folder: str) -> Statements:
    """The answer comes in a file, since a request could be queued behind one that waits for this thread."""
    answer = Path(folder, f"statements-{os.getpid()}-{next(_questions)}")
    send_event("statementsWanted", {"path": path, "answer": answer.name})
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while time.monotonic() < deadline and answer.parent.exists():
        with suppress(OSError, ValueError):
            return Statements(json.loads(answer.read_bytes()))
        time.sleep(_POLL_SECONDS)
    return Statements([])
