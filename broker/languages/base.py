"""What a language module supplies. It plans from what it is shown, and does no I/O."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from broker.adapters.base import Adapter

EntryKind = Literal["program", "module", "test"]


@dataclass(frozen=True)
class EntryPoint:
    kind: EntryKind
    # Workspace-relative; a module has none, and a test may name a folder.
    path: str | None
    # The module, or the test within the file.
    name: str | None = None


@dataclass(frozen=True)
class Situation:
    entry: EntryPoint
    entry_source: str
    args: tuple[str, ...]
    cwd: str
    files: Collection[str]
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
    # The folder under images/ that holds its Dockerfile.
    toolchain: str
    adapter: Adapter
    plan: Callable[[Situation], Command]
