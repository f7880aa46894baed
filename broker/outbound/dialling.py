"""Connects to what the policy allows: directly, or through the network's own proxy."""

import asyncio
import ssl
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from broker.errors import Forbidden, InvalidRequest
from broker.outbound.certificates import client_context
from broker.outbound.policy import Address, Policy, resolve
from broker.outbound.upstream import Proxy, Remote, Upstream
from broker.settings import Settings
from broker.tasks import within

_ONE_ADDRESS_SECONDS = 5


@dataclass(frozen=True)
class Route:
    host: str
    port: int
    addresses: list[Address]
    proxy: Proxy | None


class Dialler:
    def __init__(self, settings: Settings) -> None:
        self._policy = Policy(settings)
        self._ca_file = settings.ca_file

    @cached_property
    def _trust(self) -> ssl.SSLContext | None:
        is_tls = any(proxy.is_tls for proxy in self._upstream.proxies.values())
        return client_context(self._ca_file) if is_tls else None

    @cached_property
    def _upstream(self) -> Upstream:
        """Read at the first connection, so that a proxy which cannot work stops nothing else."""
        try:
            return Upstream.configured()
        except InvalidRequest as error:
            raise Forbidden(str(error).removesuffix(".")) from None

    async def route(self, scheme: str, host: str, port: int) -> Route:
        """Refuses what the policy does not allow. `scheme` is http, https or ssh."""
        self._policy.check_destination(host, port, is_ssh=scheme == "ssh")
        scheme = "http" if scheme == "http" else "https"
        try:
            addresses = await resolve(host, port)
        except OSError:
            # Behind a proxy, outside names often resolve only there.
            if not self._upstream.proxy_for(scheme, host, port, []):
                raise
            self._policy.check_unresolved(host, port)
            addresses = []
        for address in addresses:
            self._policy.check_address(host, port, address)
        return Route(host, port, addresses, self._upstream.proxy_for(scheme, host, port, addresses))

    async def connect(self, route: Route, *, is_request: bool = False) -> Remote:
        """With `is_request` and a proxy, the connection is to the proxy, which is sent a plain request."""
        if route.proxy and is_request:
            return await route.proxy.open(self._trust)
        if route.proxy:
            return await route.proxy.tunnel(route.host, route.port, self._trust)
        *first, last = route.addresses
        for address in first:
            with suppress(OSError):
                return await within(_ONE_ADDRESS_SECONDS, asyncio.open_connection(str(address), route.port))
        return await asyncio.open_connection(str(last), route.port)
