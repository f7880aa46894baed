"""Each Pod of the network policy test listens on a port, and dials the other Pod."""

import asyncio
from contextlib import suppress

from broker.tasks import within

_CALL_SECONDS = 1
_PAUSE_SECONDS = 0.2


async def listen(port: int, callers: set[str]) -> asyncio.Server:
    def note(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if peer := writer.get_extra_info("peername"):
            callers.add(peer[0])
        writer.close()

    return await asyncio.start_server(note, port=port)


async def gets_through(address: str, port: int) -> bool:
    with suppress(OSError):
        _, writer = await within(_CALL_SECONDS, asyncio.open_connection(address, port))
        writer.close()
        return True
    await asyncio.sleep(_PAUSE_SECONDS)
    return False


async def listen_and_call(peer: str, port: int) -> None:
    """Listen until the Pod is removed, and dial the peer until one connection succeeds."""
    async with await listen(port, set()) as server:
        while not await gets_through(peer, port):
            pass
        await server.serve_forever()
