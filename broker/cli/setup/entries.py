"""The broker's entry in a client's list of servers. An entry never holds a token."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from broker.cli.setup.target import BrokerAddress
from broker.clients.catalog import AgentClient
from broker.clients.choices import Choices, Dialect, Via
from broker.clients.entries import NAME, Entry, connect_command, http_entry, stdio_entry
from broker.user_files import repository_of

_URL_FIELDS = ("url", "httpUrl", "serverUrl")
_HEADER_FIELDS = ("headers", "http_headers", "env_http_headers")
# An old entry's other fields, such as a timeout or a list of approved tools, are the user's.
_OURS = {"type", "transport", "transportType", "command", "args", "bearer_token", "bearer_token_env_var"}
_OF_A_PROCESS = {"env", "env_vars", "envFile", "cwd"}


@dataclass(frozen=True)
class Registration:
    client: AgentClient
    file: Path
    via: Via
    dialect: Dialect
    target: BrokerAddress

    @classmethod
    def choose(
        cls, client: AgentClient, file: Path, old: Entry | None, choices: Choices, target: BrokerAddress
    ) -> "Registration":
        wanted = choices.via or (Via.HTTP if target.is_token_exported else Via.CONNECT)
        via = Via.CONNECT if client.http is None else wanted
        return cls(client, file, via, choices.dialect or _dialect_of(old or {}), target)

    @property
    def is_shared(self) -> bool:
        """Whether the file is in a repository, and so must not name any path on this machine."""
        return repository_of(self.file) is not None

    def entry(self, old: Entry | None = None) -> Entry:
        kept = {key: value for key, value in (old or {}).items() if key not in (*_OURS, *_URL_FIELDS)}
        entry = self._http(kept) if self.via is Via.HTTP else self._stdio(kept)
        return entry | {key: value for key, value in self.client.defaults.items() if key not in entry}

    def _http(self, kept: Entry) -> Entry:
        entry = http_entry(self.client, self.target.url, self.dialect)
        for key, value in kept.items():
            if key in _HEADER_FIELDS:
                others = {
                    name: text for name, text in _table(value).items() if name.lower() != "authorization"
                }
                if headers := others | entry.get(key, {}):
                    entry[key] = headers
            elif key not in _OF_A_PROCESS:
                entry[key] = value
        return entry

    def _stdio(self, kept: Entry) -> Entry:
        command = [NAME] if self.is_shared else own_command()
        entry = stdio_entry(self.client, command + connect_arguments(self.target, self.dialect))
        entry |= {key: value for key, value in kept.items() if key not in _HEADER_FIELDS}
        if self.target.places and not self.is_shared:
            entry["env"] = {**_table(kept.get("env")), **self.target.places}
        return entry


def connect_arguments(target: BrokerAddress, dialect: Dialect) -> list[str]:
    return [
        *connect_command(target.url if target.is_given else None, dialect),
        *(["--backend", target.backend] if target.backend else []),
    ]


def own_command() -> list[str]:
    """Return a command that runs this installation without relying on PATH."""
    on_path = shutil.which(NAME)
    for script in (Path(sys.argv[0]), Path(sysconfig.get_path("scripts"), NAME)):
        if script.name == NAME and script.is_file():
            # A link on the PATH, such as pipx makes, outlasts the environment behind it.
            return [os.path.abspath(on_path if on_path and script.samefile(on_path) else script)]
    return [sys.executable, "-P", "-m", "broker"]


def broker_of(entry: Entry) -> str | None:
    """Return the broker URL in an entry, without any password or query."""
    url = _url_of(entry) or _option(entry, "--url")
    if not url:
        return None
    url = re.sub(r"(?<=//)[^/]*@|[?#].*", "", url).rstrip("/")
    return re.sub(rf"(/mcp(/({'|'.join(Dialect)}))?)?(/sse)?$", "", url, count=1)


def is_sse(entry: Entry) -> bool:
    kinds = [_transport(entry).get(key) for key in ("type", "transport", "transportType")]
    return "sse" in kinds or bool(re.search(r"/sse/?($|\?)", _url_of(entry) or ""))


def _dialect_of(entry: Entry) -> Dialect:
    in_url = re.search(r"/mcp/(\w+)", _url_of(entry) or "")
    name = in_url[1] if in_url else _option(entry, "--dialect")
    return next((dialect for dialect in Dialect if dialect == name), Dialect.NATIVE)


def _url_of(entry: Entry) -> str | None:
    return next((url for key in _URL_FIELDS if isinstance(url := _transport(entry).get(key), str)), None)


def _option(entry: Entry, name: str) -> str | None:
    words = _transport(entry).get("args")
    return str(words[words.index(name) + 1]) if isinstance(words, list) and name in words[:-1] else None


def _transport(entry: Entry) -> Mapping[str, Any]:
    """Cline may move these fields into a table of their own."""
    return _table(entry.get("transport")) or entry


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
