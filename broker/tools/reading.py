"""The program's output and source."""

from broker.errors import InvalidRequest, NotFound
from broker.inspection.frames import read_stack
from broker.replies import OutputPage, SourcePage
from broker.tools import requests
from broker.tools.call import Call

_TAIL_LINES = 100
_MOST_SOURCE_LINES = 400
# Left in a reply for its heading and the marks of what was cut.
_MARGIN_BYTES = 500


async def read_output(call: Call, request: requests.ReadOutput, room: int | None = None) -> OutputPage:
    call.session.trail.note(call.caller, "read_output", "ok")
    run = call.session.run
    buffer = run.exchanges.body(request.response) if request.response else run.output
    room = room or call.broker.settings.max_reply_bytes - _MARGIN_BYTES
    if request.grep:
        output = await buffer.grep(request.grep, request.cursor or 0, request.tail, room)
    elif request.cursor is None or request.tail:
        output = buffer.tail(min(request.tail or _TAIL_LINES, room), room, since=request.cursor or 0)
    else:
        output = buffer.page(request.cursor, room)
    return OutputPage(**call.heading, output=output, grep=request.grep, response=request.response)


async def read_source(
    call: Call, request: requests.ReadSource, most_lines: int = _MOST_SOURCE_LINES
) -> SourcePage:
    sources = await call.sources()
    run = call.session.run
    frames = (await read_stack(call.caller, run.stop.thread, sources, 0, 1, run.stop))[0] if run.stop else ()
    given = request.file or (frames[0].file if frames else run.plan and run.plan.project.entry.path)
    if not given:
        raise InvalidRequest("Say which `file`.")
    match = await sources.locate(given)
    call.session.trail.note(call.caller, "read_source", "ok", file=match.path)
    source = await sources.read(match.path)
    current = frames[0].line if frames and frames[0].file == match.path else None
    count = min(request.count, most_lines)
    first = request.line or (max(current - count // 2, 1) if current and not request.file else 1)
    if request.text:
        later = [number for number in source.holding(request.text) if number >= (request.line or 1)]
        if not later:
            raise NotFound(f"No line of {match.path}, from {request.line or 1} on, holds that `text`.")
        first = later[0]
    if first > len(source.lines):
        raise InvalidRequest(f"{match.path} has lines 1 to {len(source.lines)}, and no line {first}.")
    return SourcePage(
        **call.heading,
        file=match.path,
        lines=await sources.around(frames[0], first, count) if current else source.excerpt(first, count),
        total_lines=len(source.lines),
        current_line=current,
    )
