"""Moves a run's targets, and chooses which of their stops the caller sees.

Each target goes round on its own: moving, being examined, stopped, and moving again. The run is `Paused`
while one target's stop is shown. A stop that is not for the caller, such as at a logpoint, is skipped.
"""

from dataclasses import replace
from typing import Literal

from broker.adapters.model import Position
from broker.run import events
from broker.run.effects import Effect, Examine, ReadPosition, Resume, SendPause
from broker.run.state import (
    Activity,
    Examining,
    Launching,
    Move,
    Moving,
    Paused,
    PauseRequest,
    Running,
    Stop,
    Stoppable,
    Stopped,
    TargetState,
    ThreadId,
)

Result = tuple[Stoppable, list[Effect]]

_UNTESTED = "the broker was interrupted while it tested a breakpoint here, and did not test it again"


def step(state: Stoppable, event: events.StopEvent) -> Result:
    state, effects = _apply(state, event)
    state, pauses = _send_pauses(state)
    return state, effects + pauses


def forget_target(state: Stoppable, key: str) -> Result:
    """Its connection has closed, so its stops and its step are over."""
    if isinstance(state, Launching):
        return state, []
    waiting = tuple(stop for stop in state.waiting if stop.thread.target != key)
    if isinstance(state, Paused):
        if state.stop.thread.target != key:
            return replace(state, waiting=waiting), []
        return _show_waiting(Running(state.processes, waiting=waiting))
    move = None if _step_in(state, key) else state.move
    pause = None if state.pause and state.pause.target == key else state.pause
    return _show_waiting(Running(state.processes, move, pause, waiting))


def doing(state: Stoppable, key: str) -> Literal["paused", "stepping"] | None:
    if isinstance(state, Paused):
        return "paused" if state.stop.thread.target == key else None
    return "stepping" if _step_in(state, key) else None


def restore(state: Stoppable) -> Result:
    """Whoever had asked for a pause or a hold has lost their call."""
    if isinstance(state, Running):
        state = replace(state, pause=None)
    effects: list[Effect] = []
    for target in state.processes.connected:
        state = _with_target(state, _without_hold(target))
        match target.activity:
            case Examining(stop_id, event, is_testing=False):
                more: list[Effect] = [Examine(target.key, stop_id, event, _move_in(state, target.key))]
            case Examining(stop_id, event):
                thread = ThreadId(target.key, int(event.get("threadId", 0)))
                state, more = _show_or_queue(state, Stop(stop_id, thread, "pause", _UNTESTED)), []
            case Stopped(stop, "resuming"):
                state, more = _show_or_queue(state, stop), []
            case Stopped(stop, "skipping" | "held"):
                state, more = _skip(state, stop)
            case _:
                more = []
        effects += more
    state, more = _show_waiting(state)
    return state, effects + more


def _apply(state: Stoppable, event: events.StopEvent) -> Result:
    match event:
        case events.ResumeRequested(caller, command, thread, repeats) if isinstance(state, Paused):
            running = Running(state.processes, waiting=state.waiting)
            return _begin_move(running, Move(caller, command, thread, repeats), state.stop)
        case events.PauseRequested(caller, key, thread_id) if isinstance(state, Running):
            pause = PauseRequest(caller, key, thread_id) if state.processes.find(key) else None
            return _show_waiting(replace(state, move=None, pause=pause))
        case events.HoldRequested(caller, keys):
            for target in state.processes.connected:
                if target.key in keys and not _is_stopped(target, "for_caller"):
                    state = _with_target(state, replace(target, hold=PauseRequest(caller, target.key)))
            return state, []
        case events.HoldReleased():
            return _release_holds(state)
        case events.BreakpointsChanged(active) if not isinstance(state, Launching):
            marked = (
                replace(stop, is_obsolete=is_obsolete(stop.breakpoints, active)) for stop in state.waiting
            )
            return replace(state, waiting=tuple(marked)), []
        case events.PositionRead(stop, move, position) if _is_skipping(state, stop):
            return _finish_step(state, stop, move, position)
        case events.ResumeFailed():
            return _stay(state, event)
        case (
            events.TargetStopped(key) | events.TargetMoved(key) | events.ConditionsBegun(key)
            | events.Examined(key) | events.StepBegan(key) | events.Resumed(key)
        ) if found := state.processes.find(key):  # fmt: skip
            return _apply_to_target(state, found, event)
    return state, []


