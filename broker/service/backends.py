"""Opens the backend that the settings name, with its images."""

import asyncio
from contextlib import AsyncExitStack

from broker.auth.keys import Keys
from broker.environments.images import DockerImages, HostToolchains, Images
from broker.environments.registry import RegistryImages
from broker.sandboxes import presence
from broker.sandboxes.backend import Backend
from broker.sandboxes.docker.backend import DockerBackend
from broker.sandboxes.docker.engine import Engine
from broker.sandboxes.process import ProcessBackend
from broker.settings import Settings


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
