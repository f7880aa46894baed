"""Resolves an entry point to a build target, and reads project files without running MSBuild."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from broker.errors import InvalidRequest
from broker.languages.base import Project
from broker.languages.folders import prefix_of

SOLUTIONS = (".sln", ".slnx")

# What MSBuild and NuGet pick up from a project's folder and those above it, in lower case.
_INHERITED = frozenset(
    {"directory.build.props", "directory.build.targets", "directory.packages.props",
     "global.json", "nuget.config", "packages.lock.json"}
)  # fmt: skip
_MENTIONED = re.compile(r"""(?:["']|^#:project +)([^"'\n<>]+\.(?:[cf]sproj|vbproj|props|targets))\b""", re.M)
_OWN_FOLDER = re.compile(r"^\$\(MSBuild(?:ThisFile|Project)Directory\)[\\/]?")
_DIRECTIVE = re.compile(r"^\ufeff?#[:!]", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_IS_PROGRAM = re.compile(r"<OutputType>\s*(Win)?Exe|Microsoft\.NET\.Sdk\.(Web|Worker)", re.IGNORECASE)
_IS_TESTS = re.compile(r"Microsoft\.NET\.Test\.Sdk|MSTest|xunit|NUnit|<IsTestProject>\s*true", re.IGNORECASE)


@dataclass(frozen=True)
class BuildTarget:
    # `file` is a lone source file, and `app` one whose `#:` directives only the SDK understands.
    kind: Literal["file", "app", "project", "built", "command"]
    # Workspace-relative. A `project` may be a solution; a `command` has none.
    path: str = ""
    # The program's arguments, if they came in a command.
    args: tuple[str, ...] = ()


def find_target(project: Project) -> BuildTarget:
    entry = project.entry
    if entry.kind == "module":
        raise InvalidRequest("C# has no `module`. Pass a .cs file, a .csproj or a .dll as `program`.")
    if entry.kind == "command":
        return _command(project)
    path = entry.path or "."
    if path not in project.files:
        return BuildTarget("project", _project_in(project, path))
    if path.endswith((".csproj", *SOLUTIONS)):
        is_one_to_choose = entry.kind == "program" and path.endswith(SOLUTIONS)
        return BuildTarget(
            "project", _choose(project, projects_of(project, [path]), path) if is_one_to_choose else path
        )
    if not path.endswith(".cs"):
        return BuildTarget("built", path)
    owners = _within(project, project.folder, (".csproj",), deep=False)
    if owners and not _has_directives(project, path):
        return BuildTarget("project", _choose(project, owners, project.folder))
    if entry.kind == "test":
        raise InvalidRequest(
            f"{path} is in no project. `dotnet test` needs a .csproj that names a test framework."
        )
    return _lone(project, path)


def _lone(project: Project, path: str, args: tuple[str, ...] = ()) -> BuildTarget:
    return BuildTarget("app" if _has_directives(project, path) else "file", path, args)


def _has_directives(project: Project, path: str) -> bool:
    return _DIRECTIVE.search(project.text(path)) is not None


def _command(project: Project) -> BuildTarget:
    """Treat `dotnet run app.cs` as a lone file, or it would fetch the ahead-of-time compiler."""
    (first, *words), path = project.entry.command, project.entry.path or ""
    words = words[words[:1] == ["run"] :]
    words = words[words[:1] == ["--file"] :]
    if first == "dotnet" and path.endswith(".cs") and words and words[0].endswith(".cs"):
        return _lone(project, path, tuple(words[1 + (words[1:2] == ["--"]) :]))
    return BuildTarget("command")


def _project_in(project: Project, folder: str) -> str:
    for_tests = project.entry.kind == "test"
    if for_tests and len(solutions := _within(project, folder, SOLUTIONS, deep=False)) == 1:
        return solutions[0]
    found = (
        _within(project, folder, (".csproj",), deep=False)
        or _within(project, folder, (".csproj",), deep=True)
        or _within(project, project.folder, (".csproj",), deep=False)
    )
    return _choose(project, found, folder)


def _choose(project: Project, candidates: list[str], place: str) -> str:
    if not candidates:
        raise InvalidRequest(f"There is no .csproj in {place}. Name a project, or a lone .cs file.")
    if len(candidates) == 1:
        return candidates[0]

    def fits(path: str) -> bool:
        text = project.text(path)
        if project.entry.kind == "test":
            return bool(_IS_TESTS.search(text))
        return bool(_IS_PROGRAM.search(text)) and not _IS_TESTS.search(text)

    fitting = list(filter(fits, candidates))
    if len(fitting) == 1:
        return fitting[0]
    raise InvalidRequest(
        f"{place} has several projects. Name one: {', '.join((fitting or candidates)[:20])}."
    )


def _within(project: Project, folder: str, endings: tuple[str, ...], deep: bool) -> list[str]:
    prefix = prefix_of(folder)
    found = (file for file in project.files if file.endswith(endings) and file.startswith(prefix))
    return sorted(candidate for candidate in found if deep or "/" not in candidate.removeprefix(prefix))


def built_by_command(project: Project) -> list[str]:
    """The projects that a command names, or else all that it might build."""
    entry = project.entry
    if entry.path and entry.path.endswith((".csproj", *SOLUTIONS)):
        return [entry.path]
    if entry.path and entry.path.endswith(".dll") and not project.has_own_build:
        return []
    found = _within(project, project.folder, (".csproj",), deep=True)
    words = {posixpath.normpath(word.removeprefix("--project=")) for word in entry.command[2:]}
    named = [
        candidate
        for candidate in found
        if any(f"/{posixpath.dirname(candidate)}".endswith(f"/{w}") for w in words)
    ]
    return named or found


def projects_of(project: Project, roots: Iterable[str]) -> list[str]:
    return [file for file in build_files(project, roots) if file.endswith(".csproj")]


def inherited_files(project: Project, paths: Iterable[str]) -> list[str]:
    folders = {"/".join(path.split("/")[:depth]) for path in paths for depth in range(path.count("/") + 1)}
    named = (file for file in project.files if file.rpartition("/")[2].lower() in _INHERITED)
    return sorted(candidate for candidate in named if posixpath.dirname(candidate) in folders)


def build_files(project: Project, roots: Iterable[str]) -> dict[str, str]:
    """Return the text of `roots`, and of every build file that they refer to or inherit."""
    texts: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        while waiting:
            path = waiting.pop(0)
            if path in texts or path not in project.files:
                continue
            text = project.text(path)
            is_source = path.endswith(".cs")
            texts[path] = "\n".join(re.findall(r"#:.*", text)) if is_source else _COMMENT.sub("", text)
            for mention in _MENTIONED.findall(texts[path]):
                relative = _OWN_FOLDER.sub("", mention).replace("\\", "/")
                waiting.append(posixpath.normpath(posixpath.join(posixpath.dirname(path), relative)))
        waiting = [file for file in inherited_files(project, texts) if file not in texts]
    return texts


def frameworks(text: str) -> list[str]:
    lists = re.findall(r"(?:<TargetFrameworks?\b[^>]*>|#:property +TargetFramework=)([^<\n]*)", text)
    return [name.strip() for items in lists for name in items.split(";") if name.strip()]


def framework_option(project: Project, path: str) -> tuple[str, ...]:
    """If a project targets several frameworks, choose the newest plain `netN.N`."""
    texts = (project.text(file) for file in (path, *reversed(inherited_files(project, [path]))))
    text = next((text for text in texts if frameworks(text)), "")
    versions = [
        found for framework in frameworks(text) if (found := re.fullmatch(r"net(\d+)\.\d", framework))
    ]
    if path.endswith(SOLUTIONS) or "<TargetFrameworks" not in text or not versions:
        return ()
    return ("--framework", max(versions, key=lambda found: int(found[1]))[0])
