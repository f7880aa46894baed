"""Settings, from `BROKER_*` variables or a TOML file. The descriptions become docs/settings.md."""

import os
import tomllib
from ipaddress import IPv4Address, IPv4Network, IPv6Address
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from broker.errors import InvalidRequest
from broker.settings.access import AccessSettings
from broker.settings.attaching import AttachSettings
from broker.settings.backends import BackendSettings
from broker.settings.kinds import DAY, GIB, MIB, Address, CommaList, Pairs, Url
from broker.settings.storage import StorageSettings


class Settings(AttachSettings, BackendSettings, StorageSettings, AccessSettings, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BROKER_", env_ignore_empty=True, extra="forbid")

    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least severe events to log."
    )
    exit_idle_seconds: float | None = Field(
        None,
        gt=0,
        description="The broker stops when it has no session and has had no request for this long. "
        "By default never, or 1800 if `connect` started it.",
    )

    workspaces: CommaList[Path] = Field(
        [], description="Folders to offer as workspaces, each under its own name."
    )
    projects_dir: Path | None = Field(
        None,
        description="A folder whose subfolders are workspaces. If it is itself a project, it is the one.",
    )
    projects: str | None = Field(
        None, description="Under compose, the host folder to mount as the projects folder."
    )

    base_image: str = Field("debian:trixie-slim", description="The image that sandbox images are built on.")
    adapter_archives: Path | None = Field(
        None, description="A folder of release archives for image builds to take, in place of downloads."
    )
    prebuild: CommaList[str] = Field(
        [], description="Languages whose image and first sandbox are made at start, not on first use."
    )
    sandbox_link: Literal["auto", "network", "attach"] = Field(
        "auto",
        description="How a container is reached. `auto` takes `network` when the broker is itself "
        "a container of the same engine, and else `attach`.",
    )
    sandbox_subnet: IPv4Network = Field(
        IPv4Network("10.213.0.0/16"),
        description="Each sandbox network takes a /29 of this range, and the broker refuses callers from it. "
        "On Kubernetes, set it only if the sandbox Pods have a range of their own.",
    )
    sandbox_runtime: str | None = Field(None, description="A Docker runtime for sandboxes, such as `runsc`.")
    sandbox_memory_bytes: int = Field(2 * GIB, ge=32 * MIB, description="A container sandbox's memory.")
    sandbox_cpus: float = Field(2, gt=0, description="A container sandbox's CPUs.")
    sandbox_processes: int = Field(512, ge=16, description="A container sandbox's processes and threads.")
    sandbox_disk_bytes: int = Field(8 * GIB, gt=0, description="What a sandbox may keep on disk.")
    sandbox_silence_seconds: float = Field(
        600, gt=0, description="A sandbox ends itself when it has not heard from the broker for this long."
    )

    allowed_images: CommaList[str] | None = Field(
        None,
        description="Patterns, such as `python:*`, for the images that a project may name. "
        "By default any on a personal broker, and none on a shared one.",
    )
    allow_system_packages: bool | None = Field(
        None,
        description="Whether a project's `system_packages` are installed, as root in an image build. "
        "By default only on a personal broker.",
    )
    allow_dockerfiles: bool | None = Field(
        None,
        description="Whether a devcontainer's Dockerfile is built. Its steps run as root, with an install's "
        "way out. By default only on a personal broker.",
    )
    services: Pairs[Address] = Field(
        {}, description="Addresses that projects may ask to reach, as `name=host:port`."
    )
    mirrors: Pairs[Url] = Field(
        {}, description="Package indexes to use, as `language=URL`, and `conda=URL` for languages' versions."
    )
    ca_file: Path | None = Field(
        None, description="More certificates for installs and clones to trust (PEM)."
    )
    outbound_hosts: CommaList[str] = Field(
        [], description="If set, the only hosts that installs and clones may reach. `*` is a wildcard."
    )
    outbound_private: CommaList[str] = Field(
        [],
        description="Private hosts or CIDR ranges that a shared broker may reach. "
        "`host:port` also opens that port, even on loopback.",
    )
    outbound_for_programs: bool = Field(
        False, description="Gives debugged programs the same way out that installs have."
    )
    install_seconds: float = Field(
        900, gt=0, description="The longest that an install, clone or build may take."
    )
    dependency_cache_bytes: int = Field(
        20 * GIB, gt=0, description="The size of the cache of dependencies and builds."
    )
    dependency_cache_seconds: float = Field(
        30 * DAY, gt=0, description="Cached dependencies, builds and images go when unused for this long."
    )
    upload_idle_seconds: float = Field(
        7 * DAY, gt=0, description="An uploaded or cloned workspace goes when unused for this long."
    )
    max_uploads_per_user: int = Field(50, gt=0, description="Uploaded and cloned workspaces of one user.")
    max_upload_bytes_per_user: int = Field(10 * GIB, gt=0, description="Their size, all together.")

    pool_size: int = Field(
        2,
        ge=0,
        description="Sandboxes kept ready for each image or project in use. 0 prepares nothing ahead.",
    )
    pool_memory_bytes: int = Field(
        512 * MIB,
        gt=0,
        description="The memory of all that is kept ready; the least recently used goes first.",
    )
    pool_idle_seconds: float = Field(
        3600, gt=0, description="Sandboxes are no longer kept ready for what was unused for this long."
    )
    max_concurrent_starts: int | None = Field(
        None, gt=0, description="Starts that run at once, while others queue. By default one for each CPU."
    )

    max_sessions_per_user: int = Field(64, gt=0, description="Sessions that one user may have open.")
    session_idle_seconds: float = Field(1800, gt=0, description="A session ends when unused for this long.")
    session_lifetime_seconds: float = Field(8 * 3600, gt=0, description="A session ends at this age.")
    reconcile_seconds: float = Field(
        30, gt=0, description="How often expired sessions and orphaned sandboxes are removed."
    )
    on_sigterm: Literal["keep", "end"] = Field(
        "keep",
        description="Whether SIGTERM keeps the sessions for the next broker, or ends them as SIGINT does.",
    )
    replica_address: Address | None = Field(
        None,
        description="With PostgreSQL: the `host:port` of this broker at which it listens for other replicas.",
    )
    lease_seconds: float = Field(
        10, gt=0, description="A replica that is silent for this long loses its sessions to another."
    )
    wait_seconds: float = Field(20, ge=0, description="How long a call waits for a stop, unless it says.")
    max_wait_seconds: float = Field(50, gt=0, description="The longest wait that a call is given.")
    evaluate_seconds: float = Field(10, gt=0, description="An expression's time, unless the call says.")
    max_expression_bytes: int = Field(16 * 1024, gt=0, description="An expression, condition or log message.")
    max_reply_bytes: int = Field(8000, ge=2000, description="A text reply.")
    max_request_bytes: int = Field(4 * MIB, gt=0, description="An HTTP request's body.")
    max_dap_frame_bytes: int = Field(16 * MIB, gt=0, description="One message from a debug adapter.")
    max_output_bytes: int = Field(8 * MIB, gt=0, description="Output kept per run; the oldest is dropped.")
    max_workspace_files: int = Field(200_000, gt=0, description="Files in a workspace, less ignored ones.")
    max_workspace_bytes: int = Field(2 * GIB, gt=0, description="A workspace's size, less ignored files.")

    max_recording_bytes: int = Field(
        256 * MIB, ge=MIB // 4, description="A recording's events. Past it, the middle of the run is cut."
    )
    max_recording_bytes_per_user: int = Field(
        2 * GIB, gt=0, description="Stored recordings, compressed; the oldest goes first."
    )
    max_stepped_lines: int = Field(5000, gt=0, description="Recorded lines whose values a debugger reads.")
    max_stepping_seconds: float = Field(30, gt=0, description="The time spent stepping for one recording.")
    max_recordings_per_user: int = Field(200, gt=0, description="Stored recordings; the oldest goes first.")
    recording_seconds: float = Field(DAY, gt=0, description="A recording goes at this age.")

    url: str | None = Field(
        None, description="For clients: the broker's address. By default the one serving the data folder."
    )
    token: str | None = Field(None, description="For clients: a token. By default the first-boot token.")

    @property
    def is_personal(self) -> bool:
        # In a cluster, the private addresses are the API server's and other people's Pods.
        return not self.allowed_hosts and self.backend != "kubernetes"

    def is_sandbox_address(self, address: IPv4Address | IPv6Address) -> bool:
        """Sandbox Pods usually have no range of their own, so in a cluster it applies only if set."""
        is_theirs = self.backend != "kubernetes" or "sandbox_subnet" in self.model_fields_set
        return is_theirs and address in self.sandbox_subnet

    @field_validator("sandbox_subnet")
    @classmethod
    def _holds_a_network(cls, subnet: IPv4Network) -> IPv4Network:
        if subnet.prefixlen > 29:
            raise ValueError("it must be a /29 or larger")
        return subnet


def load_settings(**flags: Any) -> Settings:
    """Flags win over variables, and variables over the file that `BROKER_CONFIG` names."""
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    try:
        return Settings(**{**_read_file(), **EnvSettingsSource(Settings)(), **given})
    except ValidationError as error:
        problems = "; ".join(
            f"{problem['loc'][0]} (BROKER_{str(problem['loc'][0]).upper()}): "
            + ("there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        )
        raise InvalidRequest(f"Bad setting {problems}. docs/settings.md lists them all.") from None


def _read_file() -> dict[str, Any]:
    path = os.environ.get("BROKER_CONFIG")
    if not path:
        return {}
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidRequest(f"Cannot read {path}, which BROKER_CONFIG names: {error}") from None