def _apply_to_target(state: Stoppable, target: TargetState, event: events.StopEvent) -> Result:
    key = target.key
    match target.activity, event:
        # Some adapters tell of each thread, or of a call that an expression made. Only the first counts.
        case Moving(), events.TargetStopped(_, stop_id, body):
            examine = Examine(key, stop_id, body, _move_in(state, key))
            return _set_activity(state, key, Examining(stop_id, body)), [examine]
        # Its driver goes on by itself. A pause that crossed with this stop was dropped, and is sent again.
        case Examining(_, body), events.TargetMoved() if body.get("reason") != "pause":
            if isinstance(state, Running) and state.pause and state.pause.target == key:
                state = replace(state, pause=replace(state.pause, is_sent=False))
            return _set_activity(state, key, Moving()), []
        case Examining() | Stopped(kind="skipping" | "resuming"), events.TargetMoved():
            return _set_activity(state, key, Moving()), []
        case Examining() as examining, events.ConditionsBegun():
            return _set_activity(state, key, replace(examining, is_testing=True)), []
        case Examining(expected), events.Examined(_, stop_id, stop) if stop_id == expected:
            return _decide(state, target, stop) if stop else (_set_activity(state, key, Moving()), [])
        case _, events.StepBegan(_, origin) if isinstance(state, Running) and (move := _step_in(state, key)):
            return replace(state, move=replace(move, origin=origin)), []
        case _, events.Resumed() if isinstance(state, Running) and not (state.move and state.move.is_step):
            return _show_waiting(state)
    return state, []


def is_obsolete(hit: tuple[int, ...], active: frozenset[int]) -> bool:
    return bool(hit) and active.isdisjoint(hit)


def _decide(state: Stoppable, target: TargetState, stop: Stop) -> Result:
    """A stop has been examined: it is held, skipped, or offered to the caller."""
    hold, move = target.hold, _move_in(state, target.key)
    state = _with_target(state, replace(target, hold=None))
    if hold and (stop.skip_with or stop.reason == "pause"):
        if hold.is_abandoned:
            return _skip(state, stop)
        return _set_activity(state, target.key, Stopped(stop, "held")), []
    if stop.skip_with or (move and move.was_interrupted and stop.reason == "step"):
        return _skip(state, stop)
    return _offer(state, stop)


def _offer(state: Stoppable, stop: Stop) -> Result:
    """The stop is for the caller, unless they have removed its breakpoint or asked to pass several."""
    if isinstance(state, Running):
        move = state.move
        if stop.is_obsolete and not (move and move.is_step):
            return _skip(state, stop)
        if move and move.repeats and stop.reason == _ends(move) and not stop.is_until:
            return _begin_move(state, Move(move.caller, move.command, stop.thread, move.repeats - 1), stop)
    return _show_or_queue(state, stop), []


def _ends(move: Move) -> str:
    return "step" if move.is_step else "breakpoint"


def _show_or_queue(state: Stoppable, stop: Stop) -> Paused:
    state = _set_activity(state, stop.thread.target, Stopped(stop, "for_caller"))
    if isinstance(state, Paused):
        return replace(state, waiting=(*state.waiting, stop))
    return Paused(state.processes, stop, state.waiting if isinstance(state, Running) else ())


def _show_waiting(state: Stoppable) -> Result:
    if isinstance(state, Running) and state.waiting:
        return _offer(replace(state, waiting=state.waiting[1:]), state.waiting[0])
    return state, []


def _begin_move(state: Running, move: Move, stop: Stop) -> Result:
    resuming = _set_activity(replace(state, move=move), stop.thread.target, Stopped(stop, "resuming"))
    return resuming, [Resume(stop, move.thread, move.command, move.caller)]


def _skip(state: Stoppable, stop: Stop) -> Result:
    """Has the program go on as it was going, step and all."""
    state = _set_activity(state, stop.thread.target, Stopped(stop, "skipping"))
    if isinstance(state, Running) and (move := _step_in(state, stop.thread.target)):
        move = replace(move, was_interrupted=True)
        return replace(state, move=move), [ReadPosition(stop, move)]
    return _go_on(state, stop, stop.thread, stop.skip_with or "continue")


