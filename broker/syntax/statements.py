"""One statement's text, apart from its file."""

import re
from functools import lru_cache
from typing import NamedTuple

from broker.syntax.grammars import descendants, grammar_for, is_comment

_CHARACTERS = ("char_literal", "character_literal", "rune_literal", "regex")
_CODE_IN_A_STRING = ("interpolation", "template_substitution", "variable_name", "member_access_expression")
_OPERATIONS = ("binary", "comparison")
_NUMBERS = (
    "integer", "float", "number", "int_literal", "float_literal", "integer_literal", "number_literal",
    "decimal_integer_literal", "hex_integer_literal", "decimal_floating_point_literal",
)  # fmt: skip
_ARITHMETIC = ("+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=")
_LOGIC = ("&&", "||", "and", "or")
_PATTERN_NAME = re.compile(rb"(?i)regex|^re$|match|replace|split|pattern")
_OPENING = {"php": b"<?php "}


@lru_cache(maxsize=1024)
def without_literals(file: str, statement: str) -> str:
    """Blank a statement's strings and comments, but keep the code that is interpolated in a string."""
    grammar = grammar_for(file)
    if grammar is None:
        return statement
    opening = _OPENING.get(grammar.package, b"")
    source = opening + statement.encode(errors="replace")
    kept = bytearray(source)
    for node in descendants(grammar.parse(source)):
        span = slice(node.start_byte, node.end_byte)
        if node.type in _CODE_IN_A_STRING:
            kept[span] = source[span]
        elif node.is_named and (is_comment(node) or "string" in node.type or node.type in _CHARACTERS):
            kept[span] = b" " * len(source[span])
    return kept[len(opening) :].decode(errors="replace").strip()


class Tokens(NamedTuple):
    all: int = 0
    # Numbers, and the operators that compute with them or order them.
    arithmetic: int = 0
    logic: int = 0
    # Strings, characters and regular expressions.
    texts: int = 0
    # Names of what matches, splits or replaces text.
    patterns: int = 0


def count_tokens(file: str, statement: str) -> Tokens:
    """Comments are left out."""
    grammar = grammar_for(file)
    if grammar is None:
        return Tokens()
    # A block's head does not parse without a block.
    closing = " pass" if statement.endswith(":") else "}" if statement.endswith("{") else ""
    source = _OPENING.get(grammar.package, b"") + (statement.lstrip("} ") + closing).encode(errors="replace")
    nodes = [node for node in descendants(grammar.parse(source)) if not is_comment(node)]
    operators = [node.type for node in nodes if node.parent and any(map(node.parent.type.count, _OPERATIONS))]
    names = [source[node.start_byte : node.end_byte] for node in nodes if node.type.endswith("identifier")]
    return Tokens(
        all=sum(not node.children and node.end_byte > node.start_byte for node in nodes),
        arithmetic=sum(node.type in _NUMBERS for node in nodes) + sum(map(_ARITHMETIC.count, operators)),
        logic=sum(node.type in _LOGIC for node in nodes),
        texts=sum(node.is_named and ("string" in node.type or node.type in _CHARACTERS) for node in nodes),
        patterns=sum(bool(_PATTERN_NAME.search(name)) for name in names),
    )
