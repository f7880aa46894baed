"""Per-user rate limits. The counts are in memory, so each replica has its own."""

import time
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from broker.errors import RateLimited
from broker.settings import Settings

_MOST_KEYS = 10_000
_REFUSALS_RECORDED_A_MINUTE = 5


class TokenBucket:
    """A token bucket for each key. It holds `burst` tokens, and refills evenly over `seconds`."""

    def __init__(self, burst: int, seconds: float = 60) -> None:
        self.burst = burst
        self._per_second = burst / seconds
        # Each key's remaining tokens and last update. The least recently used key is evicted first.
        self._left: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def take(self, key: str) -> float:
        """Takes a token and returns 0, or else returns the seconds until one is available."""
        now = time.monotonic()
        left, then = self._left.pop(key, (self.burst, now))
        left = min(left + (now - then) * self._per_second, self.burst)
        self._left[key] = (left - 1 if left >= 1 else left, now)
        if len(self._left) > _MOST_KEYS:
            self._left.popitem(last=False)
        return max(1 - left, 0) / self._per_second


class Limits:
    def __init__(self, settings: Settings) -> None:
        self._calls = TokenBucket(settings.max_calls_per_minute)
        self._starts = TokenBucket(settings.max_starts_per_minute)
        self._records = TokenBucket(_REFUSALS_RECORDED_A_MINUTE)
        self._most_open = settings.max_open_calls_per_user
        self._open: Counter[str] = Counter()

    def count_call(self, user: str) -> None:
        if seconds := self._calls.take(user):
            raise RateLimited(
                f"You may make {self._calls.burst} calls a minute (BROKER_MAX_CALLS_PER_MINUTE).", seconds
            )

    def count_start(self, user: str) -> None:
        if seconds := self._starts.take(user):
            raise RateLimited(
                f"You may start {self._starts.burst} runs a minute (BROKER_MAX_STARTS_PER_MINUTE).", seconds
            )

    @contextmanager
    def holding_open(self, user: str) -> Iterator[None]:
        if self._open[user] >= self._most_open:
            raise RateLimited(
                f"You have {self._most_open} calls and streams open, the most allowed "
                "(BROKER_MAX_OPEN_CALLS_PER_USER). Let one end.",
                1,
            )
        self._open[user] += 1
        try:
            yield
        finally:
            self._open[user] -= 1
            if not self._open[user]:
                del self._open[user]

    def may_record_refusal(self, user: str) -> bool:
        """Caps the audit records of a user who is over a limit, so that refusals cannot flood the log."""
        return not self._records.take(user)
