"""`helm test`: a cluster may accept a NetworkPolicy and ignore it, and only real traffic can tell.

This Pod starts a probe Pod among the sandboxes, and each dials the other. This Pod's policy allows both ways.
"""

import asyncio
import secrets
import time
from contextlib import AsyncExitStack

from broker.cli.chart.probing import gets_through, listen
from broker.errors import BrokerError
from broker.sandboxes.kubernetes.cluster import Cluster, Manifest
from broker.sandboxes.kubernetes.manifests import confined_container, confined_pod
from broker.sandboxes.kubernetes.status import is_ready, standing
from broker.sandboxes.layout import LINK_PORT
from broker.settings import Settings, load_settings

_START_SECONDS = 240
_CALLING_SECONDS = 4


async def report_on_policy(image: str, own_address: str, *, is_required: bool) -> None:
    settings, name, callers = load_settings(), f"policy-test-{secrets.token_hex(3)}", set[str]()
    async with AsyncExitStack() as parts:
        cluster = Cluster(settings.kubernetes_namespace)
        parts.push_async_callback(cluster.close)
        parts.callback((await listen(LINK_PORT, callers)).close)
        await cluster.create_pod(_probe_pod(settings, name, image, own_address))
        parts.push_async_callback(cluster.delete_pod, name)
        address = await _when_listening(cluster, name)
        got_in, deadline = False, time.monotonic() + _CALLING_SECONDS
        while time.monotonic() < deadline and not (got_in and callers):
            got_in = await gets_through(address, LINK_PORT) or got_in
            await asyncio.sleep(0.1)
        # The probe must still be running, or its silence would prove nothing.
        await _when_listening(cluster, name)
    print(f"into a sandbox, from a Pod that is not the broker: {'OPEN' if got_in else 'blocked'}")
    print(f"out of a sandbox, to another Pod: {'OPEN' if callers else 'blocked'}")
    if not got_in and not callers:
        print("ok    this cluster enforces the network policy")
        return
    problem = (
        "this cluster does NOT enforce the network policy, so a debugged program may reach what other Pods "
        "can. Use a network plugin that enforces policies, such as Calico or Cilium."
    )
    if is_required:
        raise BrokerError(problem)
    print(f"WARN  {problem}")


def _probe_pod(settings: Settings, name: str, image: str, peer: str) -> Manifest:
    command = ["python", "-m", "broker.cli.chart", "probe", peer, str(LINK_PORT)]
    # A node can always reach its Pods, so readiness shows that the probe is listening.
    readiness = {
        "readinessProbe": {"tcpSocket": {"port": LINK_PORT}, "periodSeconds": 1, "timeoutSeconds": 5}
    }
    container = confined_container(settings, "probe", image, command) | readiness
    return confined_pod(settings, name, container, 2 * _START_SECONDS)


async def _when_listening(cluster: Cluster, name: str) -> str:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        pod = await cluster.pod(name)
        seen = standing(pod)
        if pod and seen.address and is_ready(pod):
            return seen.address
        if seen.is_over or time.monotonic() > deadline:
            raise BrokerError(f"Nothing was learned of the network policy: the test's Pod {seen.account}.")
        await asyncio.sleep(0.3)
