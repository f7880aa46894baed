"""The part of a repository that a build needs to ask git for its version. Only such a project gets it.

It is the commits that lead to HEAD, their tags, and the names of HEAD's files. It has no file's content, and
none of the repository's settings, remotes, hooks or other branches.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from broker.workspaces.git import Git, GitFailed, own_git_dir
from broker.workspaces.manifest import Entry, Manifest

PACK = ".git/history.pack"
FILES = (".git/HEAD", ".git/packed-refs", ".git/shallow", PACK)
BUILD_FILES = (
    "pyproject.toml", "setup.py", "setup.cfg", "package.json", "pom.xml", ".gradle", ".gradle.kts",
    "build.rs", "CMakeLists.txt", ".cmake", "akefile", "meson.build", "configure.ac", ".gemspec", ".csproj",
    ".props", "git-version-gen", ".debug-broker.toml",
)  # fmt: skip
# This is also an extended pattern for `git grep`.
ASKS_GIT = (
    "(^|[^A-Za-z])(git[\"', ]+(describe|rev-parse|rev-list|log|ls-files|show|tag)|GIT_EXECUTABLE|vcs_tag"
    "|setuptools.scm|hatch.vcs|versioneer|versioningit|dynamic.versioning|source = .scm|pbr.build|pbr=True"
    "|git-commit-id|buildnumber-maven|jgit|grgit|git-version|git-properties|axion|nebula.release"
    "|vergen|MinVer|GitVersion)"
)
# Makes a repository of those files, in a sandbox's workspace.
RESTORE = f"""
command -v git >/dev/null || exit 0
mkdir -p .git/objects .git/refs
git cat-file -e HEAD 2>/dev/null || git index-pack --stdin <{PACK}
git read-tree HEAD
git update-index -q --refresh || true
"""
# An install depends on each file that it opens. So git must know them all already, and not doubt their times.
SETTLE = "git add --update && touch -d tomorrow .git/index"
REMOVE = "rm -rf .git/objects .git/refs .git/index"

_MOST_BUILD_FILES = 500
_LARGEST_BUILD_FILE = 512 * 1024
_LARGEST_PACK = 64 * 1024 * 1024


def read_history(root: Path, files: Manifest) -> Mapping[str, bytes]:
    """The files to add to the workspace, by their paths. There are none if its builds do not ask git."""
    builds = [path for path in files if path.endswith(BUILD_FILES) and files[path].link is None]
    nearest = sorted(builds, key=lambda path: path.count("/"))[:_MOST_BUILD_FILES]
    if any(_asks_git(root / path, files[path].version) for path in nearest):
        with suppress(GitFailed):
            git = Git(own_git_dir(root), root, root)
            return _history(git, git.read("show-ref", "--head", "--tags"), _branch(git))
    return {}


def entries(history: Mapping[str, bytes]) -> Manifest:
    return {path: _entry(content) for path, content in history.items()}


@lru_cache(maxsize=16)
def _entry(content: bytes) -> Entry:
    return Entry(len(content), hashlib.sha256(content).hexdigest())


@lru_cache(maxsize=4 * _MOST_BUILD_FILES)
def _asks_git(path: Path, _version: str) -> bool:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)), "rb") as file:
        return re.search(ASKS_GIT.encode(), file.read(_LARGEST_BUILD_FILE)) is not None
    return False


def _branch(git: Git) -> bytes:
    return git.read("symbolic-ref", "--quiet", "HEAD", codes=(0, 1)).strip()


@lru_cache(maxsize=4)
def _history(git: Git, refs: bytes, branch: bytes) -> Mapping[str, bytes]:
    head, _, name = refs.partition(b"\n")[0].partition(b" ")
    if name != b"HEAD" or len(head) != 40:  # it has no commit yet, or is not of the usual SHA-1 kind
        return {}
    tags = git.read("for-each-ref", "--merged=HEAD", "--format=%(objectname) %(refname)", "refs/tags")
    commits = git.read("rev-list", "--parents", "HEAD")
    trees = git.read("rev-list", "--no-walk", "--objects", "--filter=blob:none", "HEAD")
    wanted = b"".join(line[:40] + b"\n" for line in (commits + trees + tags).splitlines())
    pack = git.read("pack-objects", "--quiet", "--stdout", "--window=0", given=wanted)
    contents = (
        (b"ref: " + branch if branch else head) + b"\n",
        (head + b" " + branch + b"\n" if branch else b"") + tags,
        # In a shallow clone, the first commits name parents that are not there.
        b"".join(line + b"\n" for line in commits.splitlines() if b" " not in line)
        if git.read("rev-parse", "--is-shallow-repository").startswith(b"true")
        else b"",
        pack,
    )
    found = {path: content for path, content in zip(FILES, contents, strict=True) if content}
    return found if len(pack) <= _LARGEST_PACK else {}
