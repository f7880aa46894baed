"""The Prometheus metrics. No label takes a value that a caller chose, so the series are bounded."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = self._counter("http_requests", "HTTP requests answered.", "route", "method", "status")
        self.turned_away = self._counter("turned_away", "Requests refused or cut off by the guard.", "reason")
        self.calls = self._counter("tool_calls", "Tool calls ended.", "dialect", "tool", "outcome")
        self.call_seconds = Histogram(
            "broker_tool_call_seconds",
            "The time that tool calls took, their waits included.",
            ["dialect", "tool"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self.open_requests = self._gauge("open_requests", "HTTP requests and streams under way.")
        self.sessions = self._gauge("sessions", "Open sessions.", "state")
        self.pool_sandboxes = self._gauge("pool_sandboxes", "Sandboxes kept ready.")
        self.pool_memory = self._gauge("pool_memory_bytes", "The memory of all that is kept ready.")
        self.audit_failing = self._gauge("audit_failing", "1 while the audit log cannot be written.")

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"broker_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"broker_{name}", meaning, labels, registry=self.registry)
