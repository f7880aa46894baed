"""Each value that a variable or a field took, and the line that set it."""

import difflib
from collections.abc import Iterator, Sequence
from functools import cache

from broker.errors import InvalidRequest, NotFound
from broker.recording.model import RECEIVERS, Call, Recording
from broker.recording.previews import inside, parts, steps_of
from broker.recording.rows import Row, event_row, note, paged
from broker.recording.unwatched import partly_watched
from broker.recording.values import Value, values_in


def history(
    recording: Recording, calls: Sequence[Call], variable: str, start: int | None, room: int
) -> list[Row]:
    wanted = steps_of(variable)
    if not wanted:
        raise InvalidRequest("`variable` is a name or a path, such as total or order.items[3].")
    seen = [item for item in values_in(calls) if item.how in ("passed", "set")]
    found = list(_without_repeats(_matching(seen, wanted)))
    unwatched = partly_watched(item for item in seen if steps_of(item.path)[:1] == wanted[:1])
    if not found and unwatched:
        raise NotFound(
            f"Whether {variable} was set is not known: {unwatched}. Use a breakpoint or a logpoint."
        )
    if not found:
        names = sorted({item.path for item in seen})
        nearest = difflib.get_close_matches(variable, names[:2000], 8, cutoff=0.3)
        advice = (
            f"The nearest: {', '.join(nearest)}" if nearest else "The view `call` shows a call's variables"
        )
        raise NotFound(f"Nothing called {variable} was set or passed in what was recorded. {advice}.")

    def row_at(index: int) -> Row:
        item = found[index]
        line = item.step.line if item.step else item.call.function.line
        return event_row(
            recording, item.call, line, [(item.path, item.text)], "passed" if not item.step else None
        )

    rows = paged(len(found), row_at, start, room if start is not None else room // 2, "values")
    if len(wanted) > 1 and any(steps_of(item.path)[:1] != wanted[:1] for item in found):
        rows.append(note(f"rows that do not name {wanted[0]} may be of other objects with such a field"))
    return [*rows, note(unwatched)] if unwatched else rows


def _matching(seen: list[Value], wanted: tuple[str, ...]) -> Iterator[Value]:
    steps_in = cache(steps_of)
    # An object has other names in other calls, so a field also matches without its object's name.
    field = wanted[1:] if len(wanted) > 1 and not wanted[1].isdecimal() else wanted
    is_variable = len(wanted) == 1 and any(steps_in(item.path)[:1] == wanted for item in seen)
    # In calls that have a variable of the wanted name, only that name matches.
    owners = {item.call for item in seen if len(wanted) > 1 and steps_in(item.path)[:1] == wanted[:1]}
    for item in seen:
        steps = steps_in(item.path)
        if steps[: len(wanted)] == wanted:
            yield item
        elif steps == wanted[: len(steps)]:
            if (text := inside(item.text, wanted[len(steps) :])) is not None:
                yield item._replace(path=item.path + _spelled(item.text, wanted[len(steps) :]), text=text)
        elif item.how != "set" or item.call in owners or (is_variable and steps[0] not in RECEIVERS):
            continue
        elif any(steps[at : at + len(field)] == field for at in range(1, len(steps))):
            yield item


def _spelled(text: str, steps: tuple[str, ...]) -> str:
    path = ""
    for step in steps:
        label, text = next(part for part in parts(text) if steps_of("_" + part[0])[-1:] == (step,))
        path += label
    return path


def _without_repeats(found: Iterator[Value]) -> Iterator[Value]:
    """Drop repeats: callers see a callee's change again, and each call sees a passed value again."""
    last = None
    for item in found:
        if last is None or not _is_repeat(item, last):
            yield item
            last = item


def _is_repeat(item: Value, last: Value) -> bool:
    if item.call is last.call:
        return (item.path, item.text) == (last.path, last.text)
    if item.step is None:
        # An argument only repeats the changes that were just made to its parts.
        return item.text == last.text or len(steps_of(item.path)) in range(2, len(steps_of(last.path)))
    return item.text == last.text and last.how == "set" and item.step.order < last.order
