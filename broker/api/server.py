"""Listens, serves until told to stop, and shuts down in order."""

import asyncio
import errno
import gc
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

import structlog
import uvicorn

from broker.api.app import create_app
from broker.api.guard import is_loopback
from broker.errors import InvalidRequest, Unavailable
from broker.service.broker import Broker, open_broker
from broker.settings import Settings

log = structlog.get_logger()

_SHUTDOWN_SECONDS = 3


@dataclass(frozen=True)
class Serving:
    broker: Broker
    url: str


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again when it has stopped, before the sandboxes are removed."""
        yield


@asynccontextmanager
async def serving(settings: Settings) -> AsyncIterator[Serving]:
    if settings.backend == "process" and (settings.allowed_hosts or not is_loopback(settings.host)):
        raise InvalidRequest(
            "The process backend isolates nothing, so it serves loopback only. "
            "Drop --host and BROKER_ALLOWED_HOSTS, or use the docker backend."
        )
    with _listen(settings.host, settings.port) as listener:
        async with open_broker(settings) as broker:
            config = uvicorn.Config(
                create_app(broker),
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                ws="none",
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            )
            server = _Server(config)
            url = _url(listener)
            task = asyncio.create_task(server.serve([listener]))
            folder = broker.installation.folder
            folder.write_private(folder.url_file, url + "\n")
            try:
                yield Serving(broker, url)
            finally:
                server.should_exit = True
                await broker.sessions.close()  # which also answers the calls that are waiting
                await task
                folder.url_file.unlink(missing_ok=True)


async def serve(settings: Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serving(settings) as running:
        announce = log.warning if settings.backend == "process" else log.info
        announce("programs run in " + running.broker.facilities.fleet.backend.description)
        if not running.broker.catalog.folders.all():
            log.warning("no folder is offered; pass --workspace PATH, or upload one with `debug-broker sync`")
        log.info("serving; `debug-broker setup --print` shows how to connect", url=f"{running.url}/mcp")
        gc.freeze()  # or each full collection walks all that was imported, and stalls every session
        await stop.wait()
        log.info("stopping, and removing the sandboxes")


def _listen(host: str, port: int) -> socket.socket:
    # asyncio turns Nagle's delay off only for sockets that name their protocol.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen(1024)
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise Unavailable(
                f"Port {port} on {host} is taken, perhaps by another broker. "
                "Stop that, or choose another with --port or BROKER_PORT."
            ) from None
        raise Unavailable(
            f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
        ) from None
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
