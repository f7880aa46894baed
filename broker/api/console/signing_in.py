"""The routes that make a link, sign in and sign out. The guard has already checked the token or link."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from broker.api.console import access
from broker.api.guard import bearer_of, grant_of
from broker.api.peers import Peers
from broker.audit.chain import Entry
from broker.auth.sign_ins import LINK_PREFIX
from broker.service.broker import Broker
from broker.store.schema import timestamp


@dataclass(frozen=True)
class SignInLink:
    # Relative to the broker's URL. The secret is in the fragment, which a browser never sends.
    path: str
    seconds: int


@dataclass(frozen=True)
class SignIn:
    key: str
    expires: str


def sign_in_routes(broker: Broker) -> APIRouter:
    router = APIRouter()
    settings, sign_ins, peers = broker.settings, broker.installation.sign_ins, Peers(broker.settings)

    def entry(request: Request, action: str, **detail: str) -> Entry:
        peer = str(request.scope["broker.client"] or "")
        return Entry(grant_of(request).caller.name, None, action, "ok", detail={**detail, "peer": peer})

    def cookie_of(request: Request) -> tuple[str, bool]:
        is_secure = peers.is_secure(request.scope, request.headers)
        return access.cookie_name(broker.installation.keys, is_secure), is_secure

    @router.post(access.LINKS, status_code=201)
    async def make_console_link(request: Request) -> SignInLink:
        """Make a link that signs one browser in to the console, as you."""
        await broker.facilities.audit.commit(entry(request, "sign_in_link"))
        code, until = await asyncio.to_thread(
            sign_ins.make_link, grant_of(request), settings.console_link_seconds
        )
        return SignInLink(f"/#/link/{code}", round((until - datetime.now(UTC)).total_seconds()))

    @router.post(access.SIGN_IN, status_code=201, include_in_schema=False)
    async def sign_in(request: Request, response: Response) -> SignIn:
        by = "link" if bearer_of(request.headers).startswith(LINK_PREFIX) else "token"
        await broker.facilities.audit.commit(entry(request, "sign_in", by=by))
        proof, until = await asyncio.to_thread(sign_ins.begin, grant_of(request), settings.console_seconds)
        name, is_secure = cookie_of(request)
        # The cookie may outlast its token, so that the page can be told why it was signed out.
        lasts = int(settings.console_seconds) + 1
        response.set_cookie(name, proof.cookie, lasts, secure=is_secure, httponly=True, samesite="strict")
        return SignIn(proof.key, timestamp(until))

    @router.post(f"{access.API}/sign-out", status_code=204, include_in_schema=False)
    async def sign_out(request: Request, response: Response) -> None:
        name, is_secure = cookie_of(request)
        if proof := access.proof_of(request.headers, name):
            await asyncio.to_thread(sign_ins.end, proof)
            await broker.facilities.audit.record_now(entry(request, "sign_out"))
        response.delete_cookie(name, secure=is_secure, httponly=True, samesite="strict")

    return router
