"""The link over a network of two: the broker's container and one sandbox."""

import asyncio
import itertools
import random
import time
from collections.abc import Mapping
from functools import partial
from ipaddress import IPv4Network
from typing import Any

from broker.errors import LimitExceeded, Unavailable
from broker.link.client import Channel
from broker.sandboxes.docker.engine import Engine, EngineRefusal
from broker.sandboxes.layout import LINK_PORT
from broker.tasks import within

_SUBNET_SIZE = 8
_MOST_TRIES = 64
_BOOT_SECONDS = 60


class Networks:
    def __init__(self, engine: Engine, pool: IPv4Network, broker: str) -> None:
        self._engine = engine
        self._pool = pool
        self._broker = broker
        self._slots = pool.num_addresses // _SUBNET_SIZE
        self._next = itertools.count(random.randrange(self._slots))
        # The engine renames interfaces as it adds them to a container, and two at once can collide.
        self._joining = asyncio.Lock()

    async def create(self, name: str, labels: Mapping[str, str]) -> None:
        for tries in range(min(self._slots, _MOST_TRIES)):
            # Jump elsewhere, since the subnets next to one in use are often in use too.
            if tries > 1 and self._slots > _MOST_TRIES:
                self._next = itertools.count(random.randrange(self._slots))
            first = self._pool[next(self._next) % self._slots * _SUBNET_SIZE]
            try:
                await self._engine.call(partial(_create, name=name, subnet=f"{first}/29", labels=labels))
            except EngineRefusal as refusal:
                if "overlap" not in str(refusal):
                    raise
            else:
                await self._connect(name)
                return
        raise LimitExceeded(
            f"No subnet is free in {self._pool}. Set BROKER_SANDBOX_SUBNET to an unused range."
        )

    async def join(self, name: str) -> None:
        """Joins a sandbox's network, since a recreated broker container is on none of the old one's."""
        if self._broker not in (await self._engine.call(lambda api: api.inspect_network(name)))["Containers"]:
            await self._connect(name)

    async def _connect(self, name: str) -> None:
        async with self._joining:
            await self._engine.call(lambda api: api.connect_container_to_network(self._broker, name))

    async def dial(self, name: str) -> Channel:
        deadline = time.monotonic() + _BOOT_SECONDS
        while time.monotonic() < deadline:
            # Asked before every try: a dead sandbox's address may be someone else's by now.
            container = await self._engine.call_if_present(lambda api: api.inspect_container(name))
            if not container or not container["State"]["Running"]:
                raise Unavailable("The sandbox's container ended as it started. Run `debug-broker doctor`.")
            address = container["NetworkSettings"]["Networks"][name]["IPAddress"]
            try:
                return Channel.over(*await within(2, asyncio.open_connection(address, LINK_PORT)))
            except OSError:
                await asyncio.sleep(0.01)
        raise Unavailable(
            f"The sandbox did not answer on its network in {_BOOT_SECONDS} s. "
            "If a firewall is in the way, set BROKER_SANDBOX_LINK=attach."
        )


def _create(api: Any, name: str, subnet: str, labels: Mapping[str, str]) -> None:
    api.create_network(
        name,
        driver="bridge",
        internal=True,
        # Even an internal network gives the host an address on its bridge, unless told not to.
        options={"com.docker.network.bridge.inhibit_ipv4": "true"},
        ipam={"Driver": "default", "Config": [{"Subnet": subnet}]},
        labels=dict(labels),
    )
