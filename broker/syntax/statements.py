"""One statement's text, apart from its file."""

from functools import lru_cache

from broker.syntax.grammars import descendants, grammar_for, is_comment

_CHARACTERS = ("char_literal", "character_literal", "rune_literal", "regex")
_CODE_IN_A_STRING = ("interpolation", "template_substitution", "variable_name", "member_access_expression")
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
