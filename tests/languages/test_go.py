"""A Go program's values, calls, steps and processes. test_go_projects.py has its builds."""

import re

from tests.languages.go import image, rerun, resume, start  # noqa: F401
from tests.support.agent import headline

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
