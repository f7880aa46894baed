"""Lists what of a folder belongs in a sandbox. In a repository git decides, and elsewhere ignore files do."""

import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from broker.errors import InvalidRequest
from broker.workspaces import includes
from broker.workspaces.git import GitFailed, Repository, find_repository
from broker.workspaces.ignore_files import Rules, is_ignored, read_rules
from broker.workspaces.includes import Pattern
from broker.workspaces.left_out import Reason, may_hold_secrets
from broker.workspaces.manifest import Entry, Limits, Listing, Manifest, parents_of, resolve
from broker.workspaces.names import CONFIG_FILE, LAUNCH_FILE, MADE_BY_TOOLS, OWN_IGNORE_FILE

FindRepository = Callable[[Path, str], Repository | None]

_NO_PATTERNS: frozenset[Pattern] = frozenset()
_NEVER_ENTERED = {"", ".", "..", ".git"}


@dataclass(frozen=True)
class _Folder:
    # The folder's path with a trailing slash, or "" for the root.
    prefix: str
    patterns: frozenset[Pattern]
    repository: Repository | None = None
    rules: Rules = ()
    # An ignored folder is entered only to reach paths that were asked for.
    is_ignored: bool = False
    # `include` names it, or a folder above it.
    is_included: bool = False
    # The folder is ignored, but a call names it or a parent, so all but its secret files are copied.
    is_wanted: bool = False
    is_made_by_tools: bool = False


def scan(
    root: Path,
    limits: Limits,
    wanted: Sequence[str] = (),
    *,
    include: Sequence[str] | None = None,
    find: FindRepository = find_repository,
) -> Listing:
    """`wanted` are paths to take even if they are ignored. `include` is by default the project's own."""
    include = includes.configured_includes(root) if include is None else include
    try:
        return _Scan(root, limits, find).run(include, (CONFIG_FILE, LAUNCH_FILE, *wanted))
    except OSError as error:
        raise InvalidRequest(
            f"Cannot read {error.filename}: {error.strerror}. Fix that, or list it in {OWN_IGNORE_FILE}."
        ) from None


