"""Each user's credentials for git servers, encrypted with the broker's key."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field

from sqlalchemy import delete, insert, select

from broker.auth.keys import Keys
from broker.errors import NotFound
from broker.store.database import Database
from broker.store.schema import git_credentials as table


@dataclass(frozen=True)
class Credential:
    username: str
    # Or, for ssh, the private key.
    password: str = field(repr=False)
    host_keys: Sequence[str] = ()


class GitCredentials:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._sealer = keys.sealer("git credentials")

    def set(self, owner: str, origin: str, credential: Credential) -> None:
        sealed = self._sealer.seal(astuple(credential), f"{owner} {origin}")
        row = {"owner": owner, "origin": origin}
        self._database.write(delete(table).filter_by(**row), insert(table).values(**row, sealed=sealed))

    def get(self, owner: str, origin: str) -> Credential | None:
        sealed = self._database.value(select(table.c.sealed).filter_by(owner=owner, origin=origin))
        return Credential(*self._sealer.unseal(sealed, f"{owner} {origin}")) if sealed else None

    def origins(self, owner: str) -> list[str]:
        return sorted(self._database.column(select(table.c.origin).filter_by(owner=owner)))

    def remove(self, owner: str, origin: str) -> None:
        if not self._database.write(delete(table).filter_by(owner=owner, origin=origin)):
            raise NotFound(f"You have no credential for {origin}. `git-credential list` shows yours.")
