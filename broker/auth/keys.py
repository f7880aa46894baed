"""The broker's one secret key. It lives outside the database, and every other key derives from it."""

import hmac
import json
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from broker.errors import InvalidRequest, Unavailable
from broker.store.folder import DataFolder

# What is encrypted. One that is stored must also be in service/rotation.py.
Purpose = Literal["git credentials", "retired keys", "saved breakpoints", "sessions", "sign-ins"]

_KEY_BYTES = 32
_NONCE_BYTES = 12
_SHORTEST_SECRET = 32
_LONGEST_SECRET = 64 * 1024


def read_secret(file: Path, setting: str) -> bytes:
    """Surrounding white space is stripped, since editors and `echo` add it."""
    try:
        with file.expanduser().open("rb") as opened:
            secret = opened.read(_LONGEST_SECRET + 1)
    except OSError as error:
        raise Unavailable(f"Cannot read {file}, which {setting} names: {error.strerror}.") from None
    if len(secret) > _LONGEST_SECRET or len(secret.strip()) < _SHORTEST_SECRET:
        raise InvalidRequest(
            f"{file}, which {setting} names, must hold a secret of {_SHORTEST_SECRET} to {_LONGEST_SECRET} "
            "characters. `openssl rand -hex 32` makes one."
        )
    return secret.strip()


def previous_file(key_file: Path) -> Path:
    return key_file.expanduser().with_name(f"{key_file.name}.previous")


@dataclass(frozen=True)
class Keys:
    root: bytes = field(repr=False)
    # The keys before this one, oldest first, each with the number of the last audit record that it signed.
    retired: tuple[tuple[int, "Keys"], ...] = ()

    @classmethod
    def create(cls, folder: DataFolder) -> "Keys":
        root = secrets.token_bytes(_KEY_BYTES)
        folder.write_private(folder.key_file, root.hex() + "\n")
        return cls(root)

    @classmethod
    def load(cls, folder: DataFolder) -> "Keys":
        try:
            root = bytes.fromhex(folder.key_file.read_text())
            if len(root) != _KEY_BYTES:
                raise ValueError("it has the wrong length")
        except (OSError, ValueError) as error:
            raise Unavailable(f"Cannot read the key {folder.key_file}: {error}. Restore it.") from None
        return cls(root)

    @classmethod
    def from_secret(cls, file: Path) -> "Keys":
        """A copy of a `broker.key` gives the same key as the original."""
        secret = read_secret(file, "BROKER_KEY_FILE")
        if re.fullmatch(rb"[0-9a-fA-F]{64}", secret):
            return cls(bytes.fromhex(secret.decode()))
        return cls(hmac.digest(b"debug-broker key", secret, "sha256"))

    @classmethod
    def previous(cls, key_file: Path) -> "Keys | None":
        """The key that a rotation is to replace."""
        file = previous_file(key_file)
        return cls.from_secret(file) if file.exists() else None

    @property
    def mark(self) -> str:
        """A fingerprint of the key, which the database stores to detect a different key."""
        return self.sign("key mark", "")

    @property
    def deployment(self) -> str:
        """Labels this broker's sandboxes, so that two brokers never remove each other's."""
        return self.sign("deployment", "")[:10]

    def sign(self, purpose: str, message: str) -> str:
        return hmac.digest(self.root, f"{purpose}\0{message}".encode(errors="replace"), "sha256").hex()

    def of_record(self, seq: int) -> "Keys":
        for last_seq, keys in self.retired:
            if seq <= last_seq:
                return keys
        return self

    def sealer(self, purpose: Purpose) -> "Sealer":
        return Sealer(AESGCM(bytes.fromhex(self.sign(purpose, ""))))


@dataclass(frozen=True)
class Sealer:
    """Encrypts values for the database. A value decrypts only for the `row` that it was sealed for."""

    _cipher: AESGCM = field(repr=False)
    _within: str = ""

    def within(self, place: str) -> "Sealer":
        return Sealer(self._cipher, f"{self._within}{place}/")

    def seal(self, content: object, row: str) -> str:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        text = json.dumps(content, default=sorted)  # a set becomes a list
        return (nonce + self._cipher.encrypt(nonce, text.encode(), (self._within + row).encode())).hex()

    def unseal(self, sealed: str, row: str) -> Any:
        raw = bytes.fromhex(sealed)
        try:
            return json.loads(
                self._cipher.decrypt(raw[:_NONCE_BYTES], raw[_NONCE_BYTES:], (self._within + row).encode())
            )
        except InvalidTag:
            raise ValueError("it was sealed with another key, or for another place") from None
