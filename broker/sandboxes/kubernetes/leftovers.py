"""Removes sandbox Pods from outside the broker that made them."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from lightkube.resources.core_v1 import Pod

from broker.sandboxes.kubernetes.cluster import Cluster
from broker.sandboxes.kubernetes.status import is_leaving, name_of, standing

_DELETIONS_AT_ONCE = 16


async def remove_pods(
    cluster: Cluster, labels: Mapping[str, str], *, over_for: timedelta | None = None
) -> list[str]:
    """Removes all matching Pods, or with `over_for` only those that ended or failed that long ago."""
    turns = asyncio.Semaphore(_DELETIONS_AT_ONCE)

    async def delete(name: str) -> str:
        async with turns:
            await cluster.delete_pod(name)
        return name

    present = [pod for pod in await cluster.pods(labels) if not is_leaving(pod)]
    chosen = sorted(name_of(pod) for pod in present if over_for is None or _is_long_over(pod, over_for))
    return await asyncio.gather(*map(delete, chosen))


def _is_long_over(pod: Pod, over_for: timedelta) -> bool:
    states = [line.state for line in (pod.status and pod.status.containerStatuses) or []]
    times = [state.terminated.finishedAt for state in states if state and state.terminated]
    times += [line.lastTransitionTime for line in (pod.status and pod.status.conditions) or []]
    if pod.metadata:
        times.append(pod.metadata.creationTimestamp)
    latest = max(filter(None, times), default=None)
    return standing(pod).is_over and latest is not None and datetime.now(UTC) - latest > over_for
