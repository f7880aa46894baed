"""Edits JSON with comments in place: every character outside the member that changes is kept."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

# Atomic, and not `*+`, which before Python 3.11.5 can take in an unclosed comment.
_BLANK = re.compile(r"(?>(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*)", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Node:
    start: int
    end: int
    value: Any
    members: "list[_Member]" = field(default_factory=list)

    def member(self, key: str) -> "_Member | None":
        """If a key is repeated, clients use the last one."""
        return next((member for member in reversed(self.members) if member.key == key), None)


@dataclass(frozen=True)
class _Member:
    key: str
    start: int
    node: _Node
    comma: int | None


def loads(text: str) -> Any:
    return {} if _is_blank(text) else _parse(text).value


def put(text: str, path: Sequence[str], value: Any) -> str:
    """The objects along the path, up to its last key, must exist."""
    if _is_blank(text):
        text = (f"{text.rstrip()}\n" if text.strip() else "") + "{}\n"
    root = _parse(text)
    parent, key, unit = _descend(root, path[:-1]), path[-1], _indent_unit(text, root)
    if member := parent.member(key):
        was_flat = (
            isinstance(member.node.value, list) and "\n" not in text[member.node.start : member.node.end]
        )
        indent = None if was_flat else _own_indent(text, member.start)
        return text[: member.node.start] + _render(value, indent, unit) + text[member.node.end :]
    if parent.members:
        return _append(text, parent, key, value, unit)
    outer, end = _line_indent(text, parent.start), _content_end(text, parent)
    added = f"\n{outer}{unit}{json.dumps(key)}: {_render(value, outer + unit, unit)}"
    closing = text[end:] if "\n" in text[end : parent.end] else f"\n{outer}{text[parent.end - 1 :]}"
    return text[:end] + added + closing


def delete(text: str, path: Sequence[str]) -> str:
    while member := (parent := _descend(_parse(text), path[:-1])).member(path[-1]):
        text = _cut(text, parent, member)
    if not text[parent.start + 1 : parent.end - 1].strip():
        return text[: parent.start + 1] + text[parent.end - 1 :]
    return text


def _append(text: str, parent: _Node, key: str, value: Any, unit: str) -> str:
    last = parent.members[-1]
    indent = _own_indent(text, last.start)
    added = f"{json.dumps(key)}: {_render(value, indent, unit)}"
    if indent is None:
        return f"{text[: last.node.end]}, {added}{text[last.node.end :]}"
    end = _content_end(text, parent)  # past any comment, which stays beside what it describes
    if last.comma is not None:
        return f"{text[:end]}\n{indent}{added},{text[end:]}"
    return f"{text[: last.node.end]},{text[last.node.end : end]}\n{indent}{added}{text[end:]}"


def _cut(text: str, parent: _Node, member: _Member) -> str:
    before, after = text[: member.start], text[member.node.end :]
    if member.comma is not None:
        after = text[member.node.end : member.comma] + text[member.comma + 1 :]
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


def _indent_unit(text: str, root: _Node) -> str:
    return next((found for member in root.members if (found := _own_indent(text, member.start))), "  ")


def _own_indent(text: str, at: int) -> str | None:
    """Return the indentation before `at`, or None if `at` does not begin its line."""
    lead = text[text.rfind("\n", 0, at) + 1 : at]
    return None if lead.strip() else lead


def _line_indent(text: str, at: int) -> str:
    lead = text[text.rfind("\n", 0, at) + 1 : at]
    return lead[: len(lead) - len(lead.lstrip(" \t"))]


def _content_end(text: str, node: _Node) -> int:
    """The end of the last line with anything on it before the closing brace."""
    end = len(text[: node.end - 1].rstrip())
    rest_of_line = re.match(r"[ \t]*(?=\r?\n)", text[end : node.end])
    return end + (rest_of_line.end() if rest_of_line else 0)


def _descend(node: _Node, path: Sequence[str]) -> _Node:
    for key in path:
        member = node.member(key)
        if member is None:
            raise KeyError(key)
        node = member.node
    return node


def _is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def _skip(text: str, at: int) -> int:
    blank = _BLANK.match(text, at)
    return blank.end() if blank else at


def _parse(text: str) -> _Node:
    root = _value(text, _skip(text, 0))
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Expecting nothing more", text, end)
    return root


def _value(text: str, start: int) -> _Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        value, end = _DECODER.raw_decode(text, start)
        return _Node(start, end, value)
    members = []
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        key, value_start = _key(text, at) if closer == "}" else ("", at)
        node = _value(text, value_start)
        end = _skip(text, node.end)
        comma = end if text.startswith(",", end) else None
        if comma is None and not text.startswith(closer, end):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, end)
        members.append(_Member(key, at, node, comma))
        at = end if comma is None else _skip(text, end + 1)
    if closer == "]":
        return _Node(start, at + 1, [member.node.value for member in members])
    return _Node(start, at + 1, {member.key: member.node.value for member in members}, members)


def _key(text: str, at: int) -> tuple[str, int]:
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a name in double quotes, or '}'", text, at)
    key, end = _DECODER.raw_decode(text, at)
    if not text.startswith(":", colon := _skip(text, end)):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return key, _skip(text, colon + 1)
