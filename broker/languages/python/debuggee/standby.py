"""An interpreter that has loaded the debugger before its program is known.

It takes the program on only if a new interpreter would be in the same state. If not, it becomes a new one.
"""

from __future__ import annotations

import os
import re
import site
import sys
from contextlib import suppress
from typing import NoReturn

from . import test_runners
from .private import from_json

# The start-up code of virtualenv, setuptools and editable installs, none of which reads the project.
_KNOWN_HOOKS = re.compile(r"_virtualenv\.pth|distutils-precedence\.pth|__editable__.*|.*-nspkg\.pth")
# These do nothing unless one of the variables is set.
_COVERAGE_HOOKS = ("a1_coverage.pth", "pytest-cov.pth")
_COVERAGE_VARIABLES = ("COVERAGE_PROCESS_START", "COVERAGE_PROCESS_CONFIG", "COV_CORE_SOURCE")
_LENGTH_DIGITS = 8


def wait(options_json: str, preloaded: set[str]) -> list[str]:
    """Returns the launcher's arguments, once the broker has sent them."""
    options = from_json(options_json)
    workspace, first_folder = options["workspace"], os.getcwd()
    installed = _fingerprint()
    if options["pytest"]:
        test_runners.import_pytest()
    order = from_json(_read(int(_read(_LENGTH_DIGITS))).decode())
    argv, folder = order["argv"], order["cwd"]
    os.chdir(folder)
    if os.environ.get("PWD") == first_folder:
        os.environ["PWD"] = folder
    sys.path_importer_cache.clear()
    _add_editable_folders(workspace)
    searched = [part for part in sys.path if _is_within(part, workspace)]
    has_relative_path = not all(map(os.path.isabs, os.environ.get("PYTHONPATH", "/").split(os.pathsep)))
    # Searched once the debugger has loaded, which is before pytest would have.
    searched_later = [folder, *from_json(argv[argv.index("--file") - 1])["path"]] if options["pytest"] else []
    if (
        installed != _fingerprint()
        or _has_unknown_hooks()
        or (has_relative_path and folder != first_folder)
        or not all(map(os.path.exists, searched))
        or _has_loaded_from(workspace)
        or _holds_any(searched, {*sys.modules, "sitecustomize", "usercustomize"} - {"__main__"})
        or _holds_any(searched_later, set(sys.modules) - preloaded)
    ):
        _start_afresh(argv)
    if hasattr(sys, "orig_argv"):
        sys.orig_argv[:] = argv
    return list(argv[2:])


def _read(size: int) -> bytes:
    """Unbuffered: what follows is the program's own input."""
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit()
    return data


def _has_loaded_from(folder: str) -> bool:
    return any(
        _is_within(getattr(module, "__file__", None) or "", folder) for module in list(sys.modules.values())
    )


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _holds_any(folders: list[str], modules: set[str]) -> bool:
    return any(name.partition(".")[0] in modules for folder in folders for name in _listing(folder))


def _path_files() -> list[tuple[str, list[str]]]:
    """Each `.pth` file that the interpreter read as it started, in order, with its lines."""
    found = []
    sites = {*site.getsitepackages(), site.getusersitepackages()}
    for folder in (part for part in sys.path if part in sites):
        for name in _listing(folder):
            if name.endswith(".pth") and not name.startswith("."):
                path = os.path.join(folder, name)
                with suppress(OSError), open(path, "rb") as file:
                    lines = file.read().decode(errors="replace").lstrip("\ufeff").splitlines()
                    found.append((path, [line.rstrip() for line in lines if line.strip() and line[0] != "#"]))
    return found


def _is_code(line: str) -> bool:
    return line.startswith(("import ", "import\t"))


def _has_unknown_hooks() -> bool:
    """Such code has run before there was a project for it to look at."""
    is_measuring = any(map(os.environ.get, _COVERAGE_VARIABLES))
    for path, lines in _path_files():
        name = os.path.basename(path)
        is_known = _KNOWN_HOOKS.fullmatch(name) or (name in _COVERAGE_HOOKS and not is_measuring)
        if not is_known and any(map(_is_code, lines)):
            return True
    custom = getattr(sys.modules.get("sitecustomize"), "__file__", os.__file__)
    return "usercustomize" in sys.modules or os.path.dirname(custom) != os.path.dirname(os.__file__)


def _fingerprint() -> list[object]:
    """Changes when a package is installed or removed."""
    sites = (*site.getsitepackages(), site.getusersitepackages())
    listings = [[name for name in _listing(folder) if name != "__pycache__"] for folder in sites]
    return [*listings, *_path_files()]


def _add_editable_folders(workspace: str) -> None:
    """The interpreter took only those that existed, and the workspace has been filled since."""
    ends: dict[str, int] = {}
    for path, lines in _path_files():
        packages = os.path.dirname(path)
        at = ends.get(packages, sys.path.index(packages))
        for folder in (
            os.path.normpath(os.path.join(packages, line)) for line in lines if not _is_code(line)
        ):
            if folder not in sys.path and _is_within(folder, workspace) and os.path.exists(folder):
                sys.path.insert(at + 1, folder)
            if sys.path[at + 1 : at + 2] == [folder]:
                at += 1
        ends[packages] = at


def _start_afresh(argv: list[str]) -> NoReturn:
    env = dict(os.environb)
    # As it was given: Python adds to its own when it dislikes the locale.
    with suppress(OSError), open("/proc/self/environ", "rb") as given:
        env = dict(part.partition(b"=")[::2] for part in given.read().split(b"\0") if part)
        env[b"PWD"] = os.environb[b"PWD"]
    os.execvpe(argv[0], argv, env)
