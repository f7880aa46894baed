"""Ends the requests that are still open when their token is revoked or expires.

Another process may revoke the token, so the database is checked before a message passes in either direction,
and periodically for idle requests.
"""

import asyncio
import time
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from broker.auth.tokens import Grant, Tokens
from broker.errors import TokenEnded, Unavailable

_SWEEP_SECONDS = 0.25
# A revocation check is valid for this long, so an ordinary call needs only one.
_FRESH_SECONDS = 0.02
# The WebSocket close frame's status code, and the most bytes that its reason may have.
_POLICY_VIOLATION, _LONGEST_REASON = 1008, 123


class CutShort(Exception):
    """The token expired or was revoked after the response had begun, so the response was cut off."""

    def __init__(self, ending: TokenEnded) -> None:
        self.ending = ending


class _OpenRequest:
    def __init__(self, grant: Grant, tokens: Tokens, kind: str, receive: Receive, send: Send) -> None:
        self.grant = grant
        self._kind = kind
        self.ending: TokenEnded | None = None
        self.has_begun = self.has_ended = self.has_length = False
        # A timeout with no deadline can interrupt the request without an extra task.
        self.interruption = asyncio.timeout(None)
        self._tokens = tokens
        self._receive = receive
        self._send = send
        self._checked = time.monotonic()

    def judge(self, revoked: str | None) -> None:
        if not self.ending and not self.has_ended and (ending := self.grant.ending(revoked)):
            self.ending = ending
            self.interruption.reschedule(0)

    async def receive(self) -> Message:
        message = await self._receive()
        return (
            message
            if await self._holds()
            else {"type": f"{self._kind}.disconnect", "code": _POLICY_VIOLATION}
        )

    async def send(self, message: Message) -> None:
        if not await self._holds():
            return
        if self._kind == "websocket":
            self.has_begun, self.has_ended = True, message["type"] == "websocket.close"
        elif message["type"] == "http.response.start":
            self.has_begun = True
            self.has_length = any(name == b"content-length" for name, _ in message.get("headers", ()))
        else:
            self.has_ended = not message.get("more_body")
        await self._send(message)

    async def _holds(self) -> bool:
        if not self.ending and (now := time.monotonic()) - self._checked > _FRESH_SECONDS:
            self._checked, revoked = now, None
            with suppress(Unavailable):
                revoked = await self._tokens.database.glance(self._tokens.revocation, self.grant.digest)
            self.judge(revoked)
        return not self.ending


class Cutoffs:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._open: set[_OpenRequest] = set()

    async def serve(self, grant: Grant, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        """Raise TokenEnded if the token ends before the response begins, and CutShort if during it."""
        request = _OpenRequest(grant, self._tokens, scope["type"], receive, send)
        try:
            async with request.interruption:
                self._open.add(request)
                try:
                    await app(scope, request.receive, request.send)
                finally:
                    self._open.discard(request)
        except Exception:
            if not request.ending:
                raise
        if not request.ending:
            return
        if not request.has_begun:
            raise request.ending
        if scope["type"] == "websocket":
            reason = str(request.ending).encode()[:_LONGEST_REASON].decode(errors="ignore")
            with suppress(OSError):  # its client has gone
                await send({"type": "websocket.close", "code": _POLICY_VIOLATION, "reason": reason})
        # A body of a stated length cannot end early; the server closes its connection instead.
        elif not request.has_length:
            await send({"type": "http.response.body"})
        raise CutShort(request.ending)

    async def sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            revoked: dict[str, str] = {}
            if digests := {request.grant.digest for request in self._open}:
                with suppress(Unavailable):  # a database failure is not a revocation
                    revoked = await asyncio.to_thread(self._tokens.revocations, digests)
            for request in self._open:
                request.judge(revoked.get(request.grant.digest))
