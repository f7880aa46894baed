"""Stops at a panic before the deferred functions have run. Delve's own stop comes after them.

A panic is recovered only by a deferred function that calls `recover` itself. So at the start of
`runtime.gopanic`, the code of the goroutine's deferred functions tells whether it is sure to be fatal.
"""

import re
from contextlib import suppress

from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Pause, Verdict
from broker.dap.codec import Message
from broker.languages.go.delve import errors
from broker.languages.go.delve.goroutines import Goroutines
from broker.languages.go.delve.reader import DelveReader

# Examining a panic costs the program a few round trips.
_MOST_EXAMINED = 200
_MOST_DEFERRED = 50
_INSTRUCTIONS_READ, _LONGEST_FUNCTION = 200, 4000
# This function recovers from a test's panic only to report it, and then panics again.
_TEST_RUNNER = "testing.tRunner"
# A function ends with the code that grows its stack, or else is followed by padding or by nothing.
_END = re.compile(r"CALL runtime\.morestack|INT \$0x3|invalid instruction")
_DIRECT_CALL, _DIRECT_CALL_BYTES = 0xE8, 5
_WRAPPER = re.compile(r"[.·](deferwrap\d+|dwrap·\d+)$|-fm$")
_ENDS_STEP = (
    "the step ends at this panic, which may be recovered; Delve cannot step on to its `recover`, "
    "so go on with `until` or a breakpoint"
)
_LATE = 'deferred functions may have changed these values; `exceptions: "raised"` stops before they run'


class Panics:
    def __init__(self, reader: DelveReader, goroutines: Goroutines) -> None:
        self._reader, self._goroutines = reader, goroutines
        self._examined = 0
        # By a function's name and address, whether it may call `recover`.
        self._verdicts: dict[tuple[str, int], bool] = {}
        # Whether the last panic had no deferred functions of the program's to run.
        self._was_plain = False

    @property
    def is_spent(self) -> bool:
        return self._examined >= _MOST_EXAMINED and self._reader.setup.exceptions != "raised"

    async def begun(self, ask: Ask, thread: int, *, is_in_step: bool) -> Verdict:
        """At the start of runtime.gopanic."""
        frames = await self._goroutines.frames(ask, thread)
        hidden = await self._goroutines.above_program(ask, thread, frames)
        if hidden is None or frames[1].function.startswith(_TEST_RUNNER):
            return "pass"
        if self._reader.setup.exceptions == "raised":
            description = "panic raised"
        else:
            self._examined += 1
            deferred = await self._deferred(ask, frames[0].id)
            self._was_plain = deferred == [] and not self.is_spent
            if is_in_step and deferred and any(deferred):
                self._reader.host.note(_ENDS_STEP)
                description = "panic raised"
            # With no deferred functions, Delve's own stop is as good, and has the message from `Error`.
            elif not deferred or any(deferred):
                return "pass"
            else:
                description, self._reader.state.panicked = "uncaught panic", thread
        text = await errors.panic_message(self._reader, ask, frames[0].id, "e")
        return Pause(thread, "exception", description, f"panic: {text}", hidden_frames=hidden)

    async def ended(self, ask: Ask, thread: int, stopped: Message) -> Verdict:
        """Handle Delve's own stop for a panic or a fatal error."""
        is_panic = stopped.get("description") == "panic"
        if is_panic and thread == self._reader.state.panicked:
            return "pass"
        if is_panic and not self._was_plain and self._reader.setup.exceptions != "raised":
            self._reader.host.note(_LATE)
        return await errors.fatal(self._reader, self._goroutines, ask, thread, stopped)

    async def _deferred(self, ask: Ask, frame: int) -> list[bool] | None:
        """List whether each deferred function may recover, up to the first that may. None if unreadable."""
        found: list[bool] = []
        with suppress(AdapterRefused, ValueError):
            record = await self._word(ask, frame, "uintptr(runtime.curg._defer)")
            while record and len(found) < _MOST_DEFERRED and not any(found):
                fields = f'(*(*"runtime._defer")({record}))'
                name = (await self._reader.read(ask, frame, f"{fields}.fn")).text or ""
                closure = await self._word(ask, frame, f"*(*uintptr)(uintptr(&{fields}.fn))")
                if not closure:  # this record stands for the defers of a range-over-func loop's body
                    found.append(True)
                elif _TEST_RUNNER not in name:
                    address = await self._word(ask, frame, f"*(*uintptr)({closure})")
                    found.append(await self._may_recover(ask, name, address))
                record = await self._word(ask, frame, f"uintptr({fields}.link)")
            return found if any(found) or not record else None
        return None

    async def _word(self, ask: Ask, frame: int, expression: str) -> int:
        return int((await self._reader.read(ask, frame, f"uint64({expression})")).text or "")

    async def _may_recover(self, ask: Ask, name: str, address: int) -> bool:
        if (name, address) not in self._verdicts:
            calls = await self._calls(ask, address)
            verdict = calls is None or any(callee == "runtime.gorecover" for callee, _ in calls)
            # The compiler wraps a deferred call that has arguments, and `recover` works through the wrapper.
            for callee, target in calls if calls and _WRAPPER.search(name) else ():
                if not verdict and not callee.startswith("runtime."):
                    verdict = target is None or await self._may_recover(ask, callee, target)
            self._verdicts[name, address] = verdict
        return self._verdicts[name, address]

    async def _calls(self, ask: Ask, address: int) -> list[tuple[str, int | None]] | None:
        """List the name and address of each callee of a function, or None if its end is not found."""
        for count in (_INSTRUCTIONS_READ, _LONGEST_FUNCTION):
            calls: list[tuple[str, int | None]] = []
            for instruction in await self._reader.instructions(ask, hex(address), count):
                text = str(instruction["instruction"])
                if _END.match(text):
                    return calls
                if text.startswith("CALL "):
                    calls.append((text.removeprefix("CALL ").removesuffix("(SB)"), _target(instruction)))
        return None


def _target(call: Message) -> int | None:
    """Return a direct call's target, or None for an indirect call or on any machine but amd64."""
    code = bytes.fromhex(call["instructionBytes"])
    if len(code) != _DIRECT_CALL_BYTES or code[0] != _DIRECT_CALL:
        return None
    return int(call["address"], 16) + len(code) + int.from_bytes(code[1:], "little", signed=True)
