"""Tracks how long a run has been paused, since some of the program's timeouts count that time."""

import re
import time

_SHORTEST_SECONDS = 0.5
_ABOUT_TIME = re.compile(
    r"time(d|s)?[ _-]?out|deadline|elapsed|expired|\btook\b|too (long|slow)|\btime(\.time)?\(|\bnow\(",
    re.IGNORECASE,
)


class PausedTime:
    def __init__(self) -> None:
        self._seconds = 0.0
        self._began: float | None = None

    def notice(self, *, is_paused: bool) -> None:
        if is_paused:
            self._began = self._began or time.monotonic()
        elif self._began:
            self._seconds, self._began = self._seconds + time.monotonic() - self._began, None

    def warning(self, failure: str) -> str | None:
        """Returns a warning if an earlier pause may have caused this failure."""
        if self._seconds < _SHORTEST_SECONDS or not _ABOUT_TIME.search(failure):
            return None
        return (
            f"this may be the debugger's doing: the program was paused for {self._seconds:.1f} s earlier, "
            "which some time limits count; restart_debugging without breakpoints tells"
        )
