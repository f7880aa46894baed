"""Lets gdb start before there is a program, and take one over from launch.c."""

import os
import socket

import gdb
from gdb.dap.server import Server


def wait(path: str, server: Server) -> None:
    """Leaves things as launch.c does for a gdb that it starts itself."""
    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        launcher, _ = listener.accept()
        os.unlink(path)
    with launcher:
        process, (link, attached), *_ = socket.recv_fds(launcher, 32, 2)
        launcher.send(b"1")
    for stream in (server.in_stream, server.out_stream):
        os.dup2(link, stream.fileno(), inheritable=False)
    os.close(link)
    os.environ |= {"DEBUG_PROCESS": process.decode(), "DEBUG_ATTACHED_FD": str(attached)}
    # gdb looks there for a source with a relative path.
    gdb.execute(f"cd {os.readlink(f'/proc/{int(process)}/cwd')}", to_string=True)
