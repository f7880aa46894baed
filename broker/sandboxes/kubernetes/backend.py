"""Starts, reaches and removes sandbox Pods."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from broker.auth.keys import Keys
from broker.errors import BrokerError, Forbidden, Unavailable
from broker.link.client import Channel
from broker.sandboxes.backend import AttachedContainer, Image, supervisor_options
from broker.sandboxes.kubernetes import sidecar
from broker.sandboxes.kubernetes.certificates import Certificates
from broker.sandboxes.kubernetes.cluster import Cluster
from broker.sandboxes.kubernetes.manifests import NAME_ANNOTATION, identity_secret, pod_name, sandbox_pod
from broker.sandboxes.kubernetes.status import PodState, is_leaving, standing
from broker.sandboxes.layout import DEPLOYMENT_LABEL, LINK_PORT, SUPERVISOR, TOOL_PLACES
from broker.settings import Settings
from broker.tasks import within

_DIAL_SECONDS = 5
# How long a running Pod has to answer. A node takes a few seconds to report that a Pod has ended.
_ANSWER_SECONDS = 60
_SHORTEST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.1, 2


class PodFailed(BrokerError):
    """The Pod cannot start or has failed, and the cluster has said why."""

    code = "sandbox_failed"


class KubernetesBackend:
    def __init__(self, cluster: Cluster, keys: Keys, settings: Settings) -> None:
        self._cluster = cluster
        self._deployment = keys.deployment
        self._settings = settings
        self._certificates = Certificates(keys)
        runtime = f" under {settings.kubernetes_runtime_class}" if settings.kubernetes_runtime_class else ""
        self.description = f"Kubernetes Pods{runtime}, reached over TLS"
        self.tools = dict(TOOL_PLACES)
        self.supervisor: tuple[str, ...] = SUPERVISOR

    async def start(self, name: str, image: Image, verifier: str) -> Channel:
        pod = pod_name(self._deployment, name)
        options = supervisor_options(self._settings, verifier) | {"authority": self._certificates.authority}
        if image.beside:
            return await self._start_beside(
                sidecar.SidecarPlace(*image.beside.split("/")), pod, image, options
            )
        made = await self._cluster.create_pod(
            sandbox_pod(self._settings, self._deployment, name, image, options)
        )
        assert made.metadata and made.metadata.uid
        # The Secret is usually there long before the node needs it. If not, the node waits.
        await self._cluster.create_secret(
            identity_secret(pod, made.metadata.uid, self._certificates.identity(pod))
        )
        if channel := await self._dial(pod, retries=True):
            return channel
        raise Unavailable("The sandbox's Pod was deleted as it started. Call restart_debugging.")

    async def reach(self, name: str) -> Channel | None:
        return await self._dial(pod_name(self._deployment, name), retries=False)

    async def remove(self, name: str) -> None:
        await self._cluster.delete_pod(pod_name(self._deployment, name))

    async def names(self) -> set[str]:
        pods = await self._cluster.pods({DEPLOYMENT_LABEL: self._deployment})
        notes = [pod.metadata.annotations or {} for pod in pods if pod.metadata and not is_leaving(pod)]
        return {note[NAME_ANNOTATION] for note in notes if NAME_ANNOTATION in note}

    async def find_container(self, name: str) -> AttachedContainer | None:
        place = sidecar.SidecarPlace.named(name)
        if place.namespace not in self._settings.attach_namespaces:
            raise Forbidden(f"BROKER_ATTACH_NAMESPACES does not list the namespace {place.namespace}.")
        return sidecar.container_in(await self._cluster.pod(place.pod, place.namespace), place)

    async def _start_beside(
        self, place: sidecar.SidecarPlace, name: str, image: Image, options: Mapping[str, object]
    ) -> Channel:
        """Starts a sidecar, which cannot be removed or reconnected to. It exits when its link closes."""

        async def look() -> PodState:
            return sidecar.sidecar_state(await self._cluster.pod(place.pod, place.namespace), place, own)

        own = f"debug-broker-{name.rpartition('-')[2]}"
        change = sidecar.addition(
            self._settings, place, own, image, options, self._certificates.identity(name)
        )
        await self._cluster.add_ephemeral_containers(place.pod, place.namespace, change)
        if channel := await self._dial(name, retries=True, look=look):
            return channel
        raise Unavailable(f"The Pod {place.pod} was deleted meanwhile. Attach to its successor.")

    async def _dial(
        self, pod: str, *, retries: bool, look: Callable[[], Awaitable[PodState]] | None = None
    ) -> Channel | None:
        """Polls the Pod until it answers or never will. With `retries`, API server errors are retried."""
        began = running_since = time.monotonic()
        while True:
            # Asked before every try: a dead Pod's address may be another's by now.
            try:
                seen = await look() if look else standing(await self._cluster.pod(pod))
            except Unavailable:
                if not retries or time.monotonic() - began > self._settings.kubernetes_start_seconds:
                    raise
                await asyncio.sleep(_LONGEST_POLL_SECONDS)
                continue
            if seen.stage == "gone":
                return None
            if seen.stage != "running":
                running_since = time.monotonic()
                self._raise_if_failed(seen, running_since - began)
            elif channel := await self._connect(pod, seen.address):
                return channel
            elif time.monotonic() - running_since > _ANSWER_SECONDS:
                raise Unavailable(
                    f"The sandbox's Pod is running, but did not answer at {seen.address} in "
                    f"{_ANSWER_SECONDS} s. The broker must be able to reach Pods on port {LINK_PORT}."
                )
            pause = (time.monotonic() - began) / 20
            await asyncio.sleep(min(max(pause, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))

    def _raise_if_failed(self, seen: PodState, waited: float) -> None:
        said = f"The sandbox's Pod {seen.account}."
        if seen.stage == "failed":
            raise PodFailed(said)
        if seen.stage == "stuck":
            raise PodFailed(
                f"{said} Check its name and BROKER_KUBERNETES_PULL_SECRETS. "
                "`debug-broker images build --registry … --push` publishes the broker's own images."
            )
        if seen.stage == "unscheduled" and waited > self._settings.kubernetes_schedule_seconds:
            raise PodFailed(
                f"{said} Stop a session or try later. If the cluster adds nodes on demand, "
                "raise BROKER_KUBERNETES_SCHEDULE_SECONDS."
            )
        if waited > self._settings.kubernetes_start_seconds:
            raise PodFailed(
                f"{said} That is after {waited:.0f} s (BROKER_KUBERNETES_START_SECONDS). "
                f"`kubectl events -n {self._cluster.namespace}` has more."
            )

    async def _connect(self, pod: str, address: str) -> Channel | None:
        # An `SSLError` is an `OSError` too: another Pod has the address, and the status will soon say so.
        with suppress(OSError):
            opening = asyncio.open_connection(
                address, LINK_PORT, ssl=self._certificates.client, server_hostname=pod
            )
            return Channel.over(*await within(_DIAL_SECONDS, opening))
        return None
