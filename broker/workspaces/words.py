"""Splits a command line into words, whether it was typed for a POSIX shell or for Windows."""

import re
import shlex

# In a POSIX shell these need a backslash. Before any other character, one is more likely part of a path.
_ESCAPE_OR_BACKSLASH = re.compile(r"""(\\(?:[\s"'\\|&;()<>`]|\$(?!\{)))|\\""")
_PLACEHOLDER = "\0"


def split_words(line: str) -> list[str]:
    """Raise ValueError with a message for the user if the line cannot be split."""
    if _PLACEHOLDER in line:
        raise ValueError("An argument cannot hold a NUL character")
    guarded = _ESCAPE_OR_BACKSLASH.sub(lambda match: match[1] or _PLACEHOLDER, line)
    try:
        return [word.replace(_PLACEHOLDER, "\\") for word in shlex.split(guarded)]
    except ValueError:
        raise ValueError("A quote is not closed. Close it, or give the words as a list") from None
