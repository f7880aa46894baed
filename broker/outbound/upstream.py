"""The proxy that a network requires, as HTTPS_PROXY, HTTP_PROXY and NO_PROXY name it."""

import asyncio
import ssl
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import h11

from broker.errors import InvalidRequest
from broker.outbound.policy import Address, is_in_a_range
from broker.settings.access import is_loopback

Remote = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    is_tls: bool
    # The value of Proxy-Authorization.
    authorization: bytes | None = field(repr=False)

    @classmethod
    def parse(cls, variable: str, url: str) -> "Proxy":
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            port = parts.port or {"http": 80, "https": 443}[parts.scheme]
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
                raise ValueError
        except (ValueError, KeyError):
            # The value is not repeated, since it may hold a password.
            raise InvalidRequest(
                f"{variable} must be an http or https URL, such as http://proxy.example:3128. "
                "Write any / @ # or ? in its password as %2F %40 %23 %3F."
            ) from None
        login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode()
        authorization = b"Basic " + b64encode(login) if parts.username else None
        return cls(parts.hostname, port, parts.scheme == "https", authorization)

    def __str__(self) -> str:
        return f"the proxy {self.host}:{self.port}"

    async def open(self, trust: ssl.SSLContext | None) -> Remote:
        try:
            return await asyncio.open_connection(self.host, self.port, ssl=trust if self.is_tls else None)
        except OSError as error:
            raise ConnectionError(f"{self} does not answer ({error}). Check HTTPS_PROXY") from None

    async def tunnel(self, host: str, port: int, trust: ssl.SSLContext | None) -> Remote:
        target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        login = [(b"Proxy-Authorization", self.authorization)] if self.authorization else []
        reader, writer = await self.open(trust)
        with ExitStack() as on_failure:
            on_failure.callback(writer.close)
            http = h11.Connection(h11.CLIENT)
            try:
                headers = [(b"Host", target.encode()), *login]
                writer.write(http.send(h11.Request(method="CONNECT", target=target, headers=headers)))
                # Only the head is read, since an ssh server's first bytes may come with it.
                http.receive_data(await reader.readuntil(b"\r\n\r\n"))
                answer = http.next_event()
            except (EOFError, asyncio.LimitOverrunError, h11.ProtocolError):
                answer = h11.NEED_DATA
            if not isinstance(answer, h11.Response):
                raise ConnectionError(f"{self} does not speak HTTP. Check HTTPS_PROXY")
            if answer.status_code in (401, 407):
                raise ConnectionError(
                    f"{self} wants a login. Put a right one in HTTPS_PROXY, as user:password@"
                )
            if answer.status_code // 100 != 2:
                raise ConnectionError(
                    f"{self} answered {answer.status_code}. Allow it there, or use NO_PROXY"
                )
            on_failure.pop_all()
        return reader, writer


@dataclass(frozen=True)
class Upstream:
    # By `http`, `https` and `no`.
    _urls: Mapping[str, str] = field(repr=False)
    proxies: Mapping[str, Proxy]

    @classmethod
    def configured(cls) -> "Upstream":
        given = getproxies_environment()
        urls = {kind: url for kind in ("http", "https", "no") if (url := given.get(kind, "").strip())}
        proxies = {kind: Proxy.parse(f"{kind.upper()}_PROXY", urls[kind]) for kind in urls.keys() - {"no"}}
        return cls(urls, proxies)

    def proxy_for(self, scheme: str, host: str, port: int, addresses: Sequence[Address]) -> Proxy | None:
        """Returns None for a direct connection. The proxy's loopback is not the broker's, so that is one."""
        exempt = [entry.removeprefix("*.").strip("[]") for entry in self._exempt]
        is_exempt = "*" in exempt or proxy_bypass_environment(f"{host}:{port}", {"no": ",".join(exempt)})
        if is_exempt or any(address.is_loopback or is_in_a_range(address, exempt) for address in addresses):
            return None
        return self.proxies.get(scheme)

    @property
    def is_on_loopback(self) -> bool:
        return any(is_loopback(proxy.host) for proxy in self.proxies.values())

    @property
    def variables(self) -> dict[str, str]:
        """For a program with a network of its own. Some read only one case, and apt wants the scheme."""
        urls = {
            kind: url if kind == "no" or "://" in url else f"http://{url}" for kind, url in self._urls.items()
        }
        named = {f"{kind}_proxy": url for kind, url in urls.items()} if self.proxies else {}
        return named | {name.upper(): url for name, url in named.items()}

    @property
    def _exempt(self) -> list[str]:
        return self._urls.get("no", "").replace(",", " ").split()
