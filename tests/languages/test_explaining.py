"""`explain_failure` outside Python. Each folder of faults/ has the same bugs."""

import tomllib
from pathlib import Path

import pytest

from tests.explaining.replies import explain, places, suggested, suspects, why
from tests.support.agent import Project, connect, headline

FAULTS = Path(__file__).parent / "faults"
TESTS = {folder.name: tomllib.loads((folder / "faults.toml").read_text()) for folder in FAULTS.iterdir()}
NATIVE = {
    "c": (
        "program",
        "main.c",
        """
        #include <assert.h>
        static int postage(int kilos) {
            if (kilos < 2) { // @bound
                return 3;
            }
            return 8;
        }
        int main(void) {
            assert(postage(2) == 3); // @assert
        }
        """,
    ),
    "rust": (
        "test",
        "src/lib.rs",
        """
        pub fn postage(kilos: u32) -> u32 {
            if kilos < 2 { // @bound
                return 3;
            }
            8
        }
        #[test]
        fn limit() {
            assert_eq!(postage(2), 3); // @assert
        }
        """,
    ),
}


def having(kind, smoke=()):
    languages = sorted(language for language in TESTS if kind in TESTS[language])
    marked = [pytest.param(name, marks=[pytest.mark.smoke] if name in smoke else []) for name in languages]
    return pytest.mark.parametrize("language", marked)


@pytest.fixture
def project(projects, language):
    """One for each language, so that its build is kept."""
    root = projects / f"faults-{language}"
    if language not in _projects:
        _projects[language] = Project(root)
        for file in (FAULTS / language).iterdir():
            _projects[language].write(file.read_text(), file.name)
    return _projects[language]


_projects = {}


@having("limit", smoke=["javascript"])
def test_a_wrong_bound_is_found_by_experiment(agent, project, language):
    reply = explain(agent, test=TESTS[language]["limit"])
    assert "  expected: 3\n  got: 8\n" in reply, reply
    assert places(reply)[0] == project.place("bound"), reply
    assert "the test passes with `kilos <= 2`" in why(reply), reply


@having("error")
def test_an_error(agent, project, language):
    reply = explain(agent, test=TESTS[language]["error"])
    assert f"failed with an error at {project.place('error')} in " in reply, reply
    assert suspects(reply)[0][1].endswith("heaviest"), reply


@having("limit")
def test_one_of_a_files_failures_is_run_alone(agent, language):
    file = TESTS[language]["limit"].partition("::")[0]
    reply = explain(agent, test=file)
    assert " failed too, such as " in reply, reply
    recorded = agent.call("query_recording")
    # Whichever the runner takes first.
    assert ("heaviest#1" in recorded) != ("postage#1" in recorded), recorded


@having("hang")
def test_a_hang(agent, project, language):
    reply = explain(agent, test=TESTS[language]["hang"], timeout_seconds=2)
    assert f"hangs at {project.place('loop')} in " in reply, reply
    assert places(reply)[0] == project.place("loop"), reply


@having("race")
def test_a_race(agent, project, language):
    reply = explain(agent, test=TESTS[language]["race"], repeat=3)
    assert places(reply)[0] == project.place("race"), reply
    assert "a race: " in why(reply)


@having("order")
def test_the_test_that_another_fails_after_is_named(agent, project, language):
    reply = explain(agent, test=TESTS[language]["order"], repeat=30, timeout_seconds=5)
    assert f"it fails only after {TESTS[language]['other']} (" in reply, reply
    assert places(reply)[0] == project.place("raise"), reply
    again = suggested(reply, "start_debugging", "to get the failure again")
    assert headline(agent.start(exceptions="none", **again)) == "exited with code 1"


@pytest.mark.parametrize("name", ["typescript", "ruby", "php"])
def test_another_language_with_data_flow_names_the_line_that_made_the_value(broker, projects, name):
    project, folder = Project(projects / f"explained-{name}"), FAULTS.with_name("flows") / name
    for file in folder.iterdir():
        project.write(file.read_text(), file.name)
    with connect(broker, project) as agent:
        reply = explain(agent, test=tomllib.loads((folder / "flow.toml").read_text())["test"])
        agent.stop_all()
    assert f" failed at {project.place('assert')}\n" in reply, reply
    assert "  expected: 1\n  got: 0\n" in reply, reply
    assert project.place("divide") in places(reply), reply


@pytest.mark.parametrize("name", NATIVE)
def test_a_language_with_no_data_flow_has_its_other_evidence(broker, projects, name):
    project, (kind, file, source) = Project(projects / f"explained-{name}"), NATIVE[name]
    project.write(source, file)
    project.write('[package]\nname = "shipping"\nversion = "0.1.0"\nedition = "2021"\n', "Cargo.toml")
    with connect(broker, project) as agent:
        reply = explain(agent, **{kind: file})
        agent.stop_all()
    assert f" at {project.place('assert')}\n" in reply, reply
    assert places(reply)[0] == project.place("bound"), reply
