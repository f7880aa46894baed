"""Go's panics, deadlocks and signals."""

import pytest

from tests.languages.go import image, rerun, start  # noqa: F401
from tests.support.agent import headline
from tests.support.brokers import eventually

ERRORS = """
    package main

    import (
        "os"
        "runtime/debug"
        "sync"
        "syscall"
        "time"
    )

    func consume(jobs chan int) {
        <-jobs // @receive
    }

    func deadlock() {
        var lock sync.Mutex
        go consume(make(chan int))
        lock.Lock()
        lock.Lock() // @lock
    }

    func index(items []int) {
        println(items[len(items)]) // @index
    }

    func recurse() {
        recurse()
    }

    func main() {
        switch os.Args[1] {
        case "overflow":
            debug.SetMaxStack(4 << 20)
            recurse()
        case "hang":
            go time.Sleep(time.Hour)
            fallthrough
        case "deadlock":
            deadlock()
        case "recovered":
            defer func() { recover() }()
            index(nil)
        case "worker":
            go index([]int{1})
            select {}
        case "killed":
            syscall.Kill(os.Getpid(), syscall.SIGKILL)
        }
    }
"""


def test_a_deadlock_shows_where_each_goroutine_waits(agent, project):
    reply = start(agent, ERRORS, args=["deadlock"])
    assert f"paused at {project.place('lock')} in main.deadlock (fatal error)" == headline(reply)
    assert "all goroutines are asleep" in reply
    assert project.place("receive") in agent.call("get_stack", all_threads=True)

    # With one goroutine asleep on a timer, Go does not notice.
    agent.call("restart_debugging", args=["hang"], wait_seconds=0)
    waits = (project.place("lock"), project.place("receive"))
    eventually(lambda: all(wait in agent.attempt("get_stack", all_threads=True)[0] for wait in waits), 50)
    reply = agent.call("pause")
    assert headline(reply).endswith("in main.deadlock (pause, inside sync.(*Mutex).Lock)")
    assert all(wait in reply for wait in waits), reply


def test_panics_and_signals(agent, project):
    reply = start(agent, ERRORS, args=["worker"])
    assert headline(reply).startswith(f"paused at {project.place('index')} in main.index (uncaught panic")
    assert "panic: runtime error: index out of range [1] with length 1" in reply and "items = [1]" in reply
    assert headline(rerun(agent, "recovered")) == "exited with code 0"
    reply = rerun(agent, "overflow")
    assert "in main.recurse (fatal error" in headline(reply) and "stack overflow" in reply, reply
    assert headline(rerun(agent, "killed")) == "exited on signal SIGKILL"
    reply = agent.start(program="main.go", args=["recovered"], exceptions="raised")
    assert project.place("index") in headline(reply) and "index out of range [0] with length 0" in reply


@pytest.mark.parametrize("marker", ["call", "panic"])
def test_a_step_across_a_recovered_panic_does_not_run_away(agent, project, marker):
    source = """
        package main

        func fail() {
            panic("no tea") // @panic
        }

        func attempt() {
            defer func() { recover() }()
            fail()
        }

        func main() {
            attempt() // @call
            println("after") // @after
        }
    """
    start(agent, source, marker)
    reply = agent.call("resume", action="step_over", wait_seconds=50)
    assert headline(reply).startswith(f"paused at {project.place('panic')} in main.fail (panic raised"), reply
    assert "the step ends at this panic" in reply and "panic: no tea" in reply
    reply = agent.call("resume", until=project.place("after"), wait_seconds=50)
    assert headline(reply).startswith(f"paused at {project.place('after')} "), reply


def test_a_step_off_the_end_of_a_goroutine_does_not_stop_at_a_later_recovered_panic(agent):
    source = """
        package main

        import "time"

        func main() {
            done := make(chan bool, 1)
            go func() {
                done <- true // @last
            }()
            <-done
            time.Sleep(time.Second)
            defer func() { recover() }()
            panic("no tea")
        }
    """
    start(agent, source, "last")
    assert headline(agent.call("resume", action="step_out", wait_seconds=50)) == "exited with code 0"
