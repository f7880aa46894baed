"""Cleans a program's text before it is masked, so that an escape cannot split a secret."""

import re

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Removes terminal escapes, and replaces characters that a terminal or JSON encoder cannot handle."""
    return _CONTROLS.sub("\ufffd", re.sub(r"\r\n?", "\n", _ESCAPES.sub("", text)))
