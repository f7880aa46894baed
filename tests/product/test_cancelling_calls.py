"""A client that gives a call up ends its wait, and loses nothing of what the reply would have told."""

import json
import socket
import subprocess

import httpx2
import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.brokers import COMMAND, clean_environment, eventually

MODERN = "2026-07-28"
PROGRAM = """
    import os, time
    print("ready") # @ready
    while not os.path.exists(FLAG): time.sleep(0.01)
    print("told once")
    pass # @end
"""


@pytest.fixture
def waiting(own_broker, project, tmp_path):
    """A broker of its own, whose count of cancelled calls is this test's."""
    broker = own_broker()
    with connect(broker, project) as agent:
        reply = agent.start(PROGRAM.replace("FLAG", repr(str(tmp_path / "go"))), "ready", "end")
        yield broker, agent, session_of(reply)
        agent.stop_all()


def resume_request(session, version, **more):
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": "resume", "arguments": {"session": session, "wait_seconds": 50}, **more}
    params["_meta"] = meta if version == MODERN else {}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def assert_cancelled(broker, agent, tmp_path):
    def is_counted():
        metrics = httpx2.get(f"{broker.url}/metrics", headers={"Authorization": f"Bearer {broker.token}"})
        return any(
            'outcome="cancelled"' in line and 'tool="resume"' in line for line in metrics.text.splitlines()
        )

    eventually(is_counted)
    (tmp_path / "go").touch()
    reply = agent.call("get_status", wait_seconds=50)
    assert agent.project.place("end") in headline(reply) and "told once" in reply


@pytest.mark.parametrize(
    ("version", "more"),
    [(MODERN, {}), (MODERN, {"unheard_of": True}), ("2025-11-25", {})],
    ids=["modern", "sdk", "older"],
)
def test_closing_the_connection_cancels_a_call(waiting, tmp_path, version, more):
    broker, agent, session = waiting
    body = json.dumps(resume_request(session, version, **more))
    url = httpx2.URL(broker.url)
    headers = {
        "Host": f"{url.host}:{url.port}",
        "Authorization": f"Bearer {broker.token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "Content-Length": len(body),
        "MCP-Protocol-Version": version,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "resume",
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(f"POST /mcp HTTP/1.1\r\n{lines}\r\n{body}".encode())
        eventually(lambda: " running " in agent.call("list_sessions"))
    assert_cancelled(broker, agent, tmp_path)


@pytest.mark.slow
def test_a_notification_cancels_a_call_on_stdio(waiting, tmp_path):
    broker, agent, session = waiting
    env = clean_environment(url=broker.url, token=broker.token)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "connect"], env=env, cwd=agent.project.root, **pipes) as relay:
        print(json.dumps(resume_request(session, MODERN)), file=relay.stdin, flush=True)
        eventually(lambda: " running " in agent.call("list_sessions"))
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        print(json.dumps(cancel), file=relay.stdin, flush=True)
        assert_cancelled(broker, agent, tmp_path)
        assert relay.communicate()[0] == ""
