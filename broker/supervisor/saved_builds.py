"""Gives the broker a build's files as a tar stream, and takes them up in another sandbox.

A saved build is a whole archive, and perhaps one with the changes since. The program may still be running,
so each file is checked against its stamp after it is read.
"""

import errno
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from broker.link.frames import Header, LinkFrame
from broker.supervisor.builds import Builds
from broker.supervisor.tree import FOLDER, Stamp, Tree, stamp_of
from broker.supervisor.workspace import Version

_STATE = ".build.json"
# The debugger's messages wait for at most one part.
_PART_BYTES = 256 * 1024
# Changes are unpacked into each sandbox. Past both of these, a new whole archive is the cheaper.
_LARGE_CHANGES_BYTES, _LARGE_CHANGES_SHARE = 64 * 1024 * 1024, 0.25

_Files = dict[str, dict[str, Stamp]]


class SavedBuilds:
    def __init__(self, builds: Builds, home: Path) -> None:
        self._builds, self._home = builds, home
        # The beginnings of the paths in the home folder that a run may write without tainting a build.
        self.ignored: tuple[str, ...] = ()
        self._trees: dict[str, Tree] = {"workspace": builds.workspace, "home/.cache": builds.cache}
        # The name of the whole archive, and its files. Those that were replaced since have no stamp.
        self._whole: str | None = None
        self._in_whole: _Files = {place: {} for place in self._trees}
        self._parts: Iterator[bytes] = iter(())

    def load(self, whole: str) -> None:
        """The archives' files are in place."""
        builds, state = self._builds, json.loads((self._home / _STATE).read_bytes())
        (self._home / _STATE).unlink()
        for place, tree in self._trees.items():
            tree.built = {name: tree.stamp(name) for name in state["files"][place]}
            if None in tree.built.values():
                raise ValueError("the saved build lacks a file")
            tree.installed = {name: stamp for name, stamp in tree.installed.items() if name not in tree.built}
            tree.delete(state["outdated"][place].keys() - tree.built.keys())
            unchanged = {
                name: tree.built[name] for name, is_in_whole in state["files"][place].items() if is_in_whole
            }
            self._in_whole[place] = unchanged | state["outdated"][place]
        builds.workspace.last_run = {name: Version(*fields) for name, fields in state["sources"].items()}
        builds.workspace.built_until = state["time"]
        builds.read, builds.edits = set(state["read"]), set(state["edits"])
        builds.request, builds.result = state["request"], state["result"]
        self._whole = whole

    def begin(self, ask: Header) -> LinkFrame:
        """Replies whether there is anything to save, and which whole archive it is to go on top of."""
        builds, workspace = self._builds, self._builds.workspace
        builds.keep_run_caches()
        # Removing the outputs could not bring back a file of the install's.
        if not builds.is_unsaved or builds.is_tainted or workspace.built.keys() & workspace.installed.keys():
            return LinkFrame({"is_needed": False})
        files: _Files = {
            place: {
                name: stamp
                for name, stamp in tree.built.items()
                if stamp is not None and (ask["with_outputs"] or not builds.is_output(tree, name))
            }
            for place, tree in self._trees.items()
        }
        total, changes = self._size(files), self._size(self._not_in_whole(files))
        is_large = changes > max(_LARGE_CHANGES_BYTES, total * _LARGE_CHANGES_SHARE)
        is_whole = is_large or self._whole is None or self._whole not in ask["stored"]
        self._parts = self._stream(files, ask["archive"] if is_whole else None, ask["with_outputs"])
        return LinkFrame({"is_needed": True, "bytes": total, "on_top_of": None if is_whole else self._whole})

    def next_part(self) -> LinkFrame:
        part = bytearray()
        for piece in self._parts:
            part += piece
            if not piece or len(part) >= _PART_BYTES:
                return LinkFrame({"is_last": False}, bytes(part))
        return LinkFrame({"is_last": True}, bytes(part))

    def _not_in_whole(self, files: _Files) -> _Files:
        return {
            place: {name: stamp for name, stamp in own.items() if self._in_whole[place].get(name) != stamp}
            for place, own in files.items()
        }

    def _size(self, files: _Files) -> int:
        paths = (f"{self._trees[place].root}/{name}" for place, own in files.items() for name in own)
        return sum(os.lstat(path).st_size for path in paths)

    def _stream(self, files: _Files, whole: str | None, with_outputs: bool) -> Iterator[bytes]:
        """An empty piece lets the supervisor serve other requests."""
        from broker.supervisor import archives  # it would slow every sandbox's start

        builds = self._builds
        if whole:
            self._whole, self._in_whole = None, {place: {} for place in files}
        changes, in_whole = self._not_in_whole(files), files if whole else self._in_whole
        state = {
            "files": {
                place: {name: in_whole[place].get(name) == stamp for name, stamp in own.items()}
                for place, own in files.items()
            },
            "outdated": {
                place: {
                    name: None
                    for name, stamp in own.items()
                    if stamp is None or files[place].get(name) != stamp
                }
                for place, own in in_whole.items()
            },
            "sources": builds.workspace.last_run,
            "read": list(builds.read),
            "edits": list(builds.edits),
            "request": builds.request,
            "result": builds.result if with_outputs else None,
            "time": time.time_ns(),
        }
        yield from self._check_home()
        yield archives.stream_opening({"workspace": str(builds.workspace.root), "home": str(self._home)})
        for place, own in changes.items():
            for name, stamp in own.items():
                path = self._trees[place].root / name
                yield from archives.stream_member(f"{place}/{name}", path, _PART_BYTES // 2)
                if stamp != FOLDER and stamp_of(path.lstat()) != stamp:
                    raise OSError(errno.ESTALE, "the program has changed what was built")
        yield from archives.stream_last_member(f"home/{_STATE}", json.dumps(state).encode(), _PART_BYTES // 2)
        builds.is_unsaved = False
        if whole:
            self._whole, self._in_whole = whole, files

    def _check_home(self) -> Iterator[bytes]:
        """An earlier run may have changed a dependency or a tool's settings, which a build then took in."""
        # This run counts too, since it may have written the same file again.
        runs = self._builds.runs if len(self._builds.runs) > 1 else []
        for count, (parent, folders, names) in enumerate(os.walk(self._home) if runs else ()):
            if parent == str(self._home) and ".cache" in folders:
                folders.remove(".cache")
            for path in (f"{parent}/{name}" for name in names):
                with suppress(FileNotFoundError):
                    changed = 0 if path.startswith(self.ignored) else os.lstat(path).st_ctime_ns
                    self._builds.is_tainted |= any(began < changed < ended for began, ended in runs)
            if self._builds.is_tainted:
                raise OSError(errno.ESTALE, "an earlier run has changed the home folder")
            if count % 50 == 0:
                yield b""
