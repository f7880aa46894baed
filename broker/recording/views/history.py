"""Who wrote a variable, a field or an item: each value that it took, and the line that set it."""

import difflib
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from broker.errors import InvalidRequest, NotFound
from broker.recording.flow import Expected, Flow, Part, Value
from broker.recording.model import Event, Recording
from broker.recording.previews import inside, parts, steps_of
from broker.recording.rows import Named, Row, note, paged
from broker.recording.sites import RECEIVERS, Kind, Site, key_of
from broker.recording.store.table import Array
from broker.recording.views.describing import event_row, line_of
from broker.recording.views.unwatched import partly_watched

Steps = tuple[str, ...]

_SETTERS = (Kind.ARGUMENT, Kind.WRITE)
# Of the objects that a name has stood for, how many are followed under their other names.
_OBJECTS_FOLLOWED = 4
_PREVIEWS_OPENED = 5000


def history(
    recording: Recording, calls: Array | None, variable: str, start: int | None, room: int
) -> list[Row]:
    search = _Search(Flow(recording), recording, calls, variable)
    rows = search.rows()

    def row_at(index: int) -> Row:
        event = recording.event(int(rows[index]))
        what = {Kind.ARGUMENT: "passed", Kind.READ: "read; no recorded line set it"}.get(event.site.kind)
        return event_row(event.call, line_of(event), [search.named(event)], what, event.row)

    shown = paged(len(rows), row_at, start, room if start is not None else room // 2, "values")
    return [*shown, *map(note, search.remarks)]


def last_value(flow: Flow, recording: Recording, calls: Array | None, variable: str) -> Value:
    """The last value that a path had."""
    search = _Search(flow, recording, calls, variable)
    wanted, rows = search.wanted, search.rows(keeps_repeats=True)
    events = list(recording.events(rows[-_PREVIEWS_OPENED:][::-1][:200]))
    event = next((one for one in events if len(_steps(one)) <= len(wanted)), events[0])
    is_above = _steps(event) == wanted[: len(_steps(event))]
    rest, text, found = wanted[len(_steps(event)) :] if is_above else (), event.text, []
    for step in rest:
        text = inside(text, (step,)) or ""
        found.append(Part(key_of(step), event.row + 1, Expected(text) if text else None))
    return Value(event, tuple(found))


class _Search:
    def __init__(self, flow: Flow, recording: Recording, calls: Array | None, variable: str) -> None:
        self.wanted = steps_of(variable)
        if not self.wanted:
            raise InvalidRequest("`variable` is a name or a path, such as total or order.items[3].")
        self.remarks: list[str] = []
        self._flow, self._recording, self._calls, self._variable = flow, recording, calls, variable
        self._steps_in = cache(steps_of)

    def rows(self, *, keeps_repeats: bool = False) -> Array:
        recording, wanted = self._recording, self.wanted
        unwatched = partly_watched(recording, self._calls, wanted[0])
        named = self._at(lambda steps: steps[: len(wanted)] == wanted, _SETTERS)
        objects = self._by_identity() if recording.has_flow else []
        others = np.empty(0, np.int32) if objects and len(wanted) > 1 else self._fields_so_named(named)
        rows = np.unique(np.concatenate([named, self._items(), others, *objects, self._first_values()]))
        rows = rows if len(rows) else self._at(lambda steps: steps == wanted, (Kind.READ,))
        if not len(rows):
            raise self._absence(unwatched)
        if len(wanted) > 1 and len(np.setdiff1d(others, named)):
            self.remarks.append(
                f"rows that do not name {wanted[0]} may be of other objects with such a field"
            )
        self.remarks += [unwatched] if unwatched else []
        return rows if keeps_repeats else self._without_repeats(rows)

    def named(self, event: Event) -> Named:
        """A value that holds the wanted one is shown as just that part."""
        steps = _steps(event)
        if len(steps) < len(self.wanted) and steps == self.wanted[: len(steps)]:
            rest = self.wanted[len(steps) :]
            if (text := inside(event.text, rest)) is not None:
                return event.path + _spelled(event.text, rest), text
        is_the_item = len(self.wanted) > 1 and event.key == key_of(self.wanted[-1])
        return (event.path, event.text) if is_the_item else event.named

    def _at(self, test: Callable[[Steps], bool], kinds: tuple[Kind, ...], place: str | None = None) -> Array:
        """The rows in the chosen calls whose sites have such a path."""

        def is_wanted(site: Site) -> bool:
            return site.kind in kinds and place in (None, site.place) and test(self._steps_in(site.path))

        sites, recording = self._recording.sites_that(is_wanted), self._recording
        rows = (
            recording.rows(lambda columns: sites.take(columns["site"]))
            if sites.any()
            else np.empty(0, np.int32)
        )
        return rows if self._calls is None else rows[self._calls[recording.take("call", rows)]]

    def _items(self) -> Array:
        rows = self._at(lambda steps: steps == self.wanted[:-1], _SETTERS, "item")
        found: Array = rows[self._recording.take("key", rows) == key_of(self.wanted[-1])]
        return found

    def _first_values(self) -> Array:
        """Where something that holds it was set, and its preview shows it."""
        wanted = self.wanted
        rows = self._at(
            lambda steps: 0 < len(steps) < len(wanted) and steps == wanted[: len(steps)], _SETTERS
        )
        rows = np.union1d(rows[: _PREVIEWS_OPENED // 2], rows[-_PREVIEWS_OPENED // 2 :])
        events = (event for event in self._recording.events(rows) if event.site.place != "item")
        return np.array([event.row for event in events if self.named(event) != event.named], np.int32)

    def _fields_so_named(self, named: Array) -> Array:
        """An object has other names in other calls, so a field also matches without its object's name."""
        wanted, recording = self.wanted, self._recording
        field = wanted[1:] if len(wanted) > 1 and not wanted[1].isdecimal() else wanted
        is_variable = len(wanted) == 1 and len(named) > 0

        def has_field(steps: Steps) -> bool:
            is_allowed = bool(steps) and (not is_variable or steps[0] in RECEIVERS)
            return is_allowed and any(steps[at : at + len(field)] == field for at in range(1, len(steps)))

        rows = self._at(has_field, (Kind.WRITE,))
        # In calls that have a variable of the wanted name, only that name matches.
        owners = self._at(lambda steps: len(wanted) > 1 and steps[:1] == wanted[:1], _SETTERS)
        return rows[~np.isin(recording.take("call", rows), recording.take("call", owners))]

    def _by_identity(self) -> list[Array]:
        """The writes to the objects that the path leads to, under any name and in any call."""
        objects, wanted, found = self._flow.objects, self.wanted, []
        for holder in self._objects_at(wanted[:-1]) if len(wanted) > 1 else ():
            found.append(objects.all_writes(holder.identity, holder.row, key_of(wanted[-1])))
        return found + [objects.all_writes(one.identity, one.row) for one in self._objects_at(wanted)]

    def _objects_at(self, path: Steps) -> list[Event]:
        rows = self._at(lambda steps: steps == path, (*_SETTERS, Kind.READ))
        rows = rows[
            ~self._recording.sites_that(lambda site: site.place == "item")[self._recording.take("site", rows)]
        ]
        for holder in self._objects_at(path[:-1]) if len(path) > 1 else ():
            rows = np.union1d(rows, self._uses(holder, key_of(path[-1])))
        identities = self._recording.take("identity", rows)
        rows, identities = rows[identities != 0][::-1], identities[identities != 0][::-1]
        lasts = np.sort(np.unique(identities, return_index=True)[1])
        return list(self._recording.events(rows[lasts[:_OBJECTS_FOLLOWED]]))

    def _uses(self, holder: Event, key: int) -> Array:
        return self._recording.rows(
            lambda columns: (columns["holder"] == holder.identity) & (columns["key"] == key),
            *self._flow.objects.lifetime(holder.identity, holder.row),
        )

    def _without_repeats(self, rows: Array) -> Array:
        """Drops a line's writing the same again, and a value's being passed on."""
        recording = self._recording
        if len(rows) <= _PREVIEWS_OPENED:
            return np.fromiter(self._changed(rows), np.int32)
        texts = np.fromiter(map(hash, recording.texts(rows)), np.int64, len(rows))
        sites = recording.take("site", rows)
        is_same_site = (sites[1:] == sites[:-1]) | (recording.kinds[sites[1:]] == Kind.ARGUMENT)
        changed: Array = rows[np.append(True, ~(is_same_site & (texts[1:] == texts[:-1])))]
        return changed

    def _changed(self, rows: Array) -> Iterator[int]:
        last = None
        for event in self._recording.events(rows):
            if last is None or not self._is_repeat(event, last):
                yield event.row
                last = event

    def _is_repeat(self, event: Event, last: Event) -> bool:
        (path, text), (last_path, last_text) = self.named(event), self.named(last)
        has_flow = self._recording.has_flow
        if event.site.kind == Kind.ARGUMENT:
            # It only repeats the changes that were just made to its parts.
            return text == last_text or len(steps_of(path)) in range(2, len(steps_of(last_path)))
        if event.site is last.site or (event.call is last.call and not has_flow):
            return (path, text) == (last_path, last_text)
        # A caller sees again what its callee has just set.
        step = event.call.step_at(event.row) if text == last_text and last.site.kind == Kind.WRITE else None
        is_seen_again = not has_flow or len(_steps(event)) < len(self.wanted)
        return bool(step and step.row < last.row and is_seen_again)

    def _absence(self, unwatched: str | None) -> NotFound:
        variable = self._variable
        if unwatched:
            return NotFound(
                f"Whether {variable} was set is not known: {unwatched}. Use a breakpoint or a logpoint."
            )
        sites = np.unique(self._recording.take("site", self._at(bool, _SETTERS))).tolist()
        names = sorted({self._recording.sites[site].path for site in sites})
        nearest = difflib.get_close_matches(variable, names[:2000], 8, cutoff=0.3)
        advice = (
            f"The nearest: {', '.join(nearest)}" if nearest else "The view `call` shows a call's variables"
        )
        return NotFound(f"Nothing called {variable} was set or passed in what was recorded. {advice}.")


def _steps(event: Event) -> Steps:
    return steps_of(event.path)


def _spelled(text: str, steps: Steps) -> str:
    path = ""
    for step in steps:
        label, text = next(part for part in parts(text) if steps_of("_" + part[0])[-1:] == (step,))
        path += label
    return path
