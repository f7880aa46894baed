"""Xdebug, behind the bridge in `broker.languages.php.dbgp`."""

import re

from broker.adapters.base import Adapter
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Value
from broker.adapters.paged import PAGED_REQUESTS, PagedDriver

_FALSE = {"false", "null", "0", "0.0", "-0.0", '""', '"0"', "[]"}
_KEY_OR_DOT = re.compile(r"""(\[(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\])|\.(?=[^\W\d])""")


class Xdebug(PagedDriver):
    # Xdebug returns only the whole stack, which takes seconds after an overflow.
    stack_seconds = 40

    async def pause(self, ask: Ask, thread: int | None) -> None:
        try:
            await super().pause(ask, thread)
        except AdapterRefused as refusal:
            self.host.note(str(refusal))

    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        """Translate a reply's path, such as `order.items[0]`, to PHP's `$order->items[0]`."""
        target = _KEY_OR_DOT.sub(lambda found: found[1] or "->", path.strip())
        return await super().assign(ask, frame, target if "$" in target else f"${target}", value, timeout)

    def is_true(self, value: Value) -> bool:
        return value.text not in _FALSE


XDEBUG = Adapter(
    name="xdebug", driver=Xdebug, transport="connects", requests=PAGED_REQUESTS, records_itself=True
)
