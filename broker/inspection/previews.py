"""One-line previews of lists, maps and objects, composed from their children for adapters that give none."""

import re
import time
from collections.abc import Callable
from dataclasses import replace

from broker.adapters.driver import Driver
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Page, Value
from broker.redaction.redactor import CUT

_ROOM = 200
_DEPTH = 3
_CHILDREN = 20
_LONGEST_NESTED = 60
_LONGEST_TYPE = 40
_REQUESTS_FOR_ONE = 8
_REQUESTS_IN_ALL = 200
# With this limit, a slow adapter shortens a report instead of delaying it.
_SECONDS_IN_ALL = 3


def join(parent: str, child: str) -> str:
    return parent + child if not parent or child.startswith("[") else f"{parent}.{child}"


class Previews:
    def __init__(self, driver: Driver, ask: Ask, notice: Callable[[str, str], None]) -> None:
        """`notice` is called with the path and text of each value that goes into a preview."""
        self._driver = driver
        self._ask = ask
        self._notice = notice
        self._pages: dict[int, Page] = {}
        self._left_for_one = 0
        self._seconds = 0.0

    async def complete(self, path: str, value: Value) -> Value:
        """Returns the value with its text and size filled in."""
        if value.text is not None:
            return value
        self._left_for_one = _REQUESTS_FOR_ONE
        text = await self._text(path, value, _ROOM, ())
        page = self._pages.get(value.reference)
        return replace(value, text=text, size=page[1] if page else value.size)

    def forget(self) -> None:
        """Clears the cached children. Call it when code runs, since that may change any value."""
        self._pages.clear()

    async def _text(self, path: str, value: Value, room: int, ancestors: tuple[str | None, ...]) -> str:
        if value.text is not None:
            self._notice(path, value.text)
            return _clipped(value.text, max(room, _LONGEST_NESTED))
        if value.identity and value.identity in ancestors:
            return "<cycle>"
        page = await self._page(value) if len(ancestors) < _DEPTH and room > 0 else None
        children, total = page or ([], None)
        is_keyed = bool(children) and children[0].name.startswith("[")
        is_list = value.is_indexed if not children else is_keyed and children[0].name == "[0]"
        is_list = is_list and all(child.name == f"[{index}]" for index, child in enumerate(children))
        # JavaScript shows a plain object like a map.
        is_record = value.type == "Object"
        parts: list[str] = []
        for child in children:
            if room <= 0:
                break
            name = child.name[1:-1] if child.name.startswith("[") else child.name
            label = "" if is_list else f"{name}: " if is_keyed or is_record else f"{name}="
            inside = (*ancestors, value.identity)
            parts.append(
                label[-_LONGEST_NESTED:] + await self._text(join(path, child.name), child, room, inside)
            )
            room -= len(parts[-1]) + 2
        is_cut = len(parts) != total
        listed = ", ".join(parts + ([CUT] if is_cut else []))
        if not (is_list or is_keyed or is_record):
            return f"{_short(value.type or '')}({listed})"
        size = total or value.size
        return (f"[{listed}]" if is_list else f"{{{listed}}}") + (
            f" ({size} items)" if is_cut and size else ""
        )

    async def _page(self, value: Value) -> Page | None:
        if not value.reference:
            return [], 0
        if value.children is not None:
            self._pages.setdefault(value.reference, (list(value.children), len(value.children)))
        is_spent = len(self._pages) >= _REQUESTS_IN_ALL or self._seconds > _SECONDS_IN_ALL
        if value.reference not in self._pages and self._left_for_one > 0 and not is_spent:
            self._left_for_one -= 1
            began = time.monotonic()
            try:
                self._pages[value.reference] = await self._driver.children(self._ask, value, 0, _CHILDREN)
            except AdapterRefused:
                return None
            finally:
                self._seconds += time.monotonic() - began
        return self._pages.get(value.reference)


def _clipped(text: str, room: int) -> str:
    closing = text[0] if text[:1] in ("'", '"') else ""
    return text if len(text) <= room else text[:room] + CUT + closing


def _short(type: str) -> str:
    """Returns the type without its namespace, and without its parameters if they are long."""
    name = re.sub(r"(?:[\w/-]+(?:::|\.|\\))+(?=\w)", "", type)
    return name if len(name) <= _LONGEST_TYPE else name.partition("<")[0][:_LONGEST_TYPE]
