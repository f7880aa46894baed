"""Browser sign-ins, which act as a token does, and the one-time links that create them. Calls block.

Each is stored under the hash of its secret. The row holds the token's grant, sealed, so that write access to
the database is not enough to forge one.
"""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from sqlalchemy import delete, insert, select

from broker.auth.identity import Caller
from broker.auth.keys import Keys
from broker.auth.tokens import Grant, digest_of
from broker.errors import Unauthenticated
from broker.serialising import load
from broker.store.database import Database
from broker.store.schema import sign_ins, timestamp

LINK_PREFIX = "dbl_"
_MOST_OF_ONE_USER = 50


@dataclass(frozen=True)
class Proof:
    """A browser sends a host's cookies to every port of it, so the cookie alone proves nothing.

    The key is kept in the page's storage, which no other port can read, and is sent as a header, which no
    other site can set.
    """

    cookie: str = field(repr=False)
    key: str = field(repr=False)

    @property
    def digest(self) -> str:
        return digest_of(f"sign-in\0{self.cookie}\0{self.key}")


class SignIns:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._sealer = keys.sealer("sign-ins")

    def make_link(self, grant: Grant, seconds: float) -> tuple[str, datetime]:
        code = LINK_PREFIX + secrets.token_urlsafe(32)
        return code, self._add(_link_digest(code), grant, seconds)

    def redeem(self, code: str) -> Grant:
        digest = _link_digest(code)
        # Read first, so that a wrong guess takes no write lock. In a race, only one delete succeeds.
        if (grant := self._find(digest)) and self._database.write(delete(sign_ins).filter_by(digest=digest)):
            return grant
        raise Unauthenticated(
            "This link has been used, or has expired. `debug-broker console` makes another."
        )

    def begin(self, grant: Grant, seconds: float) -> tuple[Proof, datetime]:
        proof = Proof(secrets.token_urlsafe(32), secrets.token_urlsafe(32))
        return proof, self._add(proof.digest, grant, seconds)

    def grant(self, proof: Proof) -> Grant:
        """The caller must check whether the underlying token has since expired or been revoked."""
        if grant := self._find(proof.digest):
            return grant
        raise Unauthenticated("This sign-in has ended. Sign in again.")

    def end(self, proof: Proof) -> None:
        self._database.write(delete(sign_ins).filter_by(digest=proof.digest))

    def _add(self, digest: str, grant: Grant, seconds: float) -> datetime:
        until, owner = datetime.now(UTC) + timedelta(seconds=seconds), grant.caller.name
        moments = {"until": until, "expires": grant.expires, "issued": grant.issued}
        content = {name: moment and moment.isoformat() for name, moment in moments.items()}
        sealed = self._sealer.seal({**content, "caller": vars(grant.caller), "token": grant.digest}, digest)
        newest = (
            select(sign_ins.c.digest)
            .where(sign_ins.c.owner == owner)
            .order_by(sign_ins.c.expires.desc())
            .limit(_MOST_OF_ONE_USER - 1)
        )
        is_surplus = (sign_ins.c.owner == owner) & sign_ins.c.digest.not_in(newest)
        self._database.write(
            delete(sign_ins).where((sign_ins.c.expires <= timestamp()) | is_surplus),
            insert(sign_ins).values(digest=digest, owner=owner, expires=timestamp(until), sealed=sealed),
        )
        return min(until, grant.expires or until)

    def _find(self, digest: str) -> Grant | None:
        sealed = self._database.value(select(sign_ins.c.sealed).filter_by(digest=digest))
        try:
            content = self._sealer.unseal(sealed, digest) if sealed else None
        except ValueError:
            return None
        if content is None or datetime.fromisoformat(content["until"]) <= datetime.now(UTC):
            return None
        expires, issued = (
            content[name] and datetime.fromisoformat(content[name]) for name in ("expires", "issued")
        )
        return Grant(load(Caller, content["caller"]), content["token"], expires, issued)


def _link_digest(code: str) -> str:
    return digest_of(f"link\0{code}")
