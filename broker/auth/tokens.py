"""Bearer tokens. The database holds only their hashes."""

import hashlib
import re
import secrets
from dataclasses import dataclass

from sqlalchemy import bindparam, insert, select, update

from broker.auth.identity import Caller, Role
from broker.errors import InvalidRequest, NotFound
from broker.store.database import Database
from broker.store.schema import timestamp, tokens

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_ACTIVE = tokens.c.revoked.is_(None)
_HOLDER = select(tokens.c.name, tokens.c.role).where(tokens.c.digest == bindparam("digest"), _ACTIVE)


@dataclass(frozen=True)
class TokenInfo:
    name: str
    role: Role
    created: str
    revoked: str | None


def new_token() -> str:
    return "dbk_" + secrets.token_urlsafe(32)


def _digest(token: str) -> str:
    # A token is 256 random bits, so a fast unsalted hash is enough.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._express = database.express()

    def add(self, token: str, name: str, role: Role) -> None:
        if not _NAME.fullmatch(name):
            raise InvalidRequest("A token's name is 1 to 64 letters, digits and _ . @ + -, such as ci-agent.")
        with self._database.writing() as connection:
            if connection.scalar(select(tokens.c.name).where(tokens.c.name == name, _ACTIVE)):
                raise InvalidRequest(
                    f"{name} already has a token. To replace it, first `debug-broker token revoke {name}`."
                )
            row = {"digest": _digest(token), "name": name, "role": role.value, "created": timestamp()}
            connection.execute(insert(tokens), row)

    def revoke(self, name: str) -> None:
        with self._database.writing() as connection:
            revoking = update(tokens).where(tokens.c.name == name, _ACTIVE).values(revoked=timestamp())
            if not connection.execute(revoking).rowcount:
                raise NotFound(f"{name} has no active token. `debug-broker token list` shows who does.")

    def all(self) -> list[TokenInfo]:
        with self._database.reading() as connection:
            rows = connection.execute(select(tokens).order_by(tokens.c.created))
            return [TokenInfo(row.name, Role(row.role), row.created, row.revoked) for row in rows]

    def authenticate(self, token: str) -> Caller | None:
        """One read by key, which waits for no writer: quicker than the way to a thread and back."""
        rows = self._express.read(_HOLDER, digest=_digest(token))
        return Caller(rows[0][0], Role(rows[0][1])) if rows else None
