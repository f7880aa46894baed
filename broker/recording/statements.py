"""Recognises a loop's head from its text, in every language."""

import re

_LOOP = re.compile(r"(async )?(for|foreach|while|until|loop|do)\b|.*\bdo\s*\|[^|]*\|\s*(#.*)?$")


def is_loop_head(code: str) -> bool:
    return _LOOP.match(code) is not None
