"""TLS for a link that crosses a shared network, without I/O. Only such links pay to load OpenSSL."""

import os
import ssl
from contextlib import suppress

_RECORD_BYTES = 16 * 1024


def load_identity(context: ssl.SSLContext, identity: str) -> None:
    """Loads a PEM key and certificate. `ssl` takes only a path, so a memfd keeps the key off the disk."""
    with open(os.memfd_create("identity"), "w") as file:
        file.write(identity)
        file.flush()
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")


def server_context(identity: str, authority: str) -> ssl.SSLContext:
    """Finishes a handshake only with a client that the authority has certified."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.verify_mode = ssl.CERT_REQUIRED
    context.num_tickets = 0
    context.load_verify_locations(cadata=authority)
    load_identity(context, identity)
    return context


class Cipher:
    def __init__(self, context: ssl.SSLContext) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self.has_ended = False

    def decrypt(self, received: bytes) -> bytes:
        """Also advances the handshake. Fetch its replies with `unsent`."""
        self._incoming.write(received)
        plain = bytearray()
        try:
            while record := self._tls.read(_RECORD_BYTES):
                plain += record
        except ssl.SSLWantReadError:
            return bytes(plain)
        except ssl.SSLError:
            pass
        self.has_ended = True
        with suppress(ssl.SSLError):
            self._tls.unwrap()
        return bytes(plain)

    def encrypt(self, plain: bytes) -> bytes:
        with suppress(ssl.SSLError):  # the connection has ended, and will be dropped
            self._tls.write(plain)
        return self.unsent()

    def unsent(self) -> bytes:
        return self._outgoing.read()
