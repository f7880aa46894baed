"""Rewrites a Python's command line so that it starts under the debugger."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

_LAUNCHER = os.path.join(os.path.dirname(__file__), "launch.py")
# Letters that take no value, and then the one that does, with whatever follows it.
_SHORT_OPTIONS = re.compile(r"-([bBdEiIOPqRsStuv]*)(?:([cmWX])(.*))?", re.DOTALL)
_KINDS = {"c": "--code", "m": "--module"}


def through_launcher(argv: Sequence[str], options: str) -> list[str] | None:
    """None if the interpreter is not to run a file, a module or code."""
    flags, rest = list(argv[:1]), list(argv[1:])
    kind: list[str] = []
    while rest and rest[0].startswith("-") and not kind:
        word = rest.pop(0)
        if word == "--":
            break
        option = _SHORT_OPTIONS.fullmatch(word)
        if word == "-" or option is None:
            return None
        switches, letter, value = option.groups()
        if switches:
            flags.append(f"-{switches}")
        rest[:0] = [value] if value else []
        if letter in _KINDS:
            kind = [_KINDS[letter]]
        elif letter and rest:
            flags += [f"-{letter}", rest.pop(0)]
    if not rest or rest[0] == _LAUNCHER or rest[0].startswith("from multiprocessing.resource_tracker "):
        return None
    return [*flags, _LAUNCHER, *kind, options, "--file", *rest]
