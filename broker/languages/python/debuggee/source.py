"""What a file's syntax tree and bytecode say of its lines."""

from __future__ import annotations

import ast
import dis
from collections.abc import Iterable
from functools import cached_property, lru_cache
from types import CodeType

from .private import open
from .untraced import ignoring_warnings

_NAME = "<debug-broker>"
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_JUMPS = {*dis.hasjabs, *dis.hasjrel}


class Source:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file, ignoring_warnings(module=_NAME):
            try:
                self._tree = ast.parse(file.read(), _NAME)
            except SyntaxError as error:
                error.filename = path
                raise

    @cached_property
    def _statements(self) -> dict[int, list[ast.stmt]]:
        """Those that begin on each line, from left to right."""
        found: dict[int, list[ast.stmt]] = {}
        statements = [node for node in ast.walk(self._tree) if isinstance(node, ast.stmt)]
        for node in sorted(statements, key=lambda statement: statement.col_offset):
            found.setdefault(node.lineno, []).append(node)
        return found

    @cached_property
    def code_lines(self) -> list[int]:
        """Where a breakpoint can be."""
        with ignoring_warnings(module=_NAME):
            pending = [compile(self._tree, _NAME, "exec", dont_inherit=True)]
        lines: set[int] = set()
        for code in pending:
            lines.update(line for _, line in dis.findlinestarts(code) if line)
            pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        opened = {line for line, nodes in self._statements.items() if not lines.isdisjoint(_head(nodes[0]))}
        return sorted(lines | opened) or [1]

    @cached_property
    def guarded_lines(self) -> set[int]:
        """Those from which an exception runs clean-up code on its way out of the function."""
        lines: set[int] = set()
        for node in ast.walk(self._tree):
            if isinstance(node, (ast.With, ast.AsyncWith)):
                lines.update(range(node.lineno, (node.end_lineno or 0) + 1))
            elif final := getattr(node, "finalbody", None):
                lines.update(range(vars(node)["lineno"], final[0].lineno))
            elif (handlers := getattr(node, "handlers", None)) and any(
                isinstance(inner, ast.Raise) for handler in handlers for inner in ast.walk(handler)
            ):
                lines.update(range(vars(node)["lineno"], handlers[0].lineno))
        return lines

    def begins_loop(self, line: int) -> bool:
        return any(isinstance(statement, _LOOPS) for statement in self._statements.get(line, ()))

    def entries(self, code: CodeType, lines: Iterable[int]) -> list[tuple[int, int]]:
        """The offsets at which the code reaches those lines, each with its line.

        Python may begin a statement on a later line of it, and comes back to the first to finish a call or to
        leave a `with`. A statement is reached once, as it begins, and a loop's head in each round.
        """
        possible = sorted(line for line in lines if line >= code.co_firstlineno)
        instructions = _with_lines(code) if possible else []
        return [(offset, line) for line in possible for offset in self._entries(code, instructions, line)]

    def _entries(
        self, code: CodeType, instructions: list[tuple[dis.Instruction, int]], line: int
    ) -> set[int]:
        statements = self._statements.get(line, [])
        if statements and code.co_name in _COMPREHENSIONS:
            return set()
        others = [statement for statement in statements if not _defines(statement, code)]
        if statements and not others:
            return set()
        if not statements or code.co_name == "<lambda>":
            return {instruction.offset for instruction, at in instructions if at == line}
        head = _head(others[0])
        own = [
            (instruction.offset, at, _essence(instruction)) for instruction, at in instructions if at in head
        ]
        # The compiler copies a `finally` block and the test of a `while`.
        found = {entry[0] for entry in own if entry[1:] == own[0][1:]}
        if isinstance(others[0], _LOOPS):
            found |= _round_starts(others[0], instructions, head)
        return found


@lru_cache(maxsize=64)
def find(path: str) -> Source | None:
    try:
        return Source(path)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


def _head(node: ast.stmt) -> range:
    """A statement's lines, less those of its body."""
    first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
    if cases := getattr(node, "cases", None):
        return range(first, cases[0].pattern.lineno)
    if body := getattr(node, "body", None):
        return range(first, max(_head(body[0]).start, node.lineno + 1))
    return range(first, (node.end_lineno or first) + 1)


def _defines(node: ast.stmt, code: CodeType) -> bool:
    return isinstance(node, _DEFINITIONS) and node.name == code.co_name


def _with_lines(code: CodeType) -> list[tuple[dis.Instruction, int]]:
    """The instructions that have a line, from the first that can cause an event."""
    if hasattr(code, "co_lines"):
        starts = {start: line for start, _, line in code.co_lines()}
    else:
        starts = dict(dis.findlinestarts(code))
    found: list[tuple[dis.Instruction, int]] = []
    line, has_begun = None, False
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset, line)
        if instruction.opname == "RESUME" and not has_begun:
            found, has_begun = [], True
        elif line:
            found.append((instruction, line))
    return found


def _essence(instruction: dis.Instruction) -> tuple[object, ...]:
    """What the copies of an instruction share. Each has its own jumps, and its own way to load a local."""
    is_load = instruction.opname.startswith("LOAD_FAST")
    has_argument = not is_load and instruction.opcode not in _JUMPS
    name = "LOAD_FAST" if is_load else instruction.opname
    return name, has_argument and instruction.arg, getattr(instruction, "positions", None)


def _round_starts(loop: ast.stmt, instructions: list[tuple[dis.Instruction, int]], head: range) -> set[int]:
    """Where the loop comes back to its head."""
    lines = {instruction.offset: line for instruction, line in instructions}
    jumps = [
        (instruction, line)
        for instruction, line in instructions
        if instruction.opcode in _JUMPS and instruction.argval < instruction.offset
    ]
    targets = {instruction.argval for instruction, _ in jumps if lines.get(instruction.argval) in head}
    header = loop.test if isinstance(loop, ast.While) else vars(loop)["iter"]
    if targets and not isinstance(loop, ast.While) and any(map(_is_comprehension, ast.walk(header))):
        targets = {max(targets)}  # the others are the comprehension's own rounds
    if isinstance(header, ast.Constant):  # `while True` has no test, and only jumps back
        targets |= {
            instruction.offset
            for instruction, line in jumps
            if line in head and instruction.argval not in targets
        }
    return targets


def _is_comprehension(node: ast.AST) -> bool:
    return isinstance(node, ast.comprehension)
