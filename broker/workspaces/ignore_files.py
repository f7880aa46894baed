"""Reads `.debug-brokerignore`, and `.gitignore` where there is no repository for git to read it in."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from broker.workspaces.text import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Each ignore file's folder and patterns. Later files take precedence.
Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]


def read_rules(file: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to load, and most repositories have no use for it

    patterns: list[Any] = []
    content = file.read_bytes()
    # Loading the decoder would add a quarter to a small sync.
    for line in (content.decode() if content.isascii() else decode(content)).splitlines():
        try:
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
        except ValueError:  # git passes over a malformed pattern too
            continue
    return GitIgnoreSpec(patterns)


def is_ignored(rules: Rules, path: str) -> bool | None:
    """Return None if no pattern matches. A folder's path ends in a slash."""
    for prefix, spec in reversed(rules):
        verdict = spec.check_file(path[len(prefix) :]).include
        if verdict is not None:
            return verdict
    return None
