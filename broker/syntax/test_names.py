"""The names of a file's tests, as `test` takes them after `::`."""

import re

from tree_sitter import Node

from broker.syntax.grammars import ancestors, descendants, grammar_for

_NAMED_AS_A_TEST = re.compile(r"test|Test(?!Main\b)")
_DECLARES_A_TEST = re.compile(r"(it|test|specify)(\.(only|concurrent|serial))?")
_MARK = re.compile(r"Test\b|\b(test|Fact|Theory|TestMethod|TestCase)\b")
_MARKS = ("modifiers", "attribute_list")


def test_names(file: str, text: str) -> list[str]:
    if (grammar := grammar_for(file)) is None:
        return []
    kinds = grammar.functions.split()
    functions = (
        node for node in descendants(grammar.parse(text.encode(errors="replace"))) if node.type in kinds
    )
    names = (_title(node) or _name(node, kinds) for node in functions)
    return list(dict.fromkeys(filter(None, names)))


def _name(function: Node, kinds: list[str]) -> str | None:
    name, around = _text(function.child_by_field_name("name")), list(ancestors(function.parent))
    if any(node.type in kinds for node in around):
        return None
    marks = [child for child in function.children if child.type in _MARKS]
    before = function.prev_named_sibling
    while before and before.type == "attribute_item":  # Rust's come before the function
        marks, before = [*marks, before], before.prev_named_sibling
    if not (name and (_NAMED_AS_A_TEST.match(name) or any(_MARK.search(_text(mark)) for mark in marks))):
        return None
    classes = (node for node in reversed(around) if node.type == "class_definition")  # only Python's
    return "::".join([*(_text(node.child_by_field_name("name")) for node in classes), name.strip("`")])


def _title(function: Node) -> str | None:
    """For a function that is given to a call such as `it("adds", …)`."""
    call = (
        function.parent.parent if function.parent and function.parent.type == "arguments" else function.parent
    )
    head = call and (call.child_by_field_name("function") or call.child_by_field_name("method"))
    given = (
        call.child_by_field_name("arguments") if call and _DECLARES_A_TEST.fullmatch(_text(head)) else None
    )
    title = _text(given.named_children[0]) if given and given.named_children else ""
    return title[1:-1] if re.fullmatch(r"""(["'`])((?![$#]\{)[^\\\n])+\1""", title) else None


def _text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""
