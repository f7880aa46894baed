"""Finds what a stepped recording could not see, so that an answer does not claim that it never happened."""

import re

import numpy as np

from broker.recording.model import Recording
from broker.recording.sites import Kind
from broker.recording.store.table import Array
from broker.redaction.redactor import CUT

_MOST_NAMED = 5


def partly_watched(recording: Recording, calls: Array | None, variable: str | None = None) -> str | None:
    """A sentence on the variables that were too large to watch whole, if there are any."""
    if recording.has_flow:
        return None
    rows = recording.rows(lambda columns: np.isin(columns["kind"], (Kind.ARGUMENT, Kind.WRITE)))
    rows = rows if calls is None else rows[calls[recording.take("call", rows)]]
    are_cut = [CUT.encode() in text and text[:1] not in b"'\"" for text in recording.texts(rows)]
    sites = dict.fromkeys(recording.take("site", rows[np.array(are_cut, bool)]).tolist())
    names = list(dict.fromkeys(re.split(r"[.\[]|->", recording.sites[site].path)[0] for site in sites))
    names = [name for name in names if variable in (None, name.lstrip("$@"))]
    if not names:
        return None
    listed = ", ".join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")
    return f"parts of {listed} were not watched, because of their size, and a change there is missing"
