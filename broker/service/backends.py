"""Opens the backend that the settings name, with its images."""

import asyncio
from contextlib import AsyncExitStack

import structlog

from broker.auth.keys import Keys
from broker.environments.images import DockerImages, HostToolchains, Images
from broker.environments.registry import RegistryImages
from broker.errors import Unavailable
from broker.sandboxes import presence
from broker.sandboxes.backend import Backend
from broker.sandboxes.docker.backend import DockerBackend
from broker.sandboxes.docker.engine import Engine
from broker.sandboxes.process import ProcessBackend
from broker.settings import Settings

log = structlog.get_logger()


async def remove_retired_sandboxes(settings: Settings, keys: Keys) -> None:
    """Sandboxes that were made with the key before this one admit no broker any more."""
    for _, old in keys.retired[-1:]:
        try:
            async with AsyncExitStack() as parts:
                backend, _ = await open_backend(settings, old, parts)
                for name in sorted(await backend.names()):
                    await backend.remove(name)
        except Unavailable as error:
            log.warning("could not remove the sandboxes of the retired key", cause=str(error))


async def open_backend(settings: Settings, keys: Keys, parts: AsyncExitStack) -> tuple[Backend, Images]:
    parts.enter_context(presence.announced(keys.deployment))
    if settings.backend == "process":
        return ProcessBackend(keys.deployment, settings), HostToolchains()
    if settings.backend == "kubernetes":
        # Imported here, so that the other backends do not wait for its client to load.
        from broker.sandboxes.kubernetes.backend import KubernetesBackend
        from broker.sandboxes.kubernetes.cluster import Cluster

        cluster = Cluster(settings.kubernetes_namespace)
        parts.push_async_callback(cluster.close)
        return KubernetesBackend(cluster, keys, settings), RegistryImages(settings)
    engine = await asyncio.to_thread(Engine)
    parts.callback(engine.close)
    images = DockerImages(engine, settings)
    parts.push_async_callback(images.close)
    return DockerBackend(engine, keys.deployment, settings, await engine.own_container()), images
