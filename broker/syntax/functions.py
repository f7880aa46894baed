"""Extracts a function's name, owners and lines from its syntax node."""

from itertools import islice

from tree_sitter import Node

from broker.syntax.files import Function
from broker.syntax.grammars import ancestors, descendants, is_comment

_DEEPEST_OWNER = 8
_BLOCKS = ("block", "statement_block", "compound_statement", "constructor_body", "function_body")
_LISTS = (*_BLOCKS, "statement_list", "body_statement", "block_body", "arrow_expression_clause")
# These declarations run no code in place, so a breakpoint there would move into their bodies.
_HOISTED = ("function_declaration", "generator_function_declaration", "function_item")
_MAY_HAVE_NO_BODY = ("lambda_literal", "method", "singleton_method", "block", "do_block")
_PARAMETERS = ("function_value_parameters", "lambda_parameters")
# JavaScript names a function after what it is assigned to. For each such node, the field with the name.
_NAMED_BY = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
_UNNAMED = ("arrow_function", "function_expression", "generator_function")
_AROUND_A_VALUE = ("parenthesized_expression", "as_expression", "satisfies_expression", "arguments")


def describe(node: Node, source: bytes) -> Function | None:
    """Return None for a declaration with no body."""

    def text(part: Node | None) -> str:
        return source[part.start_byte : part.end_byte].decode(errors="replace") if part else ""

    first = _first_statement(node)
    if first is None:
        return None
    declarator = _declarator(node)
    name = declarator.child_by_field_name("declarator") if declarator else _name(node)
    above = islice(ancestors(node.parent), _DEEPEST_OWNER)
    holders = [name, *(_name(ancestor) or _assigned_name(ancestor) for ancestor in above)]
    owners = frozenset(
        text(part) for holder in holders if holder for part in descendants(holder) if not part.children
    )
    while name and (inner := name.child_by_field_name("name") or name.child_by_field_name("property")):
        name = inner
    fields = (
        (declarator or node).child_by_field_name(name) for name in ("receiver", "parameters", "parameter")
    )
    listed = [*fields, *(child for child in node.children if child.type in _PARAMETERS)]
    return Function(
        name=text(name).strip("'\""),
        owners=sorted(owners),
        head=(name or node).start_point[0] + 1,
        body=first + 1,
        last=node.end_point[0] + 1,
        parameters=" ".join(map(text, listed)),
    )


def _first_statement(function: Node) -> int | None:
    """Return the first statement's row, or the closing brace's if the body is empty."""
    body = function.child_by_field_name("body")
    if body is None and function.type in _MAY_HAVE_NO_BODY:
        own = [node for node in function.named_children if not (node.type in _PARAMETERS or is_comment(node))]
        return own[0].start_point[0] if own and function.type == "lambda_literal" else function.end_point[0]
    body = body or next((child for child in function.named_children if child.type in _BLOCKS), None)
    while body and body.type in _LISTS:
        inside = [
            child for child in body.named_children if not is_comment(child) and child.type not in _HOISTED
        ]
        if not inside:
            return body.end_point[0]
        body = inside[0]
    return body.start_point[0] if body else None


def _declarator(function: Node) -> Node | None:
    """In C and C++: the innermost `name(parameters)`, under whatever pointers the result has."""
    found, node = None, function.child_by_field_name("declarator")
    while node and node.type.endswith("declarator"):
        found = node if node.type.endswith("function_declarator") else found
        node = node.child_by_field_name("declarator") or next(reversed(node.named_children), None)
    return found


def _name(node: Node) -> Node | None:
    if node.type in _UNNAMED:
        around = node.parent
        while around and around.type in _AROUND_A_VALUE:
            around = around.parent
            # A wrapper such as `memo(…)` passes its function on, but `items.map(…)` does not.
            if around and (callee := around.child_by_field_name("function")):
                around = around.parent if callee.type == "identifier" else None
        return node.child_by_field_name("name") or (around and _assigned_name(around))
    return node.child_by_field_name("name")


def _assigned_name(node: Node) -> Node | None:
    return node.child_by_field_name(_NAMED_BY[node.type]) if node.type in _NAMED_BY else None
