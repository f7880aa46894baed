"""What a sandbox container is allowed, as data."""

import json
from collections.abc import Mapping
from typing import Any

from broker.settings import Settings

TOOLS = "/opt/debug-broker"
FOLDERS = {"workspace": "/workspace", "home": "/home/debug", "scratch": "/tmp"}
USER = "10001:10001"

DEPLOYMENT_LABEL = "debug-broker.deployment"
SANDBOX_LABEL = "debug-broker.sandbox"
# The broker's own container, if it has one: `cleanup` can then tell that it is gone.
BROKER_LABEL = "debug-broker.broker"


def container_config(
    settings: Settings,
    image: str,
    labels: Mapping[str, str],
    options: Mapping[str, object],
    network: str | None,
) -> dict[str, Any]:
    """With no `network`, the link is the container's stdin and stdout."""
    supervisor = ["python3", "-I", "-S", f"{TOOLS}/broker/supervisor/__main__.py"]
    return {
        "Image": image,
        "Entrypoint": [*supervisor, json.dumps({**options, **FOLDERS})],
        "Cmd": [],
        "User": USER,
        "Hostname": "sandbox",
        "WorkingDir": FOLDERS["workspace"],
        "Labels": labels,
        "OpenStdin": network is None,
        "StdinOnce": False,
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            "AutoRemove": True,
            "NetworkMode": network or "none",
            # Some engines forward an internal network's DNS queries, which would be a way out.
            "Dns": ["127.0.0.1"] if network else [],
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "ReadonlyRootfs": True,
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
            "Mounts": [
                {"Type": "volume", "Target": folder, "VolumeOptions": {"Labels": labels}}
                for folder in FOLDERS.values()
            ],
        },
    }
