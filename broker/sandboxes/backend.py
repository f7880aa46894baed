"""What every kind of sandbox provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from broker.link.client import Channel
from broker.settings import Settings


@dataclass(frozen=True)
class Image:
    name: str
    # Changes whenever its content does.
    identity: str
    # The source and mount point of each folder of the broker's tools. The source is a Docker volume, or on
    # Kubernetes an image that has the tools at that path.
    volumes: tuple[tuple[str, str], ...] = ()
    # Whether this is a project's own image, which has no folders prepared for a sandbox.
    is_foreign: bool = False
    user: str | None = None
    # For a sidecar, the id of the container whose processes the sandbox is to see.
    beside: str | None = None
    # Names for /etc/hosts, with their addresses.
    hosts: tuple[tuple[str, str], ...] = ()
    # A service may write wherever its user can, since its image decides where its data goes.
    is_service: bool = False
    # Folders to make empty and writable.
    writable: tuple[str, ...] = ()
    # A layer is a sandbox whose home and workspace outlast its processes, for others to mount.
    is_layer: bool = False
    # The layers whose files this one starts with, lowest first. What it writes stays its own.
    layers: tuple[str, ...] = ()


@dataclass(frozen=True)
class AttachedContainer:
    """A running container that is not the broker's."""

    id: str
    labels: Mapping[str, str]
    # Why the broker refuses to attach to the container, whatever its labels.
    objection: str | None = None


class Backend(Protocol):
    # One line for people: where programs run, and how well they are confined.
    description: str
    # Where a sandbox finds the programs and packages that the broker supplies.
    tools: dict[str, str]
    # The command that runs the supervisor's script there.
    supervisor: tuple[str, ...]

    async def start(self, name: str, image: Image, verifier: str) -> Channel:
        """Start a supervisor that admits whoever knows the secret behind `verifier`."""

    async def reach(self, name: str) -> Channel | None:
        """Connects to a sandbox that any broker started. Returns None only if it is certainly gone."""

    async def remove(self, name: str) -> None:
        """Remove all that belongs to the sandbox. It may be half made, or already gone."""

    async def names(self) -> set[str]:
        """This deployment's sandboxes, leftovers included. Raises rather than guess."""

    async def find_container(self, name: str) -> AttachedContainer | None:
        """Returns the running container of that name, or None."""


@runtime_checkable
class MountsLayers(Protocol):
    """A backend that heeds `Image.layers`, where its engine can."""

    can_mount_layers: bool

    async def freeze(self, name: str) -> None:
        """Ends a layer's processes. Its files stay until it is removed and no sandbox has them mounted."""


def supervisor_options(settings: Settings, verifier: str) -> dict[str, object]:
    return {
        "verifier": verifier,
        "silence_seconds": settings.sandbox_silence_seconds,
        "disk_bytes": settings.sandbox_disk_bytes,
    }
