"""Stock rdbg, which has none of the additions of image/adapter."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial

from broker.adapters.attaching import DISCONNECT, PathMappingDriver, dap_steps
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Binding, Place, Value, Verdict
from broker.dap.codec import Message
from broker.environments.toolchains import TOOLS_TOOLCHAIN
from broker.languages.base import AttachMethod, debug_server, dial
from broker.outbound.debug_server import DetachMessage
from broker.tasks import within

# With `nonstop`, rdbg would queue a `continue` that resumes from the first stop.
ARGUMENTS: Message = {"localfs": True, "nonstop": False}
_GREETING = dap_steps(("initialize", {"adapterID": "rdbg"}), ("attach", ARGUMENTS), first=100)
DETACH_MESSAGE = DetachMessage(dap_steps(DISCONNECT), _GREETING)
# Pause before detaching: a step that ended with no client would hold the program until the next attach.
_AMID_A_STEP = DetachMessage(
    (dap_steps(("pause", {}), first=1)[0]._replace(answer='"event":"stopped"'), *DETACH_MESSAGE.steps),
    _GREETING,
)

_STOP_SECONDS = 10
# rdbg truncates a long result, so the paths are read as the items of an array.
_LOADED = """[Dir.pwd, File.expand_path($0),
    *$LOADED_FEATURES.reject { |path| path.start_with?(RbConfig::CONFIG['rubylibprefix']) }.last(2000)]"""
_OWN = ("#class", "%self", "%ancestors")


class StockRdbg(PathMappingDriver):
    _first_stop: asyncio.Future[Message] | None = None

    def can_test(self, condition: str) -> bool:
        return False

    async def prepare(self, ask: Ask) -> None:
        """rdbg evaluates only in a frame, so the program is paused briefly."""
        self._first_stop = asyncio.get_running_loop().create_future()
        await super().begin(ask)
        await self.threads(ask)  # a program that awaited a debugger reports its stop before this reply
        if not self._first_stop.done():
            await ask("pause", {"threadId": 1})
        thread = (await within(_STOP_SECONDS, self._first_stop))["threadId"]
        top = (await self.stack(ask, thread, 0, 1))[0][0]
        listed = await self.evaluate(ask, top.id, _LOADED, _STOP_SECONDS)
        items, _ = await self.children(ask, listed, 0, listed.size or 0)
        cwd, *loaded = [(item.text or "").strip('"') for item in items]
        self.settle_root(loaded, cwd)

    async def begin(self, ask: Ask) -> None:
        await ask("continue", {"threadId": 1})

    def on_event(self, event: str, body: Message) -> None:
        if event == "stopped":
            self.remote.leave(DETACH_MESSAGE)
            if self._first_stop and not self._first_stop.done():
                self._first_stop.set_result(body)
        super().on_event(event, body)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        is_first = self._first_stop and self._first_stop.done() and self._first_stop.result() is stopped
        return "ignore" if is_first else await super().explain(ask, stopped)

    async def resume(self, ask: Ask, command: str, thread: int) -> None:
        if command != "continue":
            self.remote.leave(_AMID_A_STEP)
        await super().resume(ask, command, thread)

    async def set_function_breakpoints(self, ask: Ask, places: Sequence[Place]) -> list[Binding]:
        return [Binding(None, False, error="rdbg has none on functions; give a `line`") for _ in places]

    def value(self, described: Message) -> Value | None:
        """rdbg makes every value expandable, even a number, just to show its class."""
        name, text, kind = str(described["name"]), str(described["value"]), str(described.get("type"))
        if name in _OWN:
            return None
        if kind in ("Array", "Hash") or (text.startswith("#<") and int(described["namedVariables"]) > 1):
            return super().value(described)
        return Value(f"[{name}]" if name.isdecimal() else name, re.sub(r'\.\.\.("?)$', r"…\1", text), kind)

    async def evaluate(self, ask: Ask, frame: int, expression: str, timeout: float) -> Value:
        if expression.lstrip().startswith(","):
            raise AdapterRefused("That is a command of rdbg's. Give a Ruby expression.")
        return await super().evaluate(ask, frame, expression, timeout)

    def is_true(self, value: Value) -> bool:
        return value.text not in ("nil", "false")


ATTACH = {
    "address": AttachMethod(
        debug_server("rdbg"), StockRdbg, partial(dial, ARGUMENTS), TOOLS_TOOLCHAIN, DETACH_MESSAGE
    )
}
