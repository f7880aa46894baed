"""Matches responses to requests on one DAP connection. Its owner feeds it bytes."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass

from broker.dap.codec import Decoder, Message, ProtocolError, encode


@dataclass(frozen=True)
class Response:
    body: Message
    error: str | None


class DapClient:
    def __init__(
        self,
        send: Callable[[bytes, bool], None],
        on_event: Callable[[str, Message], None],
        on_request: Callable[[int, str, Message], None],
        max_frame_bytes: int,
    ) -> None:
        """The second argument of `send` says whether the message changes any state."""
        self._send = send
        self._on_event = on_event
        self._on_request = on_request
        self.decoder = Decoder(max_frame_bytes)
        self.last_seq = 0
        self._pending: dict[int, asyncio.Future[Response | None]] = {}
        self._closed = False

    def request(
        self, command: str, arguments: Message, *, only_reads: bool
    ) -> tuple[int, asyncio.Future[Response | None]]:
        """Return the request's `seq` and a future response, which is None if the connection closes."""
        seq = self.last_seq = self.last_seq + 1
        response = self.expect(seq)
        if not self._closed:
            message = {"seq": seq, "type": "request", "command": command, "arguments": arguments}
            self._send(encode(message), not only_reads)
        return seq, response

    def expect(self, seq: int) -> asyncio.Future[Response | None]:
        response: asyncio.Future[Response | None] = asyncio.get_running_loop().create_future()
        if self._closed:
            response.set_result(None)
        else:
            self._pending[seq] = response
        return response

    def awaits(self, seq: int) -> bool:
        return seq in self._pending

    def respond(self, seq: int, command: str, response: Response) -> None:
        outcome = {"success": response.error is None, "message": response.error or "", "body": response.body}
        reference = {"type": "response", "request_seq": seq, "command": command}
        if not self._closed:
            self.last_seq += 1
            # A refusal is sent from inside `feed`, where no snapshot can be saved, so pass False.
            self._send(encode({"seq": self.last_seq, **reference, **outcome}), False)

    def feed(self, data: bytes) -> None:
        for message in self.decoder.feed(data):
            try:
                self._dispatch(message)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise ProtocolError("a message with missing or mistyped fields") from error

    def close(self) -> None:
        self._closed = True
        while self._pending:
            _, response = self._pending.popitem()
            if not response.done():
                response.set_result(None)

    def _dispatch(self, message: Message) -> None:
        body = dict(message.get("body") or {})
        if message["type"] == "event":
            self._on_event(message["event"], body)
        elif message["type"] == "response":
            result = Response(body, None if message.get("success") else _error_text(message, body))
            response = self._pending.pop(int(message["request_seq"]), None)
            if response and not response.done():
                response.set_result(result)
        else:
            self._on_request(
                int(message["seq"]), str(message["command"]), dict(message.get("arguments") or {})
            )


def _error_text(message: Message, body: Message) -> str:
    detail = body.get("error") or {}
    variables = detail.get("variables") or {}
    text = re.sub(r"\{(\w+)\}", lambda name: str(variables.get(name[1], name[0])), detail.get("format", ""))
    return text or str(message.get("message") or "the adapter gave no reason")
