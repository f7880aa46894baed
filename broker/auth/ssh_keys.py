"""Checks a user's ssh key and a server's, so that a bad one is refused now and not at a clone."""

from collections.abc import Sequence

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from broker.errors import InvalidRequest


def private_key(given: str) -> str:
    """Returns it as ssh reads it, whatever its line ends or format were."""
    text = given.strip("\ufeff \t\r\n").replace("\r\n", "\n").encode(errors="replace") + b"\n"
    load = serialization.load_ssh_private_key if b"OPENSSH" in text else serialization.load_pem_private_key
    try:
        key = load(text, None)
        written = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise InvalidRequest(
            "That is not an ssh private key without a passphrase. Make one for the broker with "
            "`ssh-keygen -t ed25519 -N '' -f deploy_key`, and give the server deploy_key.pub."
        ) from None
    return written.decode()


def host_keys(given: Sequence[str]) -> tuple[str, ...]:
    try:
        keys = [serialization.load_ssh_public_key(line.encode()) for line in given]
    except (ValueError, UnsupportedAlgorithm):
        keys = []
    if not keys:
        raise InvalidRequest("`host_keys` lists the server's public keys, each as `ssh-ed25519 AAAA…`.")
    written = (serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return tuple(key.public_bytes(*written).decode() for key in keys)
