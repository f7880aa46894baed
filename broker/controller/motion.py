"""A resume that is under way, and how a step is finished after a stop that broke into it."""

from dataclasses import dataclass

from broker.auth.identity import Caller
from broker.program.target import Thread


@dataclass(frozen=True)
class Position:
    depth: int
    path: str
    line: int


@dataclass
class Motion:
    caller: Caller
    command: str
    thread: Thread
    repeats: int
    # Where a step began.
    origin: Position | None = None
    # An adapter forgets its step at any stop, even one that the broker passes over.
    was_broken: bool = False

    @property
    def is_step(self) -> bool:
        return self.command != "continue"

    async def position(self) -> Position | None:
        target = self.thread.target
        frames, depth = await target.driver.stack(target.asked_by(self.caller), self.thread.id, 0, 1)
        return Position(depth, frames[0].path, frames[0].line) if frames else None

    async def what_remains(self) -> str | None:
        """The request that brings the step nearer its end, or None if it is there."""
        here, origin = await self.position(), self.origin
        if here is None or origin is None:
            return "continue"
        if self.command == "stepOut":
            return "stepOut" if here.depth >= origin.depth else None
        if self.command == "next" and here.depth > origin.depth:
            return "stepOut"
        return self.command if here == origin else None
