"""HTTP requests to the program, made from inside its sandbox. One may outlast many stops."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import h11

from broker.errors import BrokerError, InvalidRequest, LimitExceeded, NotFound
from broker.link.client import Link
from broker.link.duplex import Duplex
from broker.program.output import OutputBuffer
from broker.redaction.redactor import Redactor
from broker.replies import HttpResponse
from broker.tasks import Tasks

_MOST_KEPT = 20
_MOST_SHOWN_IN_FULL = 3
_BODY_BYTES = 1024 * 1024
# A streaming response may never end, so the part received after this long is reported.
_STREAMING_SECONDS = 1
_UNINTERESTING_HEADERS = {b"connection", b"content-length", b"date", b"server", b"transfer-encoding"}


@dataclass(frozen=True)
class HttpRequest:
    port: int
    method: str
    path: str
    headers: Sequence[tuple[str, str]]
    body: bytes

    def encode(self, connection: h11.Connection) -> bytes:
        defaults = {"host": f"localhost:{self.port}", "connection": "close"}
        if self.body or self.method not in ("GET", "HEAD"):
            defaults["content-length"] = str(len(self.body))
        if self.body.lstrip().startswith((b"{", b"[")):
            defaults["content-type"] = "application/json"
        given = {name.lower() for name, _ in self.headers}
        headers = [*((name, value) for name, value in defaults.items() if name not in given), *self.headers]
        try:
            request = h11.Request(method=self.method, target=self.path, headers=headers)
            head, body = connection.send(request), connection.send(h11.Data(self.body))
            return head + body + connection.send(h11.EndOfMessage())
        except (h11.LocalProtocolError, UnicodeError) as error:
            raise InvalidRequest(f"That is not a valid HTTP request: {error}.") from None


@dataclass(frozen=True)
class OpenRequests:
    # How many have been sent in all.
    count: int
    # The number, request line and stream of each unanswered request.
    waiting: list[tuple[int, str, str]]


@dataclass
class _Exchange:
    number: int
    request: str
    body: OutputBuffer
    stream: str
    status: int | None = None
    headers: list[str] = field(default_factory=list)
    error: str | None = None
    is_due: bool = False
    is_reported: bool = False
    is_stale: bool = False


class Exchanges:
    def __init__(self, redactor: Redactor, on_change: Callable[[], None]) -> None:
        self._redactor = redactor
        self._on_change = on_change
        self._tasks = Tasks()
        self._kept: list[_Exchange] = []
        self._count = 0

    @property
    def is_waiting(self) -> bool:
        return any(not exchange.is_due for exchange in self._kept)

    @property
    def has_unreported(self) -> bool:
        return any(exchange.is_due and not exchange.is_reported for exchange in self._kept)

    async def send(self, link: Link, request: HttpRequest) -> None:
        if len(self._kept) >= _MOST_KEPT:
            finished = next((exchange for exchange in self._kept if exchange.body.is_complete), None)
            if finished is None:
                raise LimitExceeded(
                    f"{_MOST_KEPT} requests are still unanswered. Resume, or restart_debugging."
                )
            self._kept.remove(finished)
        connection = h11.Connection(h11.CLIENT)
        encoded = request.encode(connection)
        duplex = Duplex(link, stream := link.new_stream())
        try:
            await link.request("dial", stream=stream, port=request.port)
        except BrokerError as error:
            duplex.close()
            raise InvalidRequest(
                f"Port {request.port} does not answer on the sandbox's loopback: {error}"
            ) from None
        self._count += 1
        exchange = _Exchange(
            self._count, f"{request.method} {request.path}", OutputBuffer(_BODY_BYTES, self._redactor), stream
        )
        self._kept.append(exchange)
        self._tasks.spawn(self._exchange(exchange, duplex, connection, encoded))

    @property
    def open_requests(self) -> OpenRequests:
        unanswered = (exchange for exchange in self._kept if not exchange.body.is_complete)
        return OpenRequests(
            self._count, [(exchange.number, exchange.request, exchange.stream) for exchange in unanswered]
        )

    def adopt(self, saved: OpenRequests, link: Link) -> list[str]:
        """The requests that were unanswered are still open in the sandbox. Returns their streams."""
        self._count = saved.count
        for number, request, stream in saved.waiting:
            self._kept.append(
                exchange := _Exchange(number, request, OutputBuffer(_BODY_BYTES, self._redactor), stream)
            )
            connection = h11.Connection(h11.CLIENT)
            HttpRequest(0, request.partition(" ")[0], "/", (), b"").encode(connection)
            self._tasks.spawn(self._exchange(exchange, Duplex(link, stream), connection, b""))
        return [exchange.stream for exchange in self._kept]

    def mark(self) -> None:
        """Leaves the responses that were already reported out of later reports."""
        for exchange in self._kept:
            exchange.is_stale = exchange.is_reported

    def report(self, room: int, *, as_seen: bool) -> tuple[HttpResponse, ...]:
        shown = [exchange for exchange in self._kept if not exchange.is_stale]
        in_full = shown[-_MOST_SHOWN_IN_FULL:]
        for exchange in self._kept if as_seen else ():
            exchange.is_reported = exchange.is_due
        return tuple(
            HttpResponse(
                exchange.number,
                exchange.request,
                exchange.status,
                tuple(exchange.headers) if exchange in in_full else (),
                exchange.body.page(0, room // len(in_full) if exchange in in_full else 0),
                exchange.body.is_complete,
                exchange.error,
            )
            for exchange in shown
        )

    def body(self, number: int) -> OutputBuffer:
        for exchange in self._kept:
            if exchange.number == number:
                return exchange.body
        raise NotFound(f"There is no response {number}. The last {_MOST_KEPT} of this run are kept.")

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _exchange(
        self, exchange: _Exchange, duplex: Duplex, connection: h11.Connection, request: bytes
    ) -> None:
        timer = None
        try:
            with suppress(BrokenPipeError):  # the server may answer without reading the whole request
                await duplex.write(request)
            while not isinstance(event := connection.next_event(), h11.EndOfMessage):
                if event is h11.NEED_DATA:
                    connection.receive_data(await duplex.read())
                elif isinstance(event, h11.Response):
                    exchange.status = event.status_code
                    exchange.headers = [
                        (name + b": " + value[:300]).decode("latin-1")
                        for name, value in list(event.headers)[:30]
                        if name not in _UNINTERESTING_HEADERS
                    ]
                    timer = asyncio.get_running_loop().call_later(
                        _STREAMING_SECONDS, self._announce, exchange
                    )
                elif isinstance(event, h11.Data):
                    exchange.body.append(bytes(event.data))
                elif not isinstance(event, h11.InformationalResponse):
                    raise h11.RemoteProtocolError("the connection left HTTP")
        except (h11.RemoteProtocolError, BrokerError):
            exchange.error = "the connection ended before a whole HTTP response"
        finally:
            if timer:
                timer.cancel()
            duplex.close()
            exchange.body.is_complete = True
            self._announce(exchange)

    def _announce(self, exchange: _Exchange) -> None:
        exchange.is_due, exchange.is_reported, exchange.is_stale = True, False, False
        self._on_change()
