"""What a caller asked to run, and what that comes to once the workspace's files are known."""

import posixpath
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from broker import languages
from broker.environments.dependencies import Install
from broker.errors import NotFound
from broker.languages.base import EntryKind, EntryPoint, Language, Project
from broker.settings import Settings
from broker.workspaces.config import Devcontainer, ProjectConfig, read_config, read_devcontainer
from broker.workspaces.paths import Paths
from broker.workspaces.snapshot import Snapshot, Workspace

# A requirements file in one of these belongs to the project above it.
_NOT_PROJECTS = {"test", "tests", "doc", "docs"}


@dataclass(frozen=True)
class Launch:
    workspace: Workspace
    kind: EntryKind
    # The program, module or test; or each word of the command.
    words: tuple[str, ...]
    language: Language | None
    image: str | None
    args: tuple[str, ...]
    cwd: str | None
    env: Mapping[str, str]
    stdin: str | None
    watch: tuple[str, ...]
    exceptions: str
    stop_on_entry: bool

    @property
    def target(self) -> str:
        return " ".join(self.words)[:200]

    @property
    def named_files(self) -> list[str]:
        """A scratch script is often ignored by git, and is still what the caller wants to run."""
        return [file for word in self.words if languages.is_source_file(file := word.partition("::")[0])]

    def for_the_record(self) -> str:
        environment = [f"{name}={shlex.quote(value)}" for name, value in self.env.items()]
        return " ".join([*environment, self.kind, shlex.join([*self.words, *self.args])])


@dataclass(frozen=True)
class Plan:
    snapshot: Snapshot
    language: Language
    project: Project
    cwd: str
    config: ProjectConfig
    devcontainer: Devcontainer
    install: Install | None
    notes: tuple[str, ...]


def make_plan(launch: Launch, snapshot: Snapshot, settings: Settings) -> Plan:
    paths = Paths(snapshot)
    cwd = paths.folder(launch.cwd) if launch.cwd else None
    entry, notes = _find_entry(launch, paths, cwd or ".")
    language = launch.language or languages.detect(entry)
    folder = _nearest_project(snapshot, language, entry.path or cwd or ".")
    config, devcontainer = read_config(snapshot), read_devcontainer(snapshot)
    project = Project(
        entry=entry,
        folder=folder,
        files=snapshot.files,
        read=snapshot.read,
        has_own_image=bool(launch.image or config.image or devcontainer.image)
        and settings.backend != "process",
        install_steps=None if config.install is None else tuple(config.install),
        mirror=settings.mirrors.get(language.name),
    )
    # A command's own words are relative to where the caller would have typed them.
    cwd = cwd or ("." if entry.kind == "command" else folder)
    install = language.install(project)
    return Plan(
        snapshot, language, project, cwd, config, devcontainer, install, (*notes, *devcontainer.notes)
    )


def _find_entry(launch: Launch, paths: Paths, cwd: str) -> tuple[EntryPoint, list[str]]:
    if launch.kind == "module":
        return EntryPoint("module", None, launch.words[0]), []
    if launch.kind == "command":
        files = (paths.exact(posixpath.join(cwd, each)) for each in launch.named_files)
        return EntryPoint("command", next(filter(None, files), None), command=launch.words), []
    given, _, name = launch.words[0].partition("::") if launch.kind == "test" else (launch.words[0], "", "")
    path, notes = paths.exact(given) or paths.exact(f"{cwd}/{given}"), []
    if path is None:
        try:
            match = paths.file(given)
            path, notes = match.path, [f"took {given} to mean {match.path}"] * match.guessed
        except NotFound:
            if launch.kind == "program" or languages.is_source_file(given):
                raise
            path = paths.folder(given)
    return EntryPoint(launch.kind, path, name or None), notes


def _nearest_project(snapshot: Snapshot, language: Language, path: str) -> str:
    while path not in ("", "."):
        if posixpath.basename(path) not in _NOT_PROJECTS and any(
            f"{path}/{each}" in snapshot.files for each in language.manifests
        ):
            return path
        path = posixpath.dirname(path)
    return "."
