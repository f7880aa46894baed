"""DAP framing, without I/O. The peer is untrusted, and real adapters bend the protocol."""

import json
import re
from typing import Any

Message = dict[str, Any]

# Searched for rather than parsed: some adapters print text before their first header.
_HEADER = re.compile(rb"content-length:[ \t]*(\d{1,12})[ \t]*\r\n(?:[^\r\n]+\r\n)*\r\n", re.IGNORECASE)
_LONGEST_HEADER = 8192


class ProtocolError(Exception):
    """The peer sent something that is not DAP. The connection cannot be used further."""


def encode(message: Message) -> bytes:
    body = json.dumps(message, separators=(",", ":")).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Decoder:
    def __init__(self, max_frame_bytes: int) -> None:
        self._max_frame_bytes = max_frame_bytes
        self._buffer = bytearray()
        self._body_length: int | None = None
        self._header_length = 0
        # The bytes left of a message whose beginning another decoder read.
        self.to_skip = 0

    def place(self, most_bytes: int) -> tuple[int, int]:
        """Return how many bytes a new decoder must rewind to continue, and how many it must then skip."""
        if self._body_length is None:
            return len(self._buffer), self.to_skip
        if (unfinished := self._header_length + len(self._buffer)) <= most_bytes:
            return unfinished, 0
        return 0, self._body_length - len(self._buffer)

    def feed(self, data: bytes) -> list[Message]:
        self._buffer += data[self.to_skip :]
        self.to_skip = max(self.to_skip - len(data), 0)
        messages = []
        while (length := self._next_length()) is not None and len(self._buffer) >= length:
            messages.append(_parse(self._buffer[:length]))
            del self._buffer[:length]
            self._body_length = None
        return messages

    def _next_length(self) -> int | None:
        if self._body_length is None:
            header = _HEADER.search(bytes(self._buffer[:_LONGEST_HEADER]))
            if header is None:
                if len(self._buffer) >= _LONGEST_HEADER:
                    raise ProtocolError(f"no Content-Length header in {_LONGEST_HEADER} bytes")
                return None
            length = int(header[1])
            if length > self._max_frame_bytes:
                raise ProtocolError(f"a message of {length} bytes; the limit is {self._max_frame_bytes}")
            del self._buffer[: header.end()]
            self._body_length, self._header_length = length, header.end()
        return self._body_length


def _parse(body: bytearray) -> Message:
    try:
        message = json.loads(body.decode(errors="replace"))
    except (ValueError, RecursionError):
        raise ProtocolError("a message that is not JSON") from None
    if not isinstance(message, dict):
        raise ProtocolError("a message that is not a JSON object")
    return message
