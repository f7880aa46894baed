"""An agent: the official MCP client, driven from plain test functions."""

import re
import sys
import textwrap
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.support.brokers import TRUST

REPLY_LIMIT = 8000


class Project:
    """A workspace. Its programs name their lines with markers such as `# @total`."""

    def __init__(self, root):
        self.root = root
        self.name = root.name
        self._markers = {}
        root.mkdir(parents=True)

    def write(self, source, path="main.py"):
        source = textwrap.dedent(source).lstrip("\n")
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(source)
        for number, line in enumerate(re.split(r"\r\n?|\n", source), 1):
            for marker in re.findall(r"(?:#|//) @(\w+)", line):
                self._markers[marker] = {"file": path, "line": number}

    def at(self, marker, **options):
        return {**self._markers[marker], **options}

    def full(self, path="main.py"):
        return str(self.root / path)

    def line(self, marker):
        return self._markers[marker]["line"]

    def place(self, marker):
        return "{file}:{line}".format(**self._markers[marker])


class Agent:
    def __init__(self, portal, client, url, token, project):
        self.portal, self.client, self.project = portal, client, project
        self.url, self.token = url, token

    def attempt(self, tool, /, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (part,) = result.content
        assert 0 < len(part.text.encode()) <= REPLY_LIMIT
        assert "internal error" not in part.text
        assert "cut at the reply limit" not in part.text
        return part.text, result.is_error

    def call(self, tool, /, **arguments):
        text, is_error = self.attempt(tool, **arguments)
        assert not is_error, text
        return text

    def fails(self, tool, /, **arguments):
        text, is_error = self.attempt(tool, **arguments)
        assert is_error, text
        return text

    def start(self, source=None, *markers, **arguments):
        """Write main.py, and run it with a breakpoint at each marker."""
        if source is not None:
            self.project.write(source)
        if markers:
            arguments["breakpoints"] = [self.project.at(marker) for marker in markers]
        if not arguments.keys() & {"program", "module", "test", "command"}:
            arguments["program"] = "main.py"
        text, is_error = self._start(arguments)
        assert not is_error, text
        return text

    def fails_to_start(self, **arguments):
        text, is_error = self._start(arguments)
        assert is_error, text
        return text

    def _start(self, arguments):
        text, is_error = self.attempt(
            "start_debugging", **{"workspace": self.project.name, "wait_seconds": 50, **arguments}
        )
        if is_error or "wait_seconds" in arguments:
            return text, is_error
        text = self.settled(text)
        return text, headline(text).startswith("failed")

    def settled(self, reply):
        """An image, an install or a build can outlast one wait, or leave the program little of it."""
        while headline(reply).startswith("starting"):
            reply = self.attempt("get_status", session=session_of(reply), wait_seconds=50)[0]
        if headline(reply).startswith("running; get_status"):
            reply = self.attempt("get_status", session=session_of(reply), wait_seconds=50)[0]
        return reply

    def value(self, expression, **arguments):
        return (
            self.call("evaluate", expressions=[expression], **arguments)
            .splitlines()[1]
            .removeprefix(f"{expression} = ")
        )

    def rest(self, tool, /, **arguments):
        headers = {"Authorization": f"Bearer {self.token}"}
        url = f"{self.url}/api/v1/tools/{tool}"
        return httpx2.post(url, json=arguments, headers=headers, timeout=90, verify=TRUST)

    def stop_all(self):
        for session in self.rest("list_sessions").json()["sessions"]:
            self.call("stop_debugging", session=session["session"])


def session_of(reply):
    return reply.split()[0]


def headline(reply):
    """The first line, less the session's id."""
    return reply.splitlines()[0].partition(" ")[2]


@asynccontextmanager
async def _client(url, token, mode):
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx2.AsyncClient(headers=headers, timeout=90, verify=TRUST) as http:
        is_sse = url.endswith("/sse")
        transport = sse_client(url, headers) if is_sse else streamable_http_client(url, http_client=http)
        async with Client(transport, mode="legacy" if is_sse else mode) as client:
            yield client


def connect(broker, project=None, token=None, mode="auto", path="/mcp"):
    token = token or broker.token
    return _agent(_client(broker.url + path, token, mode), broker.url, token, project)


def on_stdio(folder, env, *options, project=None, mode="auto"):
    """An agent whose client runs `debug-broker connect` in the folder."""
    server = StdioServerParameters(
        command=sys.executable, args=["-P", "-m", "broker", "connect", *options], env=env, cwd=folder
    )
    return _agent(Client(stdio_client(server, sys.__stderr__), mode=mode), None, None, project)


@contextmanager
def _agent(opening, url, token, project):
    with start_blocking_portal() as portal:
        manager = portal.wrap_async_context_manager(opening)
        client = manager.__enter__()
        try:
            yield Agent(portal, client, url, token, project)
        finally:  # so that a failed assertion is not wrapped in the client's exception groups
            manager.__exit__(None, None, None)
