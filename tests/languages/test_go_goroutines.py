"""Pauses, breakpoints and steps among goroutines."""

import re
import sys

import pytest

from tests.languages.go import image, resume, start  # noqa: F401
from tests.support.agent import connect, headline
from tests.support.brokers import eventually

# As when a pause comes before Go has made its first goroutine.
HAS_NO_STACK_AT_A_PAUSE = """
from broker.languages.go.delve.goroutines import Goroutines
from broker.adapters.failures import AdapterRefused
from broker.cli.entry import main

async def refuse(*_):
    raise AdapterRefused("unknown goroutine 1")

Goroutines.best_goroutine = refuse
main()
"""


def test_a_look_at_the_stack_that_comes_too_early_does_not_leave_it_paused(own_broker, project):
    broker = own_broker("docker", pool_size=0)
    broker.stop()
    broker.command = [sys.executable, "-c", HAS_NO_STACK_AT_A_PAUSE]
    with connect(broker.start(), project) as agent:
        source = 'package main\nimport "time"\nfunc main() { println("up"); time.Sleep(time.Hour) }'
        start(agent, source, wait_seconds=0)
        eventually(lambda: "up" in agent.call("read_output").split(), 300)
        agent.attempt("get_stack")
        assert headline(agent.call("get_status", wait_seconds=0)).startswith("running")


def test_every_pause_finds_a_busy_goroutine_in_its_function(agent):
    source = """
        package main

        func spin() {
            for turns := 0; turns >= 0; turns++ {} // @spin
        }

        func main() { spin() }
    """
    start(agent, source, "spin")
    agent.call("remove_breakpoints", all=True)
    for _ in range(60):
        agent.call("resume", wait_seconds=0.02)
        assert headline(agent.call("pause")) == "paused at main.go:4 in main.spin (pause)"


WORKERS = """
    package main

    import "sync"

    func double(n int) int { return 2 * n }

    func work(id int, group *sync.WaitGroup) {
        defer group.Done()
        for round := range 25 {
            value := double(id*100 + round) // @work
            _ = value                       // @next
        }
    }

    func main() {
        var group sync.WaitGroup
        for id := range 8 {
            group.Add(1)
            go work(id, &group)
        }
        group.Wait()
    }
"""


def test_no_hit_is_lost_when_goroutines_arrive_together(agent, project):
    project.write(WORKERS, "main.go")
    reply = agent.start(program="main.go", breakpoints=[project.at("work", log="{id*100 + round}")])
    while headline(reply).startswith("running"):
        reply = agent.call("get_status", wait_seconds=50)
    logged = re.findall(r"(?m)^ *(\d+)$", agent.call("read_output", cursor=0))
    assert sorted(map(int, logged)) == [id * 100 + round for id in range(8) for round in range(25)]


@pytest.mark.parametrize("condition", ["id == 5 && round == 20", "double(round) == 40"])
def test_a_worker_stops_on_its_condition(agent, project, condition):
    project.write(WORKERS.replace("range 8", "range 1") if "(" in condition else WORKERS, "main.go")
    reply = agent.start(program="main.go", breakpoints=[project.at("work", condition=condition)])
    assert project.place("work") in headline(reply) and "round = 20" in reply
    assert headline(resume(agent)) == "exited with code 0"


def test_a_step_stays_in_its_goroutine(agent, project):
    reply = start(agent, WORKERS, "work")
    assert project.place("work") in headline(reply) and "thread 2" in reply
    for _ in range(30):
        worker, reply = agent.value("id"), resume(agent, "step_over")
        assert headline(reply).startswith("paused at main.go"), reply
        assert agent.value("id") == worker or "(breakpoint" in headline(reply)


def test_a_worker_stops_while_a_step_waits_for_it(agent, project):
    source = """
        package main

        import "runtime"

        func main() {
            runtime.GOMAXPROCS(1) // so that the worker runs only once main is blocked
            ready, done := make(chan bool), make(chan bool)
            go func() {
                <-ready
                println("one") // @one
                println("two") // @two
                close(done)
            }()
            close(ready); <-done // @wait
        }
    """
    start(agent, source, "wait", "one")
    assert project.place("one") in headline(resume(agent, "step_over"))
    assert "Use `until`" in agent.fails("resume", action="step_over")
    assert project.place("two") in headline(resume(agent, until=project.place("two")))
    assert headline(resume(agent)) == "exited with code 0"
