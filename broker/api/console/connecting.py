"""What to paste into each agent client. None of it holds a token."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from broker.clients import catalog
from broker.clients.catalog import TOKEN_VARIABLE, AgentClient
from broker.clients.choices import Dialect
from broker.clients.entries import NAME, connect_command, entry_with_token, http_entry, stdio_entry


@dataclass(frozen=True)
class ClientSetup:
    name: str
    title: str
    # The command that writes the configuration, if `setup` knows the client.
    command: str | None
    file: str | None
    configuration: str
    # Whether the client starts `debug-broker connect`, which must then be installed.
    is_relayed: bool = False


@dataclass(frozen=True)
class ClientSetups:
    url: str
    token_variable: str
    dialects: tuple[str, ...]
    clients: tuple[ClientSetup, ...]


def client_setups(url: str, dialect: Dialect) -> ClientSetups:
    servers = {"mcpServers": {NAME: entry_with_token(url, dialect, "YOUR_TOKEN")}}
    other = ClientSetup("other", "Another client", None, None, json.dumps(servers, indent=2))
    known = (_setup(client, url, dialect) for client in catalog.known())
    return ClientSetups(url, TOKEN_VARIABLE, tuple(Dialect), (*known, other))


def _setup(client: AgentClient, url: str, dialect: Dialect) -> ClientSetup:
    is_relayed = client.http is None
    entry = (
        stdio_entry(client, [NAME, *connect_command(url, dialect)])
        if is_relayed
        else http_entry(client, url, dialect)
    )
    settings = {client.servers_key: {NAME: {**entry, **client.defaults}}}
    file = client.project_file or _from_home(client.homes[0].file)
    text = tomlkit.dumps(settings).strip() if file.endswith(".toml") else json.dumps(settings, indent=2)
    words = [NAME, "setup", client.name, *(["--dialect", dialect] if dialect is not Dialect.NATIVE else [])]
    return ClientSetup(
        client.name,
        client.title,
        f"BROKER_URL={shlex.quote(url)} {shlex.join(words)}",
        file,
        text,
        is_relayed,
    )


def _from_home(file: Path) -> str:
    """Paths are shown relative to `~`, because the reader's home folder is not the broker's."""
    return f"~/{file.relative_to(Path.home()).as_posix()}" if file.is_relative_to(Path.home()) else file.name
