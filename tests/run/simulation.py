"""A run's machine against a pretend program, whose answers come in whatever order a test chooses.

Nothing here is real, which is what lets a test have every order of events in milliseconds. The other suites
run the same machine against real adapters.
"""

import itertools
import json

from pydantic import TypeAdapter

from broker.adapters.model import Position
from broker.auth.identity import Caller, Role
from broker.run import effects, events
from broker.run.machine import step
from broker.run.state import (
    Debugger,
    Failed,
    Identity,
    Paused,
    Preparing,
    Reconnecting,
    State,
    Stop,
    TargetState,
    ThreadId,
    status_of,
)
from broker.sandboxes.spawned import Exit

ANN = Caller("ann", Role.DEVELOPER)
MAIN_PID = 100
CLEAN, CRASHED, TRAPPED = Exit(0, None, None), Exit(None, "SIGKILL", None), Exit(None, "SIGTRAP", None)
IN_PROGRAM, APART = Debugger("python", is_optional=True), Debugger("gdb")
HERE = Position(1, "main", 1)

# What examining each cause of a stop gives.
CAUSES = {
    "breakpoint": {"reason": "breakpoint", "breakpoints": (1,)},
    "until": {"reason": "breakpoint", "breakpoints": (2,), "is_until": True},
    "logpoint": {"reason": "breakpoint", "skip_with": "continue"},
    "recorded": {"reason": "pause", "skip_with": "stepIn"},
    "step": {"reason": "step"},
    "pause": {"reason": "pause"},
    "exception": {"reason": "exception", "exception": "ValueError: \udc80"},
}
_STATES = TypeAdapter(State)
_AT_ONCE = (effects.Note, effects.MarkUnwatched, effects.Release, effects.Refuse, effects.Reconnect)


class Simulation:
    def __init__(self, debugger=APART, seconds_allowed=600):
        self.debugger = debugger
        self.state = Preparing("building")
        # The effects that have yet to be answered, and all that there have been.
        self.pending, self.performed = [], []
        # What is true of the program, whatever the machine believes.
        self.open, self.stopped = [], set()
        self._ids = itertools.count(1)
        self.send(events.Launched(debugger, seconds_allowed))
        self.send(events.ProgramStarted(MAIN_PID))

    @property
    def status(self):
        return status_of(self.state)

    @property
    def shown(self):
        assert isinstance(self.state, Paused), self.state
        return self.state.stop

    @property
    def notes(self):
        return [effect.text for effect in self.performed if isinstance(effect, effects.Note)]

    def send(self, event):
        self.state, asked = step(self.state, event)
        self.performed += asked
        for effect in asked:
            if isinstance(effect, effects.Timer):
                self.pending = [other for other in self.pending if other != effect]
            if not isinstance(effect, _AT_ONCE):
                self.pending.append(effect)

    def take(self, kind):
        found = next(effect for effect in self.pending if isinstance(effect, kind))
        self.pending.remove(found)
        return found

    def connect(self, key, pid=MAIN_PID, configured=True):
        self.open.append(key)
        self.send(events.Connected(TargetState(key, runs_in_program=self.debugger is IN_PROGRAM)))
        self.send(events.Identified(key, Identity(pid, key)))
        if configured:
            self.send(events.Configured(key))
        return self

    def close(self, key, problem=None):
        self.open.remove(key)
        self.stopped.discard(key)
        self.send(events.Closed(key, problem))

    def halt(self, key, cause):
        """The adapter reports a stop, which has yet to be examined."""
        self.stopped.add(key)
        self.send(events.TargetStopped(key, f"s{next(self._ids)}", {"threadId": 1, "reason": cause}))

    def stop(self, key, cause="breakpoint"):
        self.halt(key, cause)
        self.answer(
            next(item for item in self.pending if isinstance(item, effects.Examine) and item.target == key)
        )

    def resume(self, command="continue", repeats=0):
        self.send(events.ResumeRequested(ANN, command, self.shown.thread, repeats))

    def move(self, key):
        self.stopped.discard(key)
        self.send(events.TargetMoved(key))

    def exit(self, exit=CLEAN):
        self.send(events.ProgramExited(exit))

    def time_out(self, purpose, **seen):
        timer = next(item for item in self.pending if getattr(item, "purpose", None) == purpose)
        self.pending.remove(timer)
        self.send(events.TimedOut(timer, **seen))

    def answer(self, effect, position=HERE):
        """As a program that behaves would."""
        self.pending.remove(effect)
        match effect:
            case effects.Examine(key, stop_id, event) if key in self.open:
                stop = Stop(stop_id, ThreadId(key, 1), **CAUSES[event["reason"]])
                self.send(events.Examined(key, stop_id, stop))
            case effects.Resume(_, ThreadId(key), command, caller) if key in self.open:
                assert key in self.stopped, "a moving program was told to move"
                if caller and command != "continue":
                    self.send(events.StepBegan(key, HERE))
                self.move(key)
                self.send(events.Resumed(key))
            case effects.ReadPosition(stop, move) if stop.thread.target in self.open:
                self.send(events.PositionRead(stop, move, position))
            case effects.SendPause(request) if request.target in set(self.open) - self.stopped:
                self.halt(request.target, "pause")
            case effects.Disconnect(key) if key in self.open:
                self.close(key)
            case effects.Timer():
                self.send(events.TimedOut(effect))
            case effects.ReadFailure():
                self.send(events.FailureRead(None))
            case effects.ReportDeadAdapter(name):
                self.send(events.Aborted(Failed(f"its debugger, {name}, ended")))

    def settle(self, with_timers=False):
        """Answers everything, and all that this leads to."""
        for _ in range(1000):
            due = [item for item in self.pending if with_timers or not isinstance(item, effects.Timer)]
            if not due:
                return self
            self.answer(due[0])
        raise AssertionError(f"it never settles: {self.state}")

    def lose_link(self):
        """The state goes through JSON, and whatever was under way is forgotten."""
        saved = _STATES.validate_python(json.loads(json.dumps(_STATES.dump_python(self.state))))
        assert saved == self.state
        self.pending.clear()
        self.send(events.LinkLost("it broke"))
        if isinstance(self.state, Reconnecting):
            self.send(events.Restored(saved))
