"""The command line for a script, a module, a command, or a test under pytest or unittest."""

import ast
import json
import posixpath
import re
from dataclasses import dataclass

from broker.errors import InvalidRequest, NotFound
from broker.languages.base import BlankSandbox, Command, LaunchContext, Project, RunCommands, Standby
from broker.languages.python import django
from broker.languages.python.tox import with_options

_PYTEST_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml")
_FOR_PYTEST = r"pytest|^(async )?def test|^class Test\w*(\(\))?:"
_RUNNERS = (("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("pdm", "run"))
_VARIABLES = {"PYTHONUNBUFFERED": "1"}


@dataclass(frozen=True)
class _Target:
    # The launcher's flag for it: none for a file, else --module, --code or --command.
    kind: tuple[str, ...]
    words: tuple[str, ...]
    interpreter_flags: tuple[str, ...] = ()
    # Workspace folders to import from.
    path: tuple[str, ...] = ()


def plan_launch(context: LaunchContext) -> RunCommands:
    target, tools = _target(context), context.tools
    folders = (*target.path, *_source_folder(context.project))
    options = {
        "socket": context.debug_socket,
        "workspace": context.workspace,
        "path": [context.absolute(folder) for folder in folders],
    }
    argv = (
        _interpreter(context),
        *target.interpreter_flags,
        *(f"{tools['debuggee']}/launch.py", *target.kind, json.dumps(options), "--file"),
        *target.words,
        *context.args,
    )
    shown = context.project.entry.command or ("python", *(["-m"] if target.kind else []), *target.words)
    return RunCommands(Command(argv, _VARIABLES, _last_variables(context)), shown=(*shown, *context.args))


def choose_standby(project: Project | None) -> Standby | None:
    if project and project.entry.kind == "test":
        is_unittest = _is_plain_unittest(project, project.text(project.entry.path)) or _is_for_django(project)
        return Standby(_waiting_interpreter if is_unittest else _waiting_pytest)
    if project and project.entry.kind in ("command", "module"):
        entry = project.entry
        target = _command(entry.command) if entry.command else _Target(("--module",), (entry.name or "",))
        if target.interpreter_flags:
            return None
        if target.words[0] == "pytest" and target.kind in (("--module",), ("--command",)):
            return Standby(_waiting_pytest)
    return Standby(_waiting_interpreter)


def _waiting_interpreter(blank: BlankSandbox, *, pytest: bool = False) -> Command:
    options = {
        "socket": blank.debug_socket,
        "workspace": blank.workspace,
        "pytest": pytest,
    }
    launcher = f"{blank.tools['debuggee']}/launch.py"
    return Command(
        (_interpreter(blank), launcher, "--standby", json.dumps(options)), _VARIABLES, _last_variables(blank)
    )


def _waiting_pytest(blank: BlankSandbox) -> Command:
    return _waiting_interpreter(blank, pytest=True)


def _last_variables(where: LaunchContext | BlankSandbox) -> dict[str, str]:
    return {"PATH": f"${{PATH}}:{where.tools['managers']}"} if "managers" in where.tools else {}


def _interpreter(where: LaunchContext | BlankSandbox) -> str:
    return "python3" if where.has_dependencies else where.tools["python"]


def _target(context: LaunchContext) -> _Target:
    project = context.project
    entry = project.entry
    if entry.kind == "command":
        return _command(entry.command)
    if entry.kind == "module":
        return _Target(("--module",), (entry.name or "",))
    path = posixpath.relpath(f"/{entry.path}", f"/{context.cwd}")
    if entry.kind == "program":
        if (
            entry.path not in project.files
            and f"{entry.path}/__main__.py".removeprefix("./") not in project.files
        ):
            raise NotFound(f"There is no file {entry.path}. It is a folder: name a file in it.")
        return _Target((), (path,))
    source = project.text(entry.path)
    names = _qualified(entry.name, source)
    if _is_for_django(project):
        folder, module = _import_root(project)
        first, *rest = django.test_command(project, ".".join([*module, *names]) if source else path)
        if first == "-m":
            return _Target(("--module",), tuple(rest), path=(folder,))
        return _Target((), (context.absolute(first), *rest), path=(folder,))
    if _is_plain_unittest(project, source):
        folder, module = _import_root(project)
        return _Target(("--module",), ("unittest", ".".join([*module, *names])), path=(folder,))
    # With capture off, output and stdin work as they do for a program.
    flags: tuple[str, ...] = ("--capture=no", "--no-header", "--tb=short", "-q")
    if django.uses_django(project) and (settings := django.settings_module(project)):
        flags += (f"--ds={settings}",)
    return _Target(("--module",), ("pytest", "::".join([path, *names]), *flags))


def _command(words: tuple[str, ...]) -> _Target:
    if posixpath.basename(words[0]) == "tox":  # the install has put the project in its environments
        words = with_options(words, "--skip-pkg-install")
    if (
        words[:2] in _RUNNERS and words[2:] and not words[2].startswith("-")
    ):  # the environment is already set up
        words = words[2:]
    if not re.fullmatch(r"python[\d.]*", posixpath.basename(words[0])):
        return _Target(("--command",), words)
    at = 1
    while at < len(words) and words[at].startswith("-") and words[at] not in ("-m", "-c", "-"):
        at += 2 if words[at] in ("-W", "-X") else 1
    flags, rest = words[1:at], words[at:]
    kind = {"-m": ("--module",), "-c": ("--code",)}.get(rest[0], ()) if rest else ()
    if len(rest) <= len(kind) or rest[0] == "-":
        raise InvalidRequest("`command` must give python something to run: a file, -m MODULE or -c CODE.")
    return _Target(kind, rest[len(kind) :], flags)


def _source_folder(project: Project) -> tuple[str, ...]:
    """A `src` layout's packages can be imported whether or not the project could be installed."""
    package = re.compile(re.escape(project.path("src")) + r"/[^/]+/__init__\.py")
    is_layout = not project.has("src/__init__.py") and any(map(package.fullmatch, project.files))
    return (project.path("src"),) if is_layout else ()


def _import_root(project: Project) -> tuple[str, list[str]]:
    """The folder above a file's outermost package, and the file's module name from there."""
    parts = (project.entry.path or "").removesuffix(".py").split("/")
    first = len(parts) - 1
    while first and "/".join([*parts[:first], "__init__.py"]) in project.files:
        first -= 1
    return "/".join(parts[:first]), parts[first:]


def _is_for_django(project: Project) -> bool:
    """Django's own runner finds only the methods of a TestCase."""
    needs_pytest = re.search(_FOR_PYTEST, project.text(project.entry.path), re.MULTILINE)
    return django.uses_django(project) and not needs_pytest


def _is_plain_unittest(project: Project, source: str) -> bool:
    return (
        re.search(r"^(import|from) unittest\b", source, re.MULTILINE) is not None
        and "TestCase" in source
        and not re.search(_FOR_PYTEST, source, re.MULTILINE)
        and not any(posixpath.basename(path) in _PYTEST_FILES for path in project.files)
    )


def _qualified(name: str | None, source: str) -> list[str]:
    """Split `Class::test`, `Class.test` or a bare method name into a list of names."""
    if not name:
        return []
    bare, bracket, parameters = name.partition("[")
    parts = re.split(r"::|\.", bare)
    if len(parts) == 1:
        parts = [*_sole_owner(bare, source), bare]
    return [*parts[:-1], parts[-1] + bracket + parameters]


def _sole_owner(method: str, source: str) -> list[str]:
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []

    def defines(statements: list[ast.stmt]) -> bool:
        return any(getattr(statement, "name", None) == method for statement in statements)

    owners = [
        statement.name
        for statement in body
        if isinstance(statement, ast.ClassDef) and defines(statement.body)
    ]
    return owners if len(owners) == 1 and not defines(body) else []
