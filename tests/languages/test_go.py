"""What only Go has: goroutines, its values and errors, and children. test_go_projects.py has its builds."""

import re
import sys

import pytest

from tests.support.agent import connect, headline
from tests.support.brokers import eventually


@pytest.fixture(scope="module", autouse=True)
def image(broker):
    broker.cli("images", "build", "go")


def start(agent, source, *markers, **arguments):
    agent.project.write(source, "main.go")
    return agent.start(None, *markers, program="main.go", **arguments)


def resume(agent, action="continue", **arguments):
    return agent.call("resume", action=action, wait_seconds=50, **arguments)


def rerun(agent, *args):
    return agent.settled(agent.call("restart_debugging", args=args, wait_seconds=50))


VALUES = """
    package main

    import (
        "errors"
        "fmt"
        "time"
    )

    type Point struct{ X, Y int }

    func (p *Point) Sum() int {
        return p.X + p.Y // @sum
    }

    type Problem struct{}

    func (*Problem) Error() string { return "problem" }

    var limit = 12

    func half(n int) (int, error) {
        if n < 0 {
            panic("negative")
        }
        return n / 2, errors.New("odd")
    }

    func show(values ...any) {
        fmt.Println(len(values), limit) // @show
    }

    func main() {
        point, name, small := &Point{1, 2}, "tea", uint8(3)
        mixed := map[string]any{"n": 1, "list": []int{4, 5}, "none": nil}
        byPoint, byNumber := map[Point]*Point{{7, 8}: point}, map[int]string{5: "five"}
        data, moment := []byte("hello"), time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
        pin := struct{ *Point }{point}
        var none *Problem
        var typedNil error = none
        _, err := half(point.Sum())
        empty, queue := map[string]int{}, make(chan int, 2)
        show(pin, small, mixed, byPoint, byNumber, data, moment, typedNil, err, empty, queue) // @main
        fmt.Println(name, point.X, mixed["n"], byNumber[5])
    }
"""


def test_values_read_as_in_other_languages(agent):
    reply = start(agent, VALUES, "main")
    for line in (
        "point = *Point(X=1, Y=2)",
        "small = 3",
        'byNumber = {5: "five"}',
        "byPoint = {{X: 7, Y: 8}: *Point(X=1, Y=2)}",
        'data = []byte("hello")',
        "moment = 2020-01-02T03:04:05Z",
        "none = nil",
        "typedNil = (*main.Problem)(nil)",
        'err = *errorString(s="odd")',
        "empty = {}",
        "queue = chan int 0/2",
    ):
        assert f"  {line}" in reply.splitlines(), reply
    assert all(text in reply for text in ('"n": 1', '"list": [4, 5]', '"none": nil'))
    found = agent.call("get_variables", names=['mixed["list"][1]', "byNumber[5]", "pin.Y", "limit"])
    assert re.findall(r"(?m) = (.*)$", found) == ["5", '"five"', "2", "12"]
    assert "limit = 12" in agent.call("get_variables", scope="global")


def test_calls_and_assignments(agent, project):
    start(agent, VALUES, "main", "show")
    agent.call("set_breakpoints", breakpoints=[project.at("sum")])
    assert agent.value("point.Sum() + 1") == "4"
    assert agent.value("half(9)") == '[4, *errorString(s="odd")]'
    assert agent.value("err.Error()") == '"odd"'
    assert 'panic: "negative"' in agent.fails("evaluate", expressions=["half(-1)"])
    assert "Go expression" in agent.fails("evaluate", expressions=["dlv config -list"])
    agent.call("evaluate", expressions=['name = "jam" + name'])
    assert agent.value("name") == '"jamtea"'
    agent.call("set_variable", name="byNumber[5]", value='"V"')
    assert project.place("show") in headline(resume(agent))
    agent.call("set_variable", name="point.X", value="40", frame=1)
    assert agent.value("point.Sum()", frame=1) == "42"
    assert agent.value("half(point.X)", frame=1).startswith("[20, ")
    assert "jamtea 40 1 V" in resume(agent)


def test_steps_stay_out_of_the_standard_library(agent, project):
    start(agent, VALUES, "show")
    assert "in main.show (step)" in headline(resume(agent, "step_into"))
    assert "in main.main (step)" in headline(resume(agent, "step_out"))
    assert headline(resume(agent, "step_over", count=5)) == "exited with code 0"


def test_breakpoints_that_cannot_bind_say_why(agent, project):
    project.write(VALUES, "main.go")
    points = [{"file": "main.go", "text": "type Point struct"}, {"function": "nowhere"}]
    reply = agent.start(program="main.go", breakpoints=points)
    assert "no code was built for this line" in reply and '"nowhere" not found' in reply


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


def test_a_stack_is_counted_to_20000_frames(agent):
    source = """
        package main

        func dive(depth int) int {
            if depth > 0 {
                return dive(depth-1) + 1
            }
            return 0 // @bottom
        }

        func main() { dive(19999) }
    """
    assert "of 20000" in start(agent, source, "bottom")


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


FAMILY = """
    package main

    import (
        "fmt"
        "os"
        "os/exec"
    )

    func greeting() string { return "hello" }

    func main() {
        if len(os.Args) > 1 {
            role := os.Args[1]
            fmt.Println(greeting(), role) // @child
            os.Exit(7)
        }
        exec.Command("ls").Run() // @parent
        child := exec.Command(os.Args[0], "worker")
        child.Stdout = os.Stdout
        fmt.Println(child.Run())
    }
"""


def test_a_child_process_stops_and_is_named(agent, project):
    reply = start(agent, FAMILY, "parent", "child")
    assert "process" not in reply and agent.value("greeting()") == '"hello"'
    reply = resume(agent)
    assert project.place("child") in headline(reply) and 'role = "worker"' in reply
    assert re.search(r"of process \d+ \(main worker\)", reply), reply
    agent.call("remove_breakpoints", all=True)
    resume(agent)
    note, *rest = rerun(agent).splitlines()[1:]
    assert "last process to end" in note and rest == ["output", "  hello worker", "  exit status 7"]


def test_a_handler_stops_through_send_input(agent, project):
    source = """
        package main

        import (
            "fmt"
            "net/http"
        )

        func main() {
            http.HandleFunc("/tea", func(w http.ResponseWriter, r *http.Request) {
                kind := r.URL.Query().Get("kind")
                fmt.Fprint(w, "brewing ", kind) // @handler
            })
            http.ListenAndServe("127.0.0.1:8080", nil)
        }
    """
    assert "listening on port 8080" in headline(start(agent, source, "handler"))
    reply = agent.call("send_input", path="/tea?kind=green")
    assert project.place("handler") in headline(reply) and 'kind = "green"' in reply
    assert "brewing green" in resume(agent)
