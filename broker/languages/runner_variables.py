"""The variables that a project's own test script sets for its runner, as in `TZ=UTC jest`."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from broker.languages.base import Project
from broker.languages.versions import lookup

_SCRIPTS = ("scripts/test.sh", "scripts/test", "script/test", "bin/test", "test.sh", "run_tests.sh")
_ASSIGNMENT = re.compile(r"([A-Z][A-Z_\d]*)=([^$`]*)")
# These say where tools are, or how to build or measure. The debugger has its own.
_RESERVED = re.compile(r"PATH|HOME|NODE_OPTIONS|NODE_V8_COVERAGE|LD_\w+|C?GO\w+|COVERAGE_\w+|FORCE_COLOR")


def find_test_variables(project: Project, runners: Sequence[str]) -> tuple[dict[str, str], str]:
    """Returns them with their file. If it runs the tests in several ways, only what all agree on is set."""
    runs_tests = re.compile(rf"\b({'|'.join(map(re.escape, runners))})\b").search
    for file, text in _scripts(project) if runners and project.entry.kind == "test" else ():
        if commands := list(filter(runs_tests, re.split(r"\n|&&|;", text))):
            first, *others = map(_assignments, commands)
            return dict(sorted(first.intersection(*others))), file
    return {}, ""


def _scripts(project: Project) -> Iterator[tuple[str, str]]:
    with suppress(ValueError, RecursionError):
        manifest = project.path("package.json")
        yield manifest, str(lookup(json.loads(project.text(manifest)), "scripts", "test"))
    yield from project.texts(map(project.path, _SCRIPTS)).items()
    makefile = project.path("Makefile")
    yield (
        makefile,
        "".join(re.findall(r"(?m)^(?:tests?|check):.*\n((?:\t.*\n?)+)", project.text(makefile))[:1]),
    )


def _assignments(command: str) -> set[tuple[str, str]]:
    with suppress(ValueError):
        words = (
            word for word in shlex.split(command.strip().lstrip("@")) if word not in ("env", "cross-env")
        )
        found = filter(None, map(_ASSIGNMENT.fullmatch, takewhile(lambda word: "=" in word, words)))
        return {(match[1], match[2]) for match in found if not _RESERVED.fullmatch(match[1])}
    return set()
