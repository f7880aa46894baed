"""Reads the progress that an engine streams, from Docker's classic builder, BuildKit or Podman."""

import re
from base64 import b64decode
from collections import deque
from collections.abc import Iterator
from typing import Any

_LINES_OF_FAILURE = 15
_STEP = re.compile(r"(?:\[\d+/\d+\] )?step (\d+/\d+)|\[(?:\S+ +)?(\d+/\d+)\] ", re.IGNORECASE)
# The field numbers in BuildKit's control.proto.
_VERTEXES, _LOGS = 1, 3
_VERTEX_NAME, _VERTEX_STARTED, _LOG_TEXT = 3, 5, 4


class BuildLog:
    def __init__(self) -> None:
        self.recent: deque[str] = deque(maxlen=_LINES_OF_FAILURE)
        # Whether any step of the Dockerfile has.
        self.has_begun = False
        self._announced: set[str] = set()

    def read(self, event: dict[str, Any]) -> str | None:
        """Returns the step that begins with this event, such as `step 2/9`."""
        is_trace = event.get("id") == "moby.buildkit.trace"
        step = None
        for text in self._traced(b64decode(event["aux"] or "")) if is_trace else [event.get("stream", "")]:
            plain = re.sub(r"\x1b\[\d+m", "", text).strip()
            self.recent.extend(line[:200] for line in plain.splitlines())
            if found := _STEP.match(plain):
                step, self.has_begun = f"step {found[1] or found[2]}", True
        return step

    def _traced(self, status: bytes) -> Iterator[str]:
        for number, message in _fields(status):
            if number == _LOGS:
                yield dict(_fields(message)).get(_LOG_TEXT, b"").decode(errors="replace")
            elif number == _VERTEXES and _VERTEX_STARTED in (vertex := dict(_fields(message))):
                name = vertex.get(_VERTEX_NAME, b"").decode(errors="replace")
                if name not in self._announced:
                    self._announced.add(name)
                    yield name


def _fields(message: bytes) -> list[tuple[int, Any]]:
    # These take megabytes, and most brokers never build with BuildKit.
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    fields: Any = UnknownFieldSet(Empty.FromString(message))
    return [(field.field_number, field.data) for field in fields]
