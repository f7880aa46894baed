"""The broker that clients are pointed at, as the settings describe it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from broker.cli import saved_variables
from broker.cli.client import Client
from broker.clients.catalog import TOKEN_VARIABLE
from broker.errors import InvalidRequest
from broker.settings import load_settings

# These say where `connect` finds its settings, data and saved tokens. Many clients do not pass them on.
_PLACES = {
    "BROKER_CA_FILE": None,
    "BROKER_CONFIG": None,
    "BROKER_DATA_DIR": None,
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
}


@dataclass(frozen=True)
class BrokerAddress:
    url: str
    token: str | None = field(repr=False)
    # A URL or a token implies an existing broker. With neither, `connect` may start its own.
    is_given: bool
    is_token_exported: bool
    # Whether a token is configured, was saved earlier, or is the local broker's own.
    is_token_found: bool
    backend: str | None
    places: Mapping[str, str]

    @classmethod
    def configured(cls) -> "BrokerAddress":
        settings = load_settings()
        client = Client.configured()
        url, token = client.url, (settings.token or "").strip()
        if not _is_plain(url):
            raise InvalidRequest(
                "BROKER_URL must be a plain address, such as http://127.0.0.1:7437, with no password or "
                f"query: it is written into the clients' files. Put a token in {TOKEN_VARIABLE}."
            )
        return cls(
            url,
            token or None,
            is_given=bool(settings.url or token),
            is_token_exported=bool(os.environ.get(TOKEN_VARIABLE, "").strip()),
            is_token_found=bool(client.token),
            backend=settings.backend if "backend" in settings.model_fields_set else None,
            places=_unusual_places() | ({} if settings.url or token else _engine()),
        )


def _is_plain(url: str) -> bool:
    try:
        host, _ = urlsplit(url).hostname, urlsplit(url).port
    except ValueError:
        return False
    return bool(host) and not set(url) & set("@?# ")


def _engine() -> dict[str, str]:
    return {
        name: value for name, value in saved_variables.exported().items() if name in saved_variables.ENGINE
    }


def _unusual_places() -> dict[str, str]:
    places = {}
    for name, usual in _PLACES.items():
        if given := os.environ.get(name):
            path = os.path.abspath(os.path.expanduser(given))
            if usual is None or Path(path) != Path.home() / usual:
                places[name] = path
    return places
