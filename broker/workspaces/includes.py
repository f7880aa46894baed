"""Matches the files to copy even if ignored: those under `include`, and those that a call names."""

import posixpath
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from broker.errors import InvalidRequest
from broker.workspaces import editor_json
from broker.workspaces.names import CONFIG_FILE, LAUNCH_FILE
from broker.workspaces.text import decode


class Pattern(NamedTuple):
    """A pattern is consumed one name at a time as folders are entered, and matches once no part is left."""

    parts: tuple[str, ...]
    # The glob as written in `include`. None for a path from a call, which is matched literally.
    text: str | None = None


def globs(texts: Iterable[str]) -> frozenset[Pattern]:
    return frozenset(form for text in texts for form in _forms(Pattern(_parts(text), text)))


def exact_paths(paths: Iterable[str]) -> frozenset[Pattern]:
    return frozenset(Pattern(parts) for path in paths if (parts := _parts(path)))


def advance(patterns: Iterable[Pattern], name: str) -> frozenset[Pattern]:
    found: set[Pattern] = set()
    for parts, text in patterns:
        if not parts:
            continue
        if text and parts[0] == "**":
            found.update(_forms(Pattern(parts, text)))
        elif name == parts[0] or (text and fnmatchcase(name, parts[0])):
            found.update(_forms(Pattern(parts[1:], text)))
    return frozenset(found)


def configured_includes(root: Path) -> list[str]:
    """Errors in the file are ignored here, and reported when a session reads it."""
    try:
        if (root / CONFIG_FILE).is_symlink() or not (root / CONFIG_FILE).is_file():
            return []
        import tomllib  # slow to load, and most projects have no such file

        listed = tomllib.loads(decode((root / CONFIG_FILE).read_bytes()))["include"]
        return [item for item in ([listed] if isinstance(listed, str) else listed) if isinstance(item, str)]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return []


def env_files(root: Path) -> set[str]:
    """Return the `envFile` paths that launch.json names."""
    try:
        launch = editor_json.parse(decode((root / LAUNCH_FILE).read_bytes()), LAUNCH_FILE)
        named = [
            configuration["envFile"]
            for configuration in launch["configurations"]
            if "envFile" in configuration
        ]
        return {"/".join(_parts(file.removeprefix("${workspaceFolder}"))) for file in named}
    except (InvalidRequest, OSError, LookupError, TypeError, AttributeError):
        return set()


def _parts(path: str) -> tuple[str, ...]:
    plain = posixpath.normpath(path.replace("\\", "/")).strip("/")
    return () if plain in ("", ".") else tuple(plain.split("/"))


def _forms(pattern: Pattern) -> Iterator[Pattern]:
    """`**` may also stand for no folder at all."""
    yield pattern
    while pattern.text and pattern.parts[:1] == ("**",):
        yield (pattern := Pattern(pattern.parts[1:], pattern.text))
