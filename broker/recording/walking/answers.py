"""Answers the jobs of a walk."""

from contextlib import suppress

import numpy as np

from broker.errors import NotFound
from broker.recording import moments
from broker.recording.flow import Flow, Use, Value
from broker.recording.jobs import Answer
from broker.recording.model import Call, Event, Recording, Step
from broker.recording.moments import Moment, Outline, Reason, RecordedFrame, RecordedValue, RecordedValues
from broker.recording.previews import parts, plain
from broker.recording.rows import Named, bindings
from broker.recording.sites import Kind
from broker.recording.store import extras
from broker.recording.views import origin
from broker.recording.views.describing import changes, inputs_row, name_of
from broker.recording.views.questions import summary
from broker.recording.walking.flow import IndexedFlow
from broker.recording.walking.index import Index, index_of
from broker.recording.walking.moves import hits_of, moved
from broker.recording.walking.values import Known, Values

_PARTS_OF_A_RUN = 240
_MOST_FRAMES = 200
_MOST_CUTS = 50
_MOST_MADE = 20
_LONGEST_VALUE = 2000


def outline(recording: Recording, id: str) -> Outline:
    index, about = index_of(recording), summary(recording, "calls", [])
    steps = len(index.rows)
    starts = np.unique(np.arange(_PARTS_OF_A_RUN) * steps // _PARTS_OF_A_RUN)
    depths = np.maximum.reduceat(index.ancestry[0][index.calls], starts).tolist() if steps else []
    cuts = sorted({int(index.rows.searchsorted(end)) for _, end in recording.gaps})[:_MOST_CUTS]
    return Outline(
        *(id, steps, about.lines, about.calls, about.notes),
        depths=tuple(depths),
        failures=tuple(index.failures),
        cuts=tuple(cuts),
        is_explained=extras.explanation_of(recording) is not None,
    )


def go(recording: Recording, job: moments.Go) -> Moment:
    index = _walkable(recording)
    reason: Reason = "step"
    if job.at is not None:
        step = index.step_of(job.at)
    elif job.step is not None:
        step = min(job.step, len(index.rows) - 1)
    else:
        step, reason = (next(iter(index.failures)), "failure") if index.failures else (0, "start")
    stops = [hits_of(index, point)[point.from_hit - 1 :] for point in job.points]
    if job.move:
        step, reason = moved(index, step, job.move, stops)
    row, calls = int(index.rows[step]), index.call(step).lineage()[::-1]
    made = _made(index, step)
    errors = [event.text for event in made if event.site.kind in (Kind.RAISE, Kind.FAIL)]
    written = dict(_named(event) for event in made if event.site.kind not in (Kind.RAISE, Kind.FAIL))
    return Moment(
        at=row,
        step=step,
        reason=reason,
        hit=tuple(number for number, steps in enumerate(stops) if reason == "breakpoint" and step in steps),
        thread=calls[-1].thread,
        frames=tuple(_frame(index, call, step) for call in calls[:_MOST_FRAMES]),
        total_frames=len(calls),
        values=tuple(_shown(one, one.label) for one in Values(index, row).of_call(calls[0])),
        made=bindings(written.items(), _LONGEST_VALUE, 4 * _LONGEST_VALUE),
        error=index.failures.get(step) or next(reversed(errors), None),
    )


def read_values(recording: Recording, job: moments.ReadValues) -> RecordedValues:
    values, call = _frame_at(recording, job.at, job.frame)
    if job.path is None:
        return RecordedValues(tuple(_shown(one, one.label) for one in values.of_call(call)))
    found = _at_path(values, call, job.path)
    inner = tuple(_shown(one, job.path + one.label) for one in values.parts_of(found).values())
    return RecordedValues((_shown(found, job.path, inner),))


def count_hits(recording: Recording, job: moments.CountHits) -> moments.PointHits:
    return moments.PointHits(tuple(len(hits_of(index_of(recording), point)) for point in job.points))


def find_origin(recording: Recording, job: moments.FindOrigin) -> Answer:
    index = _walkable(recording)
    step = index.step_of(job.at)
    statement, flow, now = index.statement(step), IndexedFlow(recording), int(index.rows[step])
    value: Value | None = None
    if isinstance(job.of, int):
        known = _at_path(*_frame_at(recording, job.at, job.of), job.path)
        value, text = known.value, known.text
    else:
        events, texts = _in_statement(index, step, statement, flow, is_made=job.of == "made")
        if job.path not in events.keys() | texts.keys():
            raise NotFound(f"The recording has no value of {job.path[:200]} at that line.")
        event = events.get(job.path)
        value, text = (Value(event), event.text) if event else (None, texts[job.path])
    if value and recording.has_flow:
        return summary(recording, "origin", origin.of_known(flow, value, now, job.start, job.room))
    return summary(recording, "origin", origin.of_value(recording, None, text, job.start, job.room))


def _in_statement(
    index: Index, step: int, statement: Step, flow: Flow, *, is_made: bool
) -> tuple[dict[str, Event], dict[str, str]]:
    """By name, the events of the values that it made or used; and the texts of all that answers show."""
    use = Use(statement, statement.end)
    if is_made:
        return {_named(event)[0]: event for event in _made(index, step)}, dict(changes(flow, statement))
    events: dict[str, Event] = {}
    for given in flow.inputs(statement.site.source, use):
        if isinstance(given, Event):
            events.setdefault(
                f"{name_of(given.call)}()" if given.site.kind == Kind.RETURN else given.path, given
            )
    used = (value for row in inputs_row(flow, statement.site.source, use) for value in row.values)
    return events, {value.name: value.value for value in used if value.value}


def _made(index: Index, step: int) -> list[Event]:
    """The last of a statement's own writes, results and errors."""
    recording, call, row = index.recording, index.call(step), index.statement(step).row
    later = index.rows[index.steps_by_call.between(call.index, step + 1)[:2]].tolist()
    following = [one for one in later if one not in index.beginnings]
    end = following[0] if following else call.last + 1
    are_made = recording.are_of((Kind.WRITE, Kind.YIELD, Kind.RAISE, Kind.FAIL))
    rows = row + np.flatnonzero((index.event_calls[row:end] == call.index) & are_made[index.sites[row:end]])
    made = list(recording.events(rows[-_MOST_MADE:]))
    ending = call.ending
    if ending and ending.site.kind == Kind.RETURN and ending.text:
        # Clean-up code may run after a return, which then says its line.
        is_here = ending.site.line == recording.event(row).site.line if following else True
        made += [ending] if is_here and (returned := ending.step) and returned.row == row else []
    return made


def _named(event: Event) -> Named:
    return ("result", event.text) if event.site.kind == Kind.YIELD else event.named


def _walkable(recording: Recording) -> Index:
    if not len((index := index_of(recording)).rows):
        raise NotFound("This recording has no line to walk: nothing that ran was recorded.")
    return index


def _frame_at(recording: Recording, at: int, frame: int) -> tuple[Values, Call]:
    index = _walkable(recording)
    step = index.step_of(at)
    with suppress(IndexError):
        return Values(index, int(index.rows[step])), index.call(step).lineage()[-1 - frame]
    raise NotFound(f"The stack has no frame {frame} at that moment.")


def _at_path(values: Values, call: Call, path: str) -> Known:
    if (found := values.at_path(call, path)) is None:
        raise NotFound(f"The recording has no value of {path[:200]} at that moment.")
    return found


def _frame(index: Index, call: Call, step: int) -> RecordedFrame:
    """A caller whose statements were cut is shown at its function's first line."""
    function, steps = call.function, index.steps_by_call.between(call.index, 0, step + 1)
    row = int(index.rows[steps[-1]]) if len(steps) else call.first
    ends = [end for end in index.beginnings if end <= row and index.event_calls[end] == call.index]
    row = index.beginnings.get(row, row)
    line = int(index.recording.site_lines[index.sites[row]]) if len(steps) else function.line
    digest = extras.digest_of(index.recording, function.file)
    return RecordedFrame(
        function.label, call.number, function.file, line, digest, row, max(len(steps) - len(ends) - 1, 0)
    )


def _shown(known: Known, path: str, inner: tuple[RecordedValue, ...] = ()) -> RecordedValue:
    name = known.label.removeprefix(".").removeprefix("->")
    has_parts = bool(known.members or (parts(known.text) and plain(known.text) == known.text))
    return RecordedValue(path, name, known.text, has_parts, known.may_be_older, inner)
