"""The breakpoints that Delve holds: the caller's, and the driver's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from broker.adapters.model import Ask, Binding, Place, StackFrame
from broker.dap.codec import Message

Purpose = Literal["caller", "entry", "panic", "failure"]

_NO_CODE = "no code was built for this line: it has no statement, or nothing calls its function"


@dataclass
class Point:
    purpose: Purpose
    place: Place
    id: int | None = None
    # The path and line that it is bound to.
    site: tuple[str, int] | None = None


@dataclass
class Points:
    # Breakpoints by file. Function breakpoints are under "".
    groups: dict[str, list[Point]] = field(default_factory=dict)
    # Expressions that call a function, which Delve's own conditions cannot.
    calling: set[str] = field(default_factory=set)
    is_muted: bool = False
    # By a function's name, where its breakpoint binds.
    sites: dict[str, tuple[str, int] | None] = field(default_factory=dict)

    def with_id(self, id: int | None) -> Point | None:
        return next((point for point in self._all() if id is not None and point.id == id), None)

    def with_purposes(self, *purposes: Purpose) -> list[Point]:
        return [point for point in self._all() if point.purpose in purposes]

    def at(self, frame: StackFrame) -> Point | None:
        return next((point for point in self._all() if point.site == (frame.path, frame.line)), None)

    def on_bound(self, described: Message) -> None:
        if point := self.with_id(described["id"]):
            _bind(point, described)

    async def place(self, ask: Ask, path: str | None, places: Sequence[Place]) -> list[Binding]:
        """Replace the caller's breakpoints in one file, or its function breakpoints if `path` is None."""
        points = [Point("caller", place) for place in places]
        self.groups[path or ""] = points + [
            point for point in self.groups.get(path or "", ()) if point.purpose != "caller"
        ]
        answers = (await self.send(ask, path))[: len(points)]
        has_unbound = any(point.site is None for point in points)
        # A breakpoint in a file that is not in the program may still bind in a child process.
        error = _NO_CODE if path and has_unbound and await _is_built_in(ask, path) else None
        return [
            Binding(point.id, True, point.site[1])
            if point.site
            else Binding(point.id, False, error=error if path else str(answer.get("message")))
            for point, answer in zip(points, answers, strict=True)
        ]

    async def add(self, ask: Ask, purpose: Purpose, place: Place) -> None:
        self.groups.setdefault(place.path or "", []).append(Point(purpose, place))
        await self.send(ask, place.path)

    async def add_for_all_processes(self, ask: Ask, purpose: Purpose, function: str) -> None:
        """Set a line breakpoint, since a function breakpoint applies only to the first process."""
        if function not in self.sites:
            await self.add(ask, purpose, Place(0, None, None, function))
            finder = self.groups[""][-1]
            await self.remove(ask, finder)
            self.sites[function] = finder.site
        if site := self.sites[function]:
            await self.add(ask, purpose, Place(0, *site, None))

    async def remove(self, ask: Ask, point: Point) -> None:
        self.groups[point.place.path or ""].remove(point)
        await self.send(ask, point.place.path)

    async def mute(self, ask: Ask, is_muted: bool) -> None:
        """Disable breakpoints for a function call, since one that hits a breakpoint is left half done."""
        if is_muted != self.is_muted:
            self.is_muted = is_muted
            for path in [path or None for path, points in self.groups.items() if points]:
                await self.send(ask, path)

    async def send(self, ask: Ask, path: str | None) -> list[Message]:
        points = list(self.groups.get(path or "", ()))
        wanted = {"breakpoints": [self._described(point.place) for point in points]}
        if path is None:
            answer = await ask("setFunctionBreakpoints", wanted)
        else:
            answer = await ask("setBreakpoints", {"source": {"path": path}, **wanted})
        answers: list[Message] = answer["breakpoints"]
        for point, described in zip(points, answers, strict=True):
            _bind(point, described)
        return answers

    def _described(self, place: Place) -> Message:
        where: Message = {"line": place.line} if place.line else {"name": place.function}
        if self.is_muted:
            return where | {"condition": "false"}
        is_testable = place.condition and place.condition not in self.calling
        return where | {"condition": place.condition} if is_testable else where

    def _all(self) -> list[Point]:
        return [point for group in self.groups.values() for point in group]


def _bind(point: Point, described: Message) -> None:
    point.id = None if described.get("id") is None else int(described["id"])
    if described.get("verified") and "source" in described:
        point.site = str(described["source"]["path"]), int(described["line"])


async def _is_built_in(ask: Ask, path: str) -> bool:
    listed = await ask("evaluate", {"expression": f"dlv sources ^{re.escape(path)}$", "context": "repl"})
    return bool(listed["result"].strip())
