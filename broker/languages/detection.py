"""Which language an entry point is in, and which project it belongs to."""

import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from broker.errors import InvalidRequest
from broker.languages import LANGUAGES
from broker.languages.base import EntryPoint, Language
from broker.languages.folders import prefix_of
from broker.languages.python import PYTHON
from broker.syntax.test_files import TEST_FILE
from broker.workspaces.snapshot import Snapshot

# Scratch scripts are often named like tests.
_A_TEST = re.compile(
    r"\b(def|func|function) +(test|Test)|\b(it|test|describe)\b[ (.]"
    r"|@Test|\[(Fact|Theory|Test)|#\[test|\bTEST(_F)?\("
)


def holds_tests(path: str, snapshot: Snapshot) -> bool:
    text = snapshot.read(path) or "" if TEST_FILE.search(path) else ""
    return count_tests(text) > 0 and "__main__" not in text


def count_tests(text: str) -> int:
    """A rough count, which includes suites."""
    return len(_A_TEST.findall(text))


def detect(entry: EntryPoint, snapshot: Snapshot, cwd: str) -> Language:
    path = entry.path or cwd
    named = [one for one in LANGUAGES.values() if path.endswith(one.extensions) and path in snapshot.files]
    if entry.command and (running := _run_by(entry.command[0])):
        return next((language for language in running if language in named), None) or _likeliest(
            running, snapshot, cwd
        )
    if named:
        return _likeliest(named, snapshot, posixpath.dirname(path) or ".")
    if path in snapshot.files and (recognised := _by_content(snapshot.read(path) or "")):
        return recognised
    if path in snapshot.files and entry.kind != "command":
        name = posixpath.basename(path)
        marked = [language for language in LANGUAGES.values() if _is_manifest(name, language)]
        if marked:
            return _likeliest(marked, snapshot, posixpath.dirname(path) or ".")
        if "." in name.lstrip("."):
            raise InvalidRequest(
                f"{path} is in no language that this broker debugs ({', '.join(LANGUAGES)}). "
                "If it is, pass `language`."
            )
        return PYTHON
    folder = cwd if path in snapshot.files else path
    likeliest = _likeliest(list(LANGUAGES.values()), snapshot, folder)
    # A Python project may have only another language's manifest, for web scripts or as a Makefile.
    ours, theirs = _rank(PYTHON, snapshot, folder), _rank(likeliest, snapshot, folder)
    return PYTHON if ours[:2] >= theirs[:2] or ours[2] >= theirs[2] else likeliest


def configured_language(type: str, words: tuple[str, ...], snapshot: Snapshot, cwd: str) -> Language:
    """Several languages can share a launch.json `type`: what it runs decides, or else the project."""
    fitting = [language for language in LANGUAGES.values() if type in language.configuration_types]
    named = [one for one in fitting if words[-1].endswith(one.extensions) or one in _run_by(words[0])]
    return named[0] if named else _likeliest(fitting, snapshot, cwd)


def nearest_project(files: Collection[str], language: Language, path: str) -> str:
    return _marked_folder(files, language, path) or "."


def _marked_folder(files: Collection[str], language: Language, path: str) -> str | None:
    patterns = [manifest for manifest in language.manifests if "*" in manifest]
    marked = {
        posixpath.dirname(file)
        for file in (files if patterns else ())
        if any(fnmatchcase(file.rpartition("/")[2], pattern) for pattern in patterns)
    }
    folder = "" if path == "." else path
    while True:
        has_manifest = any(posixpath.join(folder, manifest) in files for manifest in language.manifests)
        if (has_manifest or folder in marked) and posixpath.basename(folder) not in language.not_projects:
            return folder or "."
        if not folder:
            return None
        folder = posixpath.dirname(folder)


def _is_manifest(name: str, language: Language) -> bool:
    return any(fnmatchcase(name, manifest) for manifest in language.manifests)


def _run_by(command: str) -> list[Language]:
    name = posixpath.basename(command)
    return [one for one in LANGUAGES.values() if any(fnmatchcase(name, word) for word in one.commands)]


def _by_content(text: str) -> Language | None:
    if text.startswith("#!"):
        words = text[2:200].partition("\n")[0].split()
        return next((running[0] for word in words if (running := _run_by(word))), None)
    surest = max(LANGUAGES.values(), key=lambda language: language.recognise(text))
    return surest if surest.recognise(text) else None


def _likeliest(candidates: list[Language], snapshot: Snapshot, folder: str) -> Language:
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda language: _rank(language, snapshot, folder))


def _rank(language: Language, snapshot: Snapshot, folder: str) -> tuple[bool, int, int]:
    """Rank a language by having source in the folder, then its manifest's depth, then its file count."""
    prefix = prefix_of(folder)
    count = sum(file.endswith(language.extensions) and file.startswith(prefix) for file in snapshot.files)
    marked = _marked_folder(snapshot.files, language, folder) if count else None
    return count > 0, -1 if marked is None else len(marked.removeprefix(".")), count
