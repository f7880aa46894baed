"""What a session is to run."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from broker.languages.base import EntryPoint, Language
from broker.workspaces.catalog import Workspace


@dataclass(frozen=True)
class Launch:
    workspace: Workspace
    language: Language
    entry: EntryPoint
    args: tuple[str, ...]
    cwd: str
    env: Mapping[str, str]
    stdin: str | None
    watch: tuple[str, ...]
    exceptions: str
    stop_on_entry: bool

    @property
    def target(self) -> str:
        return "::".join(filter(None, [self.entry.path, self.entry.name]))

    def for_the_record(self) -> str:
        environment = [f"{name}={shlex.quote(value)}" for name, value in self.env.items()]
        return " ".join([*environment, self.entry.kind, shlex.join([self.target, *self.args])])
