"""The link over a container's standard streams, for a broker that cannot reach container addresses."""

import asyncio
import struct

from broker.link.client import Channel
from broker.sandboxes.docker.engine import Engine
from broker.sandboxes.layout import SUPERVISOR

_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1
# Not the program's, which could then read the link, nor the supervisor's, which kills its own at a restart.
_RELAY_USER = "65533:65533"


async def attach(engine: Engine, container: str) -> Channel:
    return _channel(*await engine.upgrade(f"containers/{container}/attach?stdin=1&stdout=1&stream=1"))


async def attach_again(engine: Engine, container: str) -> Channel:
    """Podman closes a container's stdin for good when its first client leaves, so a relay is started."""
    if not engine.facts.is_podman:
        return await attach(engine, container)
    relay = await engine.call(
        lambda api: api.exec_create(
            container, [*SUPERVISOR, "relay"], stdin=True, stderr=False, user=_RELAY_USER
        )
    )
    return _channel(*await engine.upgrade(f"exec/{relay['Id']}/start", b"{}"))


def _channel(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Channel:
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
