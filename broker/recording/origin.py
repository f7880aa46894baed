"""Where a value first appeared, and how it was passed and returned from there."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from broker.errors import NotFound
from broker.recording.model import Call, Recording
from broker.recording.previews import holds, plain
from broker.recording.rows import Row, bindings, event_row, name_of, note, paged
from broker.recording.sightings import Sighting, sightings, site, used_by
from broker.recording.unwatched import partly_watched

_NUMBER = re.compile(r"-?\d+(\.\d*)?")


def origin(
    recording: Recording, calls: Sequence[Call], value: str, start: int | None, room: int
) -> list[Row]:
    seen = sightings(calls)
    value, remarks = value.strip(), []
    # Every spelling of the value contains this text, so most values need no parsing.
    hint = re.split(r"[^\w-]", plain(value), flags=re.ASCII)[0]
    for is_wanted in _tests(value):
        if found := list(_holding(seen, is_wanted, hint)):
            break
    if not found and len(plain(value)) > 2:
        found = [sighting for sighting in seen if plain(value) in sighting.text]
        remarks = [note("no value was just that; these have it in their text")]
    if not found:
        but = f", but {unwatched}" if (unwatched := partly_watched(seen)) else ""
        raise NotFound(
            f"No variable, argument or result was {value[:200]} in what was recorded{but}. "
            "Write it as a reply does. Only the start of a long value is searched. "
            "If a library made it, add that package to `record`."
        )

    def row_at(index: int) -> Row:
        each = found[index]
        call, step = site(each)
        what = f"passed to {name_of(each.call)}" if each.how == "passed" and step else each.how
        path = each.path if each.how in ("passed", "set") else f"result{each.path.removeprefix('yield')}"
        return event_row(
            recording, call, step.line if step else call.function.line, [(path, each.text)], what
        )

    if start:
        return paged(len(found), row_at, start, room, "places")
    # A common value is seen far more often than is worth reading.
    rows = paged(len(found), row_at, None, room // 2, "places")
    # A first match inside another value may be chance, so the first exact match is explained too.
    alone = next((at for at, sighting in enumerate(found) if is_wanted(sighting.text)), 0)
    for at in sorted({0, alone}, reverse=True):
        call, step = site(found[at])
        if at < len(rows) and rows[at] == row_at(at) and step and (used := used_by(recording, call, step)):
            rows.insert(at + 1, Row("note", 1, values=bindings(used), note="from"))
    return remarks + rows


def _tests(value: str) -> Iterator[Callable[[str], bool]]:
    """Yield ever looser tests: the exact text if it has quotes or a wrapper, any wrapping, then numeric."""
    bare = plain(value)
    if bare != value:
        yield lambda text: text == value
    spellings = (value, bare, repr(bare)[1:-1])
    yield lambda text: text in spellings or plain(text) in spellings
    if _NUMBER.fullmatch(bare):
        yield lambda text: _NUMBER.fullmatch(plain(text)) is not None and float(plain(text)) == float(bare)


def _holding(seen: list[Sighting], is_wanted: Callable[[str], bool], hint: str) -> Iterator[Sighting]:
    """Yield the matches. One inside another value counts only once for each place in the code."""
    is_it, has_it = cache(is_wanted), cache(lambda text: holds(text, is_wanted))
    places = set()
    for sighting in (candidate for candidate in seen if hint in candidate.text):
        if is_it(sighting.text):
            yield sighting
        elif (place := (sighting.call.function, sighting.how, sighting.path)) not in places and has_it(
            sighting.text
        ):
            places.add(place)
            yield sighting
