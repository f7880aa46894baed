"""The certificate that the broker serves HTTPS with. A renewal is picked up at the next handshake."""

import re
import ssl
from collections.abc import Callable
from pathlib import Path

import structlog

from broker.errors import BrokerError, InvalidRequest

log = structlog.get_logger()

_FIRST_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class Certificate:
    def __init__(self, chain_file: Path, key_file: Path | None) -> None:
        self._files = (chain_file, key_file or chain_file)
        self._seen = self._versions()
        self._current, self._leaf = self._load()
        self._publish: Callable[[str], None] = lambda _: None
        self.context = self._current
        self.context.sni_callback = self._on_handshake

    def publish_with(self, publish: Callable[[str], None]) -> None:
        """Call `publish` with the leaf certificate, now and after each renewal."""
        self._publish = publish
        publish(self._leaf)

    def _on_handshake(self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        if (versions := self._versions()) != self._seen:
            self._seen = versions
            try:
                self._current, self._leaf = self._load()
                self._publish(self._leaf)
                log.info("serving a renewed certificate")
            except BrokerError as error:  # perhaps only one of the two files is new yet
                log.warning("could not take up the renewed certificate", cause=str(error))
        connection.context = self._current

    def _versions(self) -> list[tuple[int, int, int]]:
        try:
            return [
                (result.st_ino, result.st_mtime_ns, result.st_size) for result in map(Path.stat, self._files)
            ]
        except OSError:
            return []

    def _load(self) -> tuple[ssl.SSLContext, str]:
        chain_file, key_file = self._files
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            # With no password given, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(chain_file, key_file, password="")
            if not (leaf := _FIRST_CERTIFICATE.search(chain_file.read_text(errors="replace"))):
                raise OSError("it holds no certificate")
        except OSError as error:
            raise InvalidRequest(
                f"Cannot serve TLS with {chain_file} and {key_file}: {error.strerror or error}. "
                "BROKER_TLS_CERT_FILE and BROKER_TLS_KEY_FILE must name a PEM certificate "
                "and its unencrypted key."
            ) from None
        return context, leaf[0] + "\n"
