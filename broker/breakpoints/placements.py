"""The session's breakpoints as one adapter connection holds them."""

import re
from dataclasses import dataclass, field, replace

from broker.adapters.driver import Driver
from broker.adapters.model import Ask, Binding, Pause, Place, StackFrame
from broker.breakpoints.table import Breakpoint, Breakpoints, Group
from broker.redaction.names import Hint, path_hint
from broker.sources import Sources

_MOST_EARLY_BINDINGS = 1000
_UNANSWERED = Binding(None, False)


@dataclass
class _Placed:
    group: Group
    place: Place
    # An adapter takes one breakpoint for a line, where a caller may have several.
    numbers: list[int]
    binding: Binding = _UNANSWERED


@dataclass
class PlacedBreakpoints:
    all: list[_Placed] = field(default_factory=list)
    # The numbers of the breakpoints whose conditions the adapter tests.
    handed_over: set[int] = field(default_factory=set)


class Placements:
    def __init__(
        self, driver: Driver, breakpoints: Breakpoints, sources: Sources, placed: PlacedBreakpoints
    ) -> None:
        self._driver = driver
        self._breakpoints = breakpoints
        self._sources = sources
        self._placed = placed
        self.handed_over = placed.handed_over
        # An event about a breakpoint can overtake the response that names it.
        self._early: dict[int, Binding] = {}

    def out_of_date(self) -> set[Group]:
        """Returns the groups that a recovered run must resend, since they changed or were unanswered."""

        def is_current(group: Group) -> bool:
            in_group = [placed for placed in self._placed.all if placed.group == group]
            held = sorted(number for placed in in_group for number in placed.numbers)
            wanted = sorted(point.number for point in self._breakpoints.in_group(group))
            return held == wanted and all(placed.binding != _UNANSWERED for placed in in_group)

        groups = {placed.group for placed in self._placed.all} | self._breakpoints.groups()
        return {group for group in groups if not is_current(group)}

    async def send(self, ask: Ask, group: Group) -> None:
        placed = await self._gather(group)
        # The new breakpoints are registered before the response, since the program may hit one first.
        others = [earlier for earlier in self._placed.all if earlier.group != group]
        self._placed.all = placed + self._placed.all
        places = [entry.place for entry in placed]
        try:
            if group is None:
                bindings = await self._driver.set_function_breakpoints(ask, places)
            else:
                bindings = await self._driver.set_breakpoints(ask, self._sources.in_sandbox(group), places)
        finally:
            self._placed.all = others + placed
        points = {point.number: point for point in self._breakpoints.in_group(group)}
        for entry, binding in zip(placed, bindings, strict=False):
            latest = self._early.pop(binding.id, binding) if binding.id is not None else binding
            self._bind(entry, latest, [points[number] for number in entry.numbers if number in points])

    def on_bound(self, binding: Binding) -> None:
        known = [placed for placed in self._placed.all if placed.binding.id == binding.id]
        for placed in known if binding.id is not None else ():
            self._bind(placed, binding, self._breakpoints.with_numbers(placed.numbers))
        if not known and binding.id is not None and len(self._early) < _MOST_EARLY_BINDINGS:
            self._early[binding.id] = binding

    def hit(self, pause: Pause, top: StackFrame) -> list[Breakpoint]:
        """Returns the breakpoints that were hit, from the adapter's ids or else from the location."""
        named = [placed for placed in self._placed.all if placed.binding.id in pause.breakpoints]
        here = [
            placed
            for placed in self._placed.all
            if placed.place.path == top.path and top.line == (placed.binding.line or placed.place.line)
        ]
        # If the adapter gave two breakpoints the same id, the location decides between them.
        ids_here = {placed.binding.id for placed in here}
        named = [placed for placed in named if placed.binding.id not in ids_here]
        entered = [
            placed
            for placed in self._placed.all
            if placed.group is None
            and pause.reason == "breakpoint"
            and _last_name(placed.place.function or "") in _names(top.function)
        ]
        numbers = {number for placed in named + here or entered for number in placed.numbers}
        return self._breakpoints.with_numbers(numbers)

    def is_alone(self, point: Breakpoint) -> bool:
        return any(placed.numbers == [point.number] for placed in self._placed.all)

    async def _gather(self, group: Group) -> list[_Placed]:
        by_place: dict[object, _Placed] = {}
        points = {point.number: point for point in self._breakpoints.in_group(group)}
        for point in points.values():
            spec, file, statement = point.spec, group or point.spec.file, None
            path, log = file and self._sources.in_sandbox(file), spec.log and with_secrets_named(spec.log)
            place = Place(point.number, path, None, spec.function, spec.condition, spec.hit_count, log)
            if group and point.line:
                point.source = await self._sources.read(group)
                place = replace(place, line=point.line, function=None)
                statement = point.source.next_code(point.line, self._sources.comments)
            place = self._driver.simplify(place, statement)
            key = place.number or place.line or place.function
            by_place.setdefault(key, _Placed(group, place, [])).numbers.append(point.number)
        for placed in by_place.values():
            if len(placed.numbers) > 1:
                self.handed_over.difference_update(placed.numbers)
            elif placed.numbers[0] in self.handed_over:
                placed.place = replace(placed.place, condition=points[placed.numbers[0]].spec.condition)
        return list(by_place.values())

    def _bind(self, placed: _Placed, binding: Binding, points: list[Breakpoint]) -> None:
        line = (binding.line or placed.place.line) if binding.is_verified and placed.place.line else None
        placed.binding = replace(binding, line=line or placed.binding.line)
        for point in points:
            point.bind(line, binding.error)
            if binding.proves_loaded:
                self._breakpoints.saw_loaded({point.group} if binding.is_verified and point.group else set())


def with_secrets_named(message: str) -> str:
    """Puts the name before each placeholder that looks like a secret, so that redaction can find it."""

    def named(placeholder: re.Match[str]) -> str:
        words = re.findall(r"[A-Za-z_][\w-]*", placeholder[1])
        return placeholder[0] if path_hint(placeholder[1]) is Hint.NONE else f'{words[-1]}="{placeholder[0]}"'

    return re.sub(r"(?<!\{)\{([^{}]+)\}", named, message)


def _names(function: str) -> list[str]:
    return re.findall(r"\w+", function)


def _last_name(function: str) -> str:
    return (_names(function.partition("(")[0] or function) or [""])[-1]
