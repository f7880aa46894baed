"""Decides how much of earlier builds the next run may use.

A build's *outputs* are its files in the workspace and in `~/.cache/builds`. They are right only while its
tool notices each change, so they are removed on any other. The rest of `~/.cache` holds the caches that tools
key by content, and stays. A run adds Python's bytecode and `~/.cache/runs`, up to its first stop.
"""

import math
import os
import re
import time
from pathlib import Path

from broker.supervisor.loop import Loop
from broker.supervisor.tree import Tree
from broker.supervisor.watch import Watch
from broker.supervisor.workspace import Workspace

_OUTPUTS, _RUN_CACHES = "builds/", "runs/"
# A build leaves this file if its tool may miss any edit, as make does when a Makefile lists no headers.
_NOT_INCREMENTAL = f"{_OUTPUTS}not-incremental"
_BYTECODE = re.compile(r"(.*/)?__pycache__/([^/.]+)\.[^/]+\.pyc")


class Builds:
    def __init__(self, workspace: Workspace, home: Path, loop: Loop) -> None:
        self.workspace, self.cache = workspace, Tree(home / ".cache")
        # The sources that any build has opened. An edit of another changes nothing that was built.
        self.read: set[str] = set()
        # Those of them that have been edited since a build last succeeded.
        self.edits: set[str] = set()
        # What the last run asked to be built, and what that build said, if it is still true.
        self.request: str | None = None
        self.result: str | None = None
        self.is_unsaved = False
        # Whether a program has changed what a build relies on. No other sandbox may then have its files.
        self.is_tainted = False
        self._earlier_runs: list[tuple[int, float]] = []
        self._run_began = self._run_stopped = 0
        self._loop = loop
        self._watch: Watch | None = None

    @property
    def runs(self) -> list[tuple[int, float]]:
        """When each run in this sandbox began and ended."""
        return [*self._earlier_runs, (self._run_began, math.inf)]

    def note_installed(self) -> None:
        self.workspace.note_installed()
        self.cache.note_installed()

    def review(self, request: str | None, follows: list[str] | None) -> None:
        """Removes the outputs if they may be stale.

        The tool notices edits of the files whose names end as in `follows`; with None, all but deletions.
        """
        before, now = self.workspace.last_run, self.workspace.versions
        changed = [name for name, version in now.items() if before.get(name) != version]
        has_lost = any(name[-1] != "/" for name in before.keys() - now.keys())
        has_other_names = before.keys() != now.keys() or any(
            before[name].kind != now[name].kind for name in changed
        )
        edits = self.read.intersection(changed)
        if has_other_names or edits or request != self.request:
            self.result = None
        may_be_stale = (
            has_other_names
            or not all(name.endswith(tuple(follows or ())) for name in edits)
            or (self.result is None and _NOT_INCREMENTAL in self.cache.built)
            or (request is None and self.request is not None)
        )
        if has_lost if follows is None else may_be_stale:
            self.remove_outputs()
        self.read &= now.keys()
        self.edits = (self.edits | edits) & self.read
        self.request, self.workspace.last_run = request, dict(now)
        self._run_began, self._run_stopped = time.time_ns(), 0

    def begin(self) -> None:
        self.result = None
        self._watch = Watch(self.workspace.root, self.workspace.sources, self._loop)

    def end(self, result: str | None, was_cut_short: bool) -> None:
        watch, self._watch, workspace = self._watch, None, self.workspace
        self.read.update(watch.finish()["opened"] if watch else ())
        # The next run gets these files as the project has them, which the build must take for an edit.
        for name in workspace.changed_sources():
            workspace.last_run[name] = workspace.last_run[name]._replace(digest="")
            self.read.add(name)
        workspace.note_built()
        self.cache.note_built()
        # The broker makes the repository anew for each run.
        workspace.built = {name: stamp for name, stamp in workspace.built.items() if name[:5] != ".git/"}
        self.result, self.is_unsaved, self._run_began = result, True, time.time_ns()
        if result is not None:
            self.edits.clear()
        if was_cut_short:  # a half-written file would pass for an up-to-date one
            self.remove_outputs()

    def note_stopped(self) -> None:
        """From now on callers can run code in the program, so nothing that it writes is kept."""
        self._run_stopped = time.time_ns()

    def reset(self, keeps_outputs: bool) -> list[str]:
        """Removes what the run has made. Returns the project's and the install's files that it changed."""
        if self._watch:
            self.end(None, was_cut_short=True)
        workspace, cache = self.workspace, self.cache
        in_workspace, in_cache = self.keep_run_caches()
        self._earlier_runs.append((self._run_began, time.time_ns()))
        self._run_stopped = 0
        if any(not name.startswith((_OUTPUTS, _RUN_CACHES)) for name in in_cache):
            self.is_tainted, self.result = True, None
        is_spoiled = any(name.startswith(_OUTPUTS) and name in cache.built for name in in_cache) or any(
            name in workspace.built and not is_bytecode(name) for name in in_workspace
        )
        cache.delete(name for name in in_cache if name.startswith((_OUTPUTS, _RUN_CACHES)))
        given = workspace.sources.keys() | workspace.installed.keys()
        workspace.delete(name for name in in_workspace if name not in given)
        changed = [name for name in in_workspace if name in given]
        if is_spoiled or not keeps_outputs:
            changed += workspace.built.keys() & workspace.installed.keys()
            self.remove_outputs()
        return changed

    def keep_run_caches(self) -> tuple[list[str], list[str]]:
        """Returns the other files that the run has made or changed: the workspace's, then the cache's."""
        in_workspace, in_cache = self.workspace.differences(), self.cache.differences()
        intact = self.workspace.sources.keys() - in_workspace
        return (
            [n for n in in_workspace if not (_source_of(n) in intact and self._keep(self.workspace, n))],
            [n for n in in_cache if not (n.startswith(_RUN_CACHES) and self._keep(self.cache, n))],
        )

    def is_output(self, tree: Tree, name: str) -> bool:
        if tree is self.cache:
            return name.startswith((_OUTPUTS, _RUN_CACHES))
        return name not in tree.installed and _source_of(name) not in tree.sources

    def remove_outputs(self) -> None:
        self.result = None
        for tree in (self.workspace, self.cache):
            tree.delete(name for name in tree.built if self.is_output(tree, name))

    def _keep(self, tree: Tree, name: str) -> bool:
        stamp = tree.stamp(name)
        if not stamp or name in tree.sources or name in tree.installed:
            return False
        if os.lstat(tree.root / name).st_ctime_ns > self._run_stopped:
            return False
        tree.built[name], self.is_unsaved = stamp, True
        return True


def is_bytecode(name: str) -> bool:
    return _source_of(name) is not None


def _source_of(bytecode: str) -> str | None:
    found = bytecode.endswith(".pyc") and _BYTECODE.fullmatch(bytecode)
    return f"{found[1] or ''}{found[2]}.py" if found else None
