"""Link framing, without I/O. Shared with the supervisor, so it uses the standard library alone.

A frame is a JSON header, a newline, a binary payload and a CRC-32, escaped as in SLIP (RFC 1055) and
set between two END bytes. A container's stdin outlives the broker that writes to it, so a frame can be
torn halfway; with delimiters in place of lengths, the next frame is read whole all the same.
"""

import json
import zlib
from typing import Any, NamedTuple

VERSION = 3
MAX_PAYLOAD_BYTES = 512 * 1024
MAX_FRAME_BYTES = 4 * 1024 * 1024
# A stream's sender stops this far ahead of the last acknowledgement.
WINDOW_BYTES = 512 * 1024
# How much of a run's output the supervisor keeps for the next broker.
JOURNAL_BYTES = 1024 * 1024
# The supervisor's refusals of a link: for another protocol version, and for an epoch that is too low.
OTHER_VERSION = "The sandbox's image is of another version. Run `debug-broker images build`."
TAKEN_OVER = "A newer broker has taken the sandbox over."

_END, _ESCAPE = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"

Header = dict[str, Any]


class LinkFrame(NamedTuple):
    header: Header
    payload: bytes = b""


def encode(header: Header, payload: bytes = b"") -> bytes:
    body = json.dumps(header, separators=(",", ":")).encode() + b"\n" + payload
    body += zlib.crc32(body).to_bytes(4, "big")
    escaped = body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END)
    if len(escaped) > MAX_FRAME_BYTES:
        raise ValueError(f"a link frame of {len(escaped)} bytes; the limit is {MAX_FRAME_BYTES}")
    return _END + escaped + _END


def payloads(data: bytes) -> list[bytes]:
    return [data[start : start + MAX_PAYLOAD_BYTES] for start in range(0, len(data), MAX_PAYLOAD_BYTES)]


class Decoder:
    """Drops whatever is torn, corrupt or too long."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[LinkFrame]:
        *ends, rest = data.split(_END)
        frames = []
        for end in ends:
            self._keep(end)
            if self._partial and (frame := _parse(bytes(self._partial))):
                frames.append(frame)
            self._partial.clear()
        self._keep(rest)
        return frames

    def _keep(self, data: bytes) -> None:
        self._partial += data[: MAX_FRAME_BYTES + 1 - len(self._partial)]


def _parse(escaped: bytes) -> LinkFrame | None:
    if len(escaped) > MAX_FRAME_BYTES:
        return None
    body = escaped.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
    if zlib.crc32(body[:-4]).to_bytes(4, "big") != body[-4:]:
        return None
    text, _, payload = body[:-4].partition(b"\n")
    try:
        header = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return LinkFrame(header, payload) if isinstance(header, dict) else None
