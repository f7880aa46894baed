"""What an engine says of itself, where engines differ."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class EngineFacts:
    is_podman: bool
    version: str
    # As in `linux/amd64`.
    platform: str
    is_rootless: bool
    has_selinux: bool
    # Whether a container's limits on memory and processes take effect.
    has_limits: bool
    prefers_buildkit: bool

    @classmethod
    def read(cls, api: Any) -> "EngineFacts":
        version, info = api.version(), api.info()
        security = {option.partition(",")[0] for option in info.get("SecurityOptions") or ()}
        is_rootless = "name=rootless" in security
        # Rootless Podman claims the limits on cgroups v1, and then ignores them.
        is_delegated = not (is_rootless and info.get("CgroupVersion") == "1")
        return cls(
            is_podman=any("Podman" in part["Name"] for part in version.get("Components") or ()),
            version=version["Version"],
            platform=f"{version['Os']}/{version['Arch']}",
            is_rootless=is_rootless,
            has_selinux="name=selinux" in security,
            has_limits=is_delegated and bool(info.get("MemoryLimit") and info.get("PidsLimit")),
            prefers_buildkit=api.get(f"{api.base_url}/_ping").headers.get("Builder-Version") == "2",
        )

    @property
    def name(self) -> str:
        return "Podman" if self.is_podman else "Docker"
