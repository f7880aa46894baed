"""The commands that act as a client of a running broker."""

import json
import sys
from urllib.parse import quote

import httpx2

from broker.errors import InvalidRequest, NotFound, Unavailable
from broker.settings import Settings, load_settings
from broker.store.folder import DataFolder


def broker_url(settings: Settings) -> str:
    if settings.url:
        if not settings.url.startswith(("http://", "https://")):
            raise InvalidRequest(
                "BROKER_URL must begin with http:// or https://, as in http://127.0.0.1:7437."
            )
        return settings.url.rstrip("/").removesuffix("/mcp")
    served = DataFolder(settings.data_dir).url_file
    return served.read_text().strip() if served.exists() else f"http://127.0.0.1:{settings.port}"


def http_client(settings: Settings) -> httpx2.Client:
    token_file = DataFolder(settings.data_dir).token_file
    if not settings.token and not token_file.exists():
        raise NotFound(
            "No token was found. Set BROKER_TOKEN; `debug-broker token show` on the broker prints one."
        )
    url = broker_url(settings)
    return httpx2.Client(
        base_url=url,
        headers={"Authorization": f"Bearer {(settings.token or token_file.read_text()).strip()}"},
        timeout=settings.max_wait_seconds + 30,
        # A proxy must not be handed a token that is meant for this machine.
        trust_env=httpx2.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
    )


def print_configuration() -> None:
    from broker.cli.local import installation

    settings = load_settings()
    token = settings.token or installation().first_token()
    server = {
        "type": "http",
        "url": f"{broker_url(settings)}/mcp",
        "headers": {"Authorization": f"Bearer {token}"},
    }
    print(json.dumps({"mcpServers": {"debug-broker": server}}, indent=2))
    print("Add this to your agent's MCP settings. It holds a token: keep it out of git.", file=sys.stderr)


def call_tool(tool: str, arguments: str, as_json: bool) -> int:
    headers = {"Accept": "application/json" if as_json else "text/plain", "Content-Type": "application/json"}
    with http_client(load_settings()) as client:
        try:
            response = client.post(
                f"/api/v1/tools/{quote(tool, safe='')}", content=arguments, headers=headers
            )
        except httpx2.HTTPError as error:
            raise Unavailable(
                f"No broker answered at {client.base_url} ({error}). Start one, or set BROKER_URL."
            ) from None
    if as_json or response.status_code in (200, 422):
        print(response.text)
    else:
        print(refusal_text(response), file=sys.stderr)
    return 0 if response.is_success else 1


def refusal_text(response: httpx2.Response) -> str:
    try:
        return str(response.json()["error"]["message"])
    except (ValueError, LookupError, TypeError):
        return f"{response.url} answered {response.status_code}, and not as a broker would. Check BROKER_URL."
