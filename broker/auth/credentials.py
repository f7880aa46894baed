"""Each user's credentials for git servers, encrypted with the broker's key."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sqlalchemy import delete, insert, select

from broker.auth.keys import Keys
from broker.errors import InvalidRequest, NotFound
from broker.store.database import Database
from broker.store.schema import git_credentials as table


@dataclass(frozen=True)
class Credential:
    username: str
    password: str = field(repr=False)


def origin_of(server: str) -> str:
    """`github.com`, or any URL on it, as `https://github.com`."""
    try:
        parts = urlsplit(server if "://" in server else f"https://{server}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.username is None:
            is_default = parts.port == {"http": 80, "https": 443}[parts.scheme]
            authority = parts.netloc.rpartition(":")[0] if is_default else parts.netloc
            return f"{parts.scheme}://{authority.lower()}"
    except ValueError:
        pass
    raise InvalidRequest(
        "Name the git server by an http(s) URL with no user or password in it. "
        "For a private repository, store a token with `debug-broker git-credential set HOST`."
    )


class GitCredentials:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        self._sealer = keys.sealer("git credentials")

    def set(self, owner: str, origin: str, credential: Credential) -> None:
        sealed = self._sealer.seal([credential.username, credential.password], f"{owner} {origin}")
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
