"""Decides whether a stop is for the caller. Conditions, hit counts and logpoints are served here."""

import re
from dataclasses import replace

from broker.adapters.failures import AdapterRefused, AdapterSlow
from broker.adapters.model import Pause, StackFrame
from broker.auth.identity import Caller
from broker.breakpoints.placements import with_secrets_named
from broker.breakpoints.table import Breakpoint
from broker.inspection.frames import FrameReader
from broker.program.stops import Thread
from broker.program.target import Target
from broker.redaction.redactor import Redactor
from broker.run.effects import Examine
from broker.run.state import Move, Stop, ThreadId

_EXPRESSION_SECONDS = 5
# A condition's errors show in its first evaluations. After those, the adapter can test it faster.
_ROUNDS_BEFORE_HANDING_OVER = 10
_LONGEST_LOGGED = 1000
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


async def examine(caller: Caller, target: Target, effect: Examine, redactor: Redactor) -> Stop | None:
    """Returns None if the driver says to ignore the event."""
    ask, driver = target.asked_by(caller), target.driver
    pause = await driver.explain(ask, effect.event)
    if not isinstance(pause, Pause):
        thread = ThreadId(target.key, int(effect.event.get("threadId", 0)))
        return Stop(effect.stop_id, thread, "pause", skip_with="continue") if pause == "pass" else None
    stop = Stop(
        effect.stop_id,
        ThreadId(target.key, pause.thread),
        pause.reason,
        pause.description,
        pause.exception,
        pause.hit_numbers,
        hidden_frames=pause.hidden_frames,
        process=pause.process,
    )
    if not driver.may_be_at_breakpoint(pause):
        return stop
    frames, depth = await driver.stack(ask, pause.thread, 0, 1)
    if not frames or (pause.reason == "step" and _has_returned(effect.move, frames[0], depth)):
        return stop
    if points := target.placements.hit(pause, frames[0]):
        target.begin_conditions()
    frame = FrameReader(caller, Thread(target, pause.thread), frames[0].id, redactor)
    hit = [point.number for point in points if await _stops(caller, target, point, frame, pause)]
    if hit and not pause.is_brief:
        return replace(stop, reason="breakpoint", breakpoints=tuple(hit))
    if hit:
        target.note(f"during the step, other threads ran past {points[0].id}")
    # The adapter may report a breakpoint that was just removed, which matches none in the table.
    is_ours = bool(points or (pause.breakpoints and not pause.description))
    return replace(stop, skip_with="continue") if pause.reason == "breakpoint" and is_ours else stop


def _has_returned(move: Move | None, top: StackFrame, depth: int) -> bool:
    """A step that comes back into the middle of a line has not reached that line's breakpoint again."""
    if move is None or move.origin is None:
        return False
    return depth < move.origin.depth or (move.was_interrupted and top.line == move.origin.line)


async def _stops(caller: Caller, target: Target, point: Breakpoint, frame: FrameReader, pause: Pause) -> bool:
    spec, placements = point.spec, target.placements
    point.own.reached += 1
    if spec.condition and (point.number not in placements.handed_over or pause.reason != "breakpoint"):
        try:
            is_met = await frame.is_true(spec.condition, _EXPRESSION_SECONDS)
        except (AdapterRefused, AdapterSlow) as error:
            point.error = f"its condition failed: {str(error)[:300]}"
            return not spec.log
        if not is_met:
            is_proven = point.own.reached - point.own.hits >= _ROUNDS_BEFORE_HANDING_OVER and not point.error
            if is_proven and target.driver.can_test(spec.condition) and placements.is_alone(point):
                placements.handed_over.add(point.number)
                point.is_undercounted = True
                await target.send_breakpoints(caller, [point.group])
            return False
    point.own.hits += 1
    if point.hits < (spec.hit_count or 1):
        return False
    if spec.log:
        target.print(await _filled(with_secrets_named(spec.log), point, frame) + "\n")
    return not spec.log


async def _filled(message: str, point: Breakpoint, frame: FrameReader) -> str:
    text, at = "", 0
    for match in _PLACEHOLDER.finditer(message):
        text, at = text + message[at : match.start()], match.end()
        if match[1] is None:
            text += match[0][0]
            continue
        result = await frame.evaluate(match[1], _EXPRESSION_SECONDS)
        if result.error is not None:
            point.error = f"{match[0]} failed: {result.error[:300]}"
        shown = f"<{result.error}>" if result.value is None else result.value
        text += re.sub(r"""(?s)\A(["'])(.*)\1\Z""", r"\2", shown)[:_LONGEST_LOGGED]
    return text + message[at:]
