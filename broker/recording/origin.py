"""Where a value first appeared, and how it was passed and returned from there."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from broker.errors import NotFound
from broker.recording.model import Call, Recording
from broker.recording.previews import holds, plain
from broker.recording.rows import Row, bindings, event_row, name_of, note, paged
from broker.recording.unwatched import partly_watched
from broker.recording.values import Value, site, used_by, values_in

_NUMBER = re.compile(r"-?\d+(\.\d*)?")


def origin(
    recording: Recording, calls: Sequence[Call], value: str, start: int | None, room: int
) -> list[Row]:
    seen = values_in(calls)
    value, remarks = value.strip(), []
    # Every spelling of the value contains this text, so most values need no parsing.
    hint = re.split(r"[^\w-]", plain(value), flags=re.ASCII)[0]
    for is_wanted in _tests(value):
        if found := list(_holding(seen, is_wanted, hint)):
            break
    if not found and len(plain(value)) > 2:
        found = [item for item in seen if plain(value) in item.text]
        remarks = [note("no value was just that; these have it in their text")]
    if not found:
        but = f", but {unwatched}" if (unwatched := partly_watched(seen)) else ""
        raise NotFound(
            f"No variable, argument or result was {value[:200]} in what was recorded{but}. "
            "Write it as a reply does. Only the start of a long value is searched. "
            "If a library made it, add that package to `record`."
        )

    def row_at(index: int) -> Row:
        item = found[index]
        call, step = site(item)
        what = f"passed to {name_of(item.call)}" if item.how == "passed" and step else item.how
        path = item.path if item.how in ("passed", "set") else f"result{item.path.removeprefix('yield')}"
        return event_row(
            recording, call, step.line if step else call.function.line, [(path, item.text)], what
        )

    if start:
        return paged(len(found), row_at, start, room, "places")
    # A common value is seen far more often than is worth reading.
    rows = paged(len(found), row_at, None, room // 2, "places")
    # A first match inside another value may be chance, so the first exact match is explained too.
    alone = next((at for at, item in enumerate(found) if is_wanted(item.text)), 0)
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


def _holding(seen: list[Value], is_wanted: Callable[[str], bool], hint: str) -> Iterator[Value]:
    """Yield the matches. One inside another value counts only once for each place in the code."""
    is_it, has_it = cache(is_wanted), cache(lambda text: holds(text, is_wanted))
    places = set()
    for item in (candidate for candidate in seen if hint in candidate.text):
        if is_it(item.text):
            yield item
        elif (place := (item.call.function, item.how, item.path)) not in places and has_it(item.text):
            places.add(place)
            yield item
