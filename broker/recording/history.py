"""Each value that a variable or a field took, and the line that set it."""

import difflib
from collections.abc import Iterator, Sequence
from functools import cache

from broker.errors import InvalidRequest, NotFound
from broker.recording.model import RECEIVERS, Call, Recording
from broker.recording.previews import inside, parts, steps_of
from broker.recording.rows import Row, event_row, note, paged
from broker.recording.sightings import Sighting, sightings
from broker.recording.unwatched import partly_watched


def history(
    recording: Recording, calls: Sequence[Call], variable: str, start: int | None, room: int
) -> list[Row]:
    wanted = steps_of(variable)
    if not wanted:
        raise InvalidRequest("`variable` is a name or a path, such as total or order.items[3].")
    seen = [sighting for sighting in sightings(calls) if sighting.how in ("passed", "set")]
    found = list(_without_echoes(_matching(seen, wanted)))
    unwatched = partly_watched(sighting for sighting in seen if steps_of(sighting.path)[:1] == wanted[:1])
    if not found and unwatched:
        raise NotFound(
            f"Whether {variable} was set is not known: {unwatched}. Use a breakpoint or a logpoint."
        )
    if not found:
        names = sorted({sighting.path for sighting in seen})
        nearest = difflib.get_close_matches(variable, names[:2000], 8, cutoff=0.3)
        raise NotFound(
            f"Nothing called {variable} was set or passed in what was recorded. "
            + (
                f"The nearest: {', '.join(nearest)}."
                if nearest
                else "The view `call` shows a call's variables."
            )
        )

    def row_at(index: int) -> Row:
        each = found[index]
        line = each.step.line if each.step else each.call.function.line
        return event_row(
            recording, each.call, line, [(each.path, each.text)], "passed" if not each.step else None
        )

    rows = paged(len(found), row_at, start, room if start is not None else room // 2, "values")
    if len(wanted) > 1 and any(steps_of(sighting.path)[:1] != wanted[:1] for sighting in found):
        rows.append(note(f"rows that do not name {wanted[0]} may be of other objects with such a field"))
    return [*rows, note(unwatched)] if unwatched else rows


def _matching(seen: list[Sighting], wanted: tuple[str, ...]) -> Iterator[Sighting]:
    steps_in = cache(steps_of)
    # An object has other names in other calls, so a field also matches without its object's name.
    field = wanted[1:] if len(wanted) > 1 and not wanted[1].isdecimal() else wanted
    is_variable = len(wanted) == 1 and any(steps_in(sighting.path)[:1] == wanted for sighting in seen)
    # In calls that have a variable of the wanted name, only that name matches.
    owners = (
        {sighting.call for sighting in seen if steps_in(sighting.path)[:1] == wanted[:1]}
        if len(wanted) > 1
        else ()
    )
    for sighting in seen:
        steps = steps_in(sighting.path)
        if steps[: len(wanted)] == wanted:
            yield sighting
        elif steps == wanted[: len(steps)]:
            if (text := inside(sighting.text, wanted[len(steps) :])) is not None:
                yield sighting._replace(
                    path=sighting.path + _spelled(sighting.text, wanted[len(steps) :]), text=text
                )
        elif sighting.how != "set" or sighting.call in owners or (is_variable and steps[0] not in RECEIVERS):
            continue
        elif any(steps[at : at + len(field)] == field for at in range(1, len(steps))):
            yield sighting


def _spelled(text: str, steps: tuple[str, ...]) -> str:
    path = ""
    for step in steps:
        label, text = next(part for part in parts(text) if steps_of("_" + part[0])[-1:] == (step,))
        path += label
    return path


def _without_echoes(found: Iterator[Sighting]) -> Iterator[Sighting]:
    """Drop repeats: callers see a callee's change again, and each call sees a passed value again."""
    last = None
    for sighting in found:
        if last is None or not _is_echo(sighting, last):
            yield sighting
            last = sighting


def _is_echo(each: Sighting, last: Sighting) -> bool:
    if each.call is last.call:
        return (each.path, each.text) == (last.path, last.text)
    if each.step is None:
        # An argument only repeats the changes that were just made to its parts.
        return each.text == last.text or len(steps_of(each.path)) in range(2, len(steps_of(last.path)))
    return each.text == last.text and last.how == "set" and each.step.order < last.order
