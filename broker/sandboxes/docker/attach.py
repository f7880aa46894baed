"""The link over a container's attach stream, for a broker that cannot reach container addresses."""

import asyncio
import struct

from broker.link.client import Channel
from broker.sandboxes.docker.engine import Engine

_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1


async def attach(engine: Engine, container: str) -> Channel:
    reader, writer = await engine.upgrade(f"containers/{container}/attach?stdin=1&stdout=1&stream=1")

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
