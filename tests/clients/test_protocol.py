"""What clients need of MCP itself: strict schemas, progress, the prompt, and either loopback."""

import json
import re
import socket

import httpx2
import pytest

from tests.support.agent import connect, headline, on_stdio

PATHS = ["/mcp", "/mcp/debugmcp", "/mcp/dotnet", "/mcp/intellij"]


@pytest.fixture
def broker(process_broker):
    return process_broker


def check_schema(schema, depth=0):
    """The common ground of Gemini's, OpenAI's and VS Code's subsets of JSON Schema."""
    assert depth <= 3
    assert schema.keys() <= {"type", "description", "enum", "default", "required", "properties", "items"}
    assert schema["type"] in ("object", "array", "string", "integer", "number", "boolean")
    assert ("items" in schema) == (schema["type"] == "array")
    assert ("properties" in schema) == (schema["type"] == "object")
    assert "enum" not in schema or (schema["type"] == "string" and all(schema["enum"]))
    assert schema.get("default", "") is not None
    assert set(schema.get("required", ())) <= schema.get("properties", {}).keys()
    assert depth == 0 or schema.get("properties", True)
    for name, value in schema.get("properties", {}).items():
        assert re.fullmatch(r"[A-Za-z_]\w{0,63}", name)
        check_schema(value, depth + 1)
    if "items" in schema:
        check_schema(schema["items"], depth + 1)


@pytest.mark.parametrize("path", PATHS)
def test_the_strictest_clients_take_every_tool(broker, path):
    with connect(broker, path=path) as agent:
        listed = agent.portal.call(agent.client.list_tools)
        assert 0 < len(agent.client.instructions) <= 2048
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) <= 12_000
    for tool in listed.tools:
        # Clients put the server's name in front, and allow 60 characters in all.
        assert re.fullmatch(r"[a-z][a-z_]*", tool.name) and len(f"mcp__debug-broker__{tool.name}") <= 60
        assert 0 < len(tool.description) <= 300
        assert None not in (tool.annotations.read_only_hint, tool.annotations.destructive_hint)
        assert tool.input_schema["type"] == "object"
        check_schema(tool.input_schema)


def test_the_instructions_and_the_one_prompt_lead_to_the_skill(agent):
    assert "debug-live skill" in agent.client.instructions
    (prompt,) = agent.portal.call(agent.client.list_prompts).prompts
    (message,) = agent.portal.call(agent.client.get_prompt, prompt.name, {"problem": "it hangs"}).messages
    assert "start_debugging" in message.content.text and message.content.text.endswith("it hangs")
    assert "name: debug-live" not in message.content.text


@pytest.mark.parametrize("way", ["legacy", "auto", "sse", "stdio"])
@pytest.mark.slow
def test_a_long_wait_sends_progress(broker, project, tmp_path, way):
    project.write(f"import os, time\nwhile not os.path.exists('{tmp_path}/go'): time.sleep(0.01)")
    told = []

    async def on_progress(progress, total, message):
        told.append((progress, message))
        if len(told) > 1 and message.endswith(" running"):
            (tmp_path / "go").touch()

    env = {"BROKER_URL": broker.url, "BROKER_TOKEN": broker.token}
    opening = {
        "sse": lambda: connect(broker, path="/mcp/sse"),
        "stdio": lambda: on_stdio(project.root, env, "--no-sync"),
    }.get(way, lambda: connect(broker, mode=way))
    with opening() as agent:
        arguments = {"program": project.full(), "wait_seconds": 50}
        result = agent.portal.call(
            lambda: agent.client.call_tool("start_debugging", arguments, progress_callback=on_progress)
        )
        assert headline(result.content[0].text) == "exited with code 0"
        agent.call("stop_debugging")
    assert told[0][0] < told[1][0]


def test_serve_listens_on_both_loopbacks(broker):
    port = broker.url.rpartition(":")[2]
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        hosts = ["127.0.0.1", "[::1]"]
    except OSError:  # with no IPv6 on the machine, it must still start
        hosts = ["127.0.0.1"]
    assert [httpx2.get(f"http://{host}:{port}/healthz").text for host in hosts] == ["ok"] * len(hosts)


def test_a_legacy_stream_is_its_owners_and_does_not_hold_up_a_shutdown(own_broker):
    broker = own_broker()
    mine = {"Authorization": f"Bearer {broker.token}"}
    theirs = {"Authorization": f"Bearer {broker.cli('token', 'create', 'bo').stdout.strip()}"}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert httpx2.get(f"{broker.url}/mcp/intellij/sse").status_code == 401
    with httpx2.stream("GET", f"{broker.url}/mcp/intellij/sse", headers=mine, timeout=60) as stream:
        events = (line.removeprefix("data: ") for line in stream.iter_lines() if line.startswith("data: "))
        url = broker.url + next(events)
        assert [
            httpx2.post(url, json=ping, headers=headers).status_code for headers in ({}, theirs, mine)
        ] == [
            401,
            404,
            202,
        ]
        assert json.loads(next(events))["id"] == 1
        broker.stop()
        assert list(events) == []
    assert '"level": "error"' not in broker.log.read_text()