def _finish_step(state: Stoppable, stop: Stop, move: Move, position: Position | None) -> Result:
    if isinstance(state, Running) and state.move != move:  # the caller has given it up meanwhile
        return _go_on(state, stop, stop.thread, "continue")
    if command := _rest_of_step(move, position):
        return _go_on(state, stop, move.thread if position else stop.thread, command)
    return _offer(state, Stop(stop.id, move.thread, "step"))


def _rest_of_step(move: Move, here: Position | None) -> str | None:
    """The request that brings the step nearer its end, or None if it is there."""
    if here is None or move.origin is None:
        return "continue"
    if move.command == "stepOut":
        return "stepOut" if here.depth >= move.origin.depth else None
    if move.command == "next" and here.depth > move.origin.depth:
        return "stepOut"
    return move.command if here == move.origin else None


def _go_on(state: Stoppable, stop: Stop, thread: ThreadId, command: str) -> Result:
    # A target that is stopped cannot be paused, so it is kept where it is.
    if isinstance(state, Running) and state.pause:
        return _show_or_queue(state, Stop(stop.id, thread, "pause")), []
    return state, [Resume(stop, thread, command)]


def _stay(state: Stoppable, failure: events.ResumeFailed) -> Result:
    """The target could not be moved, so it is still at its stop."""
    stop = failure.stop
    target = state.processes.find(stop.thread.target)
    match target and target.activity:
        case Moving() if failure.how != "unanswered":
            pass
        case Stopped(current, "skipping" | "resuming") if current.id == stop.id:
            pass
        case _:  # it has moved after all, or it is gone
            return _show_waiting(state)
    if not failure.was_skipping:
        return _show_or_queue(state, stop), []
    if failure.how == "refused" and stop.skip_with not in (None, "continue"):
        return _skip(state, replace(stop, skip_with="continue"))
    stuck = Stop(stop.id, stop.thread, "pause", f"it could not be resumed: {failure.message}")
    return _show_or_queue(state, stuck), []


def _release_holds(state: Stoppable) -> Result:
    effects: list[Effect] = []
    for target in state.processes.connected:
        if target.hold:
            state = _with_target(state, _without_hold(target))
        if isinstance(target.activity, Stopped) and target.activity.kind == "held":
            state, more = _skip(state, target.activity.stop)
            effects += more
    return state, effects


def _without_hold(target: TargetState) -> TargetState:
    hold = target.hold
    return replace(target, hold=replace(hold, is_abandoned=True) if hold and hold.is_sent else None)


def _send_pauses(state: Stoppable) -> Result:
    """Sends each pause that was asked for, as soon as its target moves."""
    effects: list[Effect] = []
    for target in state.processes.connected:
        if not isinstance(target.activity, Moving):
            continue
        if target.hold and not target.hold.is_sent:
            effects.append(SendPause(target.hold))
            state = _with_target(state, replace(target, hold=replace(target.hold, is_sent=True)))
        pause = state.pause if isinstance(state, Running) else None
        if isinstance(state, Running) and pause and pause.target == target.key and not pause.is_sent:
            effects.append(SendPause(pause))
            state = replace(state, pause=replace(pause, is_sent=True))
    return state, effects


def _move_in(state: Stoppable, key: str) -> Move | None:
    move = state.move if isinstance(state, Running) else None
    return move if move and move.thread.target == key else None


def _step_in(state: Stoppable, key: str) -> Move | None:
    move = _move_in(state, key)
    return move if move and move.is_step else None


def _is_stopped(target: TargetState, kind: str) -> bool:
    return isinstance(target.activity, Stopped) and target.activity.kind == kind


def _is_skipping(state: Stoppable, stop: Stop) -> bool:
    target = state.processes.find(stop.thread.target)
    return target is not None and target.activity == Stopped(stop, "skipping")


def _set_activity(state: Stoppable, key: str, activity: Activity) -> Stoppable:
    target = state.processes.find(key)
    assert target
    return _with_target(state, replace(target, activity=activity))


def _with_target(state: Stoppable, target: TargetState) -> Stoppable:
    return replace(state, processes=state.processes.with_target(target))
