"""Listens, serves until told to stop, and shuts down in order."""

import asyncio
import gc
import signal
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial

import structlog
import uvicorn

from broker.api.app import Application
from broker.api.dialects import DIALECTS
from broker.api.listeners import open_listeners, url_of
from broker.api.tls import Certificate
from broker.errors import InvalidRequest
from broker.link import open_files
from broker.service.broker import Broker, open_broker
from broker.session.session import CONSOLE, EDITOR
from broker.settings import Settings
from broker.settings.access import is_loopback
from broker.tools.console import CONSOLE_TOOLS
from broker.tools.editors import EDITING
from broker.tools.registry import SHARING, TOOLS, WATCHING
from broker.tools.routing import serving_replicas

log = structlog.get_logger()

_SHUTDOWN_SECONDS = 3
_IDLE_CHECK_SECONDS = 10
_TOOLS_BY_DIALECT = {dialect.name: dialect.tools for dialect in DIALECTS.values()} | {
    None: {**TOOLS, **SHARING, **WATCHING},
    EDITOR.dialect: EDITING,
    CONSOLE.dialect: CONSOLE_TOOLS,
}


@dataclass(frozen=True)
class Serving:
    broker: Broker
    url: str


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Disable uvicorn's handling, which re-raises the signal before the sandboxes are removed."""
        yield


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[Serving]:
    if settings.backend == "process" and (settings.allowed_hosts or not is_loopback(settings.host)):
        raise InvalidRequest(
            "The process backend isolates nothing, so it serves loopback only. "
            "Drop --host and BROKER_ALLOWED_HOSTS, or use the docker backend."
        )
    tls = Certificate(settings.tls_cert_file, settings.tls_key_file) if settings.tls_cert_file else None
    with ExitStack() as opened:
        listeners = [opened.enter_context(socket) for socket in open_listeners(settings.host, settings.port)]
        async with open_broker(settings) as broker, serving_replicas(broker, _TOOLS_BY_DIALECT):
            config = uvicorn.Config(
                Application(broker),
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,  # the guard reads them
                ssl_context_factory=(lambda *_: tls.context) if tls else None,
                ws="websockets-sansio",
                ws_max_size=settings.max_request_bytes,
                ws_per_message_deflate=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            )
            server = _Server(config)
            url = url_of(listeners[0], "https" if tls else "http")
            task = asyncio.create_task(server.serve(listeners))
            folder = broker.installation.folder
            if tls:
                tls.publish_with(partial(folder.write_private, folder.certificate_file))
            folder.write_private(folder.url_file, url + "\n")
            try:
                yield Serving(broker, url)
            finally:
                server.should_exit = True
                broker.stopping.set()
                await broker.sessions.close()  # which also answers the calls that are waiting
                await task
                folder.url_file.unlink(missing_ok=True)


async def serve(settings: Settings) -> None:
    open_files.raise_limit()
    # Each item is a signal's number, or None if the broker has been unused for too long.
    stops: asyncio.Queue[int | None] = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stops.put_nowait, number)
    async with serving(settings) as running:
        announce = log.warning if settings.backend == "process" else log.info
        announce("programs run in " + running.broker.facilities.sandboxes.backend.description)
        if not running.broker.catalog.folders.all():
            log.warning("no folder is offered; pass --workspace PATH, or upload one with `debug-broker sync`")
        if not (settings.is_personal or settings.tls_cert_file or settings.trusted_proxies):
            log.warning("tokens travel in the clear; set BROKER_TLS_CERT_FILE, or BROKER_TRUSTED_PROXIES")
        url = settings.public_url or running.url
        log.info("serving; `debug-broker setup --print` shows how to connect", url=f"{url}/mcp")
        gc.freeze()  # otherwise each full collection walks every import, and stalls all sessions
        # The CLI raised the first threshold, but small collections are cheap. Only a full collection frees an
        # ended session, and with the default third threshold hundreds would pile up.
        gc.set_threshold(2000, 10, 1)
        watching = asyncio.create_task(_stop_when_unused(running.broker, stops))
        cause = await stops.get()
        watching.cancel()
        if cause == signal.SIGTERM and settings.on_sigterm == "keep":
            log.info("stopping, and keeping the sessions", sessions=len(running.broker.sessions.all()))
            await running.broker.sessions.hand_over()
            await running.broker.leases.resign()
        else:
            log.info("stopping, and removing the sandboxes")


async def _stop_when_unused(broker: Broker, stops: asyncio.Queue[int | None]) -> None:
    limit = broker.settings.exit_idle_seconds
    while limit:
        await asyncio.sleep(min(limit, _IDLE_CHECK_SECONDS))
        if broker.activity.idle_seconds > limit and not broker.sessions.all():
            log.info("unused for too long (BROKER_EXIT_IDLE_SECONDS)")
            stops.put_nowait(None)
