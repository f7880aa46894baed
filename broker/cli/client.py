"""A client of a running broker. It imports little, because `sync` runs after every edit."""

import json
import os
import urllib.request
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

from broker.errors import BrokerError, InvalidRequest, NotFound, Unavailable
from broker.store.folder import DataFolder

_ANSWER_SECONDS = 300


class Refused(BrokerError):
    def __init__(self, status: int, body: bytes) -> None:
        try:
            message = json.loads(body)["error"]["message"]
        except (ValueError, LookupError, TypeError):
            message = f"The server answered {status}, and not as a broker would. Check BROKER_URL."
        super().__init__(message)
        self.status = status
        self.body = body


@dataclass(frozen=True)
class Client:
    url: str
    token: str = field(repr=False)

    @classmethod
    def configured(cls) -> "Client":
        url, token = os.environ.get("BROKER_URL"), os.environ.get("BROKER_TOKEN")
        if not (url and token):
            from broker.settings import load_settings

            settings = load_settings()
            folder = DataFolder(settings.data_dir)
            served = folder.url_file.read_text() if folder.url_file.exists() else None
            url = settings.url or served or f"http://127.0.0.1:{settings.port}"
            token = settings.token or (folder.token_file.read_text() if folder.token_file.exists() else "")
        if not url.startswith(("http://", "https://")):
            raise InvalidRequest(
                "BROKER_URL must begin with http:// or https://, as in http://127.0.0.1:7437."
            )
        return cls(url.strip().rstrip("/").removesuffix("/mcp"), token.strip())

    def send(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None = None,
        headers: Mapping[str, str] = {},
    ) -> bytes:
        if not self.token:
            raise NotFound(
                "No token was found. Set BROKER_TOKEN; `debug-broker token show` on the broker prints one."
            )
        sent = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/octet-stream",
            **headers,
        }
        # A proxy must not be handed a token that is meant for this machine.
        is_local = urlsplit(self.url).hostname in ("127.0.0.1", "localhost", "::1")
        opener = urllib.request.OpenerDirector()  # follows no redirect, which would take the token along
        for handler in (
            urllib.request.ProxyHandler({} if is_local else None),
            urllib.request.HTTPSHandler() if self.url.startswith("https") else urllib.request.HTTPHandler(),
        ):
            opener.add_handler(handler)
        try:
            request = urllib.request.Request(f"{self.url}/api/v1/{path}", body, sent, method=method)
            with opener.open(request, timeout=_ANSWER_SECONDS) as response:
                status, answer = response.status, bytes(response.read())
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise Unavailable(
                f"No broker answered at {self.url} ({cause}). Start one, or set BROKER_URL."
            ) from None
        if status >= 300:
            raise Refused(status, answer)
        return answer

    def json(self, method: str, path: str, body: object = None) -> Any:
        encoded = None if body is None else json.dumps(body, separators=(",", ":")).encode()
        return json.loads(self.send(method, path, encoded, {"Content-Type": "application/json"}) or "null")
