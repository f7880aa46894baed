"""Where a halted program's goroutines are."""

from contextlib import suppress

from broker.adapters.driver import FRAMES_SEARCHED, PROMPT_SECONDS
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, StackFrame
from broker.dap.codec import Message
from broker.languages.go.delve.points import Point
from broker.languages.go.delve.reader import DelveReader

_GOROUTINES_SEARCHED = 50
# The breakpoint instruction: the low byte of a word on amd64, and the whole word on arm64.
_TRAP_AMD64, _TRAP_ARM64 = 0xCC, 0xD4200000


class Goroutines:
    def __init__(self, reader: DelveReader) -> None:
        self._reader = reader
        # The path prefix of the standard library.
        self._root: str | None = None

    async def listed(self, ask: Ask) -> dict[int, bool]:
        """Map each goroutine to whether it is running on an OS thread."""
        threads = (await ask("threads", {}, PROMPT_SECONDS))["threads"]
        return {int(thread["id"]): "(Thread " in thread["name"] for thread in threads}

    async def frames(self, ask: Ask, goroutine: int) -> list[StackFrame]:
        return (await self._reader.stack(ask, goroutine, 0, FRAMES_SEARCHED))[0]

    async def best_goroutine(self, ask: Ask, preferred: int) -> int:
        """Prefer a goroutine in the project's code. An idle program halts in the scheduler, outside any."""
        listed = await self.listed(ask)
        candidates = sorted(listed, key=lambda item: (item != preferred, not listed[item]))
        for candidate in candidates[:_GOROUTINES_SEARCHED]:
            if await self._reader.frames_above_own_code(ask, candidate) is not None:
                return candidate
        return next(iter(candidates), preferred)

    async def is_blocked(self, ask: Ask, goroutine: int) -> bool:
        with suppress(AdapterRefused):
            return (await self.frames(ask, goroutine))[0].function == "runtime.gopark"
        return True

    async def at_breakpoints(self, ask: Ask, besides: int) -> list[tuple[int, Point]]:
        found = []
        for goroutine, is_running in (await self.listed(ask)).items():
            if is_running and goroutine != besides:
                for top in (await ask("stackTrace", {"threadId": goroutine, "levels": 1}))["stackFrames"]:
                    point = self._reader.points.at(self._reader.frame(top))
                    if point and await self._is_trapped(ask, top):
                        found.append((goroutine, point))
        return found

    async def _is_trapped(self, ask: Ask, top: Message) -> bool:
        """Whether the frame is at the breakpoint instruction, and not further along its line."""
        word = await self._reader.read(ask, top["id"], f"*(*uint32)({top['instructionPointerReference']})")
        code = int(word.text or 0)
        return code & 0xFF == _TRAP_AMD64 or code == _TRAP_ARM64

    async def above_program(
        self, ask: Ask, goroutine: int, frames: list[StackFrame] | None = None
    ) -> int | None:
        """How many frames on top are the standard library's. None if all are."""
        frames = frames or await self.frames(ask, goroutine)
        if self._root is None:
            # Every goroutine begins in the runtime.
            _, depth = await self._reader.stack(ask, goroutine, 0, 1)
            for frame in frames + (await self._reader.stack(ask, goroutine, depth - 1, 1))[0]:
                if frame.function.startswith("runtime."):
                    self._root = frame.path.rpartition("runtime/")[0]
        return next((index for index, frame in enumerate(frames) if not self._is_standard(frame.path)), None)

    def _is_standard(self, path: str) -> bool:
        if path == "?" or path.endswith("_testmain.go"):  # generated
            return True
        if self._root:
            return path.startswith(self._root)
        # With -trimpath, standard library paths are relative and, unlike other modules', have no domain.
        return not path.startswith("/") and "." not in path.partition("/")[0]
