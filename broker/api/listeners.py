"""The sockets that the broker listens on."""

import errno
import socket

from broker.errors import Unavailable

_TRIES_FOR_A_FREE_PORT = 20
_NO_IPV6 = (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT, errno.EPROTONOSUPPORT)


def url_of(listener: socket.socket, scheme: str = "http") -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def open_listeners(host: str, port: int) -> list[socket.socket]:
    for _ in range(1 if port else _TRIES_FOR_A_FREE_PORT):
        try:
            return _on_both_loopbacks(port) if host == "localhost" else [_listen(host, port)]
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise Unavailable(
                    f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
                ) from None
    raise Unavailable(
        f"Port {port} on {host} is taken, perhaps by another broker. "
        "Stop that, or choose another with --port or BROKER_PORT."
    )


def _on_both_loopbacks(port: int) -> list[socket.socket]:
    """Bind both loopbacks: a client may resolve `localhost` to either, and send its token there."""
    first = _listen("127.0.0.1", port)
    try:
        return [first, _listen("::1", first.getsockname()[1])]
    except OSError as error:
        if error.errno in _NO_IPV6:
            return [first]
        first.close()
        raise


def _listen(host: str, port: int) -> socket.socket:
    # asyncio turns Nagle's delay off only for sockets that name their protocol.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen(1024)
    except OSError:
        listener.close()
        raise
    return listener
