"""The API server's client, by default for one namespace. A failure is `Unavailable`, never absence."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import httpx2
from lightkube import ApiError, AsyncClient, ConfigError, KubeConfig
from lightkube.config.client_adapter import verify_cluster
from lightkube.resources.apps_v1 import Deployment
from lightkube.resources.core_v1 import Pod, Secret
from lightkube.types import PatchType

from broker.errors import InvalidRequest, Unavailable
from broker.tls import accepting_older_authorities

Manifest = dict[str, Any]

_ANSWER_SECONDS = 30
_PODS_A_PAGE = 250
_NOT_FOUND = 404


class Cluster:
    def __init__(self, namespace: str | None) -> None:
        if not namespace:
            raise InvalidRequest(
                "The kubernetes backend needs BROKER_KUBERNETES_NAMESPACE, a namespace that holds "
                "only sandboxes. The Helm chart makes one."
            )
        try:
            config = KubeConfig.from_env().get()
            if config is None or config.user is None:
                raise ConfigError("the current context names no user")
            trust = accepting_older_authorities(verify_cluster(config.cluster, config.user, config.abs_file))
            # With a transport of its own, the client also leaves out HTTPS_PROXY, which is for the way out.
            transport = httpx2.AsyncHTTPTransport(verify=trust)
            self._client = AsyncClient(
                config, namespace, httpx2.Timeout(_ANSWER_SECONDS), transport=transport
            )
        except (ConfigError, OSError, LookupError) as error:
            raise Unavailable(
                f"Found no Kubernetes cluster ({error}). Run the broker in a Pod, or set KUBECONFIG."
            ) from None
        self.namespace = namespace

    async def create_pod(self, manifest: Manifest) -> Pod:
        with _explained():
            return await self._client.create(cast(Pod, Pod.from_dict(manifest)))

    async def create_secret(self, manifest: Manifest) -> None:
        with _explained():
            await self._client.create(cast(Secret, Secret.from_dict(manifest)))

    async def pod(self, name: str, namespace: str | None = None) -> Pod | None:
        with _explained(unless_absent=True):
            return await self._client.get(Pod, name, namespace=namespace or self.namespace)
        return None

    async def add_ephemeral_containers(self, pod: str, namespace: str, change: Manifest) -> None:
        with _explained():
            await self._client.patch(Pod.Ephemeralcontainers, pod, change, namespace=namespace)

    async def pods(self, labels: Mapping[str, str]) -> list[Pod]:
        with _explained():
            return [pod async for pod in self._client.list(Pod, labels={**labels}, chunk_size=_PODS_A_PAGE)]

    async def delete_pod(self, name: str) -> None:
        with _explained(unless_absent=True):
            await self._client.delete(Pod, name)

    async def scale_to_zero(self, deployment: str) -> None:
        with _explained(unless_absent=True):
            change = {"spec": {"replicas": 0}}
            await self._client.patch(Deployment.Scale, deployment, change, patch_type=PatchType.MERGE)

    async def close(self) -> None:
        await self._client.close()


@contextmanager
def _explained(*, unless_absent: bool = False) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        # A proxy's own 404 has no reason, and says nothing of the object.
        if not (unless_absent and error.status.code == _NOT_FOUND and error.status.reason == "NotFound"):
            raise Unavailable(f"Kubernetes refused: {error.status.message}") from None
    except (httpx2.HTTPError, ConfigError) as error:
        raise Unavailable(
            f"Cannot reach the Kubernetes API server ({str(error) or type(error).__name__}). "
            "Check that the broker's network policy lets it."
        ) from None
