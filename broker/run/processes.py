"""Follows a run's processes and connections, and tells from them when it has begun and how it has ended.

A process's exit, the end of its output and the close of its debugger's connection arrive in any order. So
each is only noted, and `_check_for_end` then judges by all that is known. A timer bounds the wait for what
may never come.
"""

from collections.abc import Callable
from dataclasses import replace

from broker.run import events, stops
from broker.run.effects import (
    Disconnect,
    Effect,
    MarkUnwatched,
    Note,
    ReadFailure,
    Release,
    ReportDeadAdapter,
    Timer,
    Transition,
)
from broker.run.state import (
    Debugger,
    Draining,
    Exited,
    Failed,
    Launching,
    Live,
    Moving,
    Processes,
    Running,
    Stoppable,
    TargetState,
    status_of,
)
from broker.sandboxes.spawned import Exit

# How long a program may do nothing before its debugger has connected.
_MOST_IDLE_SECONDS = 60
_MOST_DRAIN_CHECKS = 5
_MOST_CLOSED_TARGETS_KEPT = 8
# What a native program dies of when its debugger has.
_TRAP = "SIGTRAP"
_UNKNOWN_EXIT = Exit(None, None, None)

_AWAIT_DEBUGGER = Timer("connect", 1)
_AWAIT_OUTPUT = Timer("drain", 1)
_AWAIT_CHILDREN = Timer("children", 1)
_AWAIT_EXIT = Timer("lost_debugger", 1)


def launch(debugger: Debugger, seconds_allowed: float) -> Transition:
    return Launching(Processes(debugger), max(seconds_allowed, _MOST_IDLE_SECONDS)), [_AWAIT_DEBUGGER]


def restore(state: Live) -> Transition:
    effects: list[Effect] = [
        Disconnect(target.key) for target in state.processes.connected if target.is_terminated
    ]
    # The timers went with the old link, so a debugger that had just closed is looked at again.
    closed = [target for target in state.processes.targets if target.is_closed]
    effects += [replace(_AWAIT_EXIT, target=target) for target in closed if state.processes.is_vital(target)]
    return _check_for_end(state, [*effects, _AWAIT_OUTPUT] if isinstance(state, Draining) else effects)


def step(state: Live, event: events.ProcessEvent) -> Transition:
    known = state.processes
    match event:
        case events.ProgramStarted(pid):
            return _with(state, replace(known, has_main=True, main_pid=pid)), []
        case events.ProgramExited(exit) if known.exit is None:
            return _check_for_end(_with(state, replace(known, exit=exit)), [])
        case events.OutputEnded() if not known.output_has_ended:
            return _check_for_end(_with(state, replace(known, output_has_ended=True)), [])
        case events.AdapterExited() if not known.adapter_has_exited:
            return _check_for_end(_with(state, replace(known, adapter_has_exited=True)), [])
        case events.Connected(target):
            return _connect(_with(state, replace(known, targets=(*known.targets, target))))
        case events.Identified(key, identity) if found := known.find(key):
            return _with(state, known.with_target(replace(found, identity=identity))), []
        # A short program's connection may have closed already.
        case events.Configured(key) if any(target.can_stop for target in known.targets if target.key == key):
            return within(
                state, lambda inner: (Running(known) if isinstance(inner, Launching) else inner, [])
            )
        case events.Terminated(key) if (found := known.find(key)) and not found.is_terminated:
            terminated = known.with_target(replace(found, is_terminated=True))
            return _check_for_end(_with(state, terminated), [Disconnect(key)])
        case events.Closed(key, problem) if found := known.find(key):
            return _close(state, found, problem)
        case events.TimedOut():
            return _time_out(state, event)
        case events.FailureRead(failure) if isinstance(state, Draining):
            return _finish(state, failure)
    return state, []


def within(state: Live, change: Callable[[Stoppable], stops.Result]) -> tuple[Live, list[Effect]]:
    """Applies a change to the state, or to the one that it was before it began to drain."""
    if not isinstance(state, Draining):
        return change(state)
    before, effects = change(state.before)
    return replace(state, before=before), effects


def _connect(state: Live) -> Transition:
    """A child that connects after the main process has exited keeps the run going."""
    if isinstance(state, Draining) and state.processes.survivors and not state.exit.signal:
        return state.before, [_AWAIT_CHILDREN]
    return state, []


def _close(state: Live, target: TargetState, problem: str | None) -> Transition:
    """A debugger has died or left, whether the program was running, paused or in a step."""
    known = state.processes
    is_vital = known.is_vital(target)
    if problem and (is_vital or status_of(state) == "starting"):
        return _fail(f"the debugger broke down: {problem}")
    effects: list[Effect] = []
    if problem:
        effects.append(Note(f"{target.identity.title} is no longer debugged: {problem}"))
    elif is_vital:
        # Most often the program is exiting, and its exit is about to follow.
        effects.append(replace(_AWAIT_EXIT, target=target))
    elif not isinstance(state, Draining) and (doing := stops.doing(state, target.key)):
        effects.append(Note(f"{target.identity.title} ended while it was {doing}"))
    closed = replace(target, activity=Moving(), hold=None, is_closed=True)
    targets = enumerate(known.with_target(closed).targets)
    kept = (other for index, other in targets if index < _MOST_CLOSED_TARGETS_KEPT or not other.is_closed)
    state = _with(state, replace(known, targets=tuple(kept)))
    state, more = within(state, lambda inner: stops.forget_target(inner, target.key))
    return _check_for_end(state, effects + more)


