"""Orders of events that have gone wrong, or nearly."""

import pytest

from broker.adapters.model import Position
from broker.run import effects, events
from broker.run.state import Debugger, Exited, Failed, Stop, TargetState, ThreadId
from tests.run.simulation import ANN, APART, CLEAN, CRASHED, HERE, IN_PROGRAM, TRAPPED, Simulation


@pytest.fixture
def run():
    return Simulation().connect("main")


@pytest.fixture
def stepping(run):
    run.stop("main")
    run.resume("next")
    return run.settle()


@pytest.fixture
def family():
    return Simulation(IN_PROGRAM).connect("main").connect("child", pid=101)


def test_a_stop_can_come_before_the_handshake_is_answered():
    run = Simulation().connect("main", configured=False)
    run.stop("main", "logpoint")
    assert run.settle().status == "starting"
    run.stop("main")
    run.send(events.Configured("main"))
    assert run.status == "paused"


def test_a_short_child_that_closes_before_its_handshake_is_noticed_still_starts_the_run():
    run = Simulation(IN_PROGRAM).connect("child", pid=101, configured=False)
    run.close("child")
    run.send(events.Configured("child"))
    assert run.status == "running"


def test_a_pause_keeps_a_program_at_the_logpoint_that_it_is_stopped_at(run):
    run.halt("main", "logpoint")
    run.send(events.PauseRequested(ANN, "main"))
    assert run.settle().shown.reason == "pause"
    assert not any(isinstance(effect, effects.Resume | effects.SendPause) for effect in run.performed)


def test_a_pause_that_just_misses_a_logpoint_is_sent_once_the_program_moves(run):
    run.stop("main", "logpoint")
    run.send(events.PauseRequested(ANN, "main"))
    assert not any(isinstance(effect, effects.SendPause) for effect in run.pending)
    assert run.settle().shown.reason == "pause"


def test_a_pause_that_crosses_with_a_stop_of_the_drivers_own_is_sent_again(run):
    run.send(events.PauseRequested(ANN, "main"))
    run.halt("main", "step")
    run.answer(run.pending[-2])
    run.take(effects.Examine)
    run.move("main")
    assert run.settle().shown.reason == "pause"


def test_a_look_at_the_stack_that_finds_none_lets_the_program_go_on(run):
    run.send(events.HoldRequested(ANN, ("main",)))
    run.answer(run.pending[-1])
    examine = run.take(effects.Examine)
    unexplained = Stop(examine.stop_id, ThreadId("main", 1), "pause", "its debugger could not say why")
    run.send(events.Examined("main", examine.stop_id, unexplained))
    assert run.status == "running" and run.stopped == {"main"}
    run.send(events.HoldReleased())
    assert run.settle().status == "running" and not run.stopped


def test_a_hold_that_takes_effect_after_the_look_is_not_shown_as_a_pause(run):
    run.send(events.HoldRequested(ANN, ("main",)))
    run.send(events.HoldReleased())
    assert run.settle().status == "running" and not run.stopped


def test_a_breakpoint_that_comes_in_place_of_a_hold_is_shown(run):
    run.send(events.HoldRequested(ANN, ("main",)))
    run.stop("main")
    run.send(events.HoldReleased())
    assert run.settle().shown.reason == "breakpoint"


def test_a_step_is_finished_after_a_logpoint_in_a_call(stepping):
    commands = []
    for cause, position in (("logpoint", Position(2, "f", 7)), ("step", HERE)):
        stepping.stop("main", cause)
        stepping.answer(stepping.pending[-1], position)
        commands.append(stepping.pending[-1].command)
        stepping.settle()
    stepping.stop("main", "step")
    stepping.answer(stepping.pending[-1], Position(1, "main", 2))
    assert commands == ["stepOut", "next"] and stepping.shown.reason == "step"


@pytest.mark.parametrize(("how", "status"), [("refused", "paused"), ("unanswered", "running")])
def test_only_a_resume_that_surely_failed_brings_the_stop_back(run, how, status):
    run.stop("main")
    run.resume()
    stop = run.take(effects.Resume).stop
    run.send(events.TargetMoved("main"))
    run.send(events.ResumeFailed(stop, False, how, "no"))
    assert run.status == status


def test_a_recorded_step_that_is_refused_becomes_a_continue(run):
    run.stop("main", "recorded")
    run.send(events.ResumeFailed(run.take(effects.Resume).stop, True, "refused", "no"))
    assert run.take(effects.Resume).command == "continue"


def test_a_count_passes_breakpoints_but_not_the_until(run):
    run.stop("main")
    run.resume(repeats=5)
    for cause in ("breakpoint", "until"):
        assert run.settle().status == "running"
        run.stop("main", cause)
    assert run.shown.is_until


def test_a_childs_stop_waits_for_an_evaluate_and_a_step_and_is_then_shown(family):
    family.stop("main")
    family.halt("main", "exception")  # as some adapters say of a call that an expression makes
    family.stop("child")
    assert family.shown.thread.target == "main" and family.shown.reason == "breakpoint"
    family.resume("next")
    assert family.settle().status == "running"
    family.stop("main", "step")
    family.resume()
    assert family.settle().shown.thread.target == "child"


def test_a_waiting_stop_whose_breakpoint_was_removed_is_not_shown(family):
    family.stop("main", "exception")
    family.stop("child")
    family.send(events.BreakpointsChanged(frozenset()))
    family.resume()
    assert family.settle().status == "running" and not family.stopped


