"""Run as a program: reads a file's name and pieces of its text as JSON, and writes each piece's tokens."""

import json
import sys

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype
from pygments.util import ClassNotFound

# The first matching entry gives a token its colour.
_KINDS = (
    (Comment.Preproc, "keyword"),
    (Comment, "comment"),
    (String.Doc, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword.Constant, "number"),
    (Keyword.Type, "type"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Function, "function"),
    (Name.Decorator, "function"),
    (Name.Class, "type"),
    (Name.Builtin, "type"),
    (Name.Exception, "type"),
)


def _lines(lexer: Lexer, text: str) -> list[list[list[str]]]:
    lines: list[list[list[str]]] = [[]]
    for token, run in lexer.get_tokens(text):
        kind = next((name for family, name in _KINDS if is_token_subtype(token, family)), "")
        for index, part in enumerate(run.split("\n")):
            if index:
                lines.append([])
            if lines[-1] and lines[-1][-1][0] == kind:
                lines[-1][-1][1] += part
            elif part:
                lines[-1].append([kind, part])
    return lines


def _main() -> None:
    file, pieces = json.load(sys.stdin)
    try:
        lexer = get_lexer_for_filename(file, stripnl=False, startinline=True)
    except ClassNotFound:
        json.dump([], sys.stdout)
    else:
        json.dump([_lines(lexer, piece) for piece in pieces], sys.stdout)


if __name__ == "__main__":
    _main()
