"""The version of a language that a project pins, in the files of version managers."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from broker.languages.base import Project
from broker.languages.folders import prefix_of, upwards

Version = tuple[int, ...]

_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml", "mise/config.toml")
_LANGUAGE_PREFIX = re.compile(r"\A(c?python|ruby|go|node|jdk)[-@]?|\A.*\+java")
_NUMBERS = re.compile(r"(?<![\w.])v?(\d{1,4}(?:\.\d{1,4}){0,2})")


@dataclass(frozen=True)
class Pin:
    text: str
    file: str

    @property
    def version(self) -> Version:
        """Empty for a name such as `latest`, and for another implementation such as `pypy3.10`."""
        is_other = self.text.startswith(("pypy", "jruby", "truffleruby", "graalpy", "mini", "anaconda"))
        found = None if is_other else _NUMBERS.search(_LANGUAGE_PREFIX.sub("", self.text))
        return tuple(map(int, found[1].split("."))) if found else ()

    @property
    def reason(self) -> str:
        return f"{self.file} asks for {self.text[:60]}"


def find_pin(project: Project, names: Sequence[str], own_files: Sequence[str]) -> Pin | None:
    """The nearest pin. `names` are the language's names in mise, asdf and SDKMAN."""
    return next(
        (pin for folder in upwards(project.folder) for pin in _pins(project, folder, names, own_files)), None
    )


def patterns(version: Version, series: int) -> tuple[str, ...]:
    """Conda patterns for the version, and else for any release that shares its first `series` numbers."""
    return tuple(dict.fromkeys(f"{dotted(part)}.*" for part in (version, version[:series])))


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def read_toml(project: Project, path: str) -> dict[str, object]:
    """A file that is not valid counts as empty. The tool that it is for says what is wrong."""
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(project.text(path))
    return {}


def lookup(document: object, *keys: str) -> object:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _pins(project: Project, folder: str, names: Sequence[str], own_files: Sequence[str]) -> Iterator[Pin]:
    prefix = prefix_of(folder)
    for file in (prefix + name for name in own_files):
        yield from (Pin(words[0], file) for words in _lines(project, file))
    for file in (prefix + name for name in _MISE_FILES):
        for wanted in filter(None, (lookup(read_toml(project, file), "tools", name) for name in names)):
            first = wanted[0] if isinstance(wanted, list) else wanted
            yield Pin(str(lookup(first, "version") or first), file)
    for file in (prefix + name for name in (".tool-versions", ".sdkmanrc")):
        yield from (Pin(words[1], file) for words in _lines(project, file) if words[0] in names and words[1:])


def _lines(project: Project, file: str) -> Iterator[list[str]]:
    return filter(
        None, (line.partition("#")[0].replace("=", " ").split() for line in project.text(file).splitlines())
    )
