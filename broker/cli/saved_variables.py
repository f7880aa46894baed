"""The engine's and the proxy's variables, for a `connect` that its client starts without them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from broker.errors import InvalidRequest
from broker.user_files import config_home, repository_of, write_atomically

ENGINE = ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY")
_PROXY = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy")


def location() -> Path:
    return config_home() / "debug-broker" / "variables.json"


def exported() -> dict[str, str]:
    return {name: value for name in (*ENGINE, *_PROXY) if (value := os.environ.get(name))}


def saved() -> dict[str, str]:
    try:
        found = dict(json.loads(location().read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, TypeError):
        raise InvalidRequest(
            f"Cannot read {location()}. Delete it, and run `debug-broker setup` again."
        ) from None
    return {name: str(value) for name, value in found.items() if name in (*ENGINE, *_PROXY)}


def missing() -> dict[str, str]:
    """Those to add to this process's own. One that it has of a group settles that group."""
    unset = [name for group in (ENGINE, _PROXY) if exported().keys().isdisjoint(group) for name in group]
    return {name: value for name, value in saved().items() if name in unset}


def check_location() -> None:
    """A proxy's address may hold a password."""
    if (repository := repository_of(location())) and any("@" in value for value in exported().values()):
        raise InvalidRequest(
            f"The proxy's password was not saved, as {location()} is inside the repository {repository}. "
            f"Make {location().parent} a link to a folder outside it, or give the client HTTPS_PROXY."
        )


def save(variables: Mapping[str, str]) -> None:
    if variables:
        write_atomically(location(), f"{json.dumps(variables, indent=2)}\n".encode(), 0o600)
    else:
        location().unlink(missing_ok=True)
