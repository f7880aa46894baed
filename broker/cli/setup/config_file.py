"""A client's settings file, in which only the broker's entry is ever changed."""

import json
import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from broker.cli.setup import jsonc, toml
from broker.cli.setup.backups import Backups
from broker.clients.entries import NAME, Entry
from broker.errors import InvalidRequest
from broker.user_files import write_atomically

_BOM = "\ufeff"
_MEND = "Mend it and run this again, or add by hand what --print shows."


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    servers_key: str
    # None if there is no such file.
    content: bytes | None = None

    @classmethod
    def read(cls, path: Path, servers_key: str) -> "ConfigFile":
        if not path.exists():
            return cls(path, servers_key)
        if not path.is_file():
            raise InvalidRequest("It is not a file. Move it away, and run this again.")
        return cls(path, servers_key, path.read_bytes())

    def entry(self) -> Entry | None:
        servers = self._settings(self._text).get(self.servers_key) or {}
        if NAME not in servers:
            return None
        return servers[NAME] if isinstance(servers[NAME], dict) else {}

    def with_entry(self, entry: Entry | None) -> bytes:
        """The file's bytes with this entry, or with none."""
        endings = set(re.findall(r"\r\n|\r|\n", self._text))
        newline = endings.pop() if len(endings) == 1 else "\n"
        text = self._text.replace(newline, "\n")
        old = self._settings(text)
        others = {name: value for name, value in (old.get(self.servers_key) or {}).items() if name != NAME}
        new = {**old, self.servers_key: others if entry is None else {**others, NAME: entry}}
        try:
            text = self._reconcile(text, [], old, new)
            is_right = _canonical({self.servers_key: {}} | self._settings(text)) == _canonical(new)
        except (ValueError, LookupError, InvalidRequest):
            is_right = False
        if not is_right:
            raise InvalidRequest(
                "Its layout cannot be edited without disturbing your other settings. "
                "Make the change by hand: --print shows the entry."
            )
        bom = _BOM if (self.content or b"").startswith(_BOM.encode()) else ""
        return (bom + text.replace("\n", newline)).encode(errors="surrogateescape")

    def check_writable(self) -> None:
        # An atomic replace would succeed on a read-only file, but the owner's choice is respected.
        if self.content is not None and not self.path.stat().st_mode & stat.S_IWUSR:
            raise InvalidRequest("It is read-only. Make it writable, or add by hand what --print shows.")

    def write(self, content: bytes, backups: Backups) -> None:
        if self.content is None:
            mask = os.umask(0)
            os.umask(mask)
            mode = 0o666 & ~mask
        else:
            mode = stat.S_IMODE(self.path.stat().st_mode)
            backups.keep_file(self.path, self.content)
        write_atomically(self.path, content, mode)

    @property
    def _syntax(self) -> Any:
        return toml if self.path.suffix == ".toml" else jsonc

    @property
    def _text(self) -> str:
        return (self.content or b"").decode("utf-8-sig", errors="surrogateescape")

    def _settings(self, text: str) -> dict[str, Any]:
        if "\0" in text:
            raise InvalidRequest("It is not UTF-8 text. Save it as UTF-8, and run this again.")
        try:
            settings = self._syntax.loads(text)
        except (ValueError, RecursionError) as error:
            raise InvalidRequest(f"It cannot be parsed: {error}. {_MEND}") from None
        if not isinstance(settings, dict):
            raise InvalidRequest(f"It does not hold an object of settings. {_MEND}")
        if not isinstance(settings.get(self.servers_key), dict | None):
            raise InvalidRequest(f"Its {self.servers_key} is not a table of servers by name. {_MEND}")
        return settings

    def _reconcile(self, text: str, path: Sequence[str], old: dict[str, Any], new: dict[str, Any]) -> str:
        """Apply the changes field by field, so that comments inside an entry survive."""
        for key, value in new.items():
            if isinstance(value, dict) and isinstance(old.get(key), dict):
                text = self._reconcile(text, [*path, key], old[key], value)
            elif key not in old or (old[key] is not value and old[key] != value):
                text = self._syntax.put(text, [*path, key], value)
        for key in [key for key in old if key not in new]:
            text = self._syntax.delete(text, [*path, key])
        return text


def _canonical(settings: dict[str, Any]) -> str:
    return json.dumps(settings, sort_keys=True, default=str)
