"""Bearer tokens. The database holds only their hashes."""

import hashlib
import json
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import ColumnElement, bindparam, delete, insert, select, update

from broker.auth.identity import Caller, Role
from broker.auth.restrictions import Restrictions
from broker.errors import InvalidRequest, NotFound, TokenEnded, Unauthenticated
from broker.store.database import Database
from broker.store.schema import timestamp, tokens

# No token's name has a colon, so a token cannot pass for an OIDC user.
OIDC_PREFIX = "oidc:"
_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_OIDC_NAME = re.compile(rf"{OIDC_PREFIX}[\w.@+|~-]{{1,59}}", re.ASCII)

_COLUMNS = tokens.c["name", "role", "revoked", "expires", "workspaces", "inspection"]
_HOLDER = select(*_COLUMNS).where(tokens.c.digest == bindparam("digest"))
_REVOKED = select(tokens.c.revoked).where(tokens.c.digest == bindparam("digest"))

Inspection = Literal["normal", "strict"]
Status = Literal["active", "expired", "revoked"]


@dataclass(frozen=True)
class TokenInfo:
    name: str
    # None for an OIDC user, who is listed only once revoked.
    role: Role | None
    created: str
    revoked: str | None
    expires: str | None
    workspaces: tuple[str, ...] | None
    inspection: Inspection
    status: Status

    @property
    def restrictions(self) -> Restrictions:
        return Restrictions(_moment(self.expires), self.workspaces, self.inspection == "strict")


@dataclass(frozen=True)
class Grant:
    """The access that a presented token gives until it expires or is revoked."""

    caller: Caller
    # The key of the `tokens` row that would record a revocation.
    digest: str
    expires: datetime | None
    # Only for OIDC tokens, where a revocation ends the tokens issued before it.
    issued: datetime | None = None

    @property
    def is_oidc(self) -> bool:
        return self.caller.name.startswith(OIDC_PREFIX)

    def ending(self, revoked: str | None) -> TokenEnded | None:
        name = self.caller.name
        advice = "Sign in again." if self.is_oidc else "Ask the broker's admin for another."
        if revoked and (self.issued is None or self.issued <= datetime.fromisoformat(revoked)):
            return TokenEnded(f"The token of {name} has been revoked. {advice}", name)
        if self.expires and self.expires <= datetime.now(UTC):
            return TokenEnded(f"The token of {name} expired at {timestamp(self.expires)}. {advice}", name)
        return None


def new_token() -> str:
    return "dbk_" + secrets.token_urlsafe(32)


def digest_of(token: str) -> str:
    # A token is 256 random bits, so a fast unsalted hash is enough.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._fast_path = database.fast_path()

    def add(self, token: str, name: str, role: Role, restrictions: Restrictions | None = None) -> None:
        if not _NAME.fullmatch(name):
            raise InvalidRequest("A token's name is 1 to 64 letters, digits and _ . @ + -, such as ci-agent.")
        restrictions = restrictions or Restrictions()
        restrictions.check()
        with self.database.writing() as connection:
            if connection.scalar(select(tokens.c.name).where(_is_active(name))):
                raise InvalidRequest(
                    f"{name} already has a token. To replace it, first `debug-broker token revoke {name}`."
                )
            row = {
                "digest": digest_of(token),
                "name": name,
                "role": role.value,
                "created": timestamp(),
                "expires": restrictions.expires and timestamp(restrictions.expires),
                "workspaces": None
                if restrictions.workspaces is None
                else json.dumps(restrictions.workspaces),
                "inspection": "strict" if restrictions.is_strict else None,
            }
            connection.execute(insert(tokens), row)

    def revoke(self, name: str) -> None:
        now = timestamp()
        if _OIDC_NAME.fullmatch(name):
            # OIDC tokens are never stored, so one row under the user's name revokes them all.
            row = {"digest": digest_of(name), "name": name, "role": "", "created": now, "revoked": now}
            self.database.write(delete(tokens).filter_by(digest=row["digest"]), insert(tokens).values(row))
            return
        revoking = update(tokens).where(_is_active(name)).values(revoked=now)
        if not (_NAME.fullmatch(name) and self.database.write(revoking)):
            raise NotFound(f"{name[:80]} has no active token. `debug-broker token list` shows who does.")

    def all(self) -> list[TokenInfo]:
        return [
            TokenInfo(
                row.name,
                Role(row.role) if row.role else None,
                row.created,
                row.revoked,
                row.expires,
                _patterns(row.workspaces),
                "strict" if row.inspection == "strict" else "normal",
                _status(row.revoked, row.expires),
            )
            for row in self.database.rows(select(tokens).order_by(tokens.c.created))
        ]

    def grant(self, token: str) -> Grant:
        """This is one read by key that waits for no writer, so it is quicker without a thread."""
        digest = digest_of(token)
        rows = self._fast_path.read(_HOLDER, digest=digest)
        if not rows or rows[0][0].startswith(OIDC_PREFIX):
            raise Unauthenticated(
                "This broker knows no such token. Ask its admin for one; "
                "`debug-broker token show` prints the first."
            )
        name, role, revoked, expires, workspaces, inspection = rows[0]
        caller = Caller(name, Role(role), inspection == "strict", _patterns(workspaces))
        grant = Grant(caller, digest, _moment(expires))
        if ending := grant.ending(revoked):
            raise ending
        return grant

    def authenticate(self, token: str) -> Caller | None:
        try:
            return self.grant(token).caller
        except Unauthenticated:
            return None

    def revocation(self, digest: str) -> str | None:
        rows = self._fast_path.read(_REVOKED, digest=digest)
        return rows[0][0] if rows else None

    def revocations(self, digests: Collection[str]) -> dict[str, str]:
        query = select(tokens.c.digest, tokens.c.revoked).where(tokens.c.digest.in_(digests))
        return {digest: revoked for digest, revoked in self.database.rows(query) if revoked}


def _is_active(name: str) -> ColumnElement[bool]:
    is_current = tokens.c.expires.is_(None) | (tokens.c.expires > timestamp())
    return (tokens.c.name == name) & tokens.c.revoked.is_(None) & is_current


def _status(revoked: str | None, expires: str | None) -> Status:
    if revoked:
        return "revoked"
    return "expired" if expires and expires <= timestamp() else "active"


def _moment(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None


def _patterns(stored: str | None) -> tuple[str, ...] | None:
    return None if stored is None else tuple(json.loads(stored))
