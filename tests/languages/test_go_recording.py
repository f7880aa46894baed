"""What is particular to Go's recorder. test_flow.py has what every recorder answers."""

import re
from pathlib import Path

import pytest

from tests.recording.test_python import ask
from tests.support.agent import headline

PROGRAMS = Path(__file__).parent / "go_recording"
TWICE = "package lib\n\nfunc Twice(ns []int) int {\n\treturn ns[0] * 2\n}"
CALLER = 'package main\n\nimport "example.com/lib"\n\nfunc main() {\n\tprintln(lib.Twice([]int{4}))\n}'


def write_module(project, program, version="1.23"):
    project.write(f"module shop\n\ngo {version}", "go.mod")
    project.write(program, "main.go")


@pytest.mark.parametrize("flags", [(), pytest.param(("-race",), marks=pytest.mark.slow)], ids=str)
def test_a_program_prints_the_same_recorded_as_plain(agent, project, flags):
    write_module(project, (PROGRAMS / "constructs.go").read_text())
    outputs = []
    for words in ([], ["*"]):
        reply = agent.start(command=["go", "run", *flags, "."], record=words)
        assert headline(reply) == "exited with code 0" and "not recorded" not in reply, reply
        outputs.append(agent.call("read_output").splitlines()[1:])
        agent.stop_all()
    assert outputs[0] == outputs[1] and "main#1" in reply


def test_origin_follows_slices_structs_results_pointers_and_channels(agent, project):
    write_module(project, (PROGRAMS / "aliases.go").read_text())
    agent.start(program="main.go", record=["*"])
    made = {
        "viaBase": "tail",
        "viaTail": "base",
        "overwritten": "append",
        "copied": "field",
        "result": "quotient",
        "pointed": "pointer",
        "received": "sent",
        "last": "sent",
    }
    for variable, marker in made.items():
        reply = ask(agent, view="origin", variable=variable, function="main#1")
        assert f"{project.place(marker)} " in reply.splitlines()[0], reply
    assert "⇒ tail[1] = 0" in ask(agent, function="main#1")


def test_an_old_module_keeps_its_loop_variables_and_a_run_that_is_not_recorded_is_plain(agent, project):
    source = """
        //go:build linux

        package main

        func main() {
            var seen []*int
            for i := 0; i < 2; i++ {
                seen = append(seen, &i)
            }
            println("shared", seen[0] == seen[1]) // @print
        }
    """
    write_module(project, source, "1.12")
    for _ in range(2):
        reply = agent.start(None, "print", program="main.go", record=["*"])
        assert "main#1" in reply and "shared true" in reply and "not recorded" not in reply, reply
        reply = agent.settled(agent.call("restart_debugging", record=[], wait_seconds=50))
        assert project.place("print") in headline(reply), reply
        with pytest.raises(AssertionError, match="could not find symbol"):
            agent.value("_dbr_f")
        agent.stop_all()


@pytest.mark.parametrize("layout", ["vendor", "work"])
def test_a_vendored_module_and_a_workspace(agent, project, layout):
    project.write(CALLER, "main.go")
    if layout == "vendor":
        project.write("module shop\n\ngo 1.23\n\nrequire example.com/lib v1.0.0", "go.mod")
        project.write("# example.com/lib v1.0.0\n## explicit\nexample.com/lib", "vendor/modules.txt")
        project.write(TWICE, "vendor/example.com/lib/lib.go")
        assert "Twice" not in agent.start(program="main.go", record=["*"])
        agent.stop_all()
    else:
        project.write("module shop\n\ngo 1.23", "go.mod")
        project.write("go 1.23\n\nuse (\n\t.\n\t./lib\n)", "go.work")
        project.write("module example.com/lib\n\ngo 1.16", "lib/go.mod")
        project.write(TWICE, "lib/lib.go")
    assert "Twice#1(ns=[4]) → 8" in agent.start(program="main.go", record=["*", "example.com/lib"])


@pytest.mark.slow
def test_testify_subtests_and_a_dependency_in_the_module_cache(agent, project):
    project.write("module shop\n\ngo 1.23\n\nrequire github.com/stretchr/testify v1.10.0", "go.mod")
    source = """
        package shop

        import (
            "testing"

            "github.com/stretchr/testify/assert"
        )

        func expect(t *testing.T, got int) {
            t.Helper()
            assert.Equal(t, 1, got)
        }

        func TestIt(t *testing.T) {
            assert.False(t, assert.Equal(new(testing.T), 1, 2))
            t.Run("small cup", func(t *testing.T) {
                expect(t, 2) // @fail
            })
        }
    """
    project.write(source, "it_test.go")
    for words in (["*"], ["*", "testify"]):
        agent.stop_all()
        reply = agent.start(test="it_test.go", record=words)
        assert reply.count("failed with") == 1, reply
        assert re.search(rf"TestIt.small_cup#1.*failed with Not equal.* at {project.place('fail')}", reply)
    assert "ObjectsAreEqual#2(expected=1, actual=2) → false" in ask(agent, function="ObjectsAreEqual#2")


def test_a_script_that_runs_tests(agent, project):
    write_module(project, "package main\n\nfunc one() int { return 1 }\n\nfunc main() {}")
    project.write('package main\nimport "testing"\nfunc TestIt(t *testing.T) { one() }', "main_test.go")
    project.write("#!/bin/sh\ngo test -run TestIt ./... -v", "check.sh")
    reply = agent.start(command=["sh", "check.sh"], record=["*"])
    assert headline(reply) == "exited with code 0" and "one#1() → 1" in reply, reply


def test_cgo_runs_as_it_is_with_a_note(agent, project):
    write_module(project, "package main\n\nfunc main() {\n\tn := three()\n\tprintln(n)\n}")
    source = """
        package main

        // int three() { return 3; }
        import "C"

        func three() int { return int(C.three()) }
    """
    project.write(source, "three.go")
    assert "three.go is not recorded: it uses cgo" in agent.start(program="main.go", record=["*"])
    assert "⇒ n = 3" in ask(agent, function="main#1")


def test_a_compile_error_reads_as_it_does_unrecorded(agent, project):
    write_module(project, "package main\n\nfunc main() {\n\tprintln(1); unused := 2\n}")
    reply = agent.fails_to_start(program="main.go", record=["*"])
    assert "./main.go:4:14: declared and not used: unused" in reply, reply


def test_a_binary_is_recorded_by_stepping(agent, project):
    write_module(project, "package main\n\nfunc one() int {\n\treturn 1\n}\n\nfunc main() {\n\tone()\n}")
    project.write("build = [\"go build -gcflags='all=-N -l' -o shop .\"]", ".debug-broker.toml")
    assert "one#1() → 1" in agent.start(command=["./shop"], language="go", record=["*"])
