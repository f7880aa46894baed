"""`helm test`: uploads a program, and debugs it with the official MCP client."""

import io
import secrets
import tarfile
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from broker.cli.client import trusting_only
from broker.errors import BrokerError

_PROGRAM = b"prices = [4, 5, 12]\ntotal = sum(prices)\nprint('total', total)\n"


async def debug_a_program(url: str, token: str, certificate: str | None) -> None:
    workspace = f"helm-test-{secrets.token_hex(3)}"
    headers = {"Authorization": f"Bearer {token}"}
    trust = trusting_only(certificate) if certificate else True
    async with httpx2.AsyncClient(headers=headers, timeout=90, verify=trust, trust_env=False) as http:
        try:
            uploaded = await http.put(f"{url}/api/v1/workspaces/{workspace}", content=_archive())
        except httpx2.HTTPError as error:
            raise BrokerError(
                f"No broker answered at {url} ({error!r}). See whether its Pod is ready."
            ) from None
        if uploaded.is_error:
            raise BrokerError(
                f"The upload was refused: {uploaded.text} For another token, set tests.tokenSecret."
            )
        try:
            async with Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client:
                failure = await _debug(client, workspace)
        finally:
            await http.delete(f"{url}/api/v1/workspaces/{workspace}")
    if failure:
        raise BrokerError(failure)
    print("ok    a program was debugged in a sandbox")


async def _debug(client: Client, workspace: str) -> str | None:
    """Return the failure, if any, since the MCP client would wrap an exception in exception groups."""
    stop = {"file": "main.py", "line": 3}
    reply = await _call(client, "start_debugging", workspace=workspace, program="main.py", breakpoints=[stop])
    session = reply.split()[0]
    if not session.startswith("s_"):
        return reply
    try:
        while reply.split()[1].startswith(("starting", "running")):
            reply = await _call(client, "get_status", session=session)
        if " paused at main.py:3" not in reply:
            return f"The program did not stop at its breakpoint: {reply}"
        if "= 42" not in await _call(client, "evaluate", session=session, expressions=["total * 2"]):
            return "The expression had the wrong value."
        if "exited with code 0" not in await _call(client, "resume", session=session):
            return "The program did not run to its end."
    finally:
        await _call(client, "stop_debugging", session=session)
    return None


async def _call(client: Client, tool: str, **arguments: Any) -> str:
    result = await client.call_tool(tool, arguments)
    text = "".join(getattr(part, "text", "") for part in result.content)
    print(f"> {tool}\n{text}")
    return text


def _archive() -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        member = tarfile.TarInfo("./main.py")
        member.size = len(_PROGRAM)
        tar.addfile(member, io.BytesIO(_PROGRAM))
    return packed.getvalue()
