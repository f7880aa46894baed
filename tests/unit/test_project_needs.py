"""What a project's files ask for: versions and services. And the cause that a failure's output names."""

import io
import json
import re
from dataclasses import replace

import pytest

from broker.errors import InvalidRequest
from broker.languages import LANGUAGES
from broker.languages.base import EntryPoint, Project
from broker.languages.python.django import uses_django
from broker.languages.runner_variables import find_test_variables
from broker.provisioning.compose import read_services
from broker.provisioning.dockerfiles import Recipe
from broker.session.causes import find_cause
from broker.workspaces.config import ImageBuild
from broker.workspaces.history import ASKS_GIT
from broker.workspaces.manifest import Entry
from broker.workspaces.snapshot import Snapshot

ENTRIES = {
    "python": "a.py",
    "javascript": "a.js",
    "java": "src/main/java/A.java",
    "go": "a.go",
    "rust": "a.rs",
    "ruby": "a.rb",
    "csharp": "a.cs",
}
POM = "<project><properties><maven.compiler.release>{}</maven.compiler.release></properties></project>".format


def project_of(files, entry="a.py"):
    files = {entry: "class A { public static void main(String[] a) {} }", **files}
    return Project(EntryPoint("program", entry), ".", files, files.get)


@pytest.mark.parametrize(
    ("language", "file", "text", "wanted"),
    [
        ("python", "pyproject.toml", 'project.requires-python = ">=3.8"', None),
        ("python", "pyproject.toml", 'project.requires-python = ">=3.14"', "3.14.*"),
        ("python", "pyproject.toml", 'project.requires-python = ">=3.9,<3.12"', "3.11.*"),
        ("python", "pyproject.toml", 'tool.poetry.dependencies.python = "~3.10"', "3.10.*"),
        ("python", "pyproject.toml", 'tool.poetry.dependencies.python = "~3.10 || ~3.11"', "3.11.*"),
        ("python", "Pipfile", 'requires.python_version = "3.8"', "3.9.*"),
        ("javascript", "package.json", '{"engines": {"node": "<= 20"}}', "20.*"),
        ("java", ".tool-versions", "java graalvm-22.3.1+java17", "17.*"),
        ("python", "pyproject.toml", "not toml", None),
        ("python", "setup.py", 'setup(python_requires="<3.11")', "3.10.*"),
        ("python", ".python-version", "# ours\r\n3.12.4\r\n3.11\r\n", "3.12.4.*"),
        ("python", ".python-version", "3.7", "3.9.*"),
        ("python", ".python-version", "pypy3.10", None),
        ("python", ".tool-versions", "nodejs 20\npython 3.10.2 3.9", "3.10.2.*"),
        ("javascript", ".nvmrc", "lts/iron", "20.*"),
        ("javascript", ".nvmrc", "lts/*", None),
        ("javascript", ".node-version", "v22.3.0", "22.3.0.*"),
        ("javascript", "package.json", '{"engines": {"node": ">= 14"}}', None),
        ("javascript", "package.json", '{"engines": {"node": "^18 || ^20"}}', "20.*"),
        ("javascript", "package.json", '{"engines": {"node": "any"}}', None),
        ("javascript", "mise.toml", '[tools]\nnode = {version = "22"}', "22.*"),
        ("java", "pom.xml", POM(17), "17.*"),
        ("java", "pom.xml", POM(21), None),
        ("java", "pom.xml", POM(25), "25.*"),
        ("java", ".sdkmanrc", "java=11.0.2-tem", "11.*"),
        ("csharp", "global.json", '{"sdk": {"version": "9.0.203"}, // ours\n}', "9.0.203.*"),
        ("csharp", "global.json", '{"sdk": {"version": "9.0.100", "rollForward": "latestMajor"}}', None),
        ("go", ".go-version", "1.23.4", "1.23.4.*"),
        ("rust", "rust-toolchain", "1.80.1\n", "1.80.1.*"),
        ("rust", "rust-toolchain.toml", 'toolchain.channel = "stable"', None),
        ("ruby", "Gemfile", 'ruby "~> 3.2"', "3.2.*"),
    ],
)
def test_the_version_that_a_file_asks_for(language, file, text, wanted):
    tools = LANGUAGES[language].tools(project_of({file: text}, ENTRIES[language]), ())
    assert [tool.versions[0] for tool in tools] == ([wanted] if wanted else [])


@pytest.mark.parametrize(
    ("file", "text", "variables"),
    [
        ("scripts/test.sh", "set -e\nMODE=dev KEY=$SECRET coverage run -m pytest tests/", {"MODE": "dev"}),
        ("package.json", '{"scripts": {"test": "tsc && cross-env TZ=UTC PATH=x jest"}}', {"TZ": "UTC"}),
        ("package.json", '{"scripts": {"test": "A=1 TZ=UTC jest && A=1 TZ=CET jest"}}', {"A": "1"}),
        ("Makefile", "docs:\n\tMODE=docs mkdocs\ntest:\n\t@MODE='a b' pytest", {"MODE": "a b"}),
        ("Makefile", "test:\n\tpytest 'unclosed", {}),
        ("Makefile", "test:\n\t$(RUNNER)\ngolden:\n\tUPDATE=1 pytest", {}),
        ("scripts/test.sh", "MODE=dev go test", {}),
    ],
)
def test_a_test_gets_the_variables_that_the_projects_script_gives_its_runner(file, text, variables):
    project = replace(project_of({file: text}), entry=EntryPoint("test", "a.py"))
    assert find_test_variables(project, ("pytest", "jest"))[0] == variables


