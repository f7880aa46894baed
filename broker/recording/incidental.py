"""The parts of a value that differ from run to run by themselves."""

import re
import time
from datetime import UTC, datetime

# Addresses, Java's and Python's ids of objects, random UUIDs and temporary paths.
_ARBITRARY = re.compile(
    r"0x[0-9a-fA-F]{9,16}\b|(?<=\w@)[0-9a-f]{5,8}\b|\b(1[34]|9)\d{13}\b"
    r"|\b[0-9a-f]{8}-?[0-9a-f]{4}-?[147][0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}\b"
    r"""|/(tmp|var/folders)/[^\s'",)]*"""
)
_SECONDS = re.compile(r"\b(\d{10})(\.\d+|\d{3}|\d{6}|\d{9})\b")
_DATE = re.compile(
    r"(\d{4})-(\d\d)-\d\d[T ]\d\d:\d\d:\d\d[.,]\d{3,}|(?<=datetime\()(\d{4}), (\d+)(?:, \d+){5}"
)
_RECENT_SECONDS = 62 * 24 * 3600


def without_incidentals(text: str) -> str:
    """Replace incidental parts with `*`. Only a recent time is incidental, since others are data."""
    text = _SECONDS.sub(lambda found: "*" if _is_recent(int(found[1])) else found[0], text)
    return _ARBITRARY.sub("*", _DATE.sub(_mask_if_recent, text))


def _mask_if_recent(found: re.Match[str]) -> str:
    year, month = (int(group) for group in found.groups() if group)
    is_valid = year > 0 and 1 <= month <= 12
    return "*" if is_valid and _is_recent(datetime(year, month, 15, tzinfo=UTC).timestamp()) else found[0]


def _is_recent(seconds: float) -> bool:
    return abs(time.time() - seconds) < _RECENT_SECONDS
