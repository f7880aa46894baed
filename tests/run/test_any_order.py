"""Whatever order events come in, the machine keeps its promises."""

import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from broker.adapters.model import Position
from broker.run import effects, events
from broker.run.state import Draining, Exited, Over, Paused, Running
from tests.run.simulation import (
    ANN,
    APART,
    CAUSES,
    CLEAN,
    CRASHED,
    HERE,
    IN_PROGRAM,
    MAIN_PID,
    TRAPPED,
    Simulation,
)

picks = st.integers(0, 11)


def pick(choices, number):
    return choices[number % len(choices)]


class AnyOrder(RuleBasedStateMachine):
    """`calm` steps come first, or most runs would end before anything had happened in them."""

    @initialize(
        debugger=st.sampled_from([IN_PROGRAM, APART]), children=st.integers(0, 2), calm=st.integers(0, 40)
    )
    def launch(self, debugger, children, calm):
        self.run = Simulation(debugger)
        self.calm, self.connections = calm, itertools.count()
        self.tested, self.ended_as = [], None
        for _ in range(children + 1):
            self.connect(configured=bool(calm))

    def may_end(self):
        return self.calm <= 0

    def requests(self, *kinds):
        return [effect for effect in self.run.pending if isinstance(effect, kinds)]

    @precondition(lambda self: len(self.run.open) < 4)
    @rule(configured=st.booleans())
    def connect(self, configured):
        number = next(self.connections)
        self.run.connect(f"p{number}", MAIN_PID + number, configured)

    @precondition(lambda self: self.run.open)
    @rule(number=picks, cause=st.sampled_from(list(CAUSES)))
    def a_process_stops_or_says_so_again(self, number, cause):
        self.run.halt(pick(self.run.open, number), cause)

    @precondition(
        lambda self: self.requests(effects.Examine, effects.Resume, effects.ReadPosition, effects.SendPause)
    )
    @rule(number=picks, position=st.sampled_from([None, HERE, Position(1, "main", 2), Position(2, "f", 1)]))
    def a_request_is_answered(self, number, position):
        waiting = [effect for effect in self.run.pending if not isinstance(effect, effects.Timer)]
        self.run.answer(pick(waiting, number), position)

    @rule()
    def everything_is_answered(self):
        self.run.settle()

    @precondition(lambda self: self.requests(effects.Examine))
    @rule(number=picks)
    def conditions_are_evaluated(self, number):
        examine = pick(self.requests(effects.Examine), number)
        if not any(examine is earlier for earlier in self.tested):
            assert examine.stop_id not in [earlier.stop_id for earlier in self.tested], "they ran twice"
            self.tested.append(examine)
            self.run.send(events.ConditionsBegun(examine.target))

    @precondition(lambda self: self.requests(effects.Examine))
    @rule()
    def a_driver_moves_on_by_itself(self):
        examine = self.run.take(effects.Examine)
        self.run.move(examine.target)
        self.run.send(events.Examined(examine.target, examine.stop_id, None))
        if examine.event["reason"] == "pause":  # Delve's does so to find a better moment
            self.run.halt(examine.target, "pause")

    @precondition(lambda self: self.requests(effects.Resume))
    @rule(how=st.sampled_from(["refused", "unanswered", "other"]))
    def a_resume_fails(self, how):
        resume = self.run.take(effects.Resume)
        if how == "unanswered":
            self.run.move(resume.thread.target)
        elif how == "refused":
            self.run.send(events.TargetMoved(resume.thread.target))
        self.run.send(events.ResumeFailed(resume.stop, resume.caller is None, how, "no"))

    @precondition(lambda self: isinstance(self.run.state, Paused))
    @rule(command=st.sampled_from(["continue", "next", "stepIn", "stepOut"]), repeats=st.integers(0, 2))
    def the_caller_resumes(self, command, repeats):
        self.run.resume(command, repeats)

    @precondition(lambda self: self.run.open)
    @rule(number=picks)
    def the_caller_pauses(self, number):
        self.run.send(events.PauseRequested(ANN, pick(self.run.open, number)))

    @rule(is_wanted=st.booleans())
    def the_caller_reads_stacks(self, is_wanted):
        self.run.send(events.HoldRequested(ANN, tuple(self.run.open)) if is_wanted else events.HoldReleased())

    @rule(active=st.frozensets(st.integers(1, 2)))
    def the_caller_changes_breakpoints(self, active):
        self.run.send(events.BreakpointsChanged(active))

    @precondition(lambda self: self.run.status != "starting" or self.may_end())
    @rule()
    def the_link_is_lost(self):
        self.run.lose_link()

    @precondition(lambda self: len(self.run.open) > 1 or (self.run.open and self.may_end()))
    @rule(number=picks, how=st.sampled_from(["closes", "terminates", "breaks"]))
    def a_connection_ends(self, number, how):
        key = pick(self.run.open if self.may_end() else self.run.open[1:], number)
        if how == "terminates":
            self.run.send(events.Terminated(key))
        else:
            self.run.close(key, "garbage" if how == "breaks" else None)

    @precondition(may_end)
    @rule(
        event=st.sampled_from(
            [
                events.OutputEnded(),
                events.AdapterExited(),
                *map(events.ProgramExited, (CLEAN, CRASHED, TRAPPED)),
            ]
        )
    )
    def a_process_ends(self, event):
        self.run.send(event)

    @precondition(lambda self: self.requests(effects.Timer))
    @rule(number=picks, is_busy=st.booleans())
    def a_timer_runs_out(self, number, is_busy):
        self.run.time_out(pick(self.requests(effects.Timer), number).purpose, is_busy=is_busy)

    @invariant()
    def only_true_stops_are_shown(self):
        self.calm -= 1
        state = self.run.state
        waiting = state.waiting if isinstance(state, Running | Paused) else ()
        keys = [
            stop.thread.target for stop in (*waiting, *([state.stop] if isinstance(state, Paused) else []))
        ]
        assert len(keys) == len(set(keys)) and set(keys) <= self.run.stopped

    @invariant()
    def an_end_is_final_and_releases_once(self):
        self.ended_as = self.ended_as or (self.run.state if isinstance(self.run.state, Over) else None)
        assert self.ended_as in (None, self.run.state)
        assert self.run.performed.count(effects.Release()) == bool(self.ended_as)
        if self.ended_as:
            after = self.run.performed[self.run.performed.index(effects.Release()) + 1 :]
            assert all(isinstance(effect, effects.Refuse) for effect in after)

    def teardown(self):
        """Left alone, no stop is lost, a pause takes effect, and a program that exits ends its run."""
        if not hasattr(self, "run"):
            return
        run = self.run
        run.send(events.HoldReleased())
        wants_pause = isinstance(run.state, Running) and run.state.pause
        state = run.settle().state
        if isinstance(state, Running | Paused):
            told = {stop.thread.target for stop in state.waiting}
            assert run.stopped & set(run.open) == told | (
                {state.stop.thread.target} if isinstance(state, Paused) else set()
            )
            assert isinstance(state, Paused) or not wants_pause or wants_pause.target not in run.open
            assert isinstance(state, Paused) or not told or state.move.is_step
        run.exit()
        for key in list(run.open):
            run.close(key)
        assert isinstance(run.settle(with_timers=True).state, Over)


TestAnyOrder = pytest.mark.hypothesis(AnyOrder.TestCase)
TestAnyOrder.settings = settings(stateful_step_count=60)


@pytest.mark.parametrize("debugger", [IN_PROGRAM, APART], ids=lambda debugger: debugger.name)
@pytest.mark.parametrize("doing", ["running", "paused", "stepping", "being examined"])
def test_an_exit_gives_one_outcome_in_every_order(debugger, doing):
    endings = {
        "exit": lambda run: run.exit(),
        "output": lambda run: run.send(events.OutputEnded()),
        "close": lambda run: run.close("main"),
        "late stop": lambda run: run.send(events.TargetStopped("main", "late", {"reason": "breakpoint"})),
        "lost link": lambda run: run.lose_link(),
    }
    for order in itertools.permutations(endings):
        run = Simulation(debugger).connect("main")
        if doing == "being examined":
            run.halt("main", "logpoint")
        elif doing != "running":
            run.stop("main")
        if doing == "stepping":
            run.resume("next")
            run.settle()
        for name in order:
            endings[name](run)
        assert isinstance(run.state, Draining), order
        assert run.settle().state == Exited("with code 0", CLEAN), order
