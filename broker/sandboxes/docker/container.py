"""The configuration that confines a sandbox container."""

import io
import json
import tarfile
from collections.abc import Mapping, Sequence
from typing import Any

from broker.sandboxes.backend import Image
from broker.sandboxes.layout import FOLDERS, OWN_IMAGE_FOLDERS, SUPERVISOR, USER_ID
from broker.settings import Settings

SANDBOX_LABEL = "debug-broker.sandbox"
TOOLS_LABEL = "debug-broker.tools"
# The broker's own container, if it has one: `cleanup` can then tell that it is gone.
BROKER_LABEL = "debug-broker.broker"
# That container's compose project, whose `down` removes the sandbox.
PROJECT_LABEL = "debug-broker.compose-project"
# Where `cleanup` can see whether a broker is running, if it is on the same machine.
PRESENCE_LABEL = "debug-broker.presence"


def container_config(
    settings: Settings,
    image: Image,
    labels: Mapping[str, str],
    options: Mapping[str, object],
    network: str | None,
    mounts: Sequence[Mapping[str, Any]],
) -> dict[str, Any]:
    """With no `network`, the link is the container's stdin and stdout."""
    folders = OWN_IMAGE_FOLDERS if image.is_foreign else FOLDERS
    tools = [
        {"Type": "volume", "Source": name, "Target": place, "ReadOnly": True} for name, place in image.volumes
    ]
    return {
        "Image": image.name,
        "Entrypoint": [*SUPERVISOR, json.dumps({**options, **folders, "is_service": image.is_service})],
        "Cmd": [],
        "User": image.user or f"{USER_ID}:{USER_ID}",
        "Hostname": "sandbox",
        "WorkingDir": "/",
        "Labels": labels,
        "OpenStdin": network is None,
        "StdinOnce": False,
        # Podman waits this long for SIGTERM to work, even in a forced removal.
        "StopTimeout": 0,
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            "AutoRemove": True,
            "NetworkMode": network or "none",
            # Some engines forward an internal network's DNS queries, which would be a way out.
            "Dns": ["127.0.0.1"] if network else [],
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "ReadonlyRootfs": not image.is_service,
            "Tmpfs": dict.fromkeys(image.writable, "exec,mode=1777"),
            "ExtraHosts": [f"{name}:{address}" for name, address in image.hosts],
            "IpcMode": "private",
            "Memory": settings.sandbox_memory_bytes,
            "MemorySwap": settings.sandbox_memory_bytes,
            "CpuPeriod": 100_000,
            "CpuQuota": int(settings.sandbox_cpus * 100_000),
            "PidsLimit": settings.sandbox_processes,
            "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
            "Runtime": settings.sandbox_runtime or "",
            # The link carries the program's values, which must not land in the daemon's log.
            "LogConfig": {"Type": "none"},
            "Mounts": [*mounts, *tools],
        },
    }


def own_image_folders() -> bytes:
    """A tar file of the empty folders, which any user may write to."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in OWN_IMAGE_FOLDERS:
            folder = tarfile.TarInfo(name)
            folder.type, folder.mode = tarfile.DIRTYPE, 0o777
            tar.addfile(folder)
    return archive.getvalue()