def _check_for_end(state: Live, effects: list[Effect]) -> Transition:
    known = state.processes
    if isinstance(state, Draining):
        return state, [*effects, ReadFailure()] if _is_drained(state) else effects
    if known.exit is None:
        is_orderly = any(target.is_terminated for target in known.targets)
        return state, [*effects, _AWAIT_EXIT] if known.adapter_has_exited and not is_orderly else effects
    if known.survivors and not known.exit.signal:
        return state, [*effects, _AWAIT_CHILDREN]
    draining = Draining(state, known.exit)
    return draining, [*effects, ReadFailure() if _is_drained(draining) else _AWAIT_OUTPUT]


def _is_drained(state: Draining) -> bool:
    """Whether nothing more can arrive that bears on the outcome."""
    known = state.processes
    if known.survivors or (known.has_main and not known.output_has_ended):
        return False
    # A trap is the program's own if its debugger ends in good order.
    outside = [target for target in known.connected if not target.runs_in_program]
    return state.exit.signal != _TRAP or all(target.is_terminated for target in outside)


def _finish(state: Draining, failure: str | None) -> Transition:
    known, exit = state.processes, state.exit
    outside = [target for target in known.targets if not target.runs_in_program]
    if exit.signal == _TRAP and any(target.is_closed and not target.is_terminated for target in outside):
        died = "the program died at a breakpoint that it left"
        return _fail(f"its debugger, {known.debugger.name}, ended, and {died}")
    if not failure and not exit.signal and not known.was_debugged:
        failure = f"the program exited {exit} before it could be debugged"
    return (Failed(failure, exit) if failure else Exited(str(exit), exit)), [Release()]


def _time_out(state: Live, event: events.TimedOut) -> Transition:
    known = state.processes
    match event.timer.purpose, state:
        case "connect", Launching() as launching if not known.was_debugged:
            return _await_debugger(launching, event)
        case "drain", Draining() as draining:
            # On a busy machine, a child can take seconds to load its debugger.
            may_yet_connect = event.is_busy and not known.output_has_ended and not draining.exit.signal
            if may_yet_connect and draining.checks + 1 < _MOST_DRAIN_CHECKS:
                return replace(draining, checks=draining.checks + 1), [_AWAIT_OUTPUT]
            return state, [ReadFailure()]
        case "children", _ if known.survivors and not isinstance(state, Draining):
            return state, [Note(f"the main process exited {known.exit}; its children are still running")]
        case "lost_debugger", _ if known.exit is None and not isinstance(state, Draining):
            return _lose_debugger(state, event.timer.target)
    return state, []


def _await_debugger(state: Launching, seen: events.TimedOut) -> Transition:
    is_at_work = seen.is_busy or seen.output_bytes > state.output_bytes
    waited, idle = state.seconds_waited + 1, 0 if is_at_work else state.seconds_idle + 1
    if idle >= _MOST_IDLE_SECONDS:
        return _fail(f"the debugger did not connect in {idle} s")
    if waited >= state.seconds_allowed:
        limit = f"{state.seconds_allowed:g} s (BROKER_INSTALL_SECONDS)"
        return _fail(f"the debugger did not connect in {limit}")
    state = replace(state, seconds_waited=waited, seconds_idle=idle, output_bytes=seen.output_bytes)
    return state, [_AWAIT_DEBUGGER]


def _lose_debugger(state: Stoppable, target: TargetState | None) -> Transition:
    """The program's debugger has gone, and no exit has followed. With no `target`, its process has ended."""
    known = state.processes
    if target and target.is_terminated:
        if known.debugger.reports_exit or not known.has_main:
            return Draining(state, _UNKNOWN_EXIT), [ReadFailure()]
        return state, []
    if target and known.debugger.is_optional and not known.adapter_has_exited:
        if any(map(known.is_main, known.connected)):  # it has connected again, as after an `exec`
            return state, []
        closed = "closed its debugger's connection"
        note = Note(f"{target.identity.title} {closed}, and runs on without breakpoints")
        return state, [note, MarkUnwatched(f"the program {closed}")]
    return state, [ReportDeadAdapter(known.debugger.name)]


def _with(state: Live, processes: Processes) -> Live:
    return within(state, lambda inner: (replace(inner, processes=processes), []))[0]


def _fail(detail: str) -> Transition:
    return Failed(detail), [Release()]
