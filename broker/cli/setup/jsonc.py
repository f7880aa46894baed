"""Edits JSON with comments in place: every character outside the member that changes is kept."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from broker.workspaces import editor_json
from broker.workspaces.editor_json import as_strict_json, without_comments

_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str
    # The offsets of its key, its value, its end, and the comma after it.
    start: int
    value_start: int
    end: int
    comma: int | None


@dataclass(frozen=True)
class _Object:
    start: int
    end: int
    members: list[_Member]

    def member(self, key: str) -> _Member | None:
        """If a key is repeated, clients use the last one."""
        return next((member for member in reversed(self.members) if member.key == key), None)


def loads(text: str) -> Any:
    # An unclosed comment would swallow whatever is added after it.
    if not without_comments(f"{text}\n}}").endswith("}"):
        raise ValueError("a comment is not closed")
    return editor_json.loads(text)


def put(text: str, path: Sequence[str], value: Any) -> str:
    """The objects along the path, up to its last key, must exist."""
    if not without_comments(text).strip():
        text = (f"{text.rstrip()}\n" if text.strip() else "") + "{}\n"
    parent, key, unit = _object_at(text, path[:-1]), path[-1], _indent_unit(text)
    if member := parent.member(key):
        old = text[member.value_start : member.end]
        indent = None if old.startswith("[") and "\n" not in old else _own_indent(text, member.start)
        return text[: member.value_start] + _render(value, indent, unit) + text[member.end :]
    if parent.members:
        return _append(text, parent, key, value, unit)
    outer, end = _line_indent(text, parent.start), _content_end(text, parent)
    added = f"\n{outer}{unit}{json.dumps(key)}: {_render(value, outer + unit, unit)}"
    closing = text[end:] if "\n" in text[end : parent.end] else f"\n{outer}{text[parent.end - 1 :]}"
    return text[:end] + added + closing


def delete(text: str, path: Sequence[str]) -> str:
    while member := (parent := _object_at(text, path[:-1])).member(path[-1]):
        text = _cut(text, parent, member)
    if not text[parent.start + 1 : parent.end - 1].strip():
        return text[: parent.start + 1] + text[parent.end - 1 :]
    return text


def _append(text: str, parent: _Object, key: str, value: Any, unit: str) -> str:
    last = parent.members[-1]
    indent = _own_indent(text, last.start)
    added = f"{json.dumps(key)}: {_render(value, indent, unit)}"
    if indent is None:
        return f"{text[: last.end]}, {added}{text[last.end :]}"
    end = _content_end(text, parent)  # past any comment, which stays beside what it describes
    if last.comma is not None:
        return f"{text[:end]}\n{indent}{added},{text[end:]}"
    return f"{text[: last.end]},{text[last.end : end]}\n{indent}{added}{text[end:]}"


def _cut(text: str, parent: _Object, member: _Member) -> str:
    before, after = text[: member.start], text[member.end :]
    if member.comma is not None:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    if _own_indent(text, member.start) is None:
        return before.rstrip(" ") + after
    if rest_of_line := re.match(r"[ \t]*\r?\n", after):
        return before.rstrip(" \t") + after[rest_of_line.end() :]
    return before + after.lstrip(" ")


def _render(value: Any, indent: str | None, unit: str) -> str:
    if indent is None or not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False)
    inner = indent + unit
    lines = (
        f"{inner}{json.dumps(key)}: {_render(candidate, inner, unit)}" for key, candidate in value.items()
    )
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _indent_unit(text: str) -> str:
    indents = (_own_indent(text, member.start) for member in _object_at(text, []).members)
    return next(filter(None, indents), "  ")


def _own_indent(text: str, at: int) -> str | None:
    """Return the indentation before `at`, or None if `at` does not begin its line."""
    lead = text[text.rfind("\n", 0, at) + 1 : at]
    return None if lead.strip() else lead


def _line_indent(text: str, at: int) -> str:
    lead = text[text.rfind("\n", 0, at) + 1 : at]
    return lead[: len(lead) - len(lead.lstrip(" \t"))]


def _content_end(text: str, node: _Object) -> int:
    """The end of the last line with anything on it before the closing brace."""
    end = len(text[: node.end - 1].rstrip())
    rest_of_line = re.match(r"[ \t]*(?=\r?\n)", text[end : node.end])
    return end + (rest_of_line.end() if rest_of_line else 0)


def _object_at(text: str, path: Sequence[str]) -> _Object:
    found = _read_object(text, 0)
    for key in path:
        if (member := found.member(key)) is None:
            raise KeyError(key)
        found = _read_object(text, member.value_start)
    return found


def _read_object(text: str, offset: int) -> _Object:
    """Locate the members of the first object from `offset` on, in a text that `loads` accepts."""
    strict, with_commas = as_strict_json(text), without_comments(text)
    start = strict.index("{", offset)
    members, at = [], _skip_spaces(strict, start + 1)
    while strict[at] != "}":
        key, key_end = _DECODER.raw_decode(strict, at)
        value_start = _skip_spaces(strict, strict.index(":", key_end) + 1)
        _, end = _DECODER.raw_decode(strict, value_start)
        after = _skip_spaces(with_commas, end)
        comma = after if text[after] == "," else None
        members.append(_Member(key, at, value_start, end, comma))
        at = after if comma is None else _skip_spaces(strict, comma + 1)
    return _Object(start, at + 1, members)


def _skip_spaces(text: str, at: int) -> int:
    while text[at].isspace():
        at += 1
    return at
