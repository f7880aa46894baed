"""Which Python a project runs on."""

import configparser
import re
from collections.abc import Sequence
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from broker.environments.tools import Tool
from broker.languages.base import Project
from broker.languages.python import poetry
from broker.languages.versions import Pin, dotted, find_pin, lookup, patterns, read_toml

# The minor versions of image/Dockerfile's Python, and of the oldest that the debugger runs on.
_BUILT_IN, _OLDEST = 13, 9
_BY_NEARNESS = sorted(range(_OLDEST, _BUILT_IN + 10), key=lambda minor: (abs(minor - _BUILT_IN), minor))
# The last to have distutils, and so the likeliest to suit old releases of packages.
_FOR_OLD_PACKAGES = 11
# uv's words for a dependency, as opposed to the project itself, that does not suit this Python.
_UNSUITED = re.compile(
    r"Failed to (download and )?build `[\w.-]+==|wheels? with a matching Python|only has wheels"
)


def choose_tools(project: Project, failures: Sequence[str]) -> tuple[Tool, ...]:
    pin = find_pin(project, ("python",), (".python-version", "runtime.txt"))
    if pin and pin.version[:1] == (3,) and pin.version[1:]:
        version = max(pin.version, (3, _OLDEST))
        reason = pin.reason if version == pin.version else f"{pin.reason}, which is too old to debug"
        return () if version[1] == _BUILT_IN else (_python(patterns(version, 2), reason),)
    required = _required(project)
    allowed = [minor for minor in _BY_NEARNESS if _allows(required.text, minor)]
    if not allowed and any(_allows(required.text, minor) for minor in range(_OLDEST)):
        return (_python((f"3.{_OLDEST}.*",), f"{required.reason}, which is too old to debug"),)
    allowed = allowed or [_BUILT_IN]
    if allowed[0] != _BUILT_IN:
        return (_python((f"3.{allowed[0]}.*",), required.reason),)
    older = min(allowed, key=lambda minor: abs(minor - _FOR_OLD_PACKAGES))
    if older < _BUILT_IN and any(_UNSUITED.search(" ".join(failure.split())) for failure in failures):
        return (_python((f"3.{older}.*",), f"a dependency cannot be installed on {dotted((3, _BUILT_IN))}"),)
    return ()


def _python(versions: tuple[str, ...], reason: str) -> Tool:
    return Tool("Python", "python", versions, reason)


def _required(project: Project) -> Pin:
    path = project.path("pyproject.toml")
    pyproject = read_toml(project, path)
    if wanted := lookup(pyproject, "project", "requires-python"):
        return Pin(str(wanted), path)
    if wanted := lookup(pyproject, "tool", "poetry", "dependencies", "python"):
        return Pin(" || ".join(map(poetry.specifier, re.split(r"\|+", str(wanted)))), path)
    if wanted := lookup(read_toml(project, path := project.path("Pipfile")), "requires", "python_version"):
        return Pin(f"=={wanted}.*", path)
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        settings.read_string(project.text(path := project.path("setup.cfg")))
        return Pin(settings.get("options", "python_requires"), path)
    found = re.search(
        r"""python_requires\s*=\s*["']([^"']+)""", project.text(path := project.path("setup.py"))
    )
    return Pin(found[1] if found else "", path)


def _allows(specifiers: str, minor: int) -> bool:
    releases = [f"3.{minor}.{patch}" for patch in range(30)]
    with suppress(InvalidSpecifier):
        return any(any(SpecifierSet(specifier).filter(releases)) for specifier in specifiers.split("||"))
    return True
