"""Finds the statements of a Go, Java, Rust or C file, for witnesses that count blocks or count nothing."""

import importlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Language, Node, Parser


@dataclass(frozen=True)
class Grammar:
    name: str
    # The nodes whose children are statements.
    blocks: frozenset[str]
    # The statements that have code, and that a run passes through once each time that it reaches them.
    simple: frozenset[str]
    # Within a statement, these have code that is reached at other times than the statement itself.
    nested: frozenset[str]


@dataclass(frozen=True)
class Statement:
    node: Node
    # Whether its line is reached exactly as often as it is: it is simple, on one line, and alone there.
    is_countable: bool

    @property
    def line(self):
        return self.node.start_point.row + 1

    @property
    def lines(self):
        return range(self.line, self.node.end_point.row + 2)


def grammar(name, blocks, simple, nested):
    return Grammar(name, *(frozenset(kinds.split()) for kinds in (blocks, simple, nested)))


def statements(language, path):
    parser = Parser(Language(importlib.import_module(f"tree_sitter_{language.name}").language()))
    source = Path(path).read_bytes()
    lines = source.split(b"\n")
    found = [
        node
        for node in walk(parser.parse(source).root_node)
        if node.parent and node.parent.type in language.blocks and "comment" not in node.type
    ]
    sharers = Counter(node.start_point.row for node in found)

    def is_countable(node):
        row, column = node.start_point
        is_alone = node.end_point.row == row and sharers[row] == 1 and not lines[row][:column].strip()
        is_plain = not any(part.type in language.nested or part.has_error for part in walk(node))
        return is_alone and is_plain and node.type in language.simple

    return [Statement(node, is_countable(node)) for node in found]


def walk(node):
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(current.named_children)


def tally(root, counted):
    """From each statement's count by file: the counts of lines, and the lines that may have run.

    A line has not run if it is part of a statement that was never reached, and no other begins on it.
    """
    counts, ran = {}, set()
    for file, pairs in counted.items():
        counts |= {(file, statement.line): count for statement, count in pairs if statement.is_countable}
        missed = {line for statement, count in pairs if not count for line in statement.lines}
        missed -= {statement.line for statement, count in pairs if count}
        length = (root / file).read_bytes().count(b"\n") + 1
        ran |= {(file, line) for line in range(1, length + 1) if line not in missed}
    return counts, ran


def add_counters(root, chosen, counter):
    """Puts `counter`, with a number for its `{}`, before each statement. Returns the numbers' statements."""
    numbered = []
    for file, found in chosen.items():
        source = (root / file).read_bytes()
        for statement in sorted(found, key=lambda node: -node.node.start_byte):
            at = statement.node.start_byte
            source = source[:at] + counter.format(len(numbered)).encode() + source[at:]
            numbered.append((file, statement))
        (root / file).write_bytes(source)
    return numbered


def by_file(numbered, hits):
    counted = {}
    for number, (file, statement) in enumerate(numbered):
        counted.setdefault(file, []).append((statement, hits[number]))
    return counted
