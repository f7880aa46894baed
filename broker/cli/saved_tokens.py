"""Tokens by broker URL, for a `connect` that its client starts with no environment."""

import json
from pathlib import Path

from broker.errors import InvalidRequest
from broker.user_files import config_home, repository_of, write_atomically


def location() -> Path:
    return config_home() / "debug-broker" / "tokens.json"


def find(url: str) -> str | None:
    return _read().get(base_url(url))


def save(url: str, token: str) -> None:
    check_location()
    _write({**_read(), base_url(url): token})


def check_location() -> None:
    if repository := repository_of(location()):
        raise InvalidRequest(
            f"The token was not saved, as {location()} is inside the repository {repository}. "
            f"Make {location().parent} a link to a folder outside it, or give the client BROKER_TOKEN."
        )


def forget(url: str) -> None:
    tokens = _read()
    if tokens.pop(base_url(url), None) is not None:
        _write(tokens)


def base_url(url: str) -> str:
    return url.strip().rstrip("/").removesuffix("/mcp")


def _read() -> dict[str, str]:
    try:
        tokens = json.loads(location().read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InvalidRequest(f"Cannot read {location()}: {error.strerror}. Check its owner.") from None
    except ValueError:
        tokens = None
    if not isinstance(tokens, dict) or not all(isinstance(token, str) for token in tokens.values()):
        raise InvalidRequest(f"{location()} is damaged. Delete it, and run `debug-broker setup` again.")
    return tokens


def _write(tokens: dict[str, str]) -> None:
    try:
        write_atomically(location(), f"{json.dumps(tokens, indent=2)}\n".encode(), 0o600)
    except OSError as error:
        raise InvalidRequest(
            f"Cannot write {location()}: {error.strerror}. Check its folder, or set XDG_CONFIG_HOME."
        ) from None
