"""Started as `python launch.py [--module] <JSON options> --file <target> [arguments]`.

That is the shape in which pydevd rewrites the command line of a Python child process.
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


def launch(options_json: str, kind: str, target: str, arguments: list[str]) -> None:
    # The program's own `queue.py` or `json.py` must not be found while the debugger loads.
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        del sys.path[0]
    preloaded = set(sys.modules)
    options = importlib.import_module("json").loads(options_json)
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"
    _load("debugpy", options["debugpy"])
    importlib.import_module("debugpy._vendored.force_pydevd")
    del os.environ["PYDEVD_DISABLE_FILE_VALIDATION"]
    os.environ.pop("PYDEVD_USE_FRAME_EVAL", None)
    _load("_debug_broker", _FOLDER)
    program: ModuleType = importlib.import_module("_debug_broker.program")
    program.run(options, kind, target, arguments, preloaded)


if __name__ == "__main__":
    _is_module = sys.argv[1] == "--module"
    _options, _, _target, *_arguments = sys.argv[1 + _is_module :]
    launch(_options, "module" if _is_module else "file", _target, _arguments)
