"""The link over a container's attach stream, for a broker that cannot reach container addresses."""

import asyncio
import socket
import struct
from typing import Any

from broker.errors import Unavailable
from broker.link.client import Channel
from broker.sandboxes.docker.engine import Engine

_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1


async def attach(engine: Engine, container: str) -> Channel:
    reader, writer = await asyncio.open_connection(
        sock=await engine.call(lambda api: _hijack(api, container))
    )

    async def read() -> bytes:
        try:
            while True:
                stream, length = _HEADER.unpack(await reader.readexactly(_HEADER.size))
                data = await reader.readexactly(length)
                if stream == _STDOUT and data:
                    return data
        except asyncio.IncompleteReadError:
            return b""

    return Channel(read, writer)


def _hijack(api: Any, container: str) -> socket.socket:
    stream = api.attach_socket(container, params={"stdin": 1, "stdout": 1, "stream": 1})
    try:
        connection = getattr(stream, "_sock", None)
        if type(connection) is not socket.socket:
            raise Unavailable(
                "A broker on the host needs the engine's Unix socket, not TLS or SSH. "
                "Point DOCKER_HOST at the socket, or run the broker with `docker compose up`."
            )
        return connection.dup()
    finally:
        stream._response.close()
