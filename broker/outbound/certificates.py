"""The certificate authorities that the broker trusts, for a sandbox to trust too."""

import ssl
from pathlib import Path

import certifi

from broker.errors import InvalidRequest
from broker.tls import accepting_older_authorities

# Each tool reads the bundle's path from its own variable.
VARIABLES = (
    "SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "COMPOSER_CAFILE",
)  # fmt: skip


def client_context(extra: Path | None) -> ssl.SSLContext:
    trusted = trusted_certificates(extra).decode("ascii", "ignore")
    return accepting_older_authorities(ssl.create_default_context(cadata=trusted))


def trusted_certificates(extra: Path | None) -> bytes:
    bundle = Path(ssl.get_default_verify_paths().cafile or certifi.where()).read_bytes()
    if extra is None:
        return bundle
    try:
        ssl.create_default_context(cafile=extra)
        return bundle + b"\n" + extra.read_bytes()
    except OSError as error:
        raise InvalidRequest(f"BROKER_CA_FILE must name a PEM file of certificates: {error}") from None
