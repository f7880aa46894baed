"""What the bridge needs to know of a PHP file: its functions, its imports, and what its `try` blocks catch.

Comments, strings and HTML are blanked out, and what remains is read by matching braces.
"""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_NOT_CODE = re.compile(
    r"""
      \A(?!<\?).*?(?:<\?(?:php|=)|\Z) | \?>.*?(?:<\?(?:php|=)|\Z) | <\?(?:php|=)
    | /\*.*?(?:\*/|\Z) | (?://|\#(?!\[))(?:[^\n?]|\?(?!>))*+
    | '(?:[^'\\]|\\.)*+' | `(?:[^`\\]|\\.)*+`
    | "(?:\{\$(?:[^{}"\n]|"[^"\n]*")*+\}|[^"\\]|\\.)*+"
    | <<<[ \t]*["']?(?P<label>\w+)["']?\r?\n.*?^[ \t]*(?P=label)\b
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_KEYWORD = r"(?<![\w$>:\\])"
_TRY = re.compile(rf"{_KEYWORD}try\s*\Z", re.IGNORECASE)
_CATCH = re.compile(r"\s*catch\s*\(([^$)]*)(\$\w+)?\s*\)\s*\Z", re.IGNORECASE)
_BRANCH = re.compile(rf"{_KEYWORD}(?:if|foreach|while|switch)\s*\(", re.IGNORECASE)
_FUNCTION = re.compile(rf"{_KEYWORD}function\b\s*&?\s*(\w*)\s*\(", re.IGNORECASE)
_CLASS = re.compile(rf"{_KEYWORD}(?:class|trait|enum)\s+(\w+)", re.IGNORECASE)
_NAMESPACE = re.compile(rf"{_KEYWORD}namespace\s+([\w\\]+)\s*[;{{]", re.IGNORECASE)
_IMPORT = re.compile(rf"{_KEYWORD}use\s+([\w\\][^;()]*);", re.IGNORECASE)


@dataclass(frozen=True)
class Catch:
    # Fully qualified, in lower case.
    classes: frozenset[str]
    # The line at which it throws the same exception on, if it always does.
    rethrows_at: int | None


@dataclass
class _Block:
    # The code between the previous statement and its opening brace.
    heading: str
    start: int
    end: int
    parent: "_Block | None"
    catches: "list[_Block]" = field(default_factory=list)
    # Those, once they have been read.
    clauses: list[Catch] = field(default_factory=list)


class Outline:
    def __init__(self, source: str) -> None:
        self._code = _NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), source)
        self._line_ends = [found.start() for found in re.finditer("\n", self._code)]
        self._blocks = _find_blocks(self._code)

    def has_several_statements(self, line: int) -> bool:
        ends = [-1, *self._line_ends, len(self._code)]
        code = self._code[ends[line - 1] + 1 : ends[line]] if 0 < line < len(ends) else ""
        return code.count(";") + len(_BRANCH.findall(code)) > 1

    def catches_at(self, line: int) -> Iterator[list[Catch]]:
        """The clauses of each `try` that guards the line in its own function, from the innermost outwards."""
        for block in self._around(line):
            if block.catches:
                block.clauses = block.clauses or [self._read_catch(catch) for catch in block.catches]
                yield block.clauses
            elif _FUNCTION.search(block.heading):
                return

    def functions(self) -> Iterator[tuple[str, int]]:
        """Each named function's full name, and the line of its first statement."""
        for block in self._blocks:
            if (function := _FUNCTION.search(block.heading)) and function[1]:
                owner = _CLASS.search(block.parent.heading) if block.parent else None
                name = f"{owner[1]}::{function[1]}" if owner else function[1]
                body = self._code[block.start + 1 : block.end]
                first = block.end - len(body.lstrip())
                yield self._qualify(name, block.start), self._line_of(first)

    def preamble(self, line: int) -> str:
        """The statements that give names the meaning that they have on the line."""
        at = self._line_ends[line - 1] if 0 < line <= len(self._line_ends) else len(self._code)
        namespace, imports = self._scope(at)
        return (f"namespace {namespace};" if namespace else "") + "".join(
            f"use {clause};" for clause in imports
        )

    def _line_of(self, at: int) -> int:
        return bisect.bisect_left(self._line_ends, at) + 1

    def _around(self, line: int) -> Iterator[_Block]:
        for block in reversed(self._blocks):
            if self._line_of(block.start) <= line <= self._line_of(block.end):
                yield block

    def _read_catch(self, block: _Block) -> Catch:
        clause = _CATCH.match(block.heading)
        assert clause
        classes = frozenset(self._resolve(name.strip(), block.start) for name in clause[1].split("|"))
        body = self._code[block.start : block.end]
        last = clause[2] and re.search(rf"[;{{}}]\s*(throw)\s+{re.escape(clause[2])}\s*;\s*\Z", body)
        if last and not re.search(rf"{_KEYWORD}(return|continue|break|goto)\b", body):
            return Catch(classes, self._line_of(block.start + last.start(1)))
        return Catch(classes, None)

    def _scope(self, at: int) -> tuple[str, list[str]]:
        declared = list(_NAMESPACE.finditer(self._code, 0, at))
        namespace, start = (declared[-1][1], declared[-1].end()) if declared else ("", 0)
        # Within a class, `use` brings in a trait.
        classes = [block for block in self._blocks if re.search(r"\b(class|trait|enum)\b", block.heading)]
        return namespace, [
            " ".join(found[1].split())
            for found in _IMPORT.finditer(self._code, start, at)
            if not any(cls.start < found.start() < cls.end for cls in classes)
        ]

    def _qualify(self, name: str, at: int) -> str:
        declared = _NAMESPACE.findall(self._code, 0, at)
        return f"{declared[-1]}\\{name}" if declared else name

    def _resolve(self, name: str, at: int) -> str:
        if name.startswith("\\"):
            return name[1:].lower()
        first, separator, rest = name.lower().partition("\\")
        for statement in self._scope(at)[1]:
            prefix, _, members = statement.lower().rstrip("}").rpartition("{")
            for member in members.split(","):
                full, _, alias = member.strip().partition(" as ")
                if (alias or full.rpartition("\\")[2]) == first:
                    return (prefix.strip() + full).lstrip("\\") + separator + rest
        return self._qualify(name, at).lower()


def _find_blocks(code: str) -> list[_Block]:
    """In the order in which they open."""
    blocks: list[_Block] = []
    inside: _Block | None = None
    # The `try` that a `catch` would belong to, if one came next.
    guarded: _Block | None = None
    tries: dict[int, _Block] = {}
    previous = 0
    for mark in re.finditer(r"[{};]", code):
        if mark[0] == "{":
            inside = _Block(code[previous : mark.start()], mark.start(), len(code), inside)
            blocks.append(inside)
            if _TRY.search(inside.heading):
                tries[inside.start] = inside
            elif guarded and _CATCH.match(inside.heading):
                guarded.catches.append(inside)
                tries[inside.start] = guarded
        elif mark[0] == "}" and inside:
            inside.end = mark.start()
            guarded, inside = tries.get(inside.start), inside.parent
        previous = mark.end()
    return blocks
