"""Finds a request's client address, and checks its Host and Origin."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from broker.api.refusals import HttpRefusal
from broker.settings import Settings
from broker.settings.access import is_loopback

Address = IPv4Address | IPv6Address


class Peers:
    def __init__(self, settings: Settings) -> None:
        self._allowed = {_hostname(host) or host for host in settings.allowed_hosts}
        self._proxies = settings.trusted_proxies
        self._is_sandbox = settings.is_sandbox_address
        self._needs_https = (settings.public_url or "").startswith("https:")

    def client(self, scope: Scope, headers: Headers) -> Address | None:
        """Each proxy appends its peer to X-Forwarded-For, so read from the end, past trusted proxies."""
        address = _peer(scope)
        if self._is_proxy(address):
            for hop in reversed(_listed(headers, "x-forwarded-for")):
                if (earlier := _address(hop)) is None:
                    break
                if not self._is_proxy(address := earlier):
                    break
        return address

    def check_peer(self, scope: Scope) -> None:
        if (peer := _peer(scope)) and self._is_sandbox(peer):
            raise HttpRefusal(
                403, "sandbox_peer", "Addresses in BROKER_SANDBOX_SUBNET may not call the broker."
            )

    def check_target(self, scope: Scope, headers: Headers) -> None:
        """A web page can make a browser call loopback, but it cannot hide where it came from."""
        claims = {"Host": headers.getlist("host") or [""], "Origin": headers.getlist("origin")}
        if self._is_proxy(_peer(scope)):
            claims["Host"] += _listed(headers, "x-forwarded-host")
            if self._needs_https and _listed(headers, "x-forwarded-proto")[:1] in (["http"], ["ws"]):
                raise HttpRefusal(
                    403,
                    "plain_http",
                    "This reached the proxy without TLS. Use https://, and replace its token.",
                )
        for header, values in claims.items():
            for name in map(_hostname, values):
                if name is None or not (name in self._allowed or is_loopback(name)):
                    raise HttpRefusal(
                        403,
                        f"foreign_{header.lower()}",
                        f"This {header} is not allowed. If it is yours, add it to BROKER_ALLOWED_HOSTS.",
                    )

    def is_secure(self, scope: Scope, headers: Headers) -> bool:
        """Whether the client's own connection has TLS."""
        if self._is_proxy(_peer(scope)) and (stated := _listed(headers, "x-forwarded-proto")):
            return stated[0] == "https"
        host = _hostname(headers.get("host", ""))
        return scope["scheme"] == "https" or (self._needs_https and not is_loopback(host or ""))

    def _is_proxy(self, address: Address | None) -> bool:
        return address is not None and any(address in proxy for proxy in self._proxies)


def network_of(address: Address | None) -> str:
    """Return the addresses that one machine may send from, which for IPv6 is a whole /64."""
    if isinstance(address, IPv6Address):
        return str(IPv6Network((int(address), 64), strict=False))
    return str(address)


def _peer(scope: Scope) -> Address | None:
    return _address(scope["client"][0]) if scope.get("client") else None


def _listed(headers: Headers, name: str) -> list[str]:
    return [part.strip().lower() for line in headers.getlist(name) for part in line.split(",")]


def _address(text: str) -> Address | None:
    return _parse_address(text) if len(text) < 100 else None


@lru_cache(1024)
def _parse_address(text: str) -> Address | None:
    """Some proxies add the port."""
    for candidate in (text, _hostname(text)):
        try:
            address = ip_address(candidate or "")
        except ValueError:
            continue
        return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
    return None


def _hostname(authority_or_url: str) -> str | None:
    try:
        parts = urlsplit(authority_or_url if "://" in authority_or_url else f"//{authority_or_url}")
        return None if parts.username is not None else parts.hostname
    except ValueError:
        return None
