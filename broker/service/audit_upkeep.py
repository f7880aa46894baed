"""Background tasks that stream and prune the audit log."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import structlog

from broker.audit.retention import Retention
from broker.audit.streaming import Stream
from broker.errors import BrokerError
from broker.service.installation import Installation
from broker.settings import Settings
from broker.store.schema import timestamp
from broker.tasks import Tasks

log = structlog.get_logger()

_STREAM_SECONDS = 1
_PRUNE_SECONDS = 3600


def retention_of(installation: Installation, settings: Settings) -> Retention:
    database, chain = installation.database, installation.chain
    return Retention(database, chain, Stream(database, chain) if settings.audit_stream else None)


@asynccontextmanager
async def audit_upkeep(installation: Installation, settings: Settings) -> AsyncIterator[None]:
    background = Tasks()
    stream = Stream(installation.database, installation.chain) if settings.audit_stream else None
    if stream:
        background.spawn(_repeat(partial(_send, stream), _STREAM_SECONDS, "streamed"))
    if days := settings.audit_retention_days:
        pruning = partial(_prune, retention_of(installation, settings), timedelta(days=days))
        background.spawn(_repeat(pruning, _PRUNE_SECONDS, "pruned"))
    try:
        yield
    finally:
        await background.cancel()
        if stream:
            with suppress(BrokerError):  # the next broker sends what is left
                await asyncio.to_thread(stream.send_some)


async def _repeat(job: Callable[[], Awaitable[None]], seconds: float, done: str) -> None:
    last_cause = None
    while True:
        try:
            await job()
            last_cause = None
        except Exception as error:
            if str(error) != last_cause:
                is_fault = not isinstance(error, BrokerError)
                log.error(f"the audit log cannot be {done}", cause=str(error), exc_info=is_fault)
            last_cause = str(error)
        await asyncio.sleep(seconds)


async def _send(stream: Stream) -> None:
    while await asyncio.to_thread(stream.send_some):
        pass


async def _prune(retention: Retention, age: timedelta) -> None:
    steps, records = retention.prune(timestamp(datetime.now(UTC) - age)), 0
    while (pruned := await asyncio.to_thread(next, steps, -1)) >= 0:
        records += pruned
    if records:
        log.info("pruned the audit log", records=records)
