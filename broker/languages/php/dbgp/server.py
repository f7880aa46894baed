"""Takes Xdebug's connections, from a program and from all of its children."""

import os
import resource
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from broker.languages.php.dbgp.codec import ProtocolError
from broker.languages.php.dbgp.engine import Engine, EngineGone
from broker.languages.php.dbgp.process import Options, Process, in_background

_GREETING_SECONDS = 10
_POLL_SECONDS = 0.1
_STACK_BYTES = 64 << 20


class Bridge:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._processes: dict[int, Process] = {}

    def follow(self, pid: int, name: str) -> Process:
        if process := self._processes.get(pid):
            return process
        process = self._processes[pid] = Process(pid, name, self._options)
        in_background(process.serve)
        in_background(lambda: self._await_end(pid))
        return process

    def serve(self, listener: socket.socket) -> None:
        while True:
            connection, _ = listener.accept()
            try:
                connection.settimeout(_GREETING_SECONDS)
                engine = Engine(connection)
                connection.settimeout(None)
                self.follow(engine.pid, engine.script).adopt(engine)
            except (EngineGone, ProtocolError, OSError, ValueError):
                connection.close()

    def _await_end(self, pid: int) -> None:
        try:
            handle = os.pidfd_open(pid)
        except OSError:  # it has gone already, or the kernel is older than 5.3
            with suppress(OSError):
                while b") Z " not in Path(f"/proc/{pid}/stat").read_bytes():
                    time.sleep(_POLL_SECONDS)
        else:
            select.select([handle], [], [])
            os.close(handle)
        self._processes.pop(pid).end()


def launch(debug_socket: str, workspace: str, library: str, command: tuple[str, ...]) -> None:
    """Leaves the bridge running and becomes the command, so that stdin, output and exit code are its own."""
    program = os.getpid()
    address = f"{os.path.dirname(debug_socket)}/dbgp-{program}"
    Path(address).unlink(missing_ok=True)
    listener = socket.create_server(address, family=socket.AF_UNIX)
    # Twice, so that the program has no child that it does not know of.
    if child := os.fork():
        os.waitpid(child, 0)
        _become(command, address)
    if os.fork():
        os._exit(0)
    # The program's output ends only when nobody holds it open.
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    bridge = Bridge(Options(debug_socket, os.path.realpath(workspace), library))
    # At once, since a server runs no script until its first request.
    bridge.follow(program, " ".join(command[:2]))
    bridge.serve(listener)


def _become(command: tuple[str, ...], address: str) -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    # Xdebug writes out a stack by recursion, on top of that very stack.
    with suppress(ValueError):
        resource.setrlimit(
            resource.RLIMIT_STACK, (_STACK_BYTES, resource.getrlimit(resource.RLIMIT_STACK)[1])
        )
    try:
        os.execvpe(command[0], command, {**os.environ, "DEBUG_BROKER_DBGP": f"unix://{address}"})
    except OSError as error:
        sys.stderr.write(f"{command[0]}: {error.strerror}\n")
        sys.exit(127)
