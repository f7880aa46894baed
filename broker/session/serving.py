"""Detects from successive probes that a running program is a server waiting for requests."""

import time

from broker.sandboxes.spawned import Probe

# A server that keeps a CPU busy is still a server, once it has listened for this long without a stop.
_BUSY_SERVER_SECONDS = 2


class ServerWatch:
    def __init__(self) -> None:
        self._last = Probe()
        self._listening_since: float | None = None

    def is_serving(self, seen: Probe) -> bool:
        """Must be called with every probe, in order."""
        last, self._last = self._last, seen
        if not seen.ports:
            self._listening_since = None
            return False
        self._listening_since = self._listening_since or time.monotonic()
        is_quiet = bool(last.ports) and not last.is_busy and not seen.is_busy
        return is_quiet or time.monotonic() - self._listening_since > _BUSY_SERVER_SECONDS
