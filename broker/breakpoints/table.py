"""A session's breakpoints. They outlive its runs, and are sent to every process of each."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

from broker.breakpoints.spec import BreakpointSpec, locate
from broker.dap.codec import Message
from broker.errors import BrokerError, InvalidRequest, LimitExceeded, NotFound
from broker.replies import BreakpointView
from broker.sources import Source, Sources

# The adapter takes one file's breakpoints at a time, and those on functions all together.
Group = str | None

MOST_BREAKPOINTS = 200


@dataclass
class _Tally:
    reached: int = 0
    hits: int = 0


@dataclass
class StoredBreakpoint:
    """The part of a breakpoint that outlives a run."""

    id: str
    spec: BreakpointSpec
    # The id used with the adapter. An edit takes a new number, which resets the counts.
    number: int
    is_placed: bool = True
    # The file and line that stand for a function, where the adapter cannot break on one.
    definition: tuple[str, int] | None = None


@dataclass
class _Result:
    """A breakpoint's results in one run."""

    bound_line: int | None = None
    error: str | None = None
    # The counts for each process.
    tallies: dict[str, _Tally] = field(default_factory=dict)
    # Whether the adapter tests the condition, so that `reached` is only a lower bound.
    is_undercounted: bool = False


@dataclass(frozen=True)
class StoredBreakpoints:
    last_id: int = 0
    points: tuple[StoredBreakpoint, ...] = ()


@dataclass(frozen=True)
class BreakpointResults:
    last_number: int
    until: StoredBreakpoint | None
    loaded: set[str] | None
    unwatched: str | None
    by_number: dict[int, _Result]


@dataclass
class Breakpoint(_Result, StoredBreakpoint):
    source: Source | None = field(default=None, repr=False, compare=False)

    @property
    def group(self) -> Group:
        return self.definition[0] if self.definition else None if self.spec.function else self.spec.file

    @property
    def line(self) -> int | None:
        return self.definition[1] if self.definition else self.spec.line

    @property
    def code(self) -> str | None:
        line = self.bound_line or self.line
        return self.source.code(line).strip() if self.source and line else None

    @property
    def own(self) -> _Tally:
        """What the broker has counted itself."""
        return self.tallies.setdefault("", _Tally())

    def bind(self, line: int | None, error: str | None) -> None:
        self.bound_line = line or self.bound_line
        self.error = error[:1000] if error else self.error

    @property
    def is_active(self) -> bool:
        return self.is_placed and self.spec.enabled is not False

    @property
    def hits(self) -> int:
        return sum(tally.hits for tally in self.tallies.values())

    def view(self, never_hit: str | None = None) -> BreakpointView:
        spec = self.spec
        return BreakpointView(
            id=self.id,
            file=spec.file,
            function=spec.function,
            line=spec.line,
            bound_line=self.bound_line,
            code=self.code,
            condition=spec.condition,
            hit_count=spec.hit_count,
            log=spec.log,
            enabled=spec.enabled is not False,
            hits=self.hits,
            error=self.error,
            never_hit=never_hit,
        )


