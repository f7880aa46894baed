"""Which debug servers `attach` may dial."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from broker.errors import Forbidden, InvalidRequest, NotFound
from broker.outbound.policy import check_never_allowed, is_in_a_range, resolve
from broker.settings import Settings

_ADDRESS = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_][a-z0-9_.-]{0,252})):([0-9]{1,5})")


@dataclass(frozen=True)
class Server:
    """A debug server that the allowlist permits."""

    name: str
    # It is dialled by the addresses that were checked, so that a second look-up cannot change them.
    addresses: tuple[str, ...]
    port: int


async def allowed_server(settings: Settings, workspace: str, given: str) -> Server:
    if not settings.attach_addresses:
        raise Forbidden(
            "This broker attaches to no address. Its operator can list some in BROKER_ATTACH_ADDRESSES."
        )
    found = _ADDRESS.fullmatch(given.lower())
    if not found or not 0 < int(found[3]) < 65536:
        raise InvalidRequest("`address` is of the form host:port, such as localhost:5678 or [::1]:5678.")
    host, port = (found[1] or found[2]).rstrip("."), int(found[3])
    patterns = _hosts(settings, workspace, port)
    # This is checked before the DNS lookup, since a query can leak data too.
    is_named = host in patterns or is_in_a_range(host, patterns)
    if not is_named and not any(fnmatchcase(host, pattern) for pattern in patterns):
        listed = f" At that port it lists {', '.join(patterns)}." if patterns else ""
        raise Forbidden(
            f"BROKER_ATTACH_ADDRESSES does not list {given} for the workspace {workspace}.{listed}"
        )
    try:
        addresses = await resolve(host, port)
    except (OSError, UnicodeError) as error:
        raise NotFound(
            f"The broker cannot resolve {host}: {error}. Check the name, or give an address."
        ) from None
    for address in addresses:
        try:
            if check_never_allowed(settings, address).is_loopback and not is_named:
                raise Forbidden("it is the broker's own loopback, which a wildcard does not open")
        except Forbidden as refusal:
            raise Forbidden(f"{given} is refused despite BROKER_ATTACH_ADDRESSES: {refusal}.") from None
    return Server(given, tuple(map(str, addresses)), port)


def _hosts(settings: Settings, workspace: str, port: int) -> list[str]:
    """Returns the hosts of the allowlist's entries for this workspace and port."""
    hosts = []
    for entry in settings.attach_addresses:
        only_for, _, address = entry.rpartition("=")
        host, _, ports = address.rpartition(":")
        first, _, last = ports.partition("-")
        if only_for in ("", workspace) and int(first) <= port <= int(last or first):
            hosts.append(host.strip("[]").lower())
    return hosts
