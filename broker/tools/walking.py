"""Walking a recording, for the console and for editors. They keep the position, and send it each time."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from broker.errors import InvalidRequest, NotFound
from broker.recording import moments
from broker.recording.archive import Label
from broker.recording.findings import Explanation
from broker.recording.jobs import Answer, Job
from broker.recording.moments import Moment, Outline, Point, PointHits, RecordedValue, RecordedValues
from broker.recording.rows import Binding, without_values
from broker.replies import SourceLine
from broker.serialising import load
from broker.sources import Source
from broker.tools.call import Call
from broker.tools.recordings import open_recording
from broker.tools.requests import Count, Index, OfRecording, Request, Text

T = TypeVar("T")

_ORIGIN_BYTES = 30_000
Row = Annotated[int, Field(ge=0, lt=2**31)]


class PointRequest(Request):
    file: Text | None = None
    line: Row | None = None
    function: Text | None = None
    from_hit: Count = 1


class WithPoints(OfRecording):
    points: list[PointRequest] = Field(default=[], max_length=200)

    def as_points(self) -> tuple[Point, ...]:
        return tuple(Point(**point.model_dump()) for point in self.points)


class LookAtMoment(WithPoints):
    at: Row | None = None
    step: Row | None = None
    move: moments.Move | None = None


class LookAtValues(OfRecording):
    at: Row
    frame: Row = 0
    variable: Text | None = None


class LookAtOrigin(OfRecording):
    at: Row
    of: Row | Literal["used", "made"] = 0
    variable: Text
    start: Index | None = None


class LookAtText(OfRecording):
    file: Text
    line: Count = 1
    count: Count = 2000


@dataclass(frozen=True)
class RecordedSource:
    file: str
    lines: tuple[SourceLine, ...]
    total_lines: int
    # If not, it has only the statements that ran.
    is_whole: bool


async def look_at_outline(call: Call, request: OfRecording) -> Outline:
    return await _ask(call, request, "outline", lambda label, file: moments.ReadOutline(file, str(label)))


async def look_at_moment(call: Call, request: LookAtMoment) -> Moment:
    where = request.at, request.step, request.move, request.as_points()
    moment = await _ask(call, request, "moment", lambda _, file: moments.Go(file, *where))
    if call.caller.is_strict:
        made = tuple(Binding(one.name, None) for one in moment.made)
        return replace(moment, values=_names_only(moment.values), made=made)
    return moment


async def look_at_values(call: Call, request: LookAtValues) -> RecordedValues:
    where = request.at, request.frame, request.variable
    found = await _ask(call, request, "values", lambda _, file: moments.ReadValues(file, *where))
    is_withheld = call.caller.is_strict and request.variable is None
    return RecordedValues(_names_only(found.values)) if is_withheld else found


async def look_at_origin(call: Call, request: LookAtOrigin) -> Answer:
    asked = request.at, request.of, request.variable, request.start, _ORIGIN_BYTES
    answer = await _ask(call, request, "origin", lambda _, file: moments.FindOrigin(file, *asked))
    return replace(answer, rows=tuple(without_values(answer.rows))) if call.caller.is_strict else answer


async def look_at_hits(call: Call, request: WithPoints) -> PointHits:
    return await _ask(call, request, "hits", lambda _, file: moments.CountHits(file, request.as_points()))


async def look_at_recorded_source(call: Call, request: LookAtText) -> RecordedSource:
    text = await _ask(call, request, "source", lambda _, file: moments.ReadText(file, request.file))
    if request.line > len(text.lines):
        raise InvalidRequest(f"{request.file} has lines 1 to {len(text.lines)}, and no line {request.line}.")
    lines = Source(list(text.lines)).excerpt(request.line, request.count)
    return RecordedSource(request.file, lines, len(text.lines), text.is_whole)


async def look_at_explanation(call: Call, request: OfRecording) -> Explanation:
    async with open_recording(call, request, "explanation") as (label, file):
        stored = await call.broker.facilities.recordings.workers.run(moments.ReadExplanation(file))
    if stored is None:
        raise NotFound(f"Recording {label} has no explanation.")
    explanation = replace(load(Explanation, json.loads(stored)), recording=str(label))
    return explanation.without_values() if call.caller.is_strict else explanation


async def _ask(call: Call, request: OfRecording, view: str, job: Callable[[Label, Path], Job[T]]) -> T:
    async with open_recording(call, request, view) as (label, file):
        return await call.broker.facilities.recordings.workers.run(job(label, file))


def _names_only(values: tuple[RecordedValue, ...]) -> tuple[RecordedValue, ...]:
    return tuple(replace(one, value=None) for one in values)
