"""An editor for tests. All that it is sent is checked against the protocol's own JSON schema."""

import itertools
import json
import os
import queue
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import debugpy
from jsonschema import Draft4Validator
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from broker.dap.codec import Decoder, encode
from tests.support.brokers import COMMAND, clean_environment

# Only so that a failure does not hang.
TIMEOUT_SECONDS = 60
SCHEMA = Path(debugpy.__file__).parent / "_vendored/pydevd/_pydevd_bundle/_debug_adapter/debugProtocol.json"


@cache
def _validator(name):
    definitions = json.loads(SCHEMA.read_text())["definitions"]
    return Draft4Validator({"definitions": definitions, "$ref": f"#/definitions/{name}"})


def check(message):
    if message["type"] == "event":
        name = f"{message['event']}Event"
    else:
        name = f"{message['command']}Response" if message["success"] else "ErrorResponse"
    _validator(name[0].upper() + name[1:]).validate(message)
    assert "internal error" not in json.dumps(message)


class Editor:
    def __init__(self, write, messages):
        self.write = write
        # All that has come, and the events of it that no test has taken yet.
        self.heard, self.events = [], []
        self._numbers = itertools.count(1)
        self._arriving = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[messages], daemon=True).start()

    def _read(self, messages):
        with suppress(ConnectionClosed, OSError, ValueError):
            for message in messages:
                self._arriving.put(message)
        self._arriving.put(None)

    def _hear(self):
        if (message := self._arriving.get(timeout=TIMEOUT_SECONDS)) is None:
            self._arriving.put(None)
            return False
        check(message)
        assert message["seq"] == len(self.heard) + 1
        self.heard.append(message)
        self.events += [message] if message["type"] == "event" else []
        return True

    def _until(self, find):
        while (found := next(find(), None)) is None:
            assert self._hear(), f"the connection ended after {self.heard[-5:]}"
        return found

    def until_closed(self):
        while self._hear():
            pass

    def send(self, command, /, **arguments):
        seq = next(self._numbers)
        self.write({"seq": seq, "type": "request", "command": command, "arguments": arguments})
        return seq

    def response(self, seq):
        return self._until(lambda: (heard for heard in self.heard if heard.get("request_seq") == seq))

    def ask(self, command, /, **arguments):
        response = self.response(self.send(command, **arguments))
        assert response["success"], response["message"]
        return response.get("body")

    def refused(self, command, /, **arguments):
        response = self.response(self.send(command, **arguments))
        assert not response["success"], response
        return response["message"]

    def event(self, name, holding=""):
        found = self._until(
            lambda: (
                event for event in self.events if event["event"] == name and holding in json.dumps(event)
            )
        )
        self.events.remove(found)
        return found["body"]

    def output(self, category):
        bodies = [heard["body"] for heard in self.heard if heard.get("event") == "output"]
        return "".join(body["output"] for body in bodies if body["category"] == category)

    def begin(self, request, breakpoints=(), editor=None, **arguments):
        """The handshake of attach or launch. Returns that request's response."""
        self.ask("initialize", adapterID="debug-broker", **editor or {})
        seq = self.send(request, **arguments)
        self._until(
            lambda: (heard for heard in self.heard if heard.get("event") or heard["request_seq"] == seq)
        )
        if self.heard[-1].get("success", True):
            self.event("initialized")
            self.first_breakpoints = [self.set(path, *points) for path, points in dict(breakpoints).items()]
            self.ask("setExceptionBreakpoints", filters=[])
            self.ask("configurationDone")
        return self.response(seq)

    def attach(self, **options):
        response = self.begin("attach", **options)
        assert response["success"], response["message"]
        return self

    def launch(self, **options):
        response = self.begin("launch", **options)
        assert response["success"], response["message"]
        return self

    def set(self, path, *points):
        points = [{"line": point} if isinstance(point, int) else point for point in points]
        return self.ask("setBreakpoints", source={"path": path}, breakpoints=points)["breakpoints"]

    def stop(self):
        """Waits for the next one, and returns its top frame."""
        self.stopped = self.event("stopped")
        self.thread = self.stopped["threadId"]
        self.frames = self.ask("stackTrace", threadId=self.thread)["stackFrames"]
        return self.frames[0]

    def move(self, command):
        self.ask(command, threadId=self.thread)
        return self.stop()

    def scope(self, frame=0, which=0):
        return self.ask("scopes", frameId=self.frames[frame]["id"])["scopes"][which]

    def inside(self, holder, **arguments):
        found = self.ask("variables", variablesReference=holder["variablesReference"], **arguments)
        return {variable["name"]: variable for variable in found["variables"]}

    def locals(self, frame=0):
        return self.inside(self.scope(frame))

    def evaluate(self, expression, context="repl"):
        return self.ask("evaluate", expression=expression, context=context, frameId=self.frames[0]["id"])


def websocket(broker, token=None, path="/dap", **options):
    headers = {"Authorization": f"Bearer {token or broker.token}"}
    return connect(f"ws{broker.url[4:]}{path}", additional_headers=headers, proxy=None, **options)


@contextmanager
def on_websocket(broker, token=None):
    with websocket(broker, token) as opened:
        editor = Editor(lambda message: opened.send(json.dumps(message)), map(json.loads, opened))
        editor.socket = opened
        yield editor


def _framed(write, read):
    decoder = Decoder(2**26)
    messages = (decoded for chunk in iter(read, b"") for decoded in decoder.feed(chunk))
    return Editor(lambda message: write(encode(message)), messages)


def environment(broker, home, token=None, **settings):
    own = {"XDG_CONFIG_HOME": str(home / "config"), "XDG_CACHE_HOME": str(home / "cache")}
    return clean_environment(**{"url": broker.url, "token": token or broker.token, **settings}) | own


@contextmanager
def adapter(folder, env, *options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "dap", *options], cwd=folder, env=env, bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def on_stdio(folder, env, *options):
    with adapter(folder, env, *options) as process:
        editor = _framed(process.stdin.write, lambda: os.read(process.stdout.fileno(), 65536))
        editor.process = process
        yield editor


@contextmanager
def on_port(port):
    with ExitStack() as opened:
        connection = opened.enter_context(socket.create_connection(("127.0.0.1", port)))
        opened.callback(_hang_up, connection)
        yield _framed(connection.sendall, lambda: connection.recv(65536))


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
