"""The sandbox's copy of the project. A file's time changes only with its content, as build tools expect."""

import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from broker.link.frames import Header
from broker.supervisor import files
from broker.supervisor.tree import Tree

_SECOND = 1_000_000_000


class Version(NamedTuple):
    # `file`, `program`, `folder`, or a link's target after `to `.
    kind: str
    digest: str = ""
    modified: int = 0


class Workspace(Tree):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.versions: dict[str, Version] = {}
        # The versions that the last run had, perhaps in another sandbox.
        self.last_run: dict[str, Version] = {}
        # An edit must be newer than what was built, even on a machine whose clock was ahead.
        self.built_until = 0

    def write(self, entries: list[Header], payload: bytes) -> None:
        for entry, content in files.contents(entries, payload):
            name = entry["path"]
            if self.built:
                self._make_way(name)
            if name[-1] == "/":
                files.make_folder(self.root, name)
                self.versions[name] = Version("folder")
            elif "link" in entry:
                files.write_file(self.root, entry, content)
                self.versions[name] = Version(f"to {entry['link']}")
            else:
                path = files.write_file(self.root, entry, content)
                version = self.versions[name] = self._version_after(entry, content)
                os.utime(path, ns=(version.modified, version.modified))
            self.sources[name] = self.stamp(name)

    def remove(self, names: list[str]) -> None:
        for name in names:
            self.versions.pop(name, None)
        self.delete(names)

    def changed_sources(self) -> list[str]:
        return [name for name, stamp in self.sources.items() if self.stamp(name) != stamp]

    def _make_way(self, name: str) -> None:
        self.built.pop(name, None)
        while name := name.rpartition("/")[0]:
            if name in self.built:
                self.delete([name])

    def _version_after(self, entry: Header, content: bytes) -> Version:
        name, kind = entry["path"], "program" if entry.get("executable") else "file"
        earlier_parts = self.versions[name].digest if entry.get("offset") else ""
        digest = hashlib.blake2b(content, digest_size=16, key=earlier_parts.encode()).hexdigest()
        last = self.last_run.get(name, Version(kind))
        if last.digest == digest:
            return Version(kind, digest, last.modified)
        # This clock is finer than the file system's, so a program's write in the same tick is detected.
        now = max(time.time_ns(), self.built_until + 1)
        # Python trusts cached bytecode if the size and the whole second match: an edit must change one.
        is_too_soon = name.endswith(".py") and now // _SECOND <= last.modified // _SECOND
        return Version(kind, digest, last.modified + _SECOND if is_too_soon else now)