class Breakpoints:
    def __init__(self, stored: StoredBreakpoints) -> None:
        self._by_id = {point.id: Breakpoint(**vars(point)) for point in stored.points}
        self._until: Breakpoint | None = None
        # While a run is recorded, these replace all the other breakpoints.
        self._recording_points: list[Breakpoint] | None = None
        self._last_id = stored.last_id
        self._last_number = max((point.number for point in stored.points), default=0)
        # The files that the run has loaded, or None until a process reports them.
        self._loaded: set[str] | None = None
        # Why part of the run was not debugged, if any was not.
        self.unwatched: str | None = None
        self._sources: Sources | None = None

    @property
    def stored(self) -> StoredBreakpoints:
        return StoredBreakpoints(self._last_id, tuple(self._by_id.values()))

    @property
    def results(self) -> BreakpointResults:
        by_number: dict[int, _Result] = {point.number: point for point in self._by_id.values()}
        return BreakpointResults(self._last_number, self._until, self._loaded, self.unwatched, by_number)

    @property
    def numbers(self) -> frozenset[int]:
        return frozenset(point.number for point in self._active())

    async def continue_run(self, results: BreakpointResults, sources: Sources) -> None:
        """Replaces `begin_run` for a recovered run."""
        self._sources, self._last_number = sources, max(self._last_number, results.last_number)
        self._until = Breakpoint(**vars(results.until)) if results.until else None
        self._loaded, self.unwatched = results.loaded, results.unwatched
        for point in list(self._by_id.values()):
            point.source = await sources.find(point.group) if point.group and point.is_placed else None
            if result := results.by_number.get(point.number):
                vars(point).update(vars(result))

    def groups(self) -> set[Group]:
        return {point.group for point in self._active()}

    async def put(
        self, specs: Sequence[BreakpointSpec], sources: Sources
    ) -> tuple[list[str], set[Group], list[str]]:
        """Add or change all of them, or none. Returns their ids, the groups to send again, and notes."""
        notes: list[str] = []
        placed = [await locate(self._merged(spec), sources, notes) for spec in specs]
        definitions = [await _definition(spec, sources) for spec in placed]
        new = [spec for spec in placed if not self._same_as(spec)]
        if len(self._by_id) + len(new) > MOST_BREAKPOINTS:
            raise LimitExceeded(f"A session holds {MOST_BREAKPOINTS} breakpoints. Remove some first.")
        ids, groups = [], set()
        for spec, definition in zip(placed, definitions, strict=True):
            old = self._same_as(spec)
            point = Breakpoint(old.id if old else spec.id or self._new_id(), spec, self._new_number())
            if old and old.is_placed and _essence(old.spec) == _essence(spec):
                point = replace(old, spec=spec)
            await _define(point, definition, sources)
            self._by_id[point.id] = point
            ids.append(point.id)
            groups |= {point.group, (old or point).group}
        return ids, groups, notes

    async def follow(self, specs: Sequence[BreakpointSpec], prefix: str) -> set[Group]:
        """Replaces the breakpoints whose ids begin with `prefix`. One that cannot be placed has an error."""
        wanted = {spec.id: spec for spec in specs if spec.id}
        groups = self.remove(name for name in self._by_id if name.startswith(prefix) and name not in wanted)
        for id, spec in wanted.items():
            old = self._by_id.get(id)
            if old is None or old.spec != spec:
                point = self._by_id[id] = Breakpoint(id, spec, self._new_number())
                if self._sources:
                    await _place_again(point, self._sources)
                groups |= {point.group, (old or point).group}
        return groups

    def remove(self, ids: Iterable[str] | None) -> set[Group]:
        wanted = set(self._by_id if ids is None else ids)
        if unknown := sorted(wanted - set(self._by_id)):
            raise self._unknown(unknown[0])
        return {self._by_id.pop(item).group for item in wanted}

    async def run_until(self, place: str | None, sources: Sources, name: str = "until") -> set[Group]:
        """Set the one breakpoint that lasts until the next resume."""
        old, new = self._until, None
        if place is not None:
            file, _, line = place.rpartition(":")
            if not file or not line.isdecimal() or len(line) > 9:
                raise InvalidRequest("`until` is a file and a line, such as shop/cart.py:41.")
            spec = await locate(BreakpointSpec(file=file, line=int(line)), sources, [])
            new = Breakpoint(name, spec, self._new_number())
        self._until = new
        return {point.group for point in (old, new) if point}

    def set_aside_for(self, places: Sequence[tuple[str, int]] | None) -> set[Group]:
        """Makes `places` the only breakpoints. None restores the caller's breakpoints."""
        before = self.groups()
        specs = [BreakpointSpec(file=file, line=line) for file, line in places or ()]
        self._recording_points = (
            None if places is None else [Breakpoint("", spec, self._new_number()) for spec in specs]
        )
        return before | self.groups()

    @property
    def are_set_aside(self) -> bool:
        return self._recording_points is not None and any(point.is_active for point in self._by_id.values())

    async def begin_run(self, sources: Sources) -> None:
        """Locates each breakpoint again, since files may have changed. One not found stays, with an error."""
        self._until = self._loaded = self._recording_points = self.unwatched = None
        self._sources = sources
        self._by_id = {id: Breakpoint(id, old.spec, old.number) for id, old in self._by_id.items()}
        for point in list(self._by_id.values()):
            await _place_again(point, sources)

    def in_group(self, group: Group) -> list[Breakpoint]:
        return [point for point in self._active() if point.group == group]

    def saw_loaded(self, files: set[str]) -> None:
        self._loaded = (self._loaded or set()) | (files & {point.group for point in self._by_id.values()})

    def count(self, process: str, tally: Message, sources: Sources) -> None:
        by_number = {point.number: point for point in self._by_id.values()}
        for counts in tally["breakpoints"]:
            if point := by_number.get(counts["id"]):
                point.tallies[process] = _Tally(int(counts["reached"]), int(counts["hits"]))
                point.error = str(counts["error"]) if counts["error"] else point.error
        if tally["loaded"] is not None:
            self.saw_loaded({sources.name_of(path)[0] for path in tally["loaded"]})

    def with_numbers(self, numbers: Iterable[int]) -> list[Breakpoint]:
        return [point for point in self._active() if point.number in numbers]

    def is_until(self, point: Breakpoint) -> bool:
        return point is self._until

    def views(self, *, run_is_over: bool = False) -> tuple[BreakpointView, ...]:
        explains = run_is_over and self._recording_points is None
        return tuple(
            point.view(self._why_never_hit(point) if explains else None) for point in self._by_id.values()
        )

    def _why_never_hit(self, point: Breakpoint) -> str | None:
        reached = sum(tally.reached for tally in point.tallies.values())
        wanted = point.spec.hit_count or 1
        most = max((tally.hits for tally in point.tallies.values()), default=0)
        if point.is_active and most < wanted <= point.hits:
            return f"each process counts for itself, and none had more than {most} of the {wanted} hits"
        if not point.is_active or point.hits >= wanted:
            return None
        if point.hits:
            return f"it counted {point.hits} of the {point.spec.hit_count} hits that hit_count asks for"
        if reached:
            times = (
                f"{'at least ' if point.is_undercounted else ''}{reached} time{'s' if reached > 1 else ''}"
            )
            return f"it was reached {times}, but its condition was never true"
        if self.unwatched:
            return f"it is not known whether it ran: {self.unwatched}"
        if point.spec.function:
            return "no function of that name was called"
        if self._loaded is None:
            return "the program ended before reaching it"
        if point.spec.file in self._loaded:
            return "its file was loaded, but the line never ran"
        return "its file was never loaded by a debugged process"

    def _active(self) -> list[Breakpoint]:
        if self._recording_points is not None:
            return self._recording_points
        return [point for point in (*self._by_id.values(), self._until) if point and point.is_active]

    def _merged(self, spec: BreakpointSpec) -> BreakpointSpec:
        given = {name: value for name, value in asdict(spec).items() if value is not None}
        moved = bool(given.keys() & {"line", "text", "function"})
        base = BreakpointSpec()
        if spec.id in self._by_id:
            base = self._by_id[spec.id].spec
            base = replace(base, line=None, text=None, function=None) if moved else base
            base = replace(base, file=None) if spec.function else base
        elif spec.id is not None and not moved:
            raise self._unknown(spec.id)
        merged = replace(base, **given)
        cleared = {name: None for name in ("condition", "hit_count", "log") if not getattr(merged, name)}
        return replace(merged, **cleared)

    def _same_as(self, spec: BreakpointSpec) -> Breakpoint | None:
        """A client may send a call again; that must not double its breakpoints."""
        if spec.id:
            return self._by_id.get(spec.id)
        return next((point for point in self._by_id.values() if _essence(point.spec) == _essence(spec)), None)

    def _new_id(self) -> str:
        self._last_id = next(
            number for number in itertools.count(self._last_id + 1) if f"b{number}" not in self._by_id
        )
        return f"b{self._last_id}"

    def _new_number(self) -> int:
        self._last_number += 1
        return self._last_number

    def _unknown(self, name: str) -> BrokerError:
        return NotFound(
            f"There is no breakpoint {name}. This session has: {', '.join(self._by_id) or 'none'}."
        )


def _essence(spec: BreakpointSpec) -> BreakpointSpec:
    return replace(spec, id=None, enabled=None)


async def _definition(spec: BreakpointSpec, sources: Sources) -> tuple[str, int] | None:
    return await sources.find_definition(spec.function, spec.file) if spec.function else None


async def _define(point: Breakpoint, definition: tuple[str, int] | None, sources: Sources) -> None:
    point.definition = definition
    if point.group:
        point.source = await sources.read(point.group)


async def _place_again(point: Breakpoint, sources: Sources) -> None:
    try:
        point.spec = await locate(point.spec, sources, [])
        await _define(point, await _definition(point.spec, sources), sources)
    except BrokerError as problem:
        point.is_placed, point.error = False, str(problem)
