"""What an agent would type in a shell is debugged, however many processes lie in between."""

import pytest

from tests.languages.native import stops_at
from tests.support.agent import headline

PYTHON_TEST = """
    def test_total():
        total = 1 + 2
        assert total == 4  # @check
"""


def write_script(project, line):
    project.write(f'#!/bin/bash\nset -e\ncd "$(dirname "$0")"\n{line}\n', "check.sh")
    (project.root / "check.sh").chmod(0o755)


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("make test", marks=pytest.mark.smoke),
        "./check.sh",
        "python runtests.py",
        pytest.param("tox -e py", marks=pytest.mark.slow),
    ],
)
def test_python(agent, project, command):
    project.write(PYTHON_TEST, "test_total.py")
    project.write("pytest", "requirements.txt")
    project.write("test:\n\tuv run --frozen ./check.sh\n", "Makefile")
    own_variables = "{'PATH': sys.prefix + '/bin:/usr/bin'}"
    project.write(
        f"import subprocess, sys\nsubprocess.call('./check.sh', env={own_variables})", "runtests.py"
    )
    project.write("[tox]\nskipsdist = true\n[testenv]\ndeps = pytest\ncommands = pytest -q", "tox.ini")
    write_script(project, "python --version\npython -m pytest -q | cat")
    reply = agent.start(None, "check", command=command.split(), exceptions="none")
    assert stops_at(reply, project, "check") and "total = 3" in reply
    reply = agent.settled(agent.call("resume", wait_seconds=50))
    assert headline(reply).startswith("exited") and "1 failed" in reply


def test_go(agent, project):
    project.write("module example.com/sums\n\ngo 1.24\n", "go.mod")
    source = """
        package sums
        import "testing"
        func TestTotal(t *testing.T) {
            total := 1 + 2
            if total != 4 { // @check
                t.Error("wrong") // @fails
            }
        }
    """
    project.write(source, "sums_test.go")
    project.write(
        'package main\nfunc main() {\n    word := "ran"\n    println(word) // @ran\n}', "cmd/main.go"
    )
    write_script(project, "go vet ./...\ngo run ./cmd\ngo test -timeout 1s -cover ./...")
    reply = agent.start(None, "ran", "check", command=["./check.sh"])
    assert stops_at(reply, project, "ran") and 'word = "ran"' in reply
    reply = agent.settled(agent.call("resume", wait_seconds=50))
    assert stops_at(reply, project, "check") and "total = 3" in reply
    assert stops_at(agent.call("resume"), project, "fails")
    reply = agent.call("resume", wait_seconds=50)
    assert headline(reply) == "exited with code 1" and "--- FAIL: TestTotal" in reply


def test_rust_and_its_children(agent, project):
    project.write('[package]\nname = "greet"\nversion = "1.0.0"\nedition = "2021"', "Cargo.toml")
    project.write(
        'fn main() {\n    let count = std::env::args().count();\n    println!("{count}"); // @child\n}',
        "src/main.rs",
    )
    source = """
        #[test]
        fn runs() {
            let output = std::process::Command::new(env!("CARGO_BIN_EXE_greet")).arg("x").output().unwrap();
            assert_eq!(output.stdout, b"2\\n");
        }
    """
    project.write(source, "tests/cli.rs")
    project.write("test:\n\tcargo test\n", "Makefile")
    for entry in ({"test": "tests/cli.rs::runs"}, {"command": ["make", "test"]}):
        reply = agent.start(None, "child", **entry)
        assert stops_at(reply, project, "child") and "count = 2" in reply
        assert headline(agent.settled(agent.call("resume", wait_seconds=50))) == "exited with code 0"
        agent.stop_all()


def test_node(agent, project):
    project.write("{}", "package.json")
    project.write("const total = 1 + 2;\nconsole.log(total); // @check", "check.js")
    write_script(project, "node check.js | cat")
    assert stops_at(agent.start(None, "check", command=["./check.sh"]), project, "check")


def test_java(agent, project):
    source = """
        public class Check {
            public static void main(String[] words) {
                int total = 1 + 2;
                System.out.println(total); // @check
            }
        }
    """
    project.write(source, "Check.java")
    write_script(project, "javac Check.java\njava Check")
    reply = agent.start(None, "check", command=["./check.sh"])
    assert stops_at(reply, project, "check")
