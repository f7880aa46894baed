"""Published projects, fetched by name, with their real dependencies and no configuration."""

import subprocess
import sys

import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.archives import unpack
from tests.support.servers import postgres

pytestmark = [pytest.mark.container, pytest.mark.slow]


@pytest.fixture
def broker(attach_broker):
    return attach_broker


def settled(agent, reply):
    while headline(reply).startswith(("starting", "running;")):
        reply = agent.call("get_status", session=session_of(reply), wait_seconds=5)
    return reply


@pytest.mark.parametrize(
    ("requirement", "test", "file", "text"),
    [
        (
            "flask==3.1.2",
            "tests/test_basic.py::test_options_work",
            "src/flask/app.py",
            "rv = self.preprocess_request()",
        ),
        (
            "httpx==0.28.1",
            "tests/client/test_client.py::test_get",
            "httpx/_client.py",
            "response = transport.handle_request",
        ),
        # It needs MarkupSafe, which is compiled.
        (
            "jinja2==3.1.6",
            "tests/test_filters.py::test_escape",
            "src/jinja2/environment.py",
            "ctx = self.new_context(dict(",
        ),
    ],
    ids=["flask", "httpx", "jinja2"],
)
def test_a_published_project_stops_inside_its_own_test(
    agent, broker, project, tmp_path, requirement, test, file, text
):
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--no-binary",
        requirement.partition("=")[0],
    ]
    subprocess.run([*download, "-d", tmp_path, requirement], check=True, capture_output=True)
    unpack(next(tmp_path.glob("*.tar.gz")).read_bytes(), tmp_path / "source", "--gzip")
    next((tmp_path / "source").iterdir()).replace(project.root)

    sessions = []
    for _ in range(2):
        reply = settled(agent, agent.start(test=test, breakpoints=[{"file": file, "text": text, "line": 1}]))
        assert f"paused at {file}" in reply
        assert test.partition("::")[2] in agent.call("get_stack")
        agent.call("remove_breakpoints", all=True)
        assert "1 passed" in agent.call("resume")
        agent.call("stop_debugging")
        sessions.append(session_of(reply))
    actions = {(record["session"], record["action"]) for record in broker.audit()}
    assert {(sessions[0], "install"), (sessions[0], "connect")} <= actions
    assert not {(sessions[1], "install"), (sessions[1], "connect")} & actions


def test_coverage_parallel_workers_and_timeouts_do_not_hide_a_breakpoint(agent, project):
    manifest = """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "sums"
        version = "1"
        optional-dependencies.test = ["pytest-cov==7.*", "pytest-xdist==3.*", "pytest-timeout==2.*"]
        [tool.pytest.ini_options]
        addopts = "-n 2 --cov=sums --cov-fail-under=100 --timeout=1"
    """
    project.write(manifest, "pyproject.toml")
    project.write("def add(a, b):\n    return a + b  # @add\ndef unused():\n    pass", "src/sums/__init__.py")
    project.write("from sums import add\ndef test_add():\n    assert add(1, 2) == 3", "tests/test_sums.py")
    reply = settled(agent, agent.start(None, "add", test="tests/test_sums.py"))
    assert headline(reply) == f"paused at {project.place('add')} in add (breakpoint b1, hit 1)"
    agent.value("__import__('time').sleep(1.5)")
    assert headline(agent.call("resume")) == "exited with code 0"


def test_fastapi_under_reload_stops_in_a_handler(agent, project):
    project.write("fastapi==0.168.4\nuvicorn==0.58.0", "requirements.txt")
    source = """
        from fastapi import FastAPI
        app = FastAPI()
        @app.post("/items/{number}")
        async def create(number: int, item: dict):
            return {"number": number, **item}  # @handler
    """
    project.write(source, "app.py")
    reply = agent.start(None, "handler", command=["uvicorn", "app:app", "--reload"])
    assert headline(reply).startswith("running: listening on port 8000")
    stop = agent.call("send_input", path="/items/7", body='{"name": "tea"}')
    assert f"paused at {project.place('handler')} in create" in stop
    assert "of process" in headline(stop)
    assert "item = {'name': 'tea'}" in stop
    assert '{"number":7,"name":"tea"}' in agent.call("resume")

    # The reloader replaces the worker, and the new one is followed too.
    agent.call("send_input", path="/items/8", body="{}")
    agent.call("evaluate", expressions=["print(file=open('app.py', 'a'), flush=True)"])
    agent.call("resume")
    while "Started server process" not in agent.call("read_output").partition("Reloading")[2]:
        agent.call("get_status", wait_seconds=0.3)
    assert "number = 9" in agent.call("send_input", path="/items/9", body="{}")


