"""relay.py SOCKET PID NAME: connects a netcoredbg to the broker, for the .NET process that ran this.

netcoredbg sends a string whole, however long it is, and the broker drops a connection that sends too much.
So its messages pass through here, where long strings are cut.
"""

import json
import os
import socket
import sys
from typing import Any

ADAPTER = os.path.join(os.path.dirname(__file__), "netcoredbg", "netcoredbg")
LONGEST_TEXT = 16_000


def shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: shortened(item) for name, item in value.items()}
    if isinstance(value, list):
        return [shortened(item) for item in value]
    if not isinstance(value, str) or len(value) <= LONGEST_TEXT:
        return value
    quote = '"' if value.startswith('"') else ""
    return f"{value[:LONGEST_TEXT]}…{quote} ({len(value) - 2 * len(quote)} chars)"


def send(connection: socket.socket, body: bytes) -> None:
    connection.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))


def relay(path: str, pid: str, name: str) -> int:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(path)
    # The broker must name the process in its `attach` request.
    process = {"name": name, "systemProcessId": int(pid)}
    send(connection, json.dumps({"seq": 0, "type": "event", "event": "process", "body": process}).encode())

    reading, writing = os.pipe()
    files = [(os.POSIX_SPAWN_DUP2, connection.fileno(), 0), (os.POSIX_SPAWN_DUP2, writing, 1)]
    adapter = os.posix_spawn(ADAPTER, [ADAPTER, "--interpreter=vscode"], os.environ, file_actions=files)
    os.close(writing)
    with open(reading, "rb") as messages:
        while header := messages.readline():
            messages.readline()
            body = messages.read(int(header.partition(b":")[2]))
            if len(body) > LONGEST_TEXT:
                body = json.dumps(shortened(json.loads(body.decode(errors="replace")))).encode()
            send(connection, body)
    return os.waitstatus_to_exitcode(os.waitpid(adapter, 0)[1])


if __name__ == "__main__":
    try:
        sys.exit(relay(*sys.argv[1:]))
    except (BrokenPipeError, ConnectionResetError):
        sys.exit(0)
