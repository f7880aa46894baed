"""The pre-delete hook. The brokers are stopped first, or they would refill their pools."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack

from broker.sandboxes.kubernetes.cluster import Cluster
from broker.sandboxes.kubernetes.leftovers import remove_pods
from broker.sandboxes.kubernetes.manifests import sandbox_labels
from broker.sandboxes.kubernetes.status import has_ended
from broker.settings import load_settings

# This exceeds a broker's grace period. A Pod on a lost node stays listed until the node is removed.
_STOPPING_SECONDS = 90


async def remove_release(namespace: str, deployment: str, release: str) -> None:
    settings = load_settings()
    own = {"app.kubernetes.io/name": "debug-broker", "app.kubernetes.io/instance": release}
    async with AsyncExitStack() as parts:
        home, sandboxes = Cluster(namespace), Cluster(settings.kubernetes_namespace)
        parts.push_async_callback(home.close)
        parts.push_async_callback(sandboxes.close)
        await home.scale_to_zero(deployment)
        # Helm leaves its test Pods behind.
        await remove_pods(home, own | {"app.kubernetes.io/component": "test"})
        await _until_stopped(home, own | {"app.kubernetes.io/component": "broker"})
        # The operator's own labels are left out, since an upgrade may have changed them.
        labels = sandbox_labels(settings.model_copy(update={"kubernetes_pod_labels": own}))
        removed = await remove_pods(sandboxes, labels)
        await _until_stopped(sandboxes, labels)
    print(f"Removed {len(removed)} sandboxes.")


async def _until_stopped(cluster: Cluster, labels: Mapping[str, str]) -> None:
    try:
        async with asyncio.timeout(_STOPPING_SECONDS):
            while not all(map(has_ended, await cluster.pods(labels))):  # noqa: ASYNC110
                await asyncio.sleep(0.5)
    except TimeoutError:
        print(f"Some Pods in {cluster.namespace} are still stopping.")