def version_of(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


class _Scan:
    def __init__(self, root: Path, limits: Limits, find: FindRepository) -> None:
        self._root, self._limits, self._find = root, limits, find
        self._files: Manifest = {}
        self._bytes = 0
        self._folders: set[str] = set()
        self._links: list[str] = []
        self._left_out: dict[str, Reason] = {}
        self._matched: set[str | None] = set()
        self._pending: list[_Folder] = []
        # Folders in which git lists nothing. git is asked in one batch whether they are ignored.
        self._undecided: defaultdict[Repository, dict[str, _Folder]] = defaultdict(dict)

    def run(self, include: Sequence[str], wanted: Sequence[str]) -> Listing:
        patterns = includes.globs(include) | includes.exact_paths(wanted)
        self._matched = {pattern.text for pattern in patterns if not pattern.parts}
        top = self._with_repository(_Folder("", patterns, is_included=bool(self._matched)))
        self._pending.append(top)
        while self._pending or self._undecided:
            if self._pending:
                self._read(self._pending.pop())
                continue
            repository, undecided = self._undecided.popitem()
            ignored = repository.ignored(undecided)
            for path, folder in undecided.items():
                self._enter(folder, is_ignored=path in ignored)
        if top.repository is None and not self._left_out.get("."):
            self._add_env_files()
        self._left_out |= {pattern: "include" for pattern in include if pattern not in self._matched}
        filled = parents_of([*self._files, *self._folders])
        self._check_links(filled | self._folders | {"."})
        empty = tuple(sorted(self._folders - filled))
        self._limits.check(len(empty), 0)
        return Listing(self._files, empty, self._left_out)

    def _with_repository(self, folder: _Folder) -> _Folder:
        try:
            repository = self._find(self._root, folder.prefix)
        except GitFailed:
            if folder.repository and folder.prefix in folder.repository.names:  # not a real repository
                return folder
            self._left_out[folder.prefix[:-1] or "."] = "git"
            repository = None
        return replace(folder, repository=repository)

    def _read(self, folder: _Folder) -> None:
        prefix = folder.prefix
        place = os.path.join(self._root, prefix)
        try:
            names = set(os.listdir(place))
        except FileNotFoundError:  # a build's temporary folder
            return
        if prefix and ("pyvenv.cfg" in names or "conda-meta" in names):
            if not (folder.repository and any(folder.repository.names.get(prefix, {}).values())):
                return
            folder = replace(folder, is_made_by_tools=True)
        folder = self._with_own_rules(folder, names)
        # A folder with only bytecode left in it would still import, as a namespace package.
        if prefix and not folder.is_ignored and "__pycache__" not in names:
            self._folders.add(prefix[:-1])
        listed = folder.repository.names.get(prefix, {}) if folder.repository else {}
        # Add git's spellings, since on macOS and Windows those on disk may differ in case or accents.
        for name in names.union(item.removesuffix("/") for item in listed) - _NEVER_ENTERED:
            try:
                status = os.lstat(place + name)
            except (FileNotFoundError, NotADirectoryError):  # deleted, or an editor's temporary file
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            # None if git does not list it.
            is_tracked = listed.get(f"{name}/", listed.get(name)) if is_folder else listed.get(name)
            if not is_tracked and (folder.is_made_by_tools or name in MADE_BY_TOOLS):
                continue
            if is_folder:
                self._consider_folder(folder, name, is_tracked is not None)
            elif self._takes_file(folder, name, is_tracked is not None, bool(is_tracked)):
                self._add_file(prefix + name, status)

    def _with_own_rules(self, folder: _Folder, names: set[str]) -> _Folder:
        prefix = folder.prefix
        if folder.is_ignored or folder.is_included or folder.is_wanted:
            return folder
        if prefix and ".git" in names:
            folder = self._with_repository(folder)
        for name in (OWN_IGNORE_FILE,) if folder.repository else (".gitignore", OWN_IGNORE_FILE):
            if name in names and (file := self._root / prefix / name).is_file() and not file.is_symlink():
                folder = replace(folder, rules=(*folder.rules, (prefix, read_rules(file))))
        return folder

    def _advance(self, folder: _Folder, name: str) -> tuple[frozenset[Pattern], set[str | None]]:
        """Return the patterns that continue past `name`, and the texts of those that end at it."""
        patterns = includes.advance(folder.patterns, name)
        ended = {pattern.text for pattern in patterns if not pattern.parts}
        self._matched |= ended
        return frozenset(pattern for pattern in patterns if pattern.parts), ended

    def _takes_file(self, folder: _Folder, name: str, is_listed: bool, is_tracked: bool) -> bool:
        if (folder.patterns and self._advance(folder, name)[1]) or folder.is_included:
            return True
        if folder.is_ignored:
            return False
        if not folder.is_wanted:
            verdict = is_ignored(folder.rules, folder.prefix + name)
            if verdict or (verdict is None and folder.repository and not is_listed):
                return False
        # The user's global git excludes may name this file, and they are not always visible here.
        if not is_tracked and may_hold_secrets(name):
            self._left_out[folder.prefix + name] = "secret"
            return False
        return True

    def _consider_folder(self, above: _Folder, name: str, is_listed: bool) -> None:
        prefix = f"{above.prefix}{name}/"
        patterns, ended = self._advance(above, name) if above.patterns else (_NO_PATTERNS, set())
        folder = _Folder(
            prefix,
            patterns,
            above.repository,
            above.rules,
            is_included=above.is_included or bool(ended - {None}),
            is_wanted=above.is_wanted,
            is_made_by_tools=above.is_made_by_tools or name in MADE_BY_TOOLS,
        )
        if folder.is_included or folder.is_wanted:
            self._pending.append(folder)
            return
        verdict = above.is_ignored or is_ignored(folder.rules, prefix)
        if ended and (verdict or (folder.repository and not is_listed)):
            self._pending.append(replace(folder, is_wanted=True))
        elif above.is_ignored:
            if patterns:
                self._pending.append(replace(folder, is_ignored=True))
        elif verdict or is_listed or folder.repository is None:
            self._enter(folder, is_ignored=bool(verdict))
        elif verdict is None:
            self._undecided[folder.repository][prefix[:-1]] = folder
        else:  # .debug-brokerignore brings back what git ignores
            self._pending.append(replace(folder, repository=None))

    def _enter(self, folder: _Folder, *, is_ignored: bool) -> None:
        if not is_ignored:
            self._pending.append(folder)
            return
        if folder.patterns:
            self._pending.append(replace(folder, is_ignored=True))
        # An output folder is often ignored. If it is empty, copying it reveals nothing.
        with suppress(OSError), os.scandir(self._root / folder.prefix) as inside:
            if next(inside, None) is None:
                self._folders.add(folder.prefix[:-1])

    def _add_file(self, path: str, status: os.stat_result) -> None:
        if stat.S_ISREG(status.st_mode):
            self._files[path] = Entry(status.st_size, version_of(status), bool(status.st_mode & stat.S_IXUSR))
            self._bytes += status.st_size
        elif stat.S_ISLNK(status.st_mode):
            target = self._target_of(path)
            self._files[path] = Entry(0, target, link=target)
            self._links.append(path)
        self._limits.check(len(self._files), self._bytes)

    def _target_of(self, path: str) -> str:
        """Rewrite a link that leaves the workspace and re-enters it as a path within the workspace."""
        link = self._root / path
        target = os.readlink(link)
        if _is_outside(posixpath.join(posixpath.dirname(path), target)):
            real = Path(os.path.realpath(link))
            if real.is_relative_to(self._root):
                return Path(os.path.relpath(real, link.parent)).as_posix()
        return target

    def _check_links(self, folders: set[str]) -> None:
        for path in self._links:
            target = resolve(self._files, path)
            if target is None or target in self._files or target in folders:
                continue
            if _is_outside(target) or os.path.exists(self._root / target):  # else it was already dangling
                self._left_out[path] = "link"

    def _add_env_files(self) -> None:
        """With no repository nothing is tracked, so copy the env files that launch.json names."""
        secrets = {path for path, reason in self._left_out.items() if reason == "secret"}
        if secrets and LAUNCH_FILE in self._files and self._files[LAUNCH_FILE].link is None:
            for path in secrets & includes.env_files(self._root):
                del self._left_out[path]
                self._add_file(path, os.lstat(self._root / path))


def _is_outside(path: str) -> bool:
    return f"{posixpath.normpath(path)}/".startswith(("/", "../"))
