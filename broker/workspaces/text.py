"""A project's files as text, however they were saved."""

import codecs

# UnicodeDammit takes a file with no text in it for one that it could not decode.
_EMPTY = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")


def decode(content: bytes) -> str:
    """Decode by the byte order mark, or else with the first encoding that fits."""
    from bs4.dammit import UnicodeDammit  # slow to load, and most syncs read no text

    return "" if content in _EMPTY else UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
