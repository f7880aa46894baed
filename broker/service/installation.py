"""A broker's stored state: its folder, key, database, tokens and audit chain."""

import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import insert, select

from broker.audit.chain import Chain, Entry
from broker.auth.credentials import GitCredentials
from broker.auth.identity import Role
from broker.auth.keys import Keys, previous_file, read_secret
from broker.auth.restrictions import Restrictions
from broker.auth.sign_ins import SignIns
from broker.auth.tokens import Tokens, new_token
from broker.errors import InvalidRequest, NotFound, WrongState
from broker.service import rotation
from broker.settings import Settings
from broker.store.blobs import Blobs, FolderBlobs
from broker.store.database import Database
from broker.store.folder import DataFolder
from broker.store.schema import key_mark

FIRST_USER = "admin"


@dataclass(frozen=True)
class Installation:
    folder: DataFolder
    keys: Keys
    database: Database
    tokens: Tokens
    sign_ins: SignIns
    chain: Chain
    git_credentials: GitCredentials
    blobs: Blobs
    first_token_file: Path

    @classmethod
    def open(cls, settings: Settings, *, create: bool = True) -> "Installation":
        """The first opening makes the key, the tables and the admin token. Replicas take turns."""
        folder = DataFolder(settings.data_dir)
        if not create and not has_been_used(settings):
            raise NotFound(
                f"No broker has used {folder.path}. Set BROKER_DATA_DIR, "
                "or under compose run `docker compose exec broker debug-broker …`."
            )
        given = Keys.from_secret(settings.key_file) if settings.key_file else None
        with folder.first_boot_lock():
            url = settings.database_url or folder.database_url
            database = Database(url, create=create or not settings.database_url)
            try:
                with database.exclusive("first boot"):
                    keys = rotation.with_retired(database, _keys_of(database, given, folder, settings))
                    installation = cls(
                        folder,
                        keys,
                        database,
                        Tokens(database),
                        SignIns(database, keys),
                        Chain(database, keys),
                        GitCredentials(database, keys),
                        _blobs_of(database, folder),
                        (settings.first_token_file or folder.token_file).expanduser(),
                    )
                    if not installation.tokens.all():
                        installation.create_token(FIRST_USER, Role.ADMIN, _first_token(folder, settings))
            except BaseException:
                database.close()
                raise
        return installation

    @classmethod
    def with_new_key(cls, settings: Settings) -> "Installation":
        """Rotates the data folder's own key. If this is cut short, the next opening finishes it."""
        before = cls.open(settings, create=False)
        folder = before.folder
        with closing(before.database), folder.first_boot_lock():
            rotation.require_stopped(before.database, folder, settings)
            folder.write_private(previous_file(folder.key_file), before.keys.root.hex() + "\n")
            Keys.create(folder)
        return cls.open(settings, create=False)

    def create_token(
        self,
        name: str,
        role: Role,
        token: str | None = None,
        *,
        restrictions: Restrictions | None = None,
        by: str | None = None,
    ) -> str:
        token = token or new_token()
        self.tokens.add(token, name, role, restrictions)
        detail = {"name": name, "role": role.value, **(restrictions.described() if restrictions else {})}
        self.chain.append([Entry(by, None, "token_create", "ok", detail=detail)])
        return token

    def revoke_token(self, name: str, *, by: str | None = None) -> None:
        self.tokens.revoke(name)
        self.chain.append([Entry(by, None, "token_revoke", "ok", detail={"name": name})])

    def first_token(self) -> str:
        token = self.first_token_file.read_text().strip() if self.first_token_file.exists() else ""
        if self.tokens.authenticate(token) is None:
            raise NotFound(
                "The first-boot token has been revoked, or its file removed or changed. "
                "Make another with `debug-broker token create NAME`."
            )
        return token


def has_been_used(settings: Settings) -> bool:
    """Decides without connecting to an external database."""
    folder = DataFolder(settings.data_dir)
    return bool(settings.database_url) or folder.key_file.exists() or folder.database_file.exists()


def _keys_of(database: Database, given: Keys | None, folder: DataFolder, settings: Settings) -> Keys:
    """Returns the key that the database was made with, since any other would break the audit chain."""
    mark = database.value(select(key_mark.c.mark))
    had_own_key = given is None and folder.key_file.exists()
    keys = Keys.load(folder) if had_own_key else given
    if keys and keys.mark != mark:
        old = Keys.previous(settings.key_file or folder.key_file)
        if old and old.mark == mark:
            rotation.require_stopped(database, folder, settings)
            rotation.rotate(database, old, keys)
            mark = keys.mark
    if keys and keys.mark == mark:
        if had_own_key:
            previous_file(folder.key_file).unlink(missing_ok=True)
        return keys
    is_new = mark is None and Chain.is_absent(database)
    if keys is None and is_new:
        keys = Keys.create(folder)
    if keys is None:
        raise WrongState(
            f"{database.description} was made with a key, and this broker has none. "
            f"Set BROKER_KEY_FILE to a file with that key, or put it back as {folder.key_file}."
        )
    chain = Chain(database, keys)
    # A database that predates `key_mark` can be checked only against its audit log.
    if not is_new and (mark is not None or not chain.fits_key()):
        raise WrongState(
            f"The key in {settings.key_file or folder.key_file} is not the one that {database.description} "
            "was made with, and would break its audit log. Set BROKER_KEY_FILE to a file with that key, "
            "or start on a new database. To change keys, put the old one beside it, as NAME.previous."
        )
    # A folder's key and its database are made together. If only the key is left, the log was wiped.
    if is_new and not (had_own_key and not settings.database_url):
        chain.begin()
    database.write(insert(key_mark).values(mark=keys.mark))
    return keys


def _blobs_of(database: Database, folder: DataFolder) -> Blobs:
    if not database.is_shared:
        return FolderBlobs(folder.blobs)
    # Imported here, since it loads the PostgreSQL driver, which most commands never need.
    from broker.store.shared_blobs import SharedBlobs

    return SharedBlobs(database, folder.blobs)


def _first_token(folder: DataFolder, settings: Settings) -> str:
    if settings.first_token_file is None:
        token = new_token()
        folder.write_private(folder.token_file, token + "\n")
        return token
    secret = read_secret(settings.first_token_file, "BROKER_FIRST_TOKEN_FILE")
    if not re.fullmatch(rb"[!-~]{1,512}", secret):
        raise InvalidRequest(
            f"The token in {settings.first_token_file} (BROKER_FIRST_TOKEN_FILE) must fit an HTTP header: "
            "up to 512 ASCII characters, with no spaces. `openssl rand -hex 32` makes one."
        )
    return secret.decode()
