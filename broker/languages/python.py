"""Python: a script, a module, or a test under pytest or unittest."""

import ast
import json
import posixpath
import re

from broker.adapters.debugpy import DEBUGPY
from broker.languages.base import Command, Language, Situation

_PYTEST_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml")


def _plan(situation: Situation) -> Command:
    entry = situation.entry
    env = {"PYTHONUNBUFFERED": "1"}
    is_module = entry.kind != "program"
    if entry.kind == "program":
        target = [_from_cwd(situation)]
    elif entry.kind == "module":
        target = [entry.name or ""]
    elif _is_plain_unittest(situation):
        folder, module = _import_root(situation)
        env["PYTHONPATH"] = posixpath.join(situation.workspace, *folder)
        target = ["unittest", ".".join([*module, *_qualified(entry.name, situation.entry_source)])]
    else:
        test = "::".join([_from_cwd(situation), *_qualified(entry.name, situation.entry_source)])
        # Uncaptured, output and stdin work as they do for a program.
        target = ["pytest", test, "--capture=no", "--no-header", "--tb=short", "-q"]
    options = {
        "socket": situation.debug_socket,
        "workspace": situation.workspace,
        "debugpy": situation.tools["debugpy"],
    }
    launcher = [situation.tools["python"], f"{situation.tools['debuggee']}/launch.py"]
    argv = [*launcher, *["--module"] * is_module, json.dumps(options), "--file", *target, *situation.args]
    return Command(tuple(argv), env)


def _from_cwd(situation: Situation) -> str:
    return posixpath.relpath(f"/{situation.entry.path}", f"/{situation.cwd}")


def _import_root(situation: Situation) -> tuple[list[str], list[str]]:
    """The folder above a file's outermost package, and the file's module name from there."""
    parts = (situation.entry.path or "").removesuffix(".py").split("/")
    first = len(parts) - 1
    while first and "/".join([*parts[:first], "__init__.py"]) in situation.files:
        first -= 1
    return parts[:first], parts[first:]


def _is_plain_unittest(situation: Situation) -> bool:
    source = situation.entry_source
    return (
        re.search(r"^(import|from) unittest\b", source, re.MULTILINE) is not None
        and "TestCase" in source
        and not re.search(r"pytest|^(async )?def test", source, re.MULTILINE)
        and not any(posixpath.basename(path) in _PYTEST_FILES for path in situation.files)
    )


def _qualified(name: str | None, source: str) -> list[str]:
    """`Class::test`, `Class.test`, or a method's name alone, as a list of names."""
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
        return any(getattr(each, "name", None) == method for each in statements)

    owners = [each.name for each in body if isinstance(each, ast.ClassDef) and defines(each.body)]
    return owners if len(owners) == 1 and not defines(body) else []


PYTHON = Language(name="python", extensions=(".py", ".pyw"), toolchain="python", adapter=DEBUGPY, plan=_plan)
