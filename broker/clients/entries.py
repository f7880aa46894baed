"""Builds the broker's entry for a client's list of servers."""

from collections.abc import Sequence
from typing import Any

from broker.clients.catalog import AgentClient
from broker.clients.choices import Dialect

NAME = "debug-broker"
Entry = dict[str, Any]


def endpoint(url: str, dialect: Dialect) -> str:
    return f"{url}/mcp" if dialect is Dialect.NATIVE else f"{url}/mcp/{dialect}"


def connect_command(url: str | None, dialect: Dialect) -> list[str]:
    return [
        "connect",
        *([] if dialect is Dialect.NATIVE else ["--dialect", dialect.value]),
        *(["--url", url] if url else []),
    ]


def http_entry(client: AgentClient, url: str, dialect: Dialect) -> Entry:
    ours = dict(client.http or {})
    entry: Entry = {"type": ours.pop("type")} if "type" in ours else {}
    return entry | {"url": endpoint(url, dialect), **ours}


def stdio_entry(client: AgentClient, words: Sequence[str]) -> Entry:
    return {**client.stdio, "command": words[0], "args": list(words[1:])}


def entry_with_token(url: str, dialect: Dialect, token: str) -> Entry:
    """For a client that is not in the catalog."""
    return {"type": "http", "url": endpoint(url, dialect), "headers": {"Authorization": f"Bearer {token}"}}
