"""Requests between replicas. Each has its own connection, and is sealed with the replicas' shared key.

The server first sends a random challenge, and both sides bind their messages to it to prevent replays.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress

from broker.auth.keys import Sealer
from broker.errors import Unavailable
from broker.serialising import Json
from broker.settings.kinds import split_address

# Sends a progress message. Returns whether the calling replica is still there.
SendProgress = Callable[[Json], bool]

_CONNECT_SECONDS = 3
# The answering replica sends progress every second or two, so this much silence means that it is gone.
_SILENCE_SECONDS = 15
_LARGEST_BYTES = 64 * 1024 * 1024
_CHALLENGE_BYTES = 16


class Unreached(Unavailable):
    """The question was never sent."""


class Unanswered(Unavailable):
    """The question was sent, but no answer came."""


async def ask(address: str, sealer: Sealer, question: Json, on_progress: Callable[[Json], None]) -> Json:
    writer = None
    try:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                reader, writer = await asyncio.open_connection(*split_address(address))
                sealer = sealer.within((await reader.readexactly(_CHALLENGE_BYTES)).hex())
        except (OSError, EOFError) as error:
            raise Unreached(f"The replica at {address} does not answer ({error}).") from None
        _write(writer, sealer.seal(question, "question"))
        while "news" in (answer := sealer.unseal(await _read(reader), "answer")):
            on_progress(answer["news"])
        return dict(answer)
    except (OSError, EOFError, ValueError):
        raise Unanswered(
            "The replica that held the session went away during this call, so it may or may not have run. "
            "Call get_status to see how things stand."
        ) from None
    finally:
        if writer:
            writer.close()


@asynccontextmanager
async def answering(
    address: str, sealer: Sealer, answer: Callable[[Json, SendProgress], Awaitable[Json]]
) -> AsyncIterator[None]:
    async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send_progress(progress: Json) -> bool:
            if writer.is_closing() or reader.at_eof():
                return False
            _write(writer, own.seal({"news": progress}, "answer"))
            return True

        with closing(writer), suppress(OSError, EOFError, ValueError):
            writer.write(challenge := secrets.token_bytes(_CHALLENGE_BYTES))
            own = sealer.within(challenge.hex())
            answered = await answer(own.unseal(await _read(reader), "question"), send_progress)
            if not writer.is_closing():
                _write(writer, own.seal(answered, "answer"))
                await writer.drain()

    try:
        server = await asyncio.start_server(handle_connection, *split_address(address))
    except OSError as error:
        raise Unavailable(f"Cannot listen on {address}: {error}. Check BROKER_REPLICA_ADDRESS.") from None
    with closing(server):
        yield


def _write(writer: asyncio.StreamWriter, sealed: str) -> None:
    raw = bytes.fromhex(sealed)
    writer.write(len(raw).to_bytes(4, "big") + raw)


async def _read(reader: asyncio.StreamReader) -> str:
    async with asyncio.timeout(_SILENCE_SECONDS):
        length = int.from_bytes(await reader.readexactly(4), "big")
        if length > _LARGEST_BYTES:
            raise ValueError("too large")
        return (await reader.readexactly(length)).hex()
