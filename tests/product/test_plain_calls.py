"""An ordinary call is answered without the SDK. Nobody may be able to tell."""

import httpx2
import pytest

MODERN = "2026-07-28"


@pytest.fixture
def post(process_broker):
    def post(version, tool, arguments, headers=(), id=7, **more):
        meta = {"progressToken": 1}
        if version == MODERN:
            meta["io.modelcontextprotocol/protocolVersion"] = version
            meta["io.modelcontextprotocol/clientCapabilities"] = {}
        params = {"name": tool, "arguments": arguments, "_meta": meta, **more}
        reply = httpx2.post(
            f"{process_broker.url}/mcp",
            json={"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params},
            headers={
                "Authorization": f"Bearer {process_broker.token}",
                "Accept": "application/json, text/event-stream",
                "MCP-Protocol-Version": version,
                "Mcp-Method": "tools/call",
                "Mcp-Name": tool,
                **dict(headers),
            },
        )
        return reply.status_code, reply.headers["content-type"], reply.json()

    return post


@pytest.mark.parametrize("version", ["2025-03-26", "2025-06-18", "2025-11-25", MODERN])
@pytest.mark.parametrize(
    ("tool", "arguments", "is_error"),
    [("list_sessions", {}, False), ("resume", {"session": "é"}, True), ("nothing", {}, True)],
)
def test_the_reply_is_the_sdks_own(post, version, tool, arguments, is_error):
    plain = post(version, tool, arguments, id="seven")
    assert plain == post(version, tool, arguments, id="seven", unheard_of=True)
    assert plain[2]["result"]["isError"] is is_error


@pytest.mark.parametrize(
    ("version", "mistake"),
    [
        (MODERN, {"headers": {"Mcp-Name": "list_workspaces"}}),
        (MODERN, {"headers": {"Mcp-Method": "tools/list"}}),
        (MODERN, {"headers": {"MCP-Protocol-Version": "2031-01-01"}}),
        (MODERN, {"id": True}),
        ("2025-11-25", {"arguments": []}),
        ("2025-11-25", {"headers": {"Accept": "text/html"}}),
    ],
)
def test_what_the_sdk_would_refuse_is_still_refused(post, version, mistake):
    _, _, reply = post(version, "list_sessions", **{"arguments": {}, **mistake})
    assert "result" not in reply
    assert reply["error"]["code"] < 0
