"""The link's TLS. All of it derives from the broker's key, so any replica can reach any sandbox."""

import ssl
import tempfile
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    KeySerializationEncryption,
    NoEncryption,
    PrivateFormat,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from broker.auth.keys import Keys

_AUTHORITY = "authority"
_BROKER = "broker"
# Certificates never expire: each is useful only while its Pod lives, and a node's clock must not matter.
_ALWAYS = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


class Certificates:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.authority = self._certify(_AUTHORITY, None)
        self.client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.client.minimum_version = ssl.TLSVersion.TLSv1_3
        self.client.load_verify_locations(cadata=self.authority)
        with tempfile.NamedTemporaryFile("w") as file:
            # `ssl` takes only a path, so the key that goes to disk is an encrypted one.
            password = keys.sign("link-tls-file", "").encode()
            file.write(
                self._identity(_BROKER, ExtendedKeyUsageOID.CLIENT_AUTH, BestAvailableEncryption(password))
            )
            file.flush()
            self.client.load_cert_chain(file.name, password=password)

    def identity(self, pod: str) -> str:
        """Returns a sandbox's key and certificate, which are valid only for a server of that name."""
        return self._identity(pod, ExtendedKeyUsageOID.SERVER_AUTH, NoEncryption())

    def _identity(self, name: str, use: x509.ObjectIdentifier, encryption: KeySerializationEncryption) -> str:
        key = self._key(name).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption)
        return key.decode() + self._certify(name, use)

    def _key(self, name: str) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(self._keys.sign("link-tls", name)))

    def _certify(self, name: str, use: x509.ObjectIdentifier | None) -> str:
        issuer, subject = (
            x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]) for subject in (_AUTHORITY, name)
        )
        serial = int(self._keys.sign("link-tls-serial", name)[:32], 16)
        draft = x509.CertificateBuilder(issuer, subject, self._key(name).public_key(), serial, *_ALWAYS)
        draft = draft.add_extension(x509.BasicConstraints(ca=use is None, path_length=None), critical=True)
        if use:
            draft = draft.add_extension(x509.ExtendedKeyUsage([use]), critical=True)
            draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        return draft.sign(self._key(_AUTHORITY), None).public_bytes(Encoding.PEM).decode()
