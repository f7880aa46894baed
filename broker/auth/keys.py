"""The broker's one secret key. It lives outside the database, and every other key derives from it."""

import hmac
import secrets
from dataclasses import dataclass, field

from broker.errors import Unavailable
from broker.store.folder import DataFolder

_KEY_BYTES = 32


@dataclass(frozen=True)
class Keys:
    root: bytes = field(repr=False)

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

    @property
    def deployment(self) -> str:
        """Labels this broker's sandboxes, so that two brokers never remove each other's."""
        return self.sign("deployment", "")[:10]

    def sign(self, purpose: str, message: str) -> str:
        return hmac.digest(self.root, f"{purpose}\0{message}".encode(errors="replace"), "sha256").hex()
