"""Which addresses an install or a clone may connect to."""

import asyncio
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from broker.errors import Forbidden
from broker.settings import Settings

Address = IPv4Address | IPv6Address

_WEB_PORTS = {"http": 80, "https": 443}
_SSH_PORT = 22
# Cloud metadata services that are not link-local.
_METADATA = {
    ip_address(address) for address in ("100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fd20:ce::254")
}
_NAT64 = ip_network("64:ff9b::/96")


class Policy:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        mirrors = map(urlsplit, settings.mirrors.values())
        self._named = [
            *(network.lower() for network in settings.outbound_private),
            *(f"{mirror.hostname}:{mirror.port or _WEB_PORTS[mirror.scheme]}" for mirror in mirrors),
        ]

    def check_destination(self, host: str, port: int, *, is_ssh: bool = False) -> None:
        """Call this before the DNS lookup, since a query can leak data too."""
        if f"{host}:{port}" in self._named:
            return
        if port not in _WEB_PORTS.values() and not (is_ssh and port == _SSH_PORT):
            usual = "22, 80 or 443" if is_ssh else "80 or 443"
            raise Forbidden(f"port {port} is not {usual}, and BROKER_OUTBOUND_PRIVATE does not name it")
        if self._settings.outbound_hosts and not _matches(host, self._settings.outbound_hosts):
            raise Forbidden("BROKER_OUTBOUND_HOSTS does not name it")

    def check_unresolved(self, host: str, port: int) -> None:
        """Only the network's proxy knows this name's address, which may be a private one."""
        is_named = f"{host}:{port}" in self._named or _matches(
            host, [*self._named, *self._settings.outbound_hosts]
        )
        if not (is_named or self._settings.is_personal):
            raise Forbidden(
                "its address cannot be looked up and checked, and BROKER_OUTBOUND_HOSTS does not name it"
            )

    def check_address(self, host: str, port: int, address: Address) -> None:
        address = check_never_allowed(self._settings, address)
        if f"{host}:{port}" in self._named:
            return
        if address.is_loopback:
            raise Forbidden("it is the broker's own loopback, and BROKER_OUTBOUND_PRIVATE does not name it")
        is_in_cluster = any(address in span for span in self._settings.kubernetes_cluster_ranges)
        is_public = address.is_global and not is_in_cluster
        is_named = is_in_a_range(address, self._named) or _matches(host, self._named)
        if not (is_public or self._settings.is_personal or is_named):
            raise Forbidden("it is a private address, and BROKER_OUTBOUND_PRIVATE does not name it")


async def resolve(host: str, port: int) -> list[Address]:
    """IPv4 comes first. Check these addresses and dial them, since a second lookup could give others."""
    answers = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return sorted({ip_address(answer[4][0]) for answer in answers}, key=lambda address: address.version)


def is_in_a_range(address: Address | str, entries: Sequence[str]) -> bool:
    """Entries that are not addresses or CIDR ranges are skipped, and a host name is in none."""
    for entry in entries:
        with suppress(ValueError):
            if ip_address(address) in ip_network(entry, strict=False):
                return True
    return False


def check_never_allowed(settings: Settings, address: Address) -> Address:
    """Refuses addresses that no setting can allow. Returns the address, or the IPv4 one that it embeds."""
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or inner or address
    if address.is_link_local or address.is_multicast or address in _METADATA:
        raise Forbidden("it is a link-local or metadata address")
    if address.is_unspecified or settings.is_sandbox_address(address):
        raise Forbidden("it is an address of the broker or of a sandbox")
    if str(address) == os.environ.get("KUBERNETES_SERVICE_HOST"):
        raise Forbidden("it is the cluster's API server")
    return address


def _matches(host: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(host, pattern.lower()) for pattern in patterns)
