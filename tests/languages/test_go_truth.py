"""In Go, a stop tells the truth."""

import time

import pytest

from tests.languages.go import image, rerun, resume, start  # noqa: F401
from tests.support.agent import headline

PANICS = """
    package main

    import (
        "fmt"
        "os"
    )

    type Cart struct{ count int }

    func find() *Cart { return nil }

    func (*Cart) rescue() { recover() }

    func main() {
        items := []int{1}
        defer func() { items[0] = 9 }()
        defer fmt.Println("deferred")
        switch os.Args[1] {
        case "index":
            items[len(os.Args)]++ // @index
        case "recovered":
            defer find().rescue()
        case "doubtful":
            defer func() {
                if items == nil {
                    recover()
                }
            }()
        }
        cart := find()
        count := cart.count // @nil
        fmt.Println(count)
    }
"""


def test_every_shadowed_variable_and_the_whole_of_a_time(agent):
    source = """
        package main

        import (
            "fmt"
            "time"
        )

        type Stamp time.Time

        func main() {
            moment := time.Date(2024, 1, 2, 3, 4, 5, 678000000, time.UTC)
            stamp, zoned := Stamp(moment), moment.In(time.FixedZone("east", 3600))
            v := 1
            func() {
                fmt.Println(v, moment, stamp, zoned)
                v := 2
                if v > 0 {
                    v := 3
                    fmt.Println(v) // @inner
                }
                fmt.Println(v)
            }()
        }
    """
    lines = set(start(agent, source, "inner").splitlines())
    assert {"  ((v)) = 1", "  (v) = 2", "  v = 3"} <= lines
    assert {"  moment = 2024-01-02T03:04:05.678Z", "  stamp = 2024-01-02T03:04:05.678Z"} <= lines
    assert '  zoned = 2024-01-02T03:04:05.678Z (its own zone is "east")' in lines


def test_a_panic_stops_once_and_before_the_deferred_functions(agent, project):
    reply = start(agent, PANICS, args=["index"])
    assert headline(reply) == f"paused at {project.place('index')} in main.main (uncaught panic)"
    assert "panic: runtime error: index out of range [2] with length 1" in reply
    assert "items = [1]" in reply and "deferred" not in reply
    assert headline(resume(agent)) == "exited with code 2"
    assert headline(rerun(agent, "recovered")) == "exited with code 0"
    reply = rerun(agent, "doubtful")
    assert project.place("nil") in headline(reply) and "deferred functions may have changed" in reply


@pytest.mark.slow
def test_a_stop_and_a_recording_put_a_fault_on_its_own_line(agent, project):
    reply = start(agent, PANICS, args=["nil"])
    assert project.place("nil") in headline(reply)
    assert f"[at {project.place('nil')}]" in agent.start(program="main.go", args=["nil"], record=["*"])


@pytest.mark.slow
def test_a_recording_puts_a_failure_within_a_long_statement_on_its_own_line(agent, project):
    source = """
        package main

        func main() {
            items := []int{1}
            total := items[0] +
                items[len(items)] // @fault
            println(total)
        }
    """
    reply = start(agent, source, record=["*"])
    assert f"[at {project.place('fault')}]" in reply, reply


@pytest.mark.slow
def test_a_recording_ends_at_a_deadlock(agent, project):
    source = "package main\n\nfunc main() {\n\torders := make(chan int)\n\torders <- 1 // @send\n}"
    reply = start(agent, source, record=["*"])
    assert f"deadlock!  [at {project.place('send')}]" in reply and "was cut" not in reply, reply


def test_a_function_in_another_process_is_not_said_never_to_have_been_called(agent, project):
    project.write("module shop\n\ngo 1.23", "go.mod")
    for name in ("one", "two"):
        test = f'package {name}\nimport "testing"\nfunc Total() {{}}\nfunc TestIt(t *testing.T) {{ Total() }}'
        project.write(test, f"{name}/it_test.go")
    reply = agent.start(test=".", breakpoints=[{"function": "one.Total"}])
    assert headline(reply) == "exited with code 0" and "no function of that name" not in reply
    assert "only in the first of the run's processes" in agent.call("list_breakpoints")


@pytest.mark.slow
def test_a_pause_does_not_use_up_the_tests_time_limit(agent, project):
    project.write("module shop\n\ngo 1.23", "go.mod")
    test = (
        'package shop\nimport ("testing"; "time")\nfunc TestIt(t *testing.T) {\n\ttime.Sleep(1e8) // @wait\n}'
    )
    project.write(test, "it_test.go")
    agent.start(None, "wait", test="it_test.go", args=["-test.timeout", "1s"])
    time.sleep(1.2)
    assert headline(resume(agent)) == "exited with code 0"


def test_a_package_that_cannot_run_is_no_failed_build(agent, project):
    project.write("module shop\n\ngo 1.23", "go.mod")
    project.write("package shop", "shop.go")
    reply = agent.fails_to_start(command=["go", "run", "."])
    assert headline(reply).startswith("failed: shop is not a main package")
