"""The route that Prometheus scrapes."""

from collections import Counter
from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from broker.replies import Status
from broker.service.broker import Broker


def metrics_routes(broker: Broker) -> APIRouter:
    router = APIRouter()

    @router.get("/metrics", include_in_schema=False)
    async def scrape() -> Response:
        metrics, pool = broker.metrics, broker.facilities.pool.status()
        states = Counter(session.run.status for session in broker.sessions.all())
        for state in get_args(Status):
            metrics.sessions.labels(state).set(states[state])
        metrics.pool_sandboxes.set(pool.sandboxes)
        metrics.pool_memory.set(pool.memory_bytes)
        metrics.audit_failing.set(broker.facilities.audit.failure is not None)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router
