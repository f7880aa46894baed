"""Starts and removes sandbox containers, with their networks and volumes."""

import asyncio
from typing import Any

from broker.errors import InvalidRequest, Unavailable
from broker.link.client import Channel
from broker.sandboxes import presence
from broker.sandboxes.backend import AttachedContainer, Image, supervisor_options
from broker.sandboxes.docker import sidecar
from broker.sandboxes.docker.attach import attach, attach_again
from broker.sandboxes.docker.container import (
    BROKER_LABEL,
    PRESENCE_LABEL,
    PROJECT_LABEL,
    SANDBOX_LABEL,
    container_config,
    own_image_folders,
)
from broker.sandboxes.docker.engine import Engine, EngineRefusal, OwnContainer
from broker.sandboxes.docker.network import Networks
from broker.sandboxes.docker.volumes import create_named, writable_mounts
from broker.sandboxes.layout import DEPLOYMENT_LABEL, LINK_PORT, OWN_IMAGE_VOLUME, SUPERVISOR, TOOL_PLACES
from broker.settings import Settings

NO_LIMITS = (
    "This engine cannot limit a container's memory or processes. A rootless one needs cgroups v2, and "
    "`Delegate=cpu memory pids` in the systemd unit user@.service."
)
_REMOVAL_POLLS = 200
_CONFLICT = 409


class DockerBackend:
    def __init__(self, engine: Engine, deployment: str, settings: Settings, own: OwnContainer | None) -> None:
        facts = engine.facts
        broker = own.id if own and own.can_join_networks else None
        # Podman cannot keep its host off an internal network, so its sandboxes get none.
        joiner = None if facts.is_podman else broker
        if settings.sandbox_link == "network" and joiner is None:
            raise InvalidRequest(
                "BROKER_SANDBOX_LINK=network needs the broker to be a container of the same Docker engine. "
                "Unset it, or use `docker compose up` on Docker."
            )
        if not facts.has_limits and not settings.is_personal:
            raise InvalidRequest(f"A shared broker needs limits. {NO_LIMITS}")
        self._engine = engine
        self._deployment = deployment
        self._settings = settings
        self._labels = {
            DEPLOYMENT_LABEL: deployment,
            BROKER_LABEL: broker or "",
            PRESENCE_LABEL: presence.address(deployment),
            PROJECT_LABEL: (own and own.project) or "",
        }
        self._networks = None
        if joiner and settings.sandbox_link != "attach":
            self._networks = Networks(engine, settings.sandbox_subnet, joiner)
        link = "a private network each" if self._networks else "their attach streams"
        self.description = f"{facts.name} containers, reached over {link}"
        if not facts.has_limits:
            self.description += ", with NO limits on memory, CPU or processes"
        # Podman drops a volume's options, and a user's namespace refuses those that an overlay needs.
        self.can_mount_layers = not (facts.is_podman or facts.is_rootless)
        self.tools = dict(TOOL_PLACES)
        self.supervisor: tuple[str, ...] = SUPERVISOR

    async def start(self, name: str, image: Image, verifier: str) -> Channel:
        container = engine_name(self._deployment, name)
        labels = {**self._labels, SANDBOX_LABEL: name}
        options = supervisor_options(self._settings, verifier)
        if self._networks:
            await self._networks.create(container, labels)
            options["port"] = LINK_PORT
        if self._engine.facts.is_podman:
            options["has_relay"] = True
        layers = [engine_name(self._deployment, layer) for layer in image.layers]
        mounts = await writable_mounts(self._engine, container, image, layers, labels)
        if self._engine.facts.is_podman:
            mounts = await create_named(self._engine, container, mounts)
        config = container_config(
            self._settings, image, labels, options, container if self._networks else None, mounts
        )
        if image.beside:
            config = sidecar.beside(image.beside, config)
        await self._engine.call(lambda api: api.create_container_from_config(config, container))
        if image.is_foreign and not layers:
            await self._engine.call(
                lambda api: api.put_archive(container, OWN_IMAGE_VOLUME, own_image_folders())
            )
        await self._engine.call(lambda api: api.start(container))
        return await (self._networks.dial(container) if self._networks else attach(self._engine, container))

    async def reach(self, name: str) -> Channel | None:
        container = engine_name(self._deployment, name)
        found = await self._engine.call_if_present(lambda api: api.inspect_container(container))
        if not found or not found["State"]["Running"]:
            return None
        if found["Config"]["OpenStdin"]:
            return await attach_again(self._engine, container)
        if self._networks is None:
            raise InvalidRequest("Its sandbox is on a network of its own, which this broker cannot join.")
        await self._networks.join(container)
        return await self._networks.dial(container)

    async def remove(self, name: str) -> None:
        await remove_sandbox(self._engine, self._deployment, name)

    async def freeze(self, name: str) -> None:
        await _remove_container_and_network(self._engine, engine_name(self._deployment, name))

    async def names(self) -> set[str]:
        """A layer is left out while it is mounted, since it cannot be removed."""
        found = await labelled(self._engine, f"{DEPLOYMENT_LABEL}={self._deployment}", dangling=True)
        return {labels[SANDBOX_LABEL] for labels in found}

    async def find_container(self, name: str) -> AttachedContainer | None:
        return await sidecar.find_container(self._engine, name)


def engine_name(deployment: str, name: str) -> str:
    """The name of both a sandbox's container and its network."""
    return f"debug-broker-{deployment}-{name}"


async def labelled(engine: Engine, label: str, **of_volumes: object) -> list[dict[str, str]]:
    """The labels of each sandbox container, network and volume that carries `label`."""

    def look(api: Any) -> list[dict[str, Any]]:
        filters = {"label": [label, SANDBOX_LABEL]}
        volumes = api.volumes(filters=filters | of_volumes)["Volumes"] or []
        return [*api.containers(all=True, filters=filters), *api.networks(filters=filters), *volumes]

    return [thing["Labels"] for thing in await engine.call(look)]


async def remove_sandbox(engine: Engine, deployment: str, name: str) -> None:
    def remove_volumes(api: Any) -> None:
        filters = {"label": [f"{DEPLOYMENT_LABEL}={deployment}", f"{SANDBOX_LABEL}={name}"], "dangling": True}
        for volume in api.volumes(filters=filters)["Volumes"] or []:
            api.remove_volume(volume["Name"], force=True)

    await sidecar.stop_gently(engine, engine_name(deployment, name))
    await _remove_container_and_network(engine, engine_name(deployment, name))
    await engine.call_if_present(remove_volumes)


async def _remove_container_and_network(engine: Engine, container: str) -> None:
    def remove_network(api: Any) -> None:
        for member in api.inspect_network(container)["Containers"]:
            api.disconnect_container_from_network(member, container, force=True)
        api.remove_network(container)

    await _remove_container(engine, container)
    await engine.call_if_present(remove_network)


async def _remove_container(engine: Engine, container: str) -> None:
    for _ in range(_REMOVAL_POLLS):
        try:
            await engine.call_if_present(lambda api: api.remove_container(container, v=True, force=True))
        except EngineRefusal as refusal:
            if refusal.status != _CONFLICT:  # a conflict means that removal is under way
                raise
            await asyncio.sleep(0.05)
        else:
            return
    raise Unavailable(f"Docker is still removing {container}.")
