"""Rows for calls and events."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from broker.recording.flow import Flow, Use
from broker.recording.model import Call, Event, Step
from broker.recording.previews import inside, parts, steps_of
from broker.recording.rows import Binding, Named, Row, bindings, clipped
from broker.recording.sites import RECEIVERS, Kind, Source
from broker.recording.store.blocks import BLOCK_EVENTS
from broker.redaction.redactor import CUT
from broker.syntax.statements import without_literals

# A tree omits a longer `self` or `this`, which would fill most of every line.
_SHORT = 30
_BRIEF, _FULL = 60, 240
_MOST_USED = 8
_READS_SEARCHED = 50
_CHANGES_SEARCHED = 500
_OBJECT = re.compile(r"([\w.:<>&*$ ]*)([({]).*([)}])(?: \(\d+ items\))?", re.DOTALL)
_PATH = re.compile(r"[$@]?[^\W\d]\w*(?:(?:\.|->)@?[^\W\d]\w*)*")
# Matches the target of a plain assignment or a loop's head, which is written and not read.
_TARGET = re.compile(r"\Afor\b.*? (in|of) |\A[\w$@ ,:*&<>.]*[\w$ ]:?=(?!=)")


def name_of(call: Call) -> str:
    return f"{call.function.label}#{call.number}"


def call_row(call: Call, depth: int = 0, *, is_brief: bool = True, remark: str | None = None) -> Row:
    arguments = call.recording.once(_arguments, call, is_brief)
    result = call.result and clipped(call.result, 100 if is_brief and call.outcome == "returned" else _FULL)
    return Row(
        "call",
        depth,
        call.function.label,
        call.number,
        values=bindings(arguments, _BRIEF, 140) if is_brief else bindings(arguments),
        outcome=call.outcome,
        result=result if call.outcome == "returned" else None,
        error=result if call.outcome == "raised" else None,
        note=", ".join(filter(None, (call.thread, None if call.has_start else "its start was cut", remark)))
        or None,
        at=call.first,
    )


def event_row(
    call: Call, line: int, named: Iterable[Named], what: str | None = None, at: int | None = None
) -> Row:
    function, code = call.function, call.recording.code(call, line)
    place = function.label, call.number, function.file, line
    return Row("event", 0, *place, code, bindings(named), note=what, at=at)


def line_of(event: Event) -> int:
    step = None if event.site.kind == Kind.ARGUMENT else event.step
    return step.line if step else event.call.function.line


def inputs_row(flow: Flow, source: Source, use: Use, depth: int = 1, word: str = "from") -> list[Row]:
    """What a statement used, if it used anything."""
    used = _inputs(flow, source, use) if use.step.call.recording.has_flow else _named_in(use.step)
    values = tuple(Binding(one.name, one.value or None) for one in bindings(used[:_MOST_USED], 120, 400))
    return [Row("note", depth, values=values, note=word, at=use.step.row)] if used else []


def changes(flow: Flow, step: Step) -> list[Named]:
    """What a statement wrote, after what its callees wrote to the objects that it names."""
    own, found = step.changes, dict[str, str]()
    given = flow.inputs(step.site.source, Use(step, step.end)) if len(step.callees) else ()
    for named in [*_handed_over(flow, step), *given][:_MOST_USED] if len(step.callees) else ():
        if isinstance(named, Event) and named.identity and named.site.kind != Kind.RETURN:
            rows = flow.objects.writes(named.identity, min(step.end, step.call.last))
            for write in step.call.recording.events(rows[rows > step.row][-_MOST_USED:]):
                if write.call is not step.call and write.site.kind == Kind.WRITE:
                    found.update([renamed(write, named.path)])
    return [*found.items(), *(change.named for change in own)]


def renamed(write: Event, holder: str) -> Named:
    """A write, with another name for its holder."""
    if write.whole or write.site.place == "whole":
        return holder, write.whole or write.text
    return holder + label_of(write), write.text


def _handed_over(flow: Flow, step: Step) -> Iterator[Event | str]:
    sites, use = step.call.recording.sites, Use(step, step.end)
    for number in flow.call_sites.in_order(step.site.source):
        yield from flow.inputs(sites[number].source, use)


def label_of(event: Event) -> str:
    if event.site.place == "item":
        return f"[{event.key_text}]"
    last = re.search(r"(\.|->)[^.>\[]*\Z|\[[^\[]*\Z", event.site.path)
    return last[0] if last else f".{event.site.path}"


def _inputs(flow: Flow, source: Source, use: Use) -> list[Named]:
    used: dict[str, str] = {}
    for given in flow.inputs(source, use):
        if isinstance(given, str):
            used.setdefault(given, "")
        elif given.site.kind == Kind.RETURN:
            used.setdefault(f"{name_of(given.call)}()", given.text)
        elif given.text:
            used.setdefault(given.path, _as_it_was(flow, given, use.step.row))
    return list(used.items())


def _as_it_was(flow: Flow, given: Event, row: int) -> str:
    """An object may have changed since a variable was set to it."""
    if not given.identity or given.row >= row:
        return given.text
    rows = flow.objects.writes(given.identity, row)
    if not (len(rows) and rows[-1] > given.row):
        return given.text
    last = given.call.recording.event(int(rows[-1]))
    if last.whole or last.site.place == "whole":
        return last.whole or last.text
    count = int((rows > given.row).sum())
    return f"{given.text} (before {count} change{'s' if count > 1 else ''})"


def _named_in(step: Step) -> list[Named]:
    """With no data flow, the values of the variables that a statement's text names."""
    call, recording = step.call, step.call.recording
    held = {steps_of(argument.path): argument.text for argument in call.arguments}
    for earlier in recording.events(call.rows(Kind.WRITE, Kind.LINE, end=step.row + 1)[-_CHANGES_SEARCHED:]):
        if earlier.site.kind == Kind.WRITE:
            steps = steps_of(earlier.path)
            held = {key: was for key, was in held.items() if key[: len(steps)] != steps} | {
                steps: earlier.text
            }
        elif earlier.site.follows_cut:
            held.clear()
    used: dict[str, str] = {}
    for path in _PATH.findall(_TARGET.sub("", without_literals(call.function.file, step.code))):
        while path and (value := _held_at(held, steps_of(path))) is None:
            path = re.sub(r"(\.|->|\A)[$@\w]+$", "", path)
        if path and value is not None:
            used.setdefault(path, value)
    return list(used.items())


