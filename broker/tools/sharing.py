"""Sharing a session. A guest can do what their own role allows, except stop, restart or share it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from broker.errors import LimitExceeded
from broker.tools.call import Call
from broker.tools.requests import SessionRequest

_MOST_GUESTS = 50


class Guest(SessionRequest):
    user: Annotated[str, Field(min_length=1, max_length=64)]


@dataclass(frozen=True)
class Shares:
    session: str
    users: tuple[str, ...]


async def list_shares(call: Call, _: SessionRequest) -> Shares:
    call.require_owner("see who it is shared with")
    return Shares(call.session.id, tuple(sorted(call.session.guests)))


async def share(call: Call, request: Guest) -> Shares:
    call.require_owner("share it")
    admit(call, [request.user])
    return await list_shares(call, request)


async def unshare(call: Call, request: Guest) -> Shares:
    call.require_owner("stop sharing it")
    call.session.guests.discard(request.user)
    call.session.trail.note(call.caller, "unshare", "ok", guest=request.user)
    return await list_shares(call, request)


def admit(call: Call, users: list[str]) -> None:
    session = call.session
    new = set(users) - session.guests - {session.owner.name}
    if len(session.guests | new) > _MOST_GUESTS:
        raise LimitExceeded(f"A session can be shared with {_MOST_GUESTS} users. Remove one first.")
    for user in sorted(new):
        session.trail.note(call.caller, "share", "ok", guest=user)
        session.guests.add(user)
