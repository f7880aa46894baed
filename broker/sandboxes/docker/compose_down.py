"""Removes the sandboxes of a compose project whose broker has been removed.

`down`, `stop`, `restart` and an upgrade all send the broker the same signal. Only `down` leaves no
container of it, and a service that the broker depends on is stopped late enough to see that.
"""

import asyncio
import secrets
from typing import Any

from broker.errors import InvalidRequest
from broker.sandboxes.docker.backend import labelled, remove_sandbox
from broker.sandboxes.docker.container import PROJECT_LABEL, SANDBOX_LABEL
from broker.sandboxes.docker.engine import COMPOSE_PROJECT, Engine
from broker.sandboxes.layout import DEPLOYMENT_LABEL

_SERVICE = "com.docker.compose.service"
_POLL_SECONDS = 1


async def remove_after_down(engine: Engine, service: str) -> list[str]:
    """Runs in that service, as it is stopped."""
    own = await engine.own_container()
    if own is None or not (project := own.project):
        raise InvalidRequest("--after-down is for a service of a compose file. Run plain `cleanup`.")
    states = await _states_of(engine, project, service)
    if not states:
        return await _remove(engine, project)
    if "running" not in states and await _has_sandboxes_running(engine, project):
        await engine.call(lambda api: _start_watcher(api, own.id, project, service))
    return []


async def watch_for_down(engine: Engine, project: str, service: str) -> list[str]:
    """Waits until the broker is back or removed, or its sandboxes have ended themselves."""
    while states := await _states_of(engine, project, service):
        if "running" in states or not await _has_sandboxes_running(engine, project):
            return []
        await asyncio.sleep(_POLL_SECONDS)
    return await _remove(engine, project)


def _start_watcher(api: Any, own: str, project: str, service: str) -> None:
    """A `down` after a `stop` signals nothing, so a container outside the project has to notice it."""
    found = api.inspect_container(own)
    kept = ("Binds", "Mounts", "Tmpfs", "CapDrop", "SecurityOpt", "ReadonlyRootfs")
    config = {
        "Image": found["Image"],
        "Entrypoint": ["debug-broker"],
        "Cmd": ["cleanup", "--after-down", service, "--watch", project],
        # Compose has put these on the image.
        "Labels": {COMPOSE_PROJECT: "", _SERVICE: ""},
        "Healthcheck": {"Test": ["NONE"]},
        "StopTimeout": 0,
        "HostConfig": {
            **{name: found["HostConfig"].get(name) for name in kept},
            "NetworkMode": "none",
            "AutoRemove": True,
        },
    }
    api.start(api.create_container_from_config(config, f"{project}-watcher-{secrets.token_hex(3)}")["Id"])


async def _states_of(engine: Engine, project: str, service: str) -> list[str]:
    labels = [f"{COMPOSE_PROJECT}={project}", f"{_SERVICE}={service}"]
    found = await engine.call(lambda api: api.containers(all=True, filters={"label": labels}))
    return [
        container["State"]
        for container in found
        if container["Labels"].get("com.docker.compose.oneoff") != "True"
    ]


async def _has_sandboxes_running(engine: Engine, project: str) -> bool:
    return bool(
        await engine.call(lambda api: api.containers(filters={"label": f"{PROJECT_LABEL}={project}"}))
    )


async def _remove(engine: Engine, project: str) -> list[str]:
    found = await labelled(engine, f"{PROJECT_LABEL}={project}")
    sandboxes = {(labels[DEPLOYMENT_LABEL], labels[SANDBOX_LABEL]) for labels in found}
    # A layer can go only after the sandboxes that have it mounted.
    for deployment, name in sorted(sandboxes, key=lambda sandbox: sandbox[1].startswith("layer")):
        await remove_sandbox(engine, deployment, name)
    return sorted(name for _, name in sandboxes)
