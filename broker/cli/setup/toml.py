"""Edits TOML in place, with the same functions as `jsonc`."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

import tomlkit

loads = tomllib.loads


def put(text: str, path: Sequence[str], value: Any) -> str:
    """The tables along the path, up to its last key, must exist."""
    document = tomlkit.parse(text)
    parent = _descend(document, path[:-1])
    if isinstance(value, dict) and path[-1] not in parent:
        # Append at the end, or the table would separate a sibling from the comment above it.
        with suppress(tomllib.TOMLDecodeError):  # an inline table cannot be added to from outside
            loads(appended := _append(text, path, value))
            return appended
        value = _inline(value)
    parent[path[-1]] = value
    return tomlkit.dumps(document)


def delete(text: str, path: Sequence[str]) -> str:
    document = tomlkit.parse(text)
    del _descend(document, path[:-1])[path[-1]]
    edited = _with_trailing_comments(text, tomlkit.dumps(document))
    return edited if text.endswith("\n\n") or not edited.endswith("\n\n") else edited[:-1]


def _append(text: str, path: Sequence[str], table: dict[str, Any]) -> str:
    for key in reversed(path):
        table = {key: table}
    gap = "" if not text.strip() else "\n" if text.endswith("\n") else "\n\n"
    return (text if text.strip() else "") + gap + tomlkit.dumps(table)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(candidate) for key, candidate in value.items()})
    return table


def _with_trailing_comments(before: str, after: str) -> str:
    """Restore the comments above the next table, which tomlkit deletes along with the previous one."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines: list[str] = []
    for change, old_start, old_end, start, end in SequenceMatcher(None, old, new, False).get_opcodes():
        lines += new[start:end]
        if change == "delete":
            tail = list(takewhile(lambda line: line.strip()[:1] in ("", "#"), old[old_start:old_end][::-1]))
            lines += "".join(reversed(tail)).lstrip("\r\n").splitlines(keepends=True)
    return "".join(lines)


def _descend(table: Any, path: Sequence[str]) -> Any:
    for key in path:
        table = table[key]
    return table
