"""The WebSocket at /dap: one DAP message in each of its messages, as JSON and with no header."""

import asyncio
import json
from contextlib import suppress

from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from broker.api.guard import caller_of
from broker.api.ide.dispatch import Dispatcher
from broker.api.ide.editor import Editor
from broker.api.refusals import error_response
from broker.dap.answers import is_request
from broker.dap.codec import ProtocolError
from broker.service.broker import Broker
from broker.tasks import Tasks

# With this many requests pending, no more are read until one is answered.
_MOST_PENDING = 32
_INVALID_DATA = 1007


def dap_endpoint(broker: Broker) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            response = error_response(
                426,
                "upgrade_required",
                "This is a WebSocket. An editor reaches it through `debug-broker dap`.",
            )
            response.headers["Upgrade"] = "websocket"
            await response(scope, receive, send)
            return
        socket = WebSocket(scope, receive, send)

        async def write(text: str) -> None:
            with suppress(WebSocketDisconnect, RuntimeError):  # the read loop will notice the close
                await socket.send_text(text)

        await socket.accept()
        tasks = Tasks()
        dispatcher = Dispatcher(Editor(broker, caller_of(socket), write), tasks)
        try:
            with suppress(WebSocketDisconnect, RuntimeError):
                await _listen(socket, dispatcher, tasks)
        finally:
            try:
                await tasks.cancel()
            finally:
                dispatcher.leave()

    return serve


async def _listen(socket: WebSocket, dispatcher: Dispatcher, tasks: Tasks) -> None:
    room = asyncio.Semaphore(_MOST_PENDING)
    while (frame := await socket.receive())["type"] == "websocket.receive":
        try:
            message = json.loads(frame.get("text") or frame.get("bytes") or "")
            if not is_request(message):
                continue
        except (ValueError, RecursionError, ProtocolError):
            await socket.close(
                _INVALID_DATA, "Each message is a DAP request as JSON, with seq, type and command."
            )
            return
        if message["command"] == "disconnect":
            await dispatcher.disconnect(message)
            await socket.close()
            return
        await room.acquire()
        tasks.spawn(dispatcher.answer(message)).add_done_callback(lambda _: room.release())
