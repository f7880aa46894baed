"""`step` is the only way in which a run's state changes.

It is a pure function: it returns the next state, and the effects that the controller is to perform. What
comes of an effect returns later as another event, and so does a timeout. Events can arrive in any order, and
one that has been overtaken, such as a stop of a process that has exited, changes nothing.

This module has the moves between sandbox and link. `stops` has those between running and paused, and
`processes` those that start and end a run.
"""

from dataclasses import replace

from broker.run import events, processes, stops
from broker.run.effects import Reconnect, Refuse, Release, Transition
from broker.run.state import Failed, Live, Over, Preparing, Reconnecting, State, status_of


def step(state: State, event: events.Event) -> Transition:
    match state, event:
        case _, events.Connected(target) if not isinstance(state, Live):
            return state, [Refuse(target.key)]
        case _ if isinstance(state, Over):
            return state, []
        case _, events.Aborted(outcome):
            return outcome, [Release()]
        case _, events.LinkLost(reason):
            return _lose_link(state, reason)
        case Preparing() | Reconnecting(), events.Progressed(text):
            return replace(state, progress=text), []
        case Preparing(), events.Launched(debugger, seconds_allowed):
            return processes.launch(debugger, seconds_allowed)
        case Reconnecting(), events.Restored(saved):
            return _restore(saved)
    if isinstance(state, Live) and isinstance(event, events.ProcessEvent):
        return processes.step(state, event)
    if isinstance(state, Live) and isinstance(event, events.StopEvent):
        return processes.within(state, lambda inner: stops.step(inner, event))
    return state, []


def _lose_link(state: State, reason: str) -> Transition:
    """Nothing is saved of a run that is still starting, so there is nothing to go on from."""
    if status_of(state) == "starting" and not isinstance(state, Reconnecting):
        return Failed(f"the sandbox is gone: {reason}. restart_debugging makes a new one."), [Release()]
    return Reconnecting(), [Reconnect()]


def _restore(saved: State) -> Transition:
    """The effects that were under way went with the old link. Those that are safe to repeat are repeated."""
    if isinstance(saved, Over):
        return saved, [Release()]
    assert isinstance(saved, Live)
    state, effects = processes.within(saved, stops.restore)
    after, more = processes.restore(state)
    return after, effects + more
