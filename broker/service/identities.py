"""Token management for admins. No admin can grant, or take over, more access than they have."""

import asyncio
from dataclasses import dataclass, replace

from pydantic import BaseModel, ConfigDict, Field

from broker.auth.identity import Role
from broker.auth.restrictions import Restrictions, parse_expiry
from broker.auth.tokens import OIDC_PREFIX, Grant, Inspection, TokenInfo
from broker.errors import Forbidden
from broker.service.bodies import parse_body
from broker.service.broker import Broker
from broker.store.schema import timestamp


class NewToken(BaseModel):
    """A limit that is left out is the admin's own."""

    model_config = ConfigDict(extra="forbid")

    name: str
    role: Role = Role.DEVELOPER
    expires: str | None = Field(None, description="A duration such as 30d, or an ISO 8601 date or time.")
    workspaces: tuple[str, ...] | None = Field(None, description="Names, or patterns such as shop-*.")
    inspection: Inspection | None = None


@dataclass(frozen=True)
class Identity:
    name: str
    role: Role
    expires: str | None
    workspaces: tuple[str, ...] | None
    inspection: Inspection

    @classmethod
    def of(cls, name: str, role: Role, restrictions: Restrictions) -> "Identity":
        expires = timestamp(restrictions.expires) if restrictions.expires else None
        return cls(
            name, role, expires, restrictions.workspaces, "strict" if restrictions.is_strict else "normal"
        )


@dataclass(frozen=True)
class MadeToken(Identity):
    token: str


class Identities:
    def __init__(self, broker: Broker, grant: Grant) -> None:
        self._broker = broker
        self._installation = broker.installation
        self._caller = grant.caller
        self._restrictions = Restrictions(grant.expires, grant.caller.workspaces, grant.caller.is_strict)
        # An OIDC token is renewed every few minutes, so its expiry is no limit on its holder.
        self._upper_bound = replace(self._restrictions, expires=None) if grant.is_oidc else self._restrictions

    def own(self) -> Identity:
        is_strict = self._restrictions.is_strict or self._broker.settings.inspection == "strict"
        return Identity.of(
            self._caller.name, self._caller.role, replace(self._restrictions, is_strict=is_strict)
        )

    async def all(self) -> list[TokenInfo]:
        async with self._broker.trail().authorized(self._caller, "token_list", Role.ADMIN):
            return await asyncio.to_thread(self._installation.tokens.all)

    async def create(self, body: bytes) -> MadeToken:
        async with self._broker.trail().authorized(self._caller, "token_create", Role.ADMIN):
            asked = parse_body(NewToken, body)
            restrictions = Restrictions(
                self._upper_bound.expires if asked.expires is None else parse_expiry(asked.expires),
                self._upper_bound.workspaces if asked.workspaces is None else asked.workspaces,
                self._upper_bound.is_strict if asked.inspection is None else asked.inspection == "strict",
            )
            if excess := self._upper_bound.exceeded_by(restrictions):
                raise Forbidden(
                    f"You cannot make a token that {excess}, as yours is so limited. "
                    "Ask for less, or leave that field out."
                )
            await self._require_no_wider_history(asked.name)
            token = await asyncio.to_thread(
                self._installation.create_token,
                asked.name,
                asked.role,
                restrictions=restrictions,
                by=self._caller.name,
            )
        return MadeToken(**vars(Identity.of(asked.name, asked.role, restrictions)), token=token)

    async def revoke(self, name: str) -> None:
        async with self._broker.trail().authorized(self._caller, "token_revoke", Role.ADMIN):
            await self._require_no_wider_history(name)
            await asyncio.to_thread(self._installation.revoke_token, name, by=self._caller.name)

    async def _require_no_wider_history(self, name: str) -> None:
        """Refuses a name that had wider access, since its sessions and data pass to its next token."""
        known = await asyncio.to_thread(self._installation.tokens.all)
        held = (
            [Restrictions()]
            if name.startswith(OIDC_PREFIX)
            else [t.restrictions for t in known if t.name == name]
        )
        reach = replace(self._upper_bound, expires=None)
        if excess := next(filter(None, map(reach.exceeded_by, held)), None):
            raise Forbidden(
                f"{name[:80]} has had a token that {excess}, and yours allows less. "
                "Ask an admin without that limit."
            )
