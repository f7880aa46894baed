"""The floor: each adapter already started, and spoken to directly, with no sandbox, MCP or audit."""

import asyncio
import itertools
import socket
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.speed import processes
from benchmarks.speed.cases import EXPRESSION, LINE, RESULT, VALUE, Case
from benchmarks.speed.products import PEER_FILES, PEER_NODE, expect
from broker.dap.codec import Decoder, Message, encode
from tests.support.brokers import ROOT, free_port

_WAITING_DEBUGPY = """
import debugpy, runpy, sys
debugpy.listen(("127.0.0.1", int(sys.argv[1])), in_process_debug_adapter=True)
print(flush=True)
runpy.run_path(sys.stdin.readline().strip(), run_name="__main__")
"""


class Connection:
    """Blocking, so that no event loop's time is counted."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._decoder = Decoder(1 << 26)
        self._unread: deque[Message] = deque()
        self._numbers = itertools.count(1)

    def send(self, command: str, **arguments: Any) -> int:
        seq = next(self._numbers)
        self.socket.sendall(
            encode({"seq": seq, "type": "request", "command": command, "arguments": arguments})
        )
        return seq

    def ask(self, command: str, **arguments: Any) -> Message:
        return self.take(request_seq=self.send(command, **arguments)).get("body") or {}

    def take(self, **fields: object) -> Message:
        while True:
            for message in self._unread:
                if fields.items() <= message.items():
                    self._unread.remove(message)
                    return message
            # debugpy writes a header and its body apart, and a delayed ACK would hold the body for 40 ms.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            data = self.socket.recv(1 << 20)
            if not data:
                raise ConnectionError("the adapter hung up")
            self._unread += self._decoder.feed(data)

    def open_all(self, parents: list[Message]) -> list[Message]:
        asked = [
            self.send("variables", variablesReference=parent["variablesReference"]) for parent in parents
        ]
        return [self.take(request_seq=seq)["body"] for seq in asked]

    def greet(self) -> None:
        offers = dict.fromkeys(("linesStartAt1", "columnsStartAt1", "supportsVariableType"), True)
        self.ask("initialize", adapterID="bench", pathFormat="path", **offers)

    def configure(self, request: str, arguments: Message, path: Path, line: int) -> None:
        self.send(request, **arguments)
        self.take(event="initialized")
        self.ask("setBreakpoints", source={"path": str(path)}, breakpoints=[{"line": line}])
        self.ask("configurationDone")


def _node_without_delay(folder: Path) -> str:
    """As in our image. A stock Node would add 40 ms to most requests, and be no floor."""
    addon, preload, node = folder / "nodelay.node", folder / "preload.cjs", folder / "node"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", addon, ROOT / "broker/languages/node/image/native/nodelay.c"],
        check=True,
    )
    preload.write_text(f"require('inspector').open(0, '127.0.0.2'); process.dlopen(module, '{addon}')")
    node.write_text(f'#!/bin/sh\nNODE_OPTIONS="--require {preload} $NODE_OPTIONS" exec {PEER_NODE} "$@"')
    node.chmod(0o700)
    return str(node)


class Bare:
    """One session at a time. `rest` starts the adapter that the next one uses."""

    def __init__(self, workspace: Path, case: Case) -> None:
        self.workspace = workspace
        self._is_python = case.language == "python"
        self._open = ExitStack()
        self._adapter: subprocess.Popen[bytes] | None = None

    async def rest(self) -> None:
        if self._adapter is None:
            self._port = free_port()
            python = [sys.executable, "-Xfrozen_modules=off", "-c", _WAITING_DEBUGPY, str(self._port)]
            node = [PEER_NODE, PEER_FILES / "vendor/js-debug/vsDebugServer.cjs", str(self._port), "127.0.0.1"]
            scratch = self._open.enter_context(tempfile.TemporaryDirectory())
            self._node = None if self._is_python else _node_without_delay(Path(scratch))
            self._adapter = adapter = await asyncio.to_thread(
                subprocess.Popen,
                python if self._is_python else node,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={"PATH": str(PEER_NODE.parent), "TMPDIR": scratch},
            )
            self._open.enter_context(adapter)
            self._open.callback(processes.kill_family, adapter.pid)
            adapter.stdout.readline()
            await asyncio.sleep(0.3)
            self._connection = self._connect()
        await processes.machine_is_idle()

    async def first_value(self, case: Case) -> str:
        self.launch(self.workspace / case.file, LINE, [])
        expect(f"'cost'.*?'{VALUE}'", self._read_stop())
        return ""

    def launch(self, path: Path, line: int, args: list[str]) -> Connection:
        """The connection on which it is about to stop at that line."""
        root = self._connection
        root.greet()
        if self._is_python:
            root.configure("attach", {}, path, line)
            self._adapter.stdin.write(f"{path}\n".encode())
            self._adapter.stdin.flush()
        else:
            launch = {"type": "pwa-node", "program": str(path), "cwd": str(path.parent), "args": args}
            launch |= {"runtimeExecutable": self._node, "nodeVersionHint": 22}
            root.configure("launch", launch, path, line)
            child = root.take(command="startDebugging")["arguments"]["configuration"]
            self._connection = self._connect()
            self._connection.greet()
            self._connection.configure("launch", child, path, line)
        return self._connection

    async def step(self, _: str) -> None:
        self._connection.ask("next", threadId=self._thread)
        expect("subtotal", self._read_stop())

    async def evaluate(self, _: str) -> None:
        answer = self._connection.ask("evaluate", expression=EXPRESSION, frameId=self._frame, context="watch")
        expect(RESULT, answer["result"])

    async def close(self, _: str) -> None:
        self._open.close()
        self._adapter = None

    def megabytes(self) -> float:
        return processes.family_megabytes([self._adapter.pid])

    def _connect(self) -> Connection:
        connection = Connection(self._port)
        self._open.enter_context(connection.socket)
        return connection

    def _read_stop(self) -> str:
        ask = self._connection.ask
        self._thread = self._connection.take(event="stopped")["body"]["threadId"]
        self._frame = ask("stackTrace", threadId=self._thread)["stackFrames"][0]["id"]
        scopes = ask("scopes", frameId=self._frame)["scopes"]
        local = [scope for scope in scopes if scope["name"].startswith(("Local", "Block"))]
        found = [variable for answer in self._connection.open_all(local) for variable in answer["variables"]]
        # js-debug shows too little of a list to tell whether it has changed, so the broker opens it.
        lists = [item for item in found if item.get("type") == "Array"]
        return str([found, self._connection.open_all(lists)])
