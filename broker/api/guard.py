"""Middleware for every route: checks the peer, Host and Origin, then the token, the limits and the body."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import structlog
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from broker.api.console import access
from broker.api.oauth import ResourceServer
from broker.api.peers import Address, Peers, network_of
from broker.api.refusals import HttpRefusal, response_to
from broker.api.revocation import RevocationWatcher
from broker.audit.chain import Entry
from broker.auth.identity import Caller
from broker.auth.sign_ins import LINK_PREFIX, Proof
from broker.auth.tokens import Grant
from broker.errors import BrokerError, Forbidden, RateLimited, TokenEnded, Unauthenticated, Unavailable
from broker.service.broker import Broker
from broker.service.limits import TokenBucket

K = TypeVar("K")
T = TypeVar("T")
log = structlog.get_logger()

PROBES = ("/healthz", "/readyz")
DAP_PATH = "/dap"
_STREAMING_ROUTES = "/api/v1/workspaces/"
_TOOL_ROUTES = "/api/v1/tools/"

_HOUR = 3600
# Anyone can cause a refusal, so audit records of refusals are rate-limited: (burst, seconds).
_RECORDS_OF_ONE = (100, 10 * _HOUR)
_RECORDS_OF_ALL = (600, 10 * _HOUR)


def caller_of(request: HTTPConnection) -> Caller:
    return grant_of(request).caller


def grant_of(request: HTTPConnection) -> Grant:
    grant: Grant = request.scope["broker.grant"]
    return grant


def body_of(request: HTTPConnection) -> bytes:
    """Return the body that the guard has read. Streaming routes have none."""
    body: bytes = request.scope["broker.body"]
    return body


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        broker: Broker,
        oauth: ResourceServer,
        revocations: RevocationWatcher,
        mcp_paths: Collection[str],
    ) -> None:
        self._app = app
        self._broker = broker
        self._oauth = oauth
        self._revocations = revocations
        self._mcp_paths = mcp_paths
        self._discovery_paths = set(oauth.routes())
        self._peers = Peers(broker.settings)
        self._bad_tokens = TokenBucket(broker.settings.max_bad_tokens_per_minute)
        self._records_of_one = TokenBucket(*_RECORDS_OF_ONE)
        self._records_of_all = TokenBucket(*_RECORDS_OF_ALL)
        self._unrecorded = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers, path = Headers(scope=scope), scope["path"].removesuffix("/")
        client = scope["broker.client"] = self._peers.client(scope, headers)
        try:
            self._peers.check_peer(scope)
            if scope["type"] == "websocket" and path != DAP_PATH:
                raise HttpRefusal(404, "not_found", f"The only WebSocket here is at {DAP_PATH}.")
            if path not in PROBES:
                self._peers.check_target(scope, headers)
            if path in PROBES or path in self._discovery_paths or access.is_public(path):
                await self._app(scope, receive, send)
                return
            grant = await self._authenticate(scope, path, headers, client)
            scope["broker.grant"], scope["broker.caller"] = grant, grant.caller
            with self._admit(scope, path, grant.caller.name), self._broker.activity:
                if ending := await self._revocations.serve(grant, self._serve, scope, receive, send):
                    self._record(scope, client, ending)
        except BrokerError as error:
            self._record(scope, client, error)
            response = response_to(error)
            if isinstance(error, Unauthenticated | Forbidden):
                problem = "insufficient_scope" if isinstance(error, Forbidden) else "invalid_token"
                response.headers["WWW-Authenticate"] = self._oauth.challenge(
                    path, problem if bearer_of(headers) else None
                )
            await response(scope, receive, send)

    async def _authenticate(self, scope: Scope, path: str, headers: Headers, client: Address | None) -> Grant:
        """Only rejected tokens are rate-limited, since good ones may come from the same address."""
        token = bearer_of(headers)
        proof = None if token else self._proof(scope, path, headers)
        if not token and not proof:
            raise Unauthenticated(
                "Send `Authorization: Bearer <token>`. `debug-broker token show` prints the first one."
            )
        tokens, oidc = self._broker.installation.tokens, self._oauth.oidc
        quick_read = self._broker.installation.database.quick_read
        sign_ins = self._broker.installation.sign_ins
        try:
            if proof:
                grant = await quick_read(_from_database, sign_ins.grant, proof)
            elif path == access.SIGN_IN and token.startswith(LINK_PREFIX) and scope["method"] == "POST":
                grant = await asyncio.to_thread(_from_database, sign_ins.redeem, token)
            elif oidc and token.count(".") == 2:
                grant = await oidc.grant(token)
            else:
                return await quick_read(_from_database, tokens.grant, token)
        except Unauthenticated:
            if seconds := self._bad_tokens.take(network_of(client)):
                raise RateLimited(
                    f"This token is not accepted, and over {self._bad_tokens.burst} such came from your "
                    "address in a minute (BROKER_MAX_BAD_TOKENS_PER_MINUTE). Get a good one.",
                    seconds,
                ) from None
            raise
        # This refusal is never throttled, because a client renews its token only on a 401.
        if ending := grant.ending(await quick_read(_from_database, tokens.revocation, grant.digest)):
            raise ending
        return grant

    def _proof(self, scope: Scope, path: str, headers: Headers) -> Proof | None:
        if not access.takes_cookie(path):
            return None
        name = access.cookie_name(self._broker.installation.keys, self._peers.is_secure(scope, headers))
        if proof := access.proof_of(headers, name):
            access.require_same_origin(headers)
        return proof

    def _admit(self, scope: Scope, path: str, user: str) -> AbstractContextManager[None]:
        """Tool calls are counted later, once the tool is known, so that a stop is never refused."""
        is_mcp = path in self._mcp_paths
        if scope.get("method") == "POST" and (is_mcp or path.startswith(_TOOL_ROUTES)):
            return nullcontext()
        if not is_mcp:
            self._broker.limits.count_call(user)
        return self._broker.limits.holding_open(user)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" or scope["path"].startswith(_STREAMING_ROUTES):
            await self._app(scope, receive, send)
        elif replay := await self._read_body(scope, receive):
            await self._app(scope, replay, send)

    async def _read_body(self, scope: Scope, receive: Receive) -> Receive | None:
        """Return a `receive` that replays the body, or None if the client disconnected first."""
        limit = self._broker.settings.max_request_bytes
        body = bytearray()
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            if len(body) > limit:
                raise HttpRefusal(
                    413, "too_large", f"A request may be {limit} bytes (BROKER_MAX_REQUEST_BYTES)."
                )
            if not message.get("more_body"):
                break
        scope["broker.body"] = bytes(body)
        unread = [{**message, "body": scope["broker.body"]}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay

    def _record(self, scope: Scope, client: Address | None, error: BrokerError) -> None:
        self._broker.metrics.turned_away.labels(error.code).inc()
        caller, audit = scope.get("broker.caller"), self._broker.facilities.audit
        user = error.user if isinstance(error, TokenEnded) else caller.name if caller else None
        is_throttled = isinstance(error, RateLimited) and not (
            user and self._broker.limits.may_record_refusal(user)
        )
        if (
            is_throttled
            or not audit.has_room()
            or self._records_of_one.take(f"user {user}" if user else network_of(client))
            or self._records_of_all.take("")
        ):
            self._unrecorded += 1
            return
        detail: dict[str, object] = {"why": error.code, "peer": str(client or "")}
        if self._unrecorded:
            detail["unrecorded_before"], self._unrecorded = self._unrecorded, 0
        log.info("turned a request away", user=user, cause=str(error), **detail)
        audit.record(Entry(user, None, "request", "refused", detail=detail))


def bearer_of(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _from_database(read: Callable[[K], T], key: K) -> T:
    """Hide the details of a database failure from a caller who is not yet authenticated."""
    try:
        return read(key)
    except Unavailable:
        raise Unavailable("The broker cannot read its database.") from None
