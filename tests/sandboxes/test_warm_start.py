"""Each program runs cold, and then in an interpreter that was started ahead. It must see the same."""

import json

import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, eventually

pytestmark = pytest.mark.slow

OBSERVER = r"""
    import sys
    before = set(sys.modules)
    import gc, json, os, signal, subprocess, threading

    def report():
        main = sys.modules["__main__"]
        child = [sys.executable, "-c", "import os, sys; print(sys.argv, sys.path, sorted(os.environ))"]
        seen = {
            "argv": sys.argv,
            "orig_argv": sys.orig_argv,
            "path": sys.path,
            "main": {name: str(each).split(" at 0x")[0] for name, each in vars(main).items()},
            "environment": dict(os.environ),
            "imports": sorted(before),
            "child": subprocess.check_output(child, text=True),
            "cwd": os.getcwd(),
            "flags": [str(sys.flags), sys.getrecursionlimit(), gc.isenabled(), gc.get_freeze_count()],
            "threads": [each.name for each in threading.enumerate()],
            "signals": [str(signal.getsignal(each)) for each in range(1, 32)],
            "stdin": os.read(0, 100).decode(),
            "own": getattr(main, "OWN", None),
        }
        text = json.dumps(seen).replace(os.environ["WORKSPACE"].removesuffix("/workspace"), "")
        with open(os.path.expanduser("~/seen.json"), "w") as file:
            file.write(text)
        print("waited:", b"--standby" in open("/proc/self/cmdline", "rb").read())

    def seen():
        return open(os.path.expanduser("~/seen.json")).read()
"""
MAIN = "import observer, sys\nobserver.report()\npass  # @here\nsys.exit(7)"


@pytest.fixture(scope="module", params=["process", pytest.param("docker", marks=pytest.mark.container)])
def brokers(request, tmp_path_factory, projects):
    if request.param == "docker":
        request.getfixturevalue("python_image")
    cold = HostBroker(tmp_path_factory.mktemp("cold"), projects, request.param, pool_size=0)
    warm = HostBroker(tmp_path_factory.mktemp("warm"), projects, request.param)
    try:
        yield cold.start(), warm.start()
    finally:
        cold.stop()
        warm.stop()


def observe(agent, reply):
    """Whether the interpreter that had waited ran it, what the program saw, and how it ended."""
    assert " paused at " in reply, reply
    text = ""
    while piece := eval(agent.value(f"observer.seen()[{len(text)}:{len(text) + 1500}]")):
        text += piece
    seen = json.loads(text)
    seen["environment"].pop("HOSTNAME", None)
    return "waited: True" in reply, seen | {"end": headline(agent.call("resume"))}


def compare(brokers, project, **launch):
    """Returns whether a waiting interpreter ran it in a new session and in a restart, and what it saw."""
    cold, warm = brokers
    project.write(OBSERVER, "observer.py")
    launch = {"args": ["a b", "é"], "stdin": "typed\n", **launch}
    with connect(cold, project) as agent:
        waited, expected = observe(agent, agent.start(None, "here", **launch))
        agent.stop_all()
    assert not waited
    with connect(warm, project) as agent:
        agent.start(None, "here", **launch)
        agent.stop_all()
        warm.filled_pool()
        reply = agent.start(None, "here", **launch)
        waited_at_start, first = observe(agent, reply)
        if launch.get("command", [""])[1:2] != ["-O"]:
            eventually(lambda: warm.filled_pool()["next_runs"])
        waited_at_restart, second = observe(agent, agent.call("restart_debugging", session=session_of(reply)))
        agent.stop_all()
    for seen in first, second:
        assert set(seen["imports"]) == set(expected["imports"])
        assert seen == expected
    return (waited_at_start, waited_at_restart), expected


@pytest.mark.parametrize(
    "launch",
    [
        {"program": "main.py"},
        {"module": "main"},
        {"command": ["python", "main.py"]},
        {"program": "main.py", "cwd": "data"},
    ],
    ids=["program", "module", "command", "cwd"],
)
def test_it_sees_the_same(brokers, project, launch):
    project.write(MAIN)
    project.write("", "data/kept")
    waited, seen = compare(brokers, project, **launch)
    assert waited == (True, True)
    assert seen["argv"][1:] == ["a b", "é"]
    assert (seen["stdin"], seen["end"]) == ("typed\n", "exited with code 7")


def test_a_pytest_test_sees_the_same(brokers, project):
    project.write("import observer\ndef test_it():\n    observer.report()\n    pass  # @here", "test_it.py")
    waited, seen = compare(brokers, project, test="test_it.py::test_it", args=["-s"])
    assert waited == (True, True)
    assert seen["end"] == "exited with code 0"


def test_variables_that_act_as_the_interpreter_starts_still_do(brokers, project):
    project.write("import sys\nsys.customised = True", "hooks/sitecustomize.py")
    project.write(MAIN.replace("observer.report()", "OWN = hash('a'), sys.customised; observer.report()"))
    waited, seen = compare(brokers, project, env=["PYTHONHASHSEED=1", "PYTHONPATH=hooks", "PYTHONDEVMODE=1"])
    assert waited == (False, False)
    assert "dev_mode=True" in seen["flags"][0]


def test_a_restart_keeps_its_variables_and_its_waiting_interpreter(brokers, project):
    project.write(MAIN)
    waited, seen = compare(brokers, project, env=["GREETING=hello"])
    assert waited[1]
    assert seen["environment"]["GREETING"] == "hello"


def test_interpreter_flags_get_a_new_interpreter(brokers, project):
    project.write(MAIN)
    waited, seen = compare(brokers, project, command=["python", "-O", "main.py"])
    assert waited == (False, False)
    assert "optimize=1" in seen["flags"][0]


@pytest.mark.parametrize(
    ("name", "launch"), [("queue", {}), ("difflib", {"module": "pytest", "args": ["-s", "main.py"]})]
)
def test_the_projects_module_wins_over_one_that_was_loaded_ahead(brokers, project, name, launch):
    project.write("WHOSE = 'own'", f"{name}.py")
    project.write(
        f"import observer, sys, {name}\nsys.modules['__main__'].OWN = {name}.WHOSE\n"
        "observer.report()\npass  # @here\ndef test_it(): pass"
    )
    assert compare(brokers, project, **launch)[1]["own"] == "own"


def test_an_editable_install_is_found(brokers, project):
    project.write(
        '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "app"\nversion = "1"', "pyproject.toml"
    )
    project.write("WHERE = __file__", "src/app/__init__.py")
    project.write("import app; OWN = app.WHERE\n" + MAIN)
    waited, seen = compare(brokers, project)
    assert waited == (True, True)
    assert seen["own"].endswith("/src/app/__init__.py")


def test_code_that_a_package_runs_as_the_interpreter_starts_sees_the_project(brokers, project):
    hook = "import os, sys; sys.hooked = os.path.exists('main.py')"
    packages = "$(python3 -c 'import site; print(site.getsitepackages()[0])')"
    project.write(f"install = '''echo \"{hook}\" > {packages}/hook.pth'''", ".debug-broker.toml")
    project.write("import sys; OWN = sys.hooked\n" + MAIN)
    waited, seen = compare(brokers, project)
    assert waited == (False, False)
    assert seen["own"] is True
