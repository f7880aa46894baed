"""Finds a lookup or a comparison that failed by a hair: by white space, case or a number's being text."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from broker.recording.flow import Flow, Use, Value
from broker.recording.model import Event
from broker.recording.previews import NOTHING, parts, plain
from broker.recording.sites import CONSTANT, Kind
from broker.recording.suspects.signs import Signs
from broker.syntax.test_files import is_test_code

_MOST_EXAMINED = 300
_MOST_KEYS = 200
_NOTHING = (*NOTHING, "")


def mark_near_misses(signs: Signs, flow: Flow) -> None:
    trace, distances = signs.trace, signs.slice.distances
    reads = (
        row for row in distances if trace.site(row).kind == Kind.READ and trace.site(row).place == "item"
    )
    for row in sorted(reads, key=distances.__getitem__)[:_MOST_EXAMINED]:
        read = trace.recording.event(row)
        for other, write in _other_keys(signs, flow, read):
            if how := _difference(read.key_text, other, is_miss=read.text in _NOTHING):
                odd = write if write and _is_odder(other, read.key_text) else read
                _mark_key(signs, flow, odd, read, how)
                return


def _other_keys(signs: Signs, flow: Flow, read: Event) -> Iterator[tuple[str, Event | None]]:
    if read.key_text[:1] not in "'\"" and read.text not in _NOTHING:
        return
    for row in signs.trace.changes(read.holder, read.row, range(read.row))[-_MOST_KEYS:]:
        write = signs.trace.recording.event(row)
        yield write.key_text, write
    if read.text in _NOTHING and (use := flow.use_of(read)):
        for holder in flow.inputs(read.site.of or CONSTANT, use):
            labels = (label for label, _ in parts(holder.text)) if isinstance(holder, Event) else ()
            yield from ((label[1:-1] if label[0] == "[" else repr(label[1:]), None) for label in labels)


def _difference(key: str, other: str, *, is_miss: bool) -> str | None:
    """Tables often have both `m` and `M` by design, so case counts only if nothing was found."""
    ours, theirs = _text(key), _text(other)
    if key == other or not _trimmed(ours):
        return None
    if ours == theirs:
        return "its type" if is_miss and (key[0] in "'\"") != (other[0] in "'\"") else None
    if _trimmed(ours) == _trimmed(theirs):
        return "white space or an invisible character"
    return "its case" if is_miss and len(ours) > 1 and ours.casefold() == theirs.casefold() else None


def _mark_key(signs: Signs, flow: Flow, odd: Event, read: Event, how: str) -> None:
    """The suspect is where the odd key was made, unless the test gave it."""
    step = odd.step
    given = flow.inputs(step.site.source, Use(step, step.end)) if step else ()
    key = next((one for one in given if isinstance(one, Event) and one.text == odd.key_text), None)
    chain = [value.event for value in flow.chain(Value(key))] if key else []
    if chain and (is_test_code(chain[0].call.function.file) or chain[0].site.kind == Kind.ARGUMENT):
        chain = []
    way = [event.row for event in (*chain, odd)]
    place = f"{read.call.function.file}:{read.step.line}" if read.step else read.call.function.file
    remark = f"{'it makes' if chain else 'it has'} a key that differs only in {how} from one at {place}"
    signs.statements.mark(way[0], "near miss", remark=remark)
    if statement := signs.statements.at(way[0]):
        statement.way = [*way, *signs.slice.way_from(read.row)]


def _is_odder(key: str, other: str) -> bool:
    return len(_text(key)) > len(_text(other))


def _text(preview: str) -> str:
    text = plain(preview)
    with suppress(UnicodeError):
        return text.encode("latin-1", "backslashreplace").decode("unicode_escape")
    return text


def _trimmed(text: str) -> str:
    visible = (one for one in unicodedata.normalize("NFKC", text) if unicodedata.category(one) != "Cf")
    return "".join(visible).strip()
