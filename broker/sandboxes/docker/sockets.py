"""Finds an engine that neither DOCKER_HOST nor a Docker context names."""

import os
import tempfile
from pathlib import Path

from docker.context import ContextAPI

_DEFAULT = Path("/var/run/docker.sock")


def engine_environment() -> dict[str, str]:
    """The process's variables, with DOCKER_HOST if the engine is only at one of its other usual places."""
    env = dict(os.environ)
    named = env.get("DOCKER_HOST") or ContextAPI.kwargs_from_context(environment=env).get("base_url")
    if named in (None, f"unix://{_DEFAULT}") and (found := next(filter(_is_usable, usual_sockets()), None)):
        env["DOCKER_HOST"] = f"unix://{found}"
    return env


def usual_sockets() -> list[Path]:
    # An agent's client may start the broker with few variables, so XDG_RUNTIME_DIR has its usual value.
    runtime, home = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"), Path.home()
    return [
        _DEFAULT,
        runtime / "podman/podman.sock",
        runtime / "docker.sock",
        home / ".docker/run/docker.sock",
        home / ".colima/default/docker.sock",
        home / ".config/colima/default/docker.sock",
        home / ".rd/docker.sock",
        Path(tempfile.gettempdir(), "podman/podman-machine-default-api.sock"),
    ]


def _is_usable(path: Path) -> bool:
    """Another user's socket in a shared folder must not be given this user's projects."""
    return os.access(path, os.W_OK) and path.is_socket() and path.stat().st_uid in (0, os.getuid())
