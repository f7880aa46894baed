"""JSON as editors allow it: with comments and trailing commas."""

import json
import re
from typing import Any

from broker.errors import InvalidRequest

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")


def without_comments(text: str) -> str:
    """Comments become spaces, so that every other character keeps its offset, line and column."""
    return _COMMENT.sub(_blank, text)


def as_strict_json(text: str) -> str:
    """Like `without_comments`, and trailing commas become spaces too."""
    return _TRAILING_COMMA.sub(_blank, without_comments(text))


def loads(text: str) -> Any:
    """A file with nothing but comments counts as an empty object."""
    strict = as_strict_json(text)
    return json.loads(strict) if strict.strip() else {}


def parse(text: str, path: str) -> dict[str, Any]:
    """Read a project's file, which must hold an object. Errors name it as `path`."""
    try:
        parsed = loads(text)
    except json.JSONDecodeError as error:
        raise InvalidRequest(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}.") from None
    except ValueError:
        raise InvalidRequest(f"{path} holds a number that is too long.") from None
    except RecursionError:
        raise InvalidRequest(f"{path} is nested too deeply.") from None
    if not isinstance(parsed, dict):
        raise InvalidRequest(f"{path} must hold one JSON object.")
    return parsed


def _blank(match: re.Match[str]) -> str:
    """The patterns match strings too, only to skip over them."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])
