"""How an editor reaches the relay: on stdio, or on a loopback port.

Any local user, program or web page can reach the port, and a connection acts with the user's token. So a
connection must present a key, which is kept in a file that only the user can read.
"""

import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from broker.cli import saved_tokens
from broker.cli.dap.relay import Options, Relay
from broker.dap.codec import ProtocolError
from broker.errors import InvalidRequest, Unavailable
from broker.user_files import write_atomically

_CHUNK_BYTES = 65536
_MOST_CONNECTIONS = 32
# A new connection has this long to present the key.
_KEY_SECONDS = 30
_SHORTEST_KEY = 16


def serve_stdio(options: Options) -> None:
    def write(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    if sys.stdin.isatty():
        print("debug-broker: this speaks DAP, for an editor to start. See also --port.", file=sys.stderr)
    try:
        Relay(options, write).run(iter(lambda: os.read(sys.stdin.fileno(), _CHUNK_BYTES), b""))
    except KeyboardInterrupt:  # how nvim-dap ends an adapter; it reports any other exit code as a failure
        return
    except ProtocolError as error:
        raise InvalidRequest(f"The editor sent {error}. Set this command up as a DAP adapter.") from None


def serve_port(options: Options, port: int) -> None:
    key = _key()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise Unavailable(f"Cannot listen on 127.0.0.1:{port}: {cause}. Choose another --port.") from None
    print(f"Listening on 127.0.0.1:{listener.getsockname()[1]}. In VS Code's user settings, put:")
    print(f'"debugBroker.key": "{key}"', flush=True)
    room = threading.Semaphore(_MOST_CONNECTIONS)

    def handle_connection(connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError, ProtocolError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                relay = Relay(options, connection.sendall, key)
                relay.run(_chunks(connection, relay))
        finally:
            room.release()

    with listener:
        while room.acquire():
            threading.Thread(target=handle_connection, args=[listener.accept()[0]], daemon=True).start()


def _chunks(connection: socket.socket, relay: Relay) -> Iterator[bytes]:
    deadline = time.monotonic() + _KEY_SECONDS
    while relay.is_connected or (left := deadline - time.monotonic()) > 0:
        connection.settimeout(None if relay.is_connected else left)
        if not (chunk := connection.recv(_CHUNK_BYTES)):
            return
        yield chunk


def _key() -> str:
    file = saved_tokens.location().with_name("dap.key")
    try:
        if not file.exists():
            write_atomically(file, f"{secrets.token_urlsafe(24)}\n".encode(), 0o600)
        key = file.read_text(errors="replace").strip()
    except OSError as error:
        raise InvalidRequest(f"Cannot keep a key in {file}: {error.strerror}. Set XDG_CONFIG_HOME.") from None
    if len(key) < _SHORTEST_KEY:
        raise InvalidRequest(f"The key in {file} is too short. Delete the file, and a new one is made.")
    return key
