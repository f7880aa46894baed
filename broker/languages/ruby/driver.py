"""rdbg's engine, inside the program itself, with the additions in image/adapter."""

import re

from broker.adapters.base import Adapter
from broker.adapters.model import Ask, Value
from broker.adapters.paged import PAGED_REQUESTS, PagedDriver


class Rdbg(PagedDriver):
    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        """A reply's path, such as `cart.@items`, is not valid Ruby and must be translated."""
        *owners, last = re.split(r"\.(?=@\w)", path)
        if not owners:
            return await super().assign(ask, frame, path, value, timeout)
        owner = owners[0] + "".join(f".instance_eval {{ {owner} }}" for owner in owners[1:])
        code = f"{owner}.instance_exec(({value}\n)) {{ |new_value| {last} = new_value }}"
        return await self.evaluate(ask, frame, code, timeout)

    def is_true(self, value: Value) -> bool:
        return value.text not in ("nil", "false")


RDBG = Adapter(name="rdbg", driver=Rdbg, transport="connects", requests=PAGED_REQUESTS, records_itself=True)
