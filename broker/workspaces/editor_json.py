"""JSON as editors allow it: with comments and trailing commas."""

import json
import re
from typing import Any

from broker.errors import InvalidRequest

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")


def parse(text: str, path: str) -> dict[str, Any]:
    """Comments and trailing commas are blanked, so that an error's line and column match the file."""
    for extra in (_COMMENT, _TRAILING_COMMA):
        text = extra.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
    try:
        parsed = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise InvalidRequest(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}.") from None
    except ValueError:
        raise InvalidRequest(f"{path} holds a number that is too long.") from None
    except RecursionError:
        raise InvalidRequest(f"{path} is nested too deeply.") from None
    if not isinstance(parsed, dict):
        raise InvalidRequest(f"{path} must hold one JSON object.")
    return parsed
