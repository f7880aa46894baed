"""Installs from an index that the test runs, with an authority of its own, as a company's mirror would be."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, eventually
from tests.support.servers import package_index, private_authority, web_server

SHOW = "import madea\nprint('version', madea.VERSION)"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return private_authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def index(authority):
    with web_server(package_index, authority[1]) as server:
        yield server


@pytest.fixture(scope="module", params=["process", pytest.param("docker", marks=pytest.mark.container)])
def broker(request, tmp_path_factory, projects, index, authority):
    if request.param == "docker":
        request.getfixturevalue("python_image")
    settings = {"mirrors": f"python={index.url}/simple", "ca_file": authority[0]}
    started = HostBroker(tmp_path_factory.mktemp("mirrored"), projects, request.param, **settings).start()
    yield started
    started.stop()


def installs(broker, *sessions):
    return [
        record for record in broker.audit() if record["action"] == "install" and record["session"] in sessions
    ]


def test_they_are_installed_once_and_again_when_the_manifest_changes(agent, broker, project, index):
    project.write(f"# for {project.name}\n-r requirements/common.txt", "requirements.txt")
    project.write("madea==1.0", "requirements/common.txt")
    project.write(SHOW)
    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda _: agent.start(), range(2)))
    asked = len(index.seen)
    replies.append(agent.start(SHOW + "\nprint('edited')"))
    assert all("version 1.0" in reply for reply in replies)
    assert len(installs(broker, *map(session_of, replies))) == 1
    assert len(index.seen) == asked

    (project.root / "requirements/common.txt").write_text("madea==2.0\r\n")
    assert "version 2.0" in agent.call("restart_debugging", session=session_of(replies[0]), wait_seconds=50)
    connections = [record["detail"]["to"] for record in broker.audit() if record["action"] == "connect"]
    assert set(connections) == {index.address}


def test_the_cache_is_not_shared_between_users(agent, broker, project):
    project.write("madea", "requirements.txt")
    agent.start(SHOW)
    with connect(broker, project, broker.cli("token", "create", "colleague").stdout.strip()) as other:
        assert len(installs(broker, session_of(other.start()))) == 1
        other.stop_all()


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["madea<2"]'}, "1.5"),
        (
            {
                "pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["madea"]',
                "uv.lock": '[[package]]\nname = "madea"\nversion = "1.0"\nsource.registry = "elsewhere"',
            },
            "1.0",
        ),
        (
            {
                "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\nmadea = "^1.0"\n'
                'absent = { version = "1", python = "<3.9" }\nolder = { version = "1", python = "~=2.7" }'
            },
            "1.5",
        ),
        (
            {
                "pyproject.toml": '[tool.poetry]\npackage-mode = false\ndependencies.madea.version = "*"',
                "poetry.lock": '[[package]]\nname = "madea"\nversion = "1.0"',
            },
            "1.0",
        ),
    ],
    ids=["pyproject", "uv", "poetry", "poetry-lock"],
)
@pytest.mark.slow
def test_each_kind_of_manifest(agent, project, files, version):
    for name, text in files.items():
        project.write(text, name)
    assert f"version {version}" in agent.start(SHOW)


def test_in_a_monorepo_the_nearest_manifest_wins(agent, project):
    project.write("madea==2.0", "requirements.txt")
    (project.root / "api").mkdir()
    (project.root / "api/requirements.txt").write_text("madea==1.0\r\n", encoding="utf-16")
    project.write(SHOW + "\nimport os, inner\nprint(os.path.basename(os.getcwd()))", "api/tools/run.py")
    project.write("", "api/src/inner/__init__.py")
    assert agent.start(program="api/tools/run.py").endswith("version 1.0\n  api")


def test_a_console_script_stops_inside_its_package(agent, project):
    project.write("madetool==1.5", "requirements.txt")
    project.write("", "__init__.py")
    point = {"file": "/Users/x/app/.venv/lib/python3.12/site-packages/madetool/__init__.py", "text": "print("}
    reply = agent.start(command=["uv", "run", "madetool"], breakpoints=[point])
    assert "site-packages/madetool/__init__.py:3 in main" in headline(reply)
    assert agent.call("resume").endswith("ran 1.5")


def test_a_failed_install_shows_the_installers_words_and_can_be_mended(agent, project):
    project.write("madea==7", "requirements.txt")
    project.write(SHOW)
    reply = agent.fails_to_start(program="main.py")
    assert (
        "No solution found when resolving dependencies; installing the dependencies ended with code 1"
        in headline(reply)
    )
    assert "no version of madea==7" in " ".join(reply.split())
    project.write("madea==1.5", "requirements.txt")
    assert "version 1.5" in agent.call("restart_debugging", wait_seconds=50)


def test_the_program_itself_has_no_way_out(agent, project):
    project.write("madea", "requirements.txt")
    assert agent.start("import os\nprint([name for name in os.environ if 'proxy' in name.lower()])").endswith(
        "[]"
    )


def test_without_the_authority_the_mirror_is_not_trusted(own_broker, project, index):
    project.write("madea", "requirements.txt")
    project.write(SHOW)
    with connect(own_broker(mirrors=f"python={index.url}/simple"), project) as agent:
        assert "certificate" in agent.fails_to_start(program="main.py")


@pytest.mark.slow
def test_the_cache_is_evicted_by_size_and_by_age(own_broker, project, index, authority):
    mirror = {"mirrors": f"python={index.url}/simple", "ca_file": authority[0]}
    broker = own_broker(**mirror, dependency_cache_bytes=1, reconcile_seconds=0.2)
    cache = broker.data / "blobs/dependencies"
    with connect(broker, project) as agent:
        for version in ("1.0", "2.0"):
            project.write(f"madea=={version}", "requirements.txt")
            session = session_of(agent.start(SHOW))
        eventually(lambda: len(list(cache.iterdir())) == 1)
        assert len(installs(broker, session, session_of(agent.start()))) == 1
    os.utime(next(cache.iterdir()), (0, 0))
    eventually(lambda: not list(cache.iterdir()))


def test_a_member_of_a_uv_workspace_is_held_to_the_roots_lock(agent, project):
    project.write('[[package]]\nname = "madea"\nversion = "1.0"', "uv.lock")
    project.write(
        '[project]\nname = "app"\nversion = "1"\ndependencies = ["madea"]', "packages/app/pyproject.toml"
    )
    project.write(SHOW, "packages/app/main.py")
    assert "version 1.0" in agent.start(program="packages/app/main.py")


def test_an_application_with_nothing_to_build_gets_its_requirements(agent, project):
    project.write('[build-system]\nrequires = ["setuptools"]', "pyproject.toml")
    project.write("madea==1.5", "requirements.txt")
    assert "version 1.5" in agent.start(SHOW)
