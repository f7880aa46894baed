"""An OIDC issuer's public keys, fetched when they are needed and at a bounded rate."""

import asyncio
import json
import math
import ssl
import time
from typing import Any
from urllib.parse import urlsplit

import httpx2
import structlog

from broker.errors import Unavailable
from broker.settings import Settings
from broker.settings.access import is_loopback, is_secure
from broker.tasks import Tasks

log = structlog.get_logger()

Json = dict[str, Any]

_FETCH_SECONDS = 5
_LARGEST_BYTES = 1024 * 1024
# How long past their usual expiry the cached keys are used while the issuer is down.
_GRACE_SECONDS = 6 * 3600


class IssuerKeys:
    def __init__(self, issuer: str, settings: Settings, trust: ssl.SSLContext) -> None:
        self._issuer = issuer
        self._settings = settings
        self._trust = trust
        self._keys: list[Json] = []
        self._fetched = self._tried = -math.inf
        self._is_down = False
        self._tasks = Tasks()
        self._fetching: asyncio.Task[None] | None = None

    async def named(self, key_id: str | None) -> list[Json]:
        """Return the keys that may have signed a token, which is all of them if it has no key id."""
        is_known = bool(self._usable(key_id))
        if not is_known or self._age > self._settings.oidc_keys_seconds:
            self._fetch_if_due()
            # If the issuer is known to be down, a cached key is used without waiting for the retry.
            if self._fetching and not (is_known and self._is_down):
                await asyncio.shield(self._fetching)
        found = self._usable(key_id)
        if not found and self._is_down:
            raise Unavailable(
                f"The token cannot be checked, as the keys of {self._issuer} cannot be fetched. "
                "Try again soon; the broker's log has the cause."
            )
        return found

    async def close(self) -> None:
        await self._tasks.cancel()

    @property
    def _age(self) -> float:
        return time.monotonic() - self._fetched

    def _usable(self, key_id: str | None) -> list[Json]:
        if self._age > self._settings.oidc_keys_seconds + _GRACE_SECONDS:
            return []
        return [key for key in self._keys if key_id in (None, key.get("kid"))]

    def _fetch_if_due(self) -> None:
        if not self._fetching and time.monotonic() - self._tried >= self._settings.oidc_refetch_seconds:
            self._fetching = self._tasks.spawn(self._refresh())

    async def _refresh(self) -> None:
        try:
            async with asyncio.timeout(_FETCH_SECONDS):
                self._keys = await self._fetch()
            self._fetched, self._is_down = time.monotonic(), False
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, RecursionError) as error:
            self._is_down = True
            cause = str(error).partition("\n")[0] or type(error).__name__
            log.warning("cannot fetch the OIDC issuer's keys", issuer=self._issuer, cause=cause)
        finally:
            self._tried, self._fetching = time.monotonic(), None

    async def _fetch(self) -> list[Json]:
        may_use_proxy = not is_loopback(urlsplit(self._issuer).hostname or "")
        async with httpx2.AsyncClient(verify=self._trust, trust_env=may_use_proxy) as http:
            about = await self._discover(http)
            if about.get("issuer") != self._issuer:
                raise ValueError(f"it calls itself {about.get('issuer')!r:.200}; check BROKER_OIDC_ISSUER")
            url = about.get("jwks_uri")
            is_downgrade = self._issuer.startswith("https:") and not str(url).startswith("https:")
            if not isinstance(url, str) or is_downgrade or not is_secure(url):
                raise ValueError("its metadata has no https `jwks_uri`")
            keys = (await _get(http, url)).get("keys")
        if not isinstance(keys, list):
            raise ValueError(f"{url} lists no `keys`")
        return [key for key in keys if isinstance(key, dict) and key.get("use", "sig") == "sig"]

    async def _discover(self, http: httpx2.AsyncClient) -> Json:
        """OpenID Connect's document, or else that of a plain OAuth server (RFC 8414)."""
        parts = urlsplit(issuer := self._issuer.rstrip("/"))
        try:
            return await _get(http, f"{issuer}/.well-known/openid-configuration")
        except httpx2.HTTPStatusError as error:
            if error.response.is_server_error:
                raise
        origin = f"{parts.scheme}://{parts.netloc}"
        return await _get(http, f"{origin}/.well-known/oauth-authorization-server{parts.path}")


async def _get(http: httpx2.AsyncClient, url: str) -> Json:
    body = bytearray()
    async with http.stream("GET", url) as response:
        async for chunk in response.raise_for_status().aiter_bytes():
            body += chunk
            if len(body) > _LARGEST_BYTES:
                raise ValueError(f"{url} is over {_LARGEST_BYTES} bytes")
    if not isinstance(document := json.loads(body), dict):
        raise ValueError(f"{url} is not a JSON object")
    return document
