"""What an install made from a project's files is that workspace's, and is made again when they change."""

import io
import zipfile
from types import SimpleNamespace

import pytest

from tests.support.agent import Project
from tests.support.repositories import write
from tests.support.servers import package_index

CONFIG = ".debug-broker.toml"
EXTENSION = """
    #include <Python.h>
    static PyObject *answer(PyObject *self, PyObject *none) { return PyLong_FromLong(ANSWER); }
    static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", 0, -1, methods};
    PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""


@pytest.fixture
def twin(project):
    return Project(project.root.with_name(f"{project.name}-twin"))


@pytest.fixture
def restart(agent, broker):
    """Returns the last line of the output, and whether it installed again."""

    def again():
        before = len(broker.audit(action="install"))
        reply = agent.settled(agent.call("restart_debugging", wait_seconds=50))
        return reply.splitlines()[-1].strip(), len(broker.audit(action="install")) > before

    return again


def test_unrelated_projects_with_the_same_command_share_nothing(agent, project, twin):
    for copy in (project, twin):
        copy.write('install = ["make config"]', CONFIG)
        copy.write("config:\n\tls *.owner > config.txt", "Makefile")
        copy.write("", f"{copy.name}.owner")
        copy.write("print(open('config.txt').read())")
    assert agent.start().endswith(f"{project.name}.owner")
    assert agent.start(workspace=twin.name).endswith(f"{twin.name}.owner")


@pytest.mark.slow
def test_it_is_made_again_when_what_it_read_or_listed_changes_and_only_then(agent, project, restart):
    project.write('install = ["sh tools/generate.sh"]', CONFIG)
    write(
        project.root, {"tools/generate.sh": "cat parts/* linked > all.txt", "parts/1": "a", "docs/x.md": ""}
    )
    write(project.root, {"linked": "->docs/one", "docs/one": "-", "docs/two": "+"})
    assert agent.start("print(open('all.txt').read())").endswith("a-")
    write(project.root, {"docs/x.md": "edited", "docs/new.md": "", "parts/1": "a"})
    project.write("print(open('all.txt').read())  # edited")
    assert restart() == ("a-", False)
    write(project.root, {"parts/1": "b"})
    assert restart() == ("b-", True)
    write(project.root, {"parts/1": "a"})
    assert restart() == ("a-", False)
    write(project.root, {"parts/2": "c"})
    assert restart() == ("ac-", True)
    (project.root / "linked").unlink()
    write(project.root, {"linked": "->docs/two"})
    assert restart() == ("ac+", True)
    write(project.root, {"all.txt": "the user's own"})
    assert restart() == ("ac+", True)


@pytest.mark.slow
def test_the_disk_check_of_a_long_install_is_not_taken_for_its_reading(agent, project, restart):
    project.write('install = ["sleep 2.5; echo made > made.txt"]', CONFIG)
    assert agent.start("print(open('made.txt').read())").endswith("made")
    project.write("", "new.py")
    assert restart() == ("made", False)


def test_its_edits_and_removals_are_kept(agent, project, restart):
    project.write("""install = ["sed -i s/@NAME@/shop/ settings.txt", "rm stub.txt"]""", CONFIG)
    write(project.root, {"settings.txt": "name=@NAME@", "stub.txt": ""})
    source = "import os\nprint(open('settings.txt').read(), os.path.exists('stub.txt'))"
    assert agent.start(source).endswith("name=shop False")
    assert restart() == ("name=shop False", False)
    write(project.root, {"settings.txt": "title=@NAME@"})
    assert restart() == ("title=shop False", True)


@pytest.mark.slow
def test_a_wheel_that_is_rebuilt_under_its_old_name_is_installed_again(agent, project, restart):
    def rebuild(number):
        wheel = package_index(SimpleNamespace(path="/simple/madea/madea-1.0-py3-none-any.whl"))[2]
        with zipfile.ZipFile(packed := io.BytesIO(wheel), "a") as archive:
            archive.writestr("built.py", f"NUMBER = {number}")
        (write(project.root, {"vendor/": ""}) / "vendor/madea-1.0-py3-none-any.whl").write_bytes(
            packed.getvalue()
        )

    rebuild(1)
    project.write("./vendor/madea-1.0-py3-none-any.whl", "requirements.txt")
    assert agent.start("import built\nprint(built.NUMBER)").endswith("1")
    write(
        project.root,
        {"yarn.lock": "", "docs/requirements.txt": "absent", "main.py": "from built import *\nprint(NUMBER)"},
    )
    assert restart() == ("1", False)
    rebuild(2)
    assert restart() == ("2", True)


@pytest.mark.slow
@pytest.mark.parametrize("broker", [pytest.param("attach", marks=pytest.mark.container)], indirect=True)
def test_each_checkout_runs_its_own_extension_which_an_edit_rebuilds(agent, project, twin, restart):
    for copy, answer in ((project, "1"), (twin, "2")):
        setup = "setup(name='fast', version='1', py_modules=[], ext_modules=[Extension('fast', ['fast.c'])])"
        copy.write(f"from setuptools import *\n{setup}", "setup.py")
        copy.write(EXTENSION.replace("ANSWER", answer), "fast.c")
        copy.write("import fast\nprint(fast.answer())")
    assert agent.start(workspace=twin.name).endswith("  2")
    agent.stop_all()
    assert agent.start().endswith("  1")
    project.write("import fast\nprint(fast.answer() * 10)")
    project.write("", "tests/test_new.py")
    assert restart() == ("10", False)
    project.write(EXTENSION.replace("ANSWER", "3"), "fast.c")
    assert restart() == ("30", True)