def test_django_runserver_talks_to_postgresql_as_a_named_service(own_broker, project, python_image):
    project.write("django==5.2.*\npsycopg[binary]==3.*", "requirements.txt")
    project.write('services = ["db"]\nenv.PGPORT = "${SERVICE_DB_PORT}"', ".debug-broker.toml")
    project.write(
        "import sys\nfrom django.core import management\nmanagement.execute_from_command_line(sys.argv)",
        "manage.py",
    )
    site = """
        from django.db import connection
        from django.http import JsonResponse
        from django.urls import path

        SECRET_KEY, DEBUG, ROOT_URLCONF = "made-up", True, __name__
        DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "HOST": "127.0.0.1"}}
        DATABASES["default"].update(NAME="postgres", USER="postgres")

        def total(request):
            with connection.cursor() as cursor:
                cursor.execute("SELECT sum(n) FROM generate_series(1, %s) n", [int(request.GET["to"])])
                (answer,) = cursor.fetchone()
            return JsonResponse({"total": int(answer)})  # @handler

        urlpatterns = [path("total", total)]
    """
    project.write(site, "shopsite.py")
    with postgres() as port:
        broker = own_broker("docker", services=f"db=127.0.0.1:{port}")
        with connect(broker, project) as agent:
            command = "python manage.py runserver --settings shopsite"
            assert "listening on port 8000" in agent.start(None, "handler", command=command)
            assert "answer = 55" in agent.call("send_input", path="/total?to=10")
            assert '{"total": 55}' in agent.call("resume")
            assert "listens on: 8000." in agent.fails("send_input", port=port, path="/")
        assert f"127.0.0.1:{port}" in [record["detail"].get("to") for record in broker.audit()]


def test_under_compose_with_no_settings_a_published_bug_is_found_in_one_call(network_broker, project):
    project.write("humanize==4.3.0", "requirements.txt")
    with connect(network_broker, project) as agent:
        reply = settled(agent, agent.start("import humanize\nhumanize.metric(0)"))
        agent.stop_all()
    assert "humanize/number.py:511 in metric (uncaught exception)" in headline(reply)
    assert "value = 0" in reply


def test_a_checkout_versioned_by_git_and_its_local_dependency_are_both_editable(agent, project):
    manifest = """
        build-system = { requires = ["hatchling", "hatch-vcs"], build-backend = "hatchling.build" }
        project = { name = "NAME", dynamic = ["version"] }
        tool.hatch.version.source = "vcs"
        tool.hatch.version.raw-options.search_parent_directories = true
    """
    project.write(manifest.replace("NAME", "app"), "pyproject.toml")
    project.write(manifest.replace("NAME", "inner"), "libs/inner/pyproject.toml")
    project.write("./libs/inner", "requirements.txt")
    project.write("", "app/__init__.py")
    project.write("WORD = 'old'", "libs/inner/inner/__init__.py")
    source = "import inner, os\nprint(inner.WORD, os.path.exists('.git'))"
    assert settled(agent, agent.start(source)).endswith("old False")
    project.write("WORD = 'new'", "libs/inner/inner/__init__.py")
    assert agent.call("restart_debugging").endswith("new False")


def test_another_published_bug_is_found_in_one_call(agent, project):
    project.write("tabulate==0.9.0", "requirements.txt")
    reply = settled(
        agent, agent.start("import tabulate\ntabulate.tabulate([], headers=['a'], maxcolwidths=5)")
    )
    assert "tabulate/__init__.py:2054 in tabulate (uncaught exception)" in headline(reply)
    assert "list_of_lists = []" in reply
