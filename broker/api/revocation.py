"""Ends the requests that are still open when their token is revoked or expires.

Another process may revoke the token, so the database is checked before a message passes in either direction,
and periodically for idle requests.
"""

import asyncio
import time
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from broker.api.interrupting import TrackedResponse
from broker.auth.tokens import Grant, Tokens
from broker.errors import TokenEnded, Unavailable

_SWEEP_SECONDS = 0.25
# A revocation check is valid for this long, so an ordinary call needs only one.
_FRESH_SECONDS = 0.02
# The WebSocket close frame's status code, and the most bytes that its reason may have.
_POLICY_VIOLATION, _LONGEST_REASON = 1008, 123


class _OpenRequest:
    def __init__(self, grant: Grant, tokens: Tokens, kind: str, receive: Receive, send: Send) -> None:
        self.grant = grant
        self._kind = kind
        self.ending: TokenEnded | None = None
        self.response = TrackedResponse(send)
        # A timeout with no deadline can interrupt the request without an extra task.
        self.interruption = asyncio.timeout(None)
        self._tokens = tokens
        self._receive = receive
        self._checked = time.monotonic()

    def interrupt_if_ended(self, revoked: str | None) -> None:
        if not self.ending and not self.response.has_ended and (ending := self.grant.ending(revoked)):
            self.ending = ending
            self.interruption.reschedule(0)

    async def receive(self) -> Message:
        message = await self._receive()
        if await self._is_token_valid():
            return message
        return {"type": f"{self._kind}.disconnect", "code": _POLICY_VIOLATION}

    async def send(self, message: Message) -> None:
        if await self._is_token_valid():
            await self.response.send(message)

    async def _is_token_valid(self) -> bool:
        if not self.ending and (now := time.monotonic()) - self._checked > _FRESH_SECONDS:
            self._checked, revoked = now, None
            with suppress(Unavailable):
                revoked = await self._tokens.database.quick_read(self._tokens.revocation, self.grant.digest)
            self.interrupt_if_ended(revoked)
        return not self.ending


class RevocationWatcher:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._open: set[_OpenRequest] = set()

    async def serve(
        self, grant: Grant, app: ASGIApp, scope: Scope, receive: Receive, send: Send
    ) -> TokenEnded | None:
        """If the token ends before the response begins, raise why. If it ends during it, return why."""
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
            return None
        if not request.response.has_begun:
            raise request.ending
        if scope["type"] == "websocket":
            reason = str(request.ending).encode()[:_LONGEST_REASON].decode(errors="ignore")
            with suppress(OSError):  # its client has gone
                await send({"type": "websocket.close", "code": _POLICY_VIOLATION, "reason": reason})
        else:
            await request.response.end_body()
        return request.ending

    async def sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            revoked: dict[str, str] = {}
            if digests := {request.grant.digest for request in self._open}:
                with suppress(Unavailable):  # a database failure is not a revocation
                    revoked = await asyncio.to_thread(self._tokens.revocations, digests)
            for request in self._open:
                request.interrupt_if_ended(revoked.get(request.grant.digest))
