"""On both backends, since their Pythons give the debugger its events in different ways."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from tests.differential.check import check
from tests.differential.recorded import check_recording
from tests.differential.subjects import Plain, Subject, in_image
from tests.support.published import from_pypi

pytestmark = pytest.mark.slow

# The package, its folder, and the command that runs its tests.
TOOLZ = "toolz==1.0.0", "toolz", "pytest -q toolz/tests/test_itertoolz.py toolz/tests/test_functoolz.py"
# That test runs a line once for each variable in the environment.
WHOLE_TOOLZ = *TOOLZ[:2], "pytest -q toolz --deselect=toolz/tests/test_dicttoolz.py::test_environ"
PATHSPEC = "pathspec==0.12.1", "pathspec", "unittest discover -t . -s tests"


@pytest.fixture
def broker(request):
    return request.getfixturevalue(f"{request.param}_broker")


def observe(python, package, command, folder):
    shutil.copy(Path(__file__).with_name("python_witness.py"), folder)
    plain = python(folder, f"-B -m {command}")
    witness = python(folder, f"python_witness.py report.json {package} {command}")
    assert witness.returncode == 0, witness.stdout
    report = json.loads((folder / "report.json").read_text())
    counts = {(file, line): count for file, line, count in report["counts"]}
    # A breakpoint's line counts as run even if the statement's first code is on a later one.
    ran = {*map(tuple, report["ran"]), *(line for line, count in counts.items() if count)}
    return Plain(plain.returncode, plain.stdout, counts, ran)


def on_host(folder, arguments):
    command = [sys.executable, *arguments.split()]
    env = os.environ | {"PYTEST_ADDOPTS": ""}  # this suite's own options are not the package's
    return subprocess.run(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def essence(output):
    return re.sub(r" in [\d.]+s.*|0x[0-9a-f]+", "", output)


@pytest.mark.parametrize(
    ("broker", "package"),
    [
        pytest.param("process", PATHSPEC, marks=pytest.mark.smoke, id="process-unittest"),
        pytest.param("process", TOOLZ, id="process-pytest"),
        pytest.param("attach", PATHSPEC, marks=pytest.mark.container, id="docker-unittest"),
        pytest.param("attach", TOOLZ, marks=pytest.mark.container, id="docker-pytest"),
    ],
    indirect=["broker"],
)
def test_python(request, agent, broker, tmp_path, package):
    check(agent, subject_of(request, broker, package), tmp_path)


@pytest.mark.parametrize("package", [PATHSPEC, WHOLE_TOOLZ], ids=lambda package: package[0])
@pytest.mark.parametrize(
    "broker", ["process", pytest.param("attach", marks=pytest.mark.container)], indirect=True
)
def test_python_recorded(request, agent, broker, tmp_path, package):
    subject = subject_of(request, broker, package)
    check_recording(
        agent, broker, replace(subject, observe=partial(without_class_bodies, subject.observe)), tmp_path
    )


def without_class_bodies(observe, folder):
    """A class's own statements are a part of its `class` statement, and are not recorded."""
    trees = {str(file.relative_to(folder)): ast.parse(file.read_bytes()) for file in folder.rglob("*.py")}
    lines = {
        (file, statement.lineno)
        for file, tree in trees.items()
        for node in ast.walk(tree)
        for statement in (node.body if isinstance(node, ast.ClassDef) else ())
    }
    plain = observe(folder)
    return replace(plain, counts={line: count for line, count in plain.counts.items() if line not in lines})


def subject_of(request, broker, package):
    def in_container(folder, arguments):
        return in_image(request.getfixturevalue("python_image"), folder, f"python3 {arguments}")

    requirement, folder, command = package
    python = on_host if broker.backend == "process" else in_container
    module, *arguments = command.split()
    return Subject(
        requirement,
        partial(from_pypi, requirement),
        {"module": module, "args": arguments},
        partial(observe, python, folder, command),
        essence,
    )
