"""Finds the items of the standard collections in their fields."""

from collections.abc import Mapping
from dataclasses import dataclass

from broker.adapters.model import Ask
from broker.dap.codec import Message

# For each collection type, the number of leading members that locate its items.
FIELD_COUNTS = {
    f"System.Collections.Generic.{name}": count
    for name, count in {"List`1": 2, "Stack`1": 2, "Queue`1": 4, "Dictionary`2": 6, "HashSet`1": 6}.items()
}
_SLOTS_AT_ONCE = 200


async def members(ask: Ask, reference: int, start: int, count: int) -> list[Message]:
    """netcoredbg pages an object's members as it does an array's, and reads only those asked for."""
    answer = await ask("variables", {"variablesReference": reference, "start": start, "count": count})
    return list(answer["variables"])


@dataclass(frozen=True)
class Array:
    reference: int
    size: int

    async def page(self, ask: Ask, start: int, count: int) -> list[Message]:
        return await members(ask, self.reference, start, count)


@dataclass(frozen=True)
class Stack(Array):
    """The items are listed top first, as .NET enumerates them."""

    async def page(self, ask: Ask, start: int, count: int) -> list[Message]:
        return _numbered((await members(ask, self.reference, self.size - start - count, count))[::-1], start)


@dataclass(frozen=True)
class Ring(Array):
    head: int
    capacity: int

    async def page(self, ask: Ask, start: int, count: int) -> list[Message]:
        found = await members(ask, self.reference, (self.head + start) % self.capacity, count)
        if len(found) < count:
            found += await members(ask, self.reference, 0, count - len(found))
        return _numbered(found, start)


@dataclass(frozen=True)
class Table(Array):
    """An array of entries, among which removed ones leave holes."""

    holes: int
    has_keys: bool

    async def page(self, ask: Ask, start: int, count: int) -> list[Message]:
        at, skipped = (0, start) if self.holes else (start, 0)
        found: list[Message] = []
        while (missing := skipped + count - len(found)) > 0 and at < self.size + self.holes:
            wanted = min(missing, _SLOTS_AT_ONCE, self.size + self.holes - at)
            for slot in await members(ask, self.reference, at, wanted):
                entry = by_name(await members(ask, slot["variablesReference"], 0, 4))
                if int(entry["next"]["value"]) >= -1:
                    found.append({**entry["value"], "key": entry.get("key")})
            at += wanted
        return _numbered(found[skipped:], start)


def by_name(fields: list[Message]) -> dict[str, Message]:
    return {member["name"].lstrip("_").lower(): member for member in fields}


def find_items(type: str, fields: Mapping[str, Message]) -> Array:
    """Raises LookupError if this runtime lays the type out in another way."""

    def number(name: str) -> int:
        return int(fields[name]["value"])

    if "entries" in fields:
        holes = number("freecount")
        return Table(fields["entries"]["variablesReference"], number("count") - holes, holes, "`2" in type)
    if "items" in fields:
        return Array(fields["items"]["variablesReference"], number("size"))
    array = fields["array"]
    if "head" in fields:
        return Ring(
            array["variablesReference"], number("size"), number("head"), array.get("namedVariables", 0)
        )
    return Stack(array["variablesReference"], number("size"))


def _numbered(items: list[Message], start: int) -> list[Message]:
    return [{**item, "name": f"[{index}]"} for index, item in enumerate(items, start)]
