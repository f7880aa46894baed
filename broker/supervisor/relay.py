"""Joins its own stdin and stdout to the supervisor of the container that it is started in."""

import os
import socket
import sys
import threading

from broker.link.frames import WINDOW_BYTES

# An abstract name is private to the container's network, and the program cannot remove or replace it.
ADDRESS = "\0debug-broker-link"


def main() -> None:
    link = socket.socket(socket.AF_UNIX)
    link.connect(ADDRESS)

    def inward() -> None:
        while data := os.read(0, WINDOW_BYTES):
            link.sendall(data)
        link.shutdown(socket.SHUT_WR)

    threading.Thread(target=inward, daemon=True).start()
    while data := link.recv(WINDOW_BYTES):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