def test_a_stop_is_not_lost_when_its_resume_is_refused_as_another_is_shown(family):
    family.stop("main")
    family.resume()
    stop = family.take(effects.Resume).stop
    family.stop("child")
    family.send(events.ResumeFailed(stop, False, "refused", "no"))
    family.resume()
    assert family.settle().shown == stop


def test_a_child_that_dies_at_its_stop_gives_way_to_the_next(family):
    family.stop("child")
    family.stop("main")
    family.close("child")
    assert family.shown.thread.target == "main"
    assert family.notes == ["process 101 (child) ended while it was paused"]


def test_an_adapter_that_dies_in_a_step_fails_the_run(stepping):
    stepping.close("main")
    assert stepping.settle(with_timers=True).state == Failed("its debugger, gdb, ended")


def test_a_program_that_is_killed_in_a_step_has_exited(stepping):
    stepping.close("main")
    stepping.exit(CRASHED)
    assert stepping.settle(with_timers=True).state == Exited("on signal SIGKILL", CRASHED)


@pytest.mark.parametrize("is_orderly", [True, False])
def test_a_trap_is_the_programs_own_only_if_its_debugger_ends_in_good_order(run, is_orderly):
    run.send(events.OutputEnded())
    run.exit(TRAPPED)
    assert run.settle().status == "running"
    run.send(events.Terminated("main")) if is_orderly else run.close("main")
    assert run.settle().status == ("exited" if is_orderly else "failed")


def test_a_program_that_closes_its_debuggers_connection_runs_on_unwatched(family):
    family.close("main")
    assert family.settle(with_timers=True).status == "running"
    assert effects.MarkUnwatched("the program closed its debugger's connection") in family.performed


def test_a_program_that_execs_is_not_said_to_have_closed_its_connection(family):
    family.close("main")
    family.connect("again")
    assert family.settle(with_timers=True).notes == []


def test_the_last_output_is_awaited(run):
    run.exit()
    assert run.settle().status == "running"
    run.send(events.OutputEnded())
    assert run.settle().state == Exited("with code 0", CLEAN)


def test_a_child_that_is_slow_to_connect_after_the_exit_is_debugged():
    run = Simulation(IN_PROGRAM).connect("main")
    run.close("main")
    run.exit()
    for _ in range(3):
        run.time_out("drain", is_busy=True)
    run.connect("child", pid=101).stop("child")
    assert run.settle(with_timers=True).status == "paused"
    assert run.notes == ["the main process exited with code 0; its children are still running"]


@pytest.mark.parametrize("stops_first", [True, False])
def test_a_stop_is_kept_while_the_launcher_exits_and_another_worker_connects(run, stops_first):
    if stops_first:
        run.stop("main")
    run.exit()
    if not stops_first:
        run.stop("main")
    assert run.status == "running"
    assert run.connect("worker").shown.thread.target == "main"


def test_a_step_is_finished_though_another_process_stops_during_a_logpoint(family):
    family.stop("main")
    family.resume("next")
    family.settle().stop("main", "logpoint")
    family.stop("child")
    family.answer(family.pending[-1], Position(1, "main", 2))
    family.resume()
    assert family.settle().shown.reason == "step"


def test_whatever_an_adapter_says_can_be_saved(run):
    nested = {"key\udc80": 1}
    for _ in range(300):
        nested = {"within": nested}
    run.send(events.TargetStopped("main", "odd", nested))
    run.lose_link()
    assert run.take(effects.Examine).event == nested


def test_the_debugger_is_awaited_while_a_build_tool_is_at_work():
    run = Simulation(APART, seconds_allowed=600)
    for second in range(1, 300):
        run.time_out("connect", is_busy=second % 50 == 0, output_bytes=0)
    assert run.status == "starting"
    assert run.settle(with_timers=True).state == Failed("the debugger did not connect in 60 s")


def test_a_program_that_exits_before_it_is_debugged_has_failed():
    run = Simulation()
    run.exit()
    assert "before it could be debugged" in run.settle(with_timers=True).state.detail


def test_an_adapter_that_ends_without_an_exit_code_says_so():
    run = Simulation(Debugger("Delve", reports_exit=True)).connect("main")
    run.send(events.Terminated("main"))
    assert run.settle(with_timers=True).state.detail == "with a code that its debugger did not tell"


def test_conditions_that_a_lost_link_cut_off_are_not_evaluated_again(run):
    run.halt("main", "logpoint")
    run.send(events.ConditionsBegun("main"))
    run.lose_link()
    assert "did not test it again" in run.shown.description


def test_a_resume_that_a_lost_link_kept_from_being_sent_is_not_taken_for_done(run):
    run.stop("main")
    before = run.shown
    run.resume()
    run.lose_link()
    assert run.shown == before


def test_a_step_outlives_a_lost_link(stepping):
    stepping.lose_link()
    stepping.stop("main", "logpoint")
    stepping.answer(stepping.pending[-1], Position(1, "main", 2))
    assert stepping.shown.reason == "step"


def test_a_connection_that_comes_after_the_end_is_refused(run):
    run.send(events.Aborted(Exited("because it was stopped")))
    run.send(events.Connected(TargetState("late")))
    assert run.performed[-2:] == [effects.Release(), effects.Refuse("late")]
