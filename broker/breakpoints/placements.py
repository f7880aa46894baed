"""The session's breakpoints as one adapter connection holds them."""

import re
from dataclasses import dataclass, replace

from broker.adapters.driver import Driver
from broker.adapters.model import Ask, Binding, Pause, Place, StackFrame
from broker.breakpoints.table import Breakpoint, Breakpoints, Group
from broker.plain import Plain, rebuilt
from broker.redaction.names import Hint, path_hint
from broker.sources import Sources

_MOST_EARLY_BINDINGS = 1000
_UNANSWERED = Binding(None, False)


@dataclass
class _Placed:
    place: Place
    # An adapter takes one breakpoint for a line, where a caller may have several.
    points: list[Breakpoint]
    binding: Binding


class Placements:
    def __init__(self, driver: Driver, breakpoints: Breakpoints, sources: Sources) -> None:
        self._driver = driver
        self._breakpoints = breakpoints
        self._sources = sources
        self._placed: dict[Group, list[_Placed]] = {}
        # An event about a breakpoint can overtake the response that names it.
        self._early: dict[int, Binding] = {}
        # The numbers of the breakpoints whose conditions the adapter tests.
        self.handed_over: set[int] = set()

    def remember(self) -> Plain:
        placed = [
            [group, dict(vars(each.place)), [point.number for point in each.points], dict(vars(each.binding))]
            for group, all in self._placed.items()
            for each in all
        ]
        return {"placed": placed, "handed_over": sorted(self.handed_over)}

    def recall(self, memo: Plain) -> None:
        self.handed_over = set(memo["handed_over"])
        for group, place, numbers, binding in memo["placed"]:
            points = self._breakpoints.with_numbers(numbers)
            placed = _Placed(rebuilt(Place, place), points, rebuilt(Binding, binding))
            self._placed.setdefault(group, []).append(placed)

    def out_of_date(self) -> set[Group]:
        """After `recall`: the groups that were being changed, or have been since."""

        def is_current(group: Group) -> bool:
            placed = self._placed.get(group, [])
            held = sorted(point.number for each in placed for point in each.points)
            wanted = sorted(point.number for point in self._breakpoints.in_group(group))
            return held == wanted and all(each.points and each.binding != _UNANSWERED for each in placed)

        return {group for group in {*self._placed, *self._breakpoints.groups()} if not is_current(group)}

    async def send(self, ask: Ask, group: Group) -> None:
        placed = await self._gather(group)
        # Before the answer: the program may stop at one first.
        self._placed[group] = placed + self._placed.get(group, [])
        places = [each.place for each in placed]
        try:
            if group is None:
                bindings = await self._driver.set_function_breakpoints(ask, places)
            else:
                bindings = await self._driver.set_breakpoints(ask, self._sources.in_sandbox(group), places)
        finally:
            self._placed[group] = placed
        for each, binding in zip(placed, bindings, strict=False):
            self._bind(each, self._early.pop(binding.id, binding) if binding.id is not None else binding)

    def on_bound(self, binding: Binding) -> None:
        known = [each for each in self._all() if each.binding.id == binding.id]
        for each in known if binding.id is not None else ():
            self._bind(each, binding)
        if not known and binding.id is not None and len(self._early) < _MOST_EARLY_BINDINGS:
            self._early[binding.id] = binding

    def hit(self, pause: Pause, top: StackFrame) -> list[Breakpoint]:
        """Those that the program is at, by the adapter's word or else by the place."""
        named = [each for each in self._all() if each.binding.id in pause.breakpoints]
        here = [
            each
            for each in self._all()
            if each.place.path == top.path and top.line == (each.binding.line or each.place.line)
        ]
        # Where two have been given one id, the place tells which it is.
        ids_here = {each.binding.id for each in here}
        named = [each for each in named if each.binding.id not in ids_here]
        entered = [
            each
            for each in self._placed.get(None, ())
            if pause.reason == "breakpoint" and _last_name(each.place.function or "") in _names(top.function)
        ]
        numbers = {point.number for each in named + here or entered for point in each.points}
        return self._breakpoints.with_numbers(numbers)

    def is_alone(self, point: Breakpoint) -> bool:
        return any(each.points == [point] for each in self._all())

    def _all(self) -> list[_Placed]:
        return [each for group in self._placed.values() for each in group]

    async def _gather(self, group: Group) -> list[_Placed]:
        by_place: dict[object, _Placed] = {}
        for point in self._breakpoints.in_group(group):
            spec, file = point.spec, group or point.spec.file
            place = Place(point.number, file and self._sources.in_sandbox(file), None, spec.function)
            if group and (line := point.line):
                source = await self._sources.read(group)
                line = line if self._driver.counts_hits else source.next_code(line, self._sources.comments)
                place = replace(place, line=line, function=None)
                point.source = source
            if self._driver.counts_hits:
                log = spec.log and with_secrets_named(spec.log)
                place = replace(place, condition=spec.condition, hit_count=spec.hit_count, log=log)
            key = point.number if self._driver.counts_hits else place.line or place.function
            by_place.setdefault(key, _Placed(place, [], _UNANSWERED)).points.append(point)
        for each in by_place.values():
            if len(each.points) > 1:
                self.handed_over -= {point.number for point in each.points}
            elif each.place.number in self.handed_over:
                each.place = replace(each.place, condition=each.points[0].spec.condition)
        return list(by_place.values())

    def _bind(self, placed: _Placed, binding: Binding) -> None:
        line = (binding.line or placed.place.line) if binding.is_verified and placed.place.line else None
        placed.binding = replace(binding, line=line or placed.binding.line)
        for point in placed.points:
            point.bind(line, binding.error)
            if not self._driver.counts_hits:
                self._breakpoints.saw_loaded({point.group} if binding.is_verified and point.group else set())


def with_secrets_named(message: str) -> str:
    """A logged value is bare text. With its name beside it, redaction can tell what it is."""

    def named(placeholder: re.Match[str]) -> str:
        words = re.findall(r"[A-Za-z_][\w-]*", placeholder[1])
        return placeholder[0] if path_hint(placeholder[1]) is Hint.NONE else f'{words[-1]}="{placeholder[0]}"'

    return re.sub(r"(?<!\{)\{([^{}]+)\}", named, message)


def _names(function: str) -> list[str]:
    return re.findall(r"\w+", function)


def _last_name(function: str) -> str:
    return (_names(function.partition("(")[0] or function) or [""])[-1]
