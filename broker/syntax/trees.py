"""One source file's syntax tree, and what it says of each line."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, takewhile

from tree_sitter import Node, QueryCursor

from broker.syntax.files import Function, Line
from broker.syntax.functions import describe
from broker.syntax.grammars import Grammar, ancestors, is_comment

_MOST_LINES, _LONGEST_PART = 8, 1000
_LONGEST_STATEMENT_LINES = 200
# The nodes, in any grammar, whose children are statements. Unparsable text counts as one of these.
STATEMENT_LISTS = {
    "ERROR", "begin", "block", "block_body", "body_statement", "case_statement", "class_body", "colon_block",
    "communication_case", "compilation_unit", "compound_statement", "constructor_body", "declaration_list",
    "decorated_definition", "default_case", "do", "else", "ensure", "enum_body_declarations",
    "expression_case", "field_declaration_list", "interface_body", "lambda_literal", "match_block", "module",
    "preproc_elif", "preproc_else", "preproc_if", "preproc_ifdef", "program", "source_file",
    "statement_block", "statement_list", "switch_block", "switch_block_statement_group", "switch_body",
    "switch_case", "switch_default", "switch_section", "then", "translation_unit", "type_case",
    "when_expression",
}  # fmt: skip
_CLAUSE_WORDS = {
    "case", "catch", "default", "elif", "else", "elseif", "elsif", "end", "ensure", "except", "finally",
    "rescue", "when",
}  # fmt: skip
_FINALLY = ("finally_clause", "finally_block", "ensure")
_RETURNS = ("return_statement", "return_expression", "return")
# These top-level nodes run no code, in JavaScript and TypeScript.
_RUN_NOTHING = (
    "import_statement", "function_declaration", "generator_function_declaration", "class_declaration",
    "abstract_class_declaration", "interface_declaration", "type_alias_declaration", "enum_declaration",
    "ambient_declaration", "function_signature", "export_clause", "string", "hash_bang_line", "comment",
)  # fmt: skip


class Tree:
    def __init__(self, grammar: Grammar, lines: Sequence[str]) -> None:
        self._grammar = grammar
        self._lines = [line.encode(errors="replace") for line in lines]
        self._source = b"\n".join([*self._lines, b""])
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._root = grammar.parse(self._source)
        self._begins_statement = cache(self._judge)

    def functions(self) -> list[Function]:
        nodes = QueryCursor(self._grammar.function_query).captures(self._root).get("function", [])
        in_order = sorted(nodes, key=lambda node: node.start_byte)
        return [found for node in in_order if (found := describe(node, self._source))]

    def imports(self) -> list[str]:
        if not self._grammar.imports:
            return []
        nodes = QueryCursor(self._grammar.import_query).captures(self._root).get("module", [])
        in_order = sorted(nodes, key=lambda node: node.start_byte)
        return [self._source[node.start_byte : node.end_byte].decode(errors="replace") for node in in_order]

    def first_statement(self) -> int | None:
        for node in self._root.named_children:
            is_wrapper = node.type in ("export_statement", "expression_statement") and node.named_children
            if (node.named_children[-1] if is_wrapper else node).type not in _RUN_NOTHING:
                return node.start_point[0] + 1
        return None

    def describe(self, line: int) -> Line:
        if not 0 < line <= len(self._lines):
            return Line(line, "")
        above = range(line, max(line - _LONGEST_STATEMENT_LINES, 0), -1)
        first = next(filter(self._begins_statement, above), line)
        return Line(first, self._text(line), self._is_in_finally(line), self._returned_expression(line))

    def _text(self, first: int) -> str:
        """Join the statement's lines into one, keeping only the last line's comment."""
        below = range(first + 1, min(first + _MOST_LINES, len(self._lines) + 1))
        following = takewhile(lambda number: not self._begins_statement(number), below)
        *others, last = [first, *filter(self._first_token, following)]
        parts = [*map(self._without_comment, others), self._lines[last - 1]]
        return " ".join(part.strip()[:_LONGEST_PART].decode(errors="replace") for part in parts)

    def _is_in_finally(self, line: int) -> bool:
        code, function_types = self._without_comment(line).rstrip(), self._grammar.functions.split()
        around = ancestors(self._token_at(line, len(code) - 1) if code else None)
        return any(
            node.type in _FINALLY for node in takewhile(lambda one: one.type not in function_types, around)
        )

    def _returned_expression(self, line: int) -> str | None:
        for node in self._beginning_at(line):
            if node.is_named and node.type in _RETURNS:
                parts = [child for child in node.named_children if not is_comment(child)]
                text = self._source[parts[0].start_byte : parts[-1].end_byte] if parts else b""
                return " ".join(line.strip() for line in text.decode(errors="replace").split("\n"))
        return None

    def _judge(self, line: int) -> bool:
        for node in self._beginning_at(line):
            parent = node.parent.type if node.parent else ""
            is_clause = node.type in _CLAUSE_WORDS and parent != "conditional_expression"
            if is_clause or parent in STATEMENT_LISTS or node.type.endswith("_statement"):
                return True
            if node.type == "}" and parent.endswith("_statement"):
                return True
        return False

    def _beginning_at(self, line: int) -> Iterator[Node]:
        """The nodes that begin with the line's first token."""
        token = self._first_token(line)
        if token and token.start_point[0] + 1 == line:
            yield from takewhile(lambda ancestor: ancestor.start_byte == token.start_byte, ancestors(token))

    def _first_token(self, line: int) -> Node | None:
        """None for a blank line or a comment."""
        text = self._lines[line - 1]
        token = self._token_at(line, len(text) - len(text.lstrip())) if text.strip() else None
        if comment := _comment_around(token):
            token = comment.next_sibling
            while token and token.children:
                token = token.children[0]
            return token if token and token.start_point[0] + 1 == line and not is_comment(token) else None
        return token

    def _without_comment(self, line: int) -> bytes:
        text = self._lines[line - 1].rstrip()
        comment = _comment_around(self._token_at(line, len(text) - 1)) if text else None
        return text[: max(comment.start_byte - self._offsets[line - 1], 0)] if comment else text

    def _token_at(self, line: int, column: int) -> Node | None:
        offset = self._offsets[line - 1] + column
        return self._root.descendant_for_byte_range(offset, offset + 1)


def _comment_around(token: Node | None) -> Node | None:
    """The parent is checked too, since Rust's comments have child nodes."""
    return next((node for node in (token and token.parent, token) if node and is_comment(node)), None)
