"""Values that netcoredbg shows only as their type's name, written out from their fields."""

import uuid
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

_TICKS = 2**62 - 1
_PRIMITIVES = "bool byte sbyte char short ushort int uint long ulong float double"


def _date_time(fields: Sequence[str]) -> str:
    data = int(fields[0])
    moment = datetime.min + timedelta(microseconds=(data & _TICKS) // 10)
    return moment.isoformat() + ("Z" if data >> 62 == 1 else "")


def _time_span(fields: Sequence[str]) -> str:
    ticks = int(fields[0])
    return ("-" if ticks < 0 else "") + str(timedelta(microseconds=abs(ticks) // 10))


def _guid(fields: Sequence[str]) -> str:
    sizes = (4, 2, 2, *[1] * 8)
    parts = ((int(member) % 256**size).to_bytes(size) for member, size in zip(fields, sizes, strict=True))
    return str(uuid.UUID(bytes=b"".join(parts)))


# For each type, how many of its first members are the fields to read, and how to write them.
SCALARS: dict[str, tuple[int, Callable[[Sequence[str]], str]]] = {
    "System.DateTime": (1, _date_time),
    "System.DateOnly": (1, lambda fields: datetime.fromordinal(int(fields[0]) + 1).date().isoformat()),
    "System.TimeSpan": (1, _time_span),
    "System.Guid": (11, _guid),
    # Primitives appear here when they are boxed, as in a `List<object>`.
    **dict.fromkeys(_PRIMITIVES.split(), (1, lambda fields: fields[0])),
}
