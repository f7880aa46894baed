"""What an entry point runs, and which build it belongs to."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from broker.errors import InvalidRequest, NotFound
from broker.languages.base import Project
from broker.languages.folders import prefix_of, upwards
from broker.languages.java.sources import EXTENSIONS, JavaSource

GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
GRADLE_FILES = ("build.gradle", "build.gradle.kts", *GRADLE_SETTINGS)

Tool = Literal["maven", "gradle", "none"]

_COMMANDS: dict[str, Tool] = {"mvn": "maven", "mvnw": "maven", "gradle": "gradle", "gradlew": "gradle"}
_CLASS_NAME = re.compile(r"(?:[\w$]+\.)*[\w$]+")
_MOST_LISTED = 8


@dataclass(frozen=True)
class Layout:
    # The sources to run. This is empty for a jar, a build tool's command, or a dependency's class.
    sources: tuple[JavaSource, ...]
    tool: Tool
    # Where the tool is run, and the module within that.
    root: str
    module: str

    @property
    def source_set(self) -> str:
        """`main`, `test`, or another such as `integrationTest`."""
        first = self.sources[0].path if self.sources else ""
        named = re.search(r"(?:^|/)src/(\w+)/(?:java|kotlin)/", first)
        return named[1] if named else "test" if any(source.has_tests for source in self.sources) else "main"


def tool_of_command(project: Project) -> Tool | None:
    command = project.entry.command
    return _COMMANDS.get(posixpath.basename(command[0])) if command else None


def is_prebuilt(project: Project) -> bool:
    entry = project.entry
    return "-jar" in entry.command or (entry.kind == "program" and (entry.path or "").endswith(".jar"))


def survey(project: Project) -> Layout:
    sources = () if is_prebuilt(project) or tool_of_command(project) else tuple(_what_runs(project))
    start = posixpath.dirname(sources[0].path) if sources else project.folder
    for folder in () if is_prebuilt(project) else upwards(start):
        if _has(project, folder, "pom.xml") and tool_of_command(project) != "gradle":
            root = _reactor(project, folder)
            return Layout(sources, "maven", root, posixpath.relpath(folder, root))
        if _has(project, folder, *GRADLE_FILES):
            root = next(
                (candidate for candidate in upwards(folder) if _has(project, candidate, *GRADLE_SETTINGS)),
                folder,
            )
            return Layout(sources, "gradle", root, posixpath.relpath(start or ".", root))
    return Layout(sources, "none", ".", ".")


def inside(folder: str, path: str) -> bool:
    return path.startswith(prefix_of(folder))


def sources_in(project: Project, folder: str) -> Iterator[JavaSource]:
    for path in sorted(project.files):
        if path.endswith(EXTENSIONS) and inside(folder, path):
            yield JavaSource(path, project.text(path))


def _what_runs(project: Project) -> list[JavaSource]:
    entry = project.entry
    path = entry.path or project.folder
    if path.endswith(EXTENSIONS) and path in project.files:
        return [JavaSource(path, project.text(path))]
    if entry.kind == "module":
        if not _CLASS_NAME.fullmatch(entry.name or ""):
            raise InvalidRequest(f"{entry.name!r} is not a class's name, such as com.example.Main.")
        return _declaring(project, {entry.name or ""})
    if entry.kind == "command":
        return _declaring(project, set(entry.command[1:]))
    folder = posixpath.dirname(path) or "." if path in project.files else path
    if entry.kind == "test":
        return _tests_in(project, folder)
    programs = [source for source in sources_in(project, folder) if source.has_main and not source.has_tests]
    if len(programs) != 1:
        listed = ", ".join(program.path for program in programs[:_MOST_LISTED]) or "it has none"
        raise InvalidRequest(f"Name the file in {folder} whose `main` is to run: {listed}.")
    return programs


def _tests_in(project: Project, folder: str) -> list[JavaSource]:
    tests = [source for source in sources_in(project, folder) if source.has_tests]
    if not tests:
        raise NotFound(f"There is no JUnit or TestNG test in {folder}.")
    modules = sorted({re.split(r"(?:^|/)src/", test.path)[0] or "." for test in tests if "src/" in test.path})
    if len(modules) > 1:
        raise InvalidRequest(
            f"Tests run one module at a time. Name one: {', '.join(modules[:_MOST_LISTED])}."
        )
    return tests


def _declaring(project: Project, class_names: set[str]) -> list[JavaSource]:
    """The file for one of these classes, in the project's own folder if several have it."""
    stems = {name.rpartition(".")[2].partition("$")[0].removesuffix("Kt").lower() for name in class_names}
    outermost = {name.partition("$")[0] for name in class_names}
    paths = [
        file
        for file in project.files
        if file.endswith(EXTENSIONS) and PurePosixPath(file).stem.lower() in stems
    ]
    for path in sorted(paths, key=lambda path: (not inside(project.folder, path), path)):
        source = JavaSource(path, project.text(path))
        if not outermost.isdisjoint({source.main_class, *source.classes}):
            return [source]
    return []


def _reactor(project: Project, module: str) -> str:
    """The outermost folder whose pom.xml leads to the module, through <module> elements."""
    for folder in upwards(module)[1:]:
        pom = (
            project.read(posixpath.normpath(f"{folder}/pom.xml")) if _has(project, folder, "pom.xml") else ""
        )
        named = re.findall(r"<module>\s*(.*?)\s*</module>", re.sub(r"(?s)<!--.*?-->", "", pom or ""))
        if module in {
            posixpath.normpath(f"{folder}/{candidate.removesuffix('pom.xml')}") for candidate in named
        }:
            module = folder
    return module


def _has(project: Project, folder: str, *names: str) -> bool:
    return any(posixpath.normpath(f"{folder}/{name}") in project.files for name in names)
