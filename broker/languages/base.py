"""What a language module supplies. It plans from what it is shown, and does no I/O of its own."""

import posixpath
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from broker.adapters.base import Adapter
from broker.environments.dependencies import Install

EntryKind = Literal["program", "module", "test", "command"]


@dataclass(frozen=True)
class EntryPoint:
    kind: EntryKind
    # Workspace-relative. A test may name a folder; a module has none, and a command may have none.
    path: str | None
    # The module, or the test within the file.
    name: str | None = None
    command: tuple[str, ...] = ()

    @property
    def runs_tests(self) -> bool:
        return self.kind == "test" or bool({"pytest", "unittest", "test"} & {self.name, *self.command})


@dataclass(frozen=True)
class Project:
    """The part of a workspace that an entry point belongs to."""

    entry: EntryPoint
    # Where its nearest manifest is; "." for the workspace's root.
    folder: str
    files: Collection[str]
    read: Callable[[str], str | None]
    has_own_image: bool
    # The project's own install commands, if it gives any.
    install_steps: tuple[str, ...] | None
    # The operator's package index for this language.
    mirror: str | None

    def path(self, name: str) -> str:
        return posixpath.normpath(f"{self.folder}/{name}")

    def has(self, name: str) -> bool:
        return self.path(name) in self.files


@dataclass(frozen=True)
class Situation:
    project: Project
    args: tuple[str, ...]
    cwd: str
    has_dependencies: bool
    # Paths inside the sandbox.
    workspace: str
    debug_socket: str
    tools: Mapping[str, str]


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    env: Mapping[str, str]


@dataclass(frozen=True)
class Language:
    name: str
    extensions: tuple[str, ...]
    # The files that mark a project's folder.
    manifests: tuple[str, ...]
    # Its names as a `type` in launch.json.
    configuration_types: tuple[str, ...]
    # The folder under images/ that holds its Dockerfile.
    toolchain: str
    adapter: Adapter
    install: Callable[[Project], Install | None]
    plan: Callable[[Situation], Command]
