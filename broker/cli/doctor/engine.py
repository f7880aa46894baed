"""Checks of the container engine."""

from contextlib import closing

from broker.cli.doctor.findings import Caution
from broker.environments.logins import Logins
from broker.sandboxes.docker.backend import NO_LIMITS
from broker.sandboxes.docker.engine import Engine
from broker.settings import Settings
from broker.store.folder import DataFolder


def check_engine(settings: Settings) -> str | None:
    if settings.backend != "docker":
        return None
    with closing(Engine()) as engine:
        facts = engine.facts
    found = [
        f"{facts.name} {facts.version} on {facts.platform}",
        "rootless"
        if facts.is_rootless
        else "as root, so its socket is root on its host; rootless Podman's is not",
    ]
    if facts.prefers_buildkit:
        found.append("images are built with BuildKit, and a devcontainer's with the classic builder")
    if facts.has_selinux:
        found.append("SELinux is on, so a broker's own container needs `label=disable`, as compose.yaml has")
    if facts.platform != "linux/amd64":
        found.append("for a cluster of another kind, give `images build` its --platform")
    if not facts.has_limits:
        raise Caution(f"{'; '.join(found)}. {NO_LIMITS}")
    return "; ".join(found)


def check_logins(settings: Settings) -> None:
    if settings.backend == "docker":
        _, problem = Logins(DataFolder(settings.data_dir)).for_image(settings.base_image)
        if problem:
            raise Caution(f"Only public images can be pulled. {problem}")
