"""Started as `python launch.py [--module|--code|--command] <JSON options> --file <target> [arguments]`.

As `python launch.py --standby <JSON options>`, it loads the debugger and then waits for such arguments.
"""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _load(name: str, folder: str) -> None:
    """Import a package without putting its neighbours on the program's path."""
    spec = importlib.util.spec_from_file_location(name, os.path.join(folder, "__init__.py"))
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


def _load_debugger(options_json: str) -> tuple[ModuleType, set[str]]:
    """Returns the module that runs programs, and the names of those that were loaded before."""
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit(f"debug-broker needs Python 3.9 or later, and this is {sys.version.split()[0]}.")
    # The program's own `queue.py` or `json.py` must not be found while the debugger loads.
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        del sys.path[0]
    preloaded = set(sys.modules)
    options = importlib.import_module("json").loads(options_json)
    # The shipped bytecode may be another Python's, in a folder that cannot be written to.
    usual_cache = sys.pycache_prefix
    if not os.path.exists(importlib.util.cache_from_source(os.path.join(_FOLDER, "__init__.py"))):
        sys.pycache_prefix = os.path.join(os.path.dirname(options["socket"]), ".debug-bytecode")
    _load("_debug_broker", _FOLDER)
    program: ModuleType = importlib.import_module("_debug_broker.program")
    sys.pycache_prefix = usual_cache
    return program, preloaded


def launch(options_json: str, kind: str, target: str, arguments: list[str]) -> None:
    program, preloaded = _load_debugger(options_json)
    program.run(options_json, kind, target, arguments, preloaded)


def _parse(words: list[str]) -> tuple[str, str, str, list[str]]:
    kind = words.pop(0)[2:] if words[0].startswith("--") else "file"
    options_json, _, target, *arguments = words
    return options_json, kind, target, arguments


def _stand_by(options_json: str) -> None:
    program, preloaded = _load_debugger(options_json)
    standby: ModuleType = importlib.import_module("_debug_broker.standby")
    del sys.modules[standby.__name__]
    program.run(*_parse(standby.wait(options_json, preloaded)), preloaded)


if __name__ == "__main__":
    if sys.argv[1] == "--standby":
        _stand_by(sys.argv[2])
    else:
        launch(*_parse(sys.argv[1:]))
