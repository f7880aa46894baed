"""The text of a `time.Time`, or of a type that is defined as one. Delve's own stops at whole seconds."""

import re
from datetime import UTC, datetime, timedelta

_TIME = re.compile(
    r"[*\w./ -]*(?:\((?P<formatted>\d{4,}-[^,)]+)[^)]*\))? ?"
    r"\{wall: (?P<wall>\d+)(?: = \w+)?, e(?:xt: (?P<ext>-?\d+), loc: (?P<location>.*))?",
    re.DOTALL,
)
_ZONE_NAME = re.compile(r'\*time\.Location \{name: "([^"]*)"')
# `wall` holds a flag for a monotonic reading, then 33 bits of seconds if that is set, then the nanoseconds.
_HAS_MONOTONIC, _NANOSECOND_BITS = 1 << 63, 30
_TO_SECONDS = len("0001-01-01T00:00:00")


def text_of(printed: str) -> str | None:
    """Return None unless `printed` is Delve's text for a time."""
    if not (found := _TIME.match(printed)):
        return None
    wall = int(found["wall"])
    formatted = found["formatted"] or (found["ext"] and _in_utc(wall, int(found["ext"])))
    if not formatted:
        return None
    fraction = f".{wall % (1 << _NANOSECOND_BITS):09}".rstrip("0").rstrip(".")
    text = formatted[:_TO_SECONDS] + fraction + formatted[_TO_SECONDS:]
    # Delve knows a zone only by its name, and shows any other's time in UTC.
    zone = _ZONE_NAME.match(found["location"] or "")
    if zone and zone[1] not in ("", "UTC", "Local") and text.endswith("Z"):
        return f'{text} (its own zone is "{zone[1]}")'
    return text


def _in_utc(wall: int, ext: int) -> str | None:
    year, seconds = (
        (1885, (wall - _HAS_MONOTONIC) >> _NANOSECOND_BITS) if wall >= _HAS_MONOTONIC else (1, ext)
    )
    try:
        return (
            (datetime(year, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")
        )
    except OverflowError:
        return None
