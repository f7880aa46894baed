"""Runs the program as `python` itself would, and pauses where it fails."""

from __future__ import annotations

import builtins
import faulthandler
import importlib.machinery
import os
import runpy
import sys
import threading
import traceback
from types import CodeType, ModuleType
from typing import Any

from . import engine, places, test_runners

# Replaced in `sys.modules`, but still running.
_launcher = sys.modules["__main__"]


def run(options: dict[str, Any], kind: str, target: str, arguments: list[str], preloaded: set[str]) -> None:
    sys.argv[:] = [{"file": target, "module": "-m", "code": "-c"}[kind], *arguments]
    faulthandler.enable()
    runner = test_runners.recognise(kind, target)
    if runner:
        runner.prepare()
    engine.start(options, title="-c" if kind == "code" else target)
    _pause_on_thread_errors()
    _enter_folder(kind, target, preloaded)
    sys.modules["__main__"] = main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    try:
        code = _find_code(kind, target, main)
        engine.current().enter()
        exec(code, vars(main))
    except SystemExit as ending:
        if runner:
            runner.check_exit(ending.code)
        raise
    except BaseException as error:
        engine.current().pause_at_failure(error, "uncaught exception")
        error.__traceback__ = places.without_launcher(error.__traceback__)
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)


def _enter_folder(kind: str, target: str, preloaded: set[str]) -> None:
    if kind == "file" and os.path.isfile(target):
        folder = os.path.dirname(os.path.realpath(target))
    else:
        folder = {"file": target, "module": os.getcwd(), "code": ""}[kind]
    if sys.flags.isolated or getattr(sys.flags, "safe_path", False):
        return
    sys.path.insert(0, folder)
    # Without the debugger, the program's own `queue.py` would win over the standard one.
    try:
        own = {name.removesuffix(".py") for name in os.listdir(folder or ".")}
    except OSError:
        return
    for name in own.intersection(sys.modules).difference(preloaded, sys.builtin_module_names):
        spec = importlib.machinery.PathFinder.find_spec(name, [folder or "."])
        if spec and spec.origin:
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]


def _find_code(kind: str, target: str, main: ModuleType) -> CodeType:
    finder: Any = runpy  # its public functions would run the code in a throwaway module
    try:
        if kind == "code":
            return compile(target, "<string>", "exec", dont_inherit=True)
        if kind == "file" and not os.path.isdir(target) and not target.endswith((".pyz", ".zip")):
            return _compile_script(os.path.abspath(target), main)
        if kind == "module":
            _, spec, code = finder._get_module_details(target, finder._Error)
            sys.argv[0] = spec.origin
        else:
            _, spec, code = finder._get_main_module_details(finder._Error)
    except SyntaxError as error:
        print("".join(traceback.format_exception_only(type(error), error)), end="", file=sys.stderr)  # noqa: T201
        engine.current().report_failed_launch("the program has a syntax error")
        sys.exit(1)
    except finder._Error as error:
        engine.current().report_failed_launch(str(error))
        sys.exit(f"{sys.executable}: {error}")
    vars(main).update(
        __file__=spec.origin,
        __cached__=spec.cached,
        __loader__=spec.loader,
        __package__=spec.parent,
        __spec__=spec,
    )
    found: CodeType = code
    return found


def _compile_script(path: str, main: ModuleType) -> CodeType:
    loader = importlib.machinery.SourceFileLoader("__main__", path)
    try:
        source = loader.get_data(path)
    except OSError as error:
        print(f"{sys.executable}: can't open file {path!r}: {error.strerror}", file=sys.stderr)  # noqa: T201
        engine.current().report_failed_launch("the program cannot be read")
        sys.exit(2)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    return compile(source, path, "exec", dont_inherit=True)


def _pause_on_thread_errors() -> None:
    report = threading.excepthook

    def excepthook(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_value and not isinstance(failure.exc_value, SystemExit):
            engine.current().pause_at_failure(failure.exc_value, "uncaught exception")
        report(failure)

    threading.excepthook = excepthook
