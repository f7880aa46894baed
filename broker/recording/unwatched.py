"""Finds what a recording could not see, so that an answer does not claim that it never happened."""

import re
from collections.abc import Iterable

from broker.recording.model import Recording
from broker.recording.values import Value
from broker.redaction.redactor import CUT

# Python's recorder compares this many plain items of a variable, and this many objects.
_WATCHED_ITEMS, _WATCHED_OBJECTS = 1000, 64
_SIZE = re.compile(r"\((\d{1,18}) items\)")
_INDEX = re.compile(r"\[(\d{1,18})\]")
_UNOPENED = re.compile(rf"[(\[{{]{CUT}[)\]}}]")
_NESTED = re.compile(r"[(\[{].*[(\[{](?!\d+ items)")
_MOST_NAMED = 5


def is_cut(recording: Recording) -> bool:
    return any(note.startswith("the recording ") or note.endswith(" so far") for note in recording.notes)


def partly_watched(seen: Iterable[Value]) -> str | None:
    """A sentence on the variables that were too large to watch whole, if there are any."""
    names = list(dict.fromkeys(re.split(r"[.\[]|->", item.path)[0] for item in seen if _is_partial(item)))
    if not names:
        return None
    listed = ", ".join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")
    return f"parts of {listed} were not watched, because of their size, and a change there is missing"


def _is_partial(item: Value) -> bool:
    path, text = item.path, item.text
    if item.how not in ("passed", "set"):
        return False
    if not item.call.function.file.endswith((".py", ".pyw")):  # only the preview is watched
        return CUT in text and text[:1] not in "'\""
    size = max(map(int, [*_SIZE.findall(text), *_INDEX.findall(path)]), default=0)
    return size > (_WATCHED_OBJECTS if _NESTED.search(text) else _WATCHED_ITEMS) or bool(
        _UNOPENED.search(text)
    )