def _held_at(held: dict[tuple[str, ...], str], steps: tuple[str, ...]) -> str | None:
    for length in range(len(steps), 0, -1):
        if (whole := held.get(steps[:length])) is not None:
            text = inside(whole, steps[length:])
            later = [key for key in held if len(key) > len(steps) and key[: len(steps)] == steps]
            return text and text + (f" (before {len(later)} of its parts changed)" if later else "")
    return None


def _arguments(call: Call, is_brief: bool) -> list[Named]:
    return [
        (argument.path, _with_used_first(argument, _BRIEF if is_brief else _FULL))
        for argument in call.arguments
        if not is_brief or argument.path not in RECEIVERS or len(argument.text) <= _SHORT
    ]


def _with_used_first(argument: Event, room: int) -> str:
    """A preview that cannot show all of an object begins with the fields that the call read."""
    text, call = argument.text, argument.call
    shape = _OBJECT.fullmatch(text) if argument.identity and (len(text) > room or CUT in text) else None
    if shape is None or not (shape[1] or shape[2] == "{"):
        return text
    end = min(call.last, argument.row + BLOCK_EVENTS)
    rows = call.recording.rows(lambda columns: columns["holder"] == argument.identity, argument.row, end)
    shown, firsts = dict(parts(text)), dict[int, Event]()
    for event in call.recording.events(rows[:_READS_SEARCHED]):
        firsts.setdefault(event.key, event)
    used = {
        label_of(read): max(read.text, shown.get(label_of(read), ""), key=len)
        for read in firsts.values()
        if read.site.kind == Kind.READ and read.text
    }
    is_list = shape[2] == "(" and any(label[0] == "[" for label in [*used, *shown])
    equals = "=" if shape[2] == "(" else ": "
    names = {label: label.lstrip(".->[").rstrip("]") + equals for label in used | shown}
    if is_list or all(names[label] in text[:room] for label in used):
        return text
    fields = [names[label] + clipped(value, room // 2) for label, value in (used | shown | used).items()]
    count = sum(end <= room for end in accumulate(len(field) + 2 for field in fields)) or 1
    return f"{shape[1]}{shape[2]}{', '.join([*fields[:count], CUT])}{shape[3]}"
