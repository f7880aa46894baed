"""The routes that share a session."""

from fastapi import APIRouter, Request

from broker.api.rest import call_tool
from broker.service.broker import Broker
from broker.tools.registry import SHARING
from broker.tools.sharing import Shares


def sharing_routes(broker: Broker) -> APIRouter:
    router = APIRouter(prefix="/api/v1/sessions/{session}/shares")

    async def answer(request: Request, action: str, **arguments: str) -> Shares:
        shares: Shares = await call_tool(broker, request, action, arguments, SHARING)
        return shares

    @router.get("")
    async def list_shares(session: str, request: Request) -> Shares:
        """The users that one of your sessions is shared with."""
        return await answer(request, "list_shares", session=session)

    @router.put("/{user}")
    async def share(session: str, user: str, request: Request) -> Shares:
        """Let a user into one of your sessions, to do what their role allows."""
        return await answer(request, "share", session=session, user=user)

    @router.delete("/{user}")
    async def unshare(session: str, user: str, request: Request) -> Shares:
        """Shut them out again."""
        return await answer(request, "unshare", session=session, user=user)

    return router
