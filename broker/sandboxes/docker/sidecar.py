"""A sandbox in another container's process namespace."""

import re
from contextlib import suppress
from typing import Any

from broker.sandboxes.backend import AttachedContainer
from broker.sandboxes.docker.container import SANDBOX_LABEL
from broker.sandboxes.docker.engine import Engine, EngineRefusal
from broker.sandboxes.layout import SIDECAR_CAPABILITIES

_NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_.-]{0,254}")
_DETACHING_SECONDS = 20


async def find_container(engine: Engine, name: str) -> AttachedContainer | None:
    if not _NAME.fullmatch(name):
        return None
    found = await engine.call_if_present(lambda api: api.inspect_container(name))
    if not found or not found["State"]["Running"]:
        return None
    labels, objection = found["Config"]["Labels"] or {}, None
    if SANDBOX_LABEL in labels:  # a project's own image can bring any other label
        objection = "it is a sandbox"
    elif _shares_processes(found):
        objection = "it shares its process namespace with the host or another container"
    elif found["State"]["Paused"]:
        objection = "it is paused; run `docker unpause` first"
    return AttachedContainer(found["Id"], labels, objection)


def _shares_processes(container: dict[str, Any]) -> bool:
    """Docker gives a container with its own namespace no mode, and Podman calls it private."""
    return container["HostConfig"]["PidMode"] not in ("", "private")


def beside(neighbour: str, config: dict[str, Any]) -> dict[str, Any]:
    """Makes the container a sidecar of `neighbour`. It keeps its own network, files and limits."""
    more = {"PidMode": f"container:{neighbour}", "CapAdd": list(SIDECAR_CAPABILITIES)}
    return config | {
        "User": "0:0",
        "StopTimeout": _DETACHING_SECONDS,
        "HostConfig": config["HostConfig"] | more,
    }


async def stop_gently(engine: Engine, container: str) -> None:
    """Stops the container if it is a sidecar, giving its supervisor time to detach."""

    def stop(api: Any) -> None:
        if _shares_processes(api.inspect_container(container)):
            api.stop(container, timeout=_DETACHING_SECONDS)

    with suppress(EngineRefusal):  # the container is gone, or being removed
        await engine.call(stop)
