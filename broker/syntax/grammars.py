"""The grammar for each kind of file, and parsing with it."""

import importlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Language, Node, Parser, Query


@dataclass
class Grammar:
    package: str
    # The types of the nodes that are functions.
    functions: str
    loader: str = "language"
    # A query for the names of the modules that a file loads, where something needs them.
    imports: str = ""
    # Its first group is syntax that is newer than the grammar, and would spoil the rest of the file.
    too_new: re.Pattern[bytes] | None = None

    @cached_property
    def language(self) -> Language:
        return Language(getattr(importlib.import_module(f"tree_sitter_{self.package}"), self.loader)())

    @cached_property
    def function_query(self) -> Query:
        return Query(self.language, " ".join(f"({word}) @function" for word in self.functions.split()))

    @cached_property
    def import_query(self) -> Query:
        return Query(self.language, self.imports)

    def parse(self, source: bytes) -> Node:
        known = bytearray(source)
        for found in self.too_new.finditer(source) if self.too_new else ():
            known[found.start(1) : found.end(1)] = b" " * len(found[1])
        return Parser(self.language).parse(bytes(known)).root_node


_SCRIPT = (
    "function_declaration generator_function_declaration function_expression generator_function "
    "arrow_function method_definition"
)
_SCRIPT_IMPORTS = """
    (import_statement source: (string (string_fragment) @module))
    (call_expression
        function: (identifier) @callee (#eq? @callee "require")
        arguments: (arguments . (string (string_fragment) @module)))
"""
_TYPESCRIPT_IMPORTS = f"{_SCRIPT_IMPORTS} (import_require_clause source: (string (string_fragment) @module))"
_GO_METHOD_TYPE_PARAMETERS = re.compile(rb"(?m)^func *\([^()\n]*\) *\w+(\[.*?\])\(")
_BY_ENDINGS = {
    ".c": Grammar("c", "function_definition"),
    ".h .cc .cpp .cxx .c++ .hpp .hh .hxx": Grammar("cpp", "function_definition lambda_expression"),
    ".cs": Grammar(
        "c_sharp",
        "method_declaration constructor_declaration operator_declaration accessor_declaration "
        "local_function_statement lambda_expression anonymous_method_expression",
    ),
    ".go": Grammar(
        "go", "function_declaration method_declaration func_literal", too_new=_GO_METHOD_TYPE_PARAMETERS
    ),
    ".java": Grammar(
        "java", "method_declaration constructor_declaration compact_constructor_declaration lambda_expression"
    ),
    ".js .cjs .mjs .jsx": Grammar("javascript", _SCRIPT, imports=_SCRIPT_IMPORTS),
    ".kt .kts": Grammar("kotlin", "function_declaration anonymous_function lambda_literal"),
    ".php": Grammar(
        "php", "function_definition method_declaration anonymous_function arrow_function", "language_php"
    ),
    ".py .pyw": Grammar("python", "function_definition lambda"),
    ".rb .rake .ru": Grammar("ruby", "method singleton_method block do_block"),
    ".rs": Grammar("rust", "function_item closure_expression"),
    ".ts .mts .cts": Grammar("typescript", _SCRIPT, "language_typescript", _TYPESCRIPT_IMPORTS),
    ".tsx": Grammar("typescript", _SCRIPT, "language_tsx", _TYPESCRIPT_IMPORTS),
}
_GRAMMARS = {ending: grammar for endings, grammar in _BY_ENDINGS.items() for ending in endings.split()}


def grammar_for(file: str) -> Grammar | None:
    return _GRAMMARS.get(posixpath.splitext(file)[1])


def ancestors(node: Node | None) -> Iterator[Node]:
    """Yield the node, then its ancestors."""
    while node:
        yield node
        node = node.parent


def descendants(node: Node) -> Iterator[Node]:
    """Yield the node, then its descendants in source order."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")