@pytest.mark.parametrize(
    ("wanted", "is_met"),
    [
        ("~8.1", True),
        ("^7.4|^8.0", True),
        (">= 7.2, <9", True),
        ("~8.1.0", False),
        ("^7.4", False),
        ("?", True),
    ],
)
def test_a_php_that_the_image_lacks_is_named(wanted, is_met):
    project = project_of({"composer.json": json.dumps({"require": {"php": wanted}})}, "a.php")
    reasons = [tool.reason for tool in LANGUAGES["php"].tools(project, ()) if tool.obstacle]
    assert reasons == ([] if is_met else [f"composer.json asks for {wanted}"])


def services_of(compose, named=None, **files):
    notes = []
    return read_services(project_of({"compose.yaml": compose, **files}), named, (), notes), notes


def test_only_databases_start_by_default():
    compose = """
    services:
      db: {image: "postgres:${VERSION:-17}", ports: ["5433:5432", 22:22], environment: [A=$B, "C=$$D"]}
      admin: {image: dpage/pgadmin4}
      web: {build: .}
      extra: {image: redis, profiles: [debug]}
    """
    (service,), notes = services_of(compose, **{".env": "B=two"})
    assert (service.image, service.published, notes) == ("postgres:17", ((5433, 5432), (22, 22)), [])
    assert dict(service.env) == {"A": "two", "C": "$D"}
    assert [service.name for service in services_of(compose, ["admin", "extra"])[0]] == ["admin", "extra"]


def test_one_service_that_is_built_or_is_a_job_does_not_keep_the_others_from_starting():
    compose = """
    services:
      db: {image: "${DB_IMAGE:-postgres:16}", environment: [PASSWORD, UNSET]}
      redis: {build: ./redis}
      app: {build: ., ports: ["6379:6379"]}
      seed: {image: postgres, command: [sh, -c, "psql -h db -f seed.sql"]}
    """
    (service,), (note,) = services_of(compose, **{".env": "PASSWORD='pa$word'"})
    assert (service.name, service.env) == ("db", (("PASSWORD", "pa$word"),)) and "the service redis" in note


@pytest.mark.parametrize("file", ["compose.override.yaml", "compose.test.yaml"])
def test_a_second_file_adds_to_the_first(file):
    compose = (
        "services: {db: {image: postgres, ports: ['1:5432'], environment: [A=1]}, cache: {image: redis}}"
    )
    second = "services: {db: {ports: !override ['2:5432'], environment: {B: 2}}, cache: }"
    (db, cache), _ = services_of(compose, **{file: second})
    assert (db.image, db.published, dict(db.env)) == ("postgres", ((2, 5432),), {"A": "1", "B": "2"})
    assert cache.image == "redis"


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "lint:\n\tisort --settings setup.cfg ."},
        {"tox.ini": "[testenv:web]\nsetenv = DJANGO_SETTINGS_MODULE=tests.web"},
    ],
)
def test_a_project_that_only_mentions_settings_is_not_djangos(files):
    assert not uses_django(replace(project_of(files), entry=EntryPoint("test", "a.py")))


@pytest.mark.parametrize("text", ["convergence", "<TargetPlatformMinVersion>", "# digit, log"])
def test_a_part_of_a_word_does_not_ask_git(text):
    assert not re.search(ASKS_GIT, text) and re.search(ASKS_GIT, f"{text} $(git describe)")


def test_a_dockerfiles_images_are_known_with_its_arguments_filled_in():
    text = "ARG A\nARG B=two\nFROM one:${A:-3} AS first\nCOPY --from=$B /a /b\nCOPY --from=first /a /b"
    snapshot = Snapshot("w", {"Dockerfile": Entry(1, "v")}, lambda _: io.BytesIO(text.encode()), None)
    assert Recipe(ImageBuild("Dockerfile", ".", {}, None), snapshot).images == ["one:3", "two"]


@pytest.mark.parametrize(
    ("compose", "problem"),
    [
        ("services: [", "not valid YAML"),
        ("services: {db: {image: redis, ports: 5}}", "`ports` in an unknown form"),
        ("services: {db: {image: redis, environment: {A: '${A:?}'}}}", "It needs $A"),
    ],
)
def test_a_faulty_compose_file_is_a_note_unless_its_service_is_named(compose, problem):
    services, (note,) = services_of(compose)
    assert services == () and problem in note
    with pytest.raises(InvalidRequest) as refusal:
        services_of(compose, ["db"])
    assert problem in str(refusal.value)


@pytest.mark.parametrize(
    ("output", "line", "advice"),
    [
        (
            "collecting\nE   ModuleNotFoundError: No module named 'yaml'",
            "ModuleNotFoundError: No module named 'yaml'",
            "install = [",
        ),
        ("HTTPError: 404: not found", "HTTPError: 404: not found", None),
        ("./t.sh: line 3: jq: command not found", "./t.sh: line 3: jq: command not found", '["jq"]'),
        ("sh: 1: protoc: not found", "sh: 1: protoc: not found", 'system_packages = ["protoc"]'),
        (
            "OSError: [Errno 111] Connection refused",
            "OSError: [Errno 111] Connection refused",
            "services = [",
        ),
        (
            "Compiling a\nerror[E0425]: cannot find value `x`\nerror: could not compile",
            "error[E0425]: cannot find value `x`",
            None,
        ),
    ],
)
def test_the_cause_of_a_failure(output, line, advice):
    cause = find_cause(output)
    assert cause.line == line and (advice in cause.advice if advice else cause.advice is None)
