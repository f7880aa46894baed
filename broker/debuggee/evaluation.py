"""Runs the caller's expressions and statements in a frame, and interrupts one that takes too long."""

from __future__ import annotations

import ast
import ctypes
import re
import signal
import textwrap
import threading
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from _pydevd_bundle.pydevd_constants import get_thread_id
from _pydevd_bundle.pydevd_daemon_thread import run_as_pydevd_daemon_thread
from _pydevd_bundle.pydevd_save_locals import save_locals
from _pydevd_bundle.pydevd_vars import evaluate_expression

from . import values
from .inspection import Activation, Inspector
from .private import time
from .threads import Threads
from .wire import Message, Wire

_NOTHING = object()
_SCOPES = (ast.comprehension, ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_INTERRUPT_LANDING_SECONDS = 0.05


class Evaluator:
    def __init__(self, py_db: Any, wire: Wire, threads: Threads, inspector: Inspector) -> None:
        self._py_db = py_db
        self._wire = wire
        self._threads = threads
        self._inspector = inspector
        self._lock = threading.Lock()
        self._running: dict[int, threading.Thread] = {}

    def evaluate(self, request: Message) -> None:
        source = request["arguments"]["expression"]
        self._schedule(request, "result", lambda frame: self._run(source, frame))

    def assign(self, request: Message) -> None:
        target, value = request["arguments"]["expression"], request["arguments"]["value"]

        def assign(frame: FrameType) -> object:
            if target.isidentifier():
                self._run(target, frame)  # a misspelt name must fail, not make a new variable
            self._run(f"{target} = (\n{value}\n)", frame)
            return self._run(target, frame)

        self._schedule(request, "value", assign)

    def cancel(self, arguments: Message) -> Message:
        with self._lock:
            thread = self._running.pop(arguments["requestId"], None)
            if thread and thread.ident:
                has_default_handler = signal.getsignal(signal.SIGINT) is signal.default_int_handler
                if thread is threading.main_thread() and has_default_handler:
                    signal.pthread_kill(thread.ident, signal.SIGINT)  # this also ends a blocking call
                else:
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        ctypes.c_ulong(thread.ident), ctypes.py_object(KeyboardInterrupt)
                    )
        return {}

    def _schedule(self, request: Message, key: str, work: Callable[[FrameType], object]) -> None:
        where = self._inspector.resolve(request["arguments"]["frameId"], Activation)

        def answer(_: object = None) -> None:
            try:
                text, value = self._interruptibly(request["seq"], lambda: _with_text(work(where.frame)))
            except BaseException as error:
                self._wire.respond(request, error=values.describe_error(error))
            else:
                described = self._inspector.describe(value) if value is not _NOTHING else {}
                self._wire.respond(request, {key: text, "variablesReference": 0, **described})

        # On its own thread an expression sees the right thread-locals; a blocked one cannot be borrowed.
        if self._threads.parking(where.thread):
            self._py_db.post_method_as_internal_command(get_thread_id(where.thread), answer)
        else:
            run_as_pydevd_daemon_thread(self._py_db, answer)

    def _interruptibly(self, seq: int, work: Callable[[], tuple[str, object]]) -> tuple[str, object]:
        self._running[seq] = threading.current_thread()
        try:
            return work()
        finally:
            with self._lock:
                was_interrupted = self._running.pop(seq, None) is None
            if was_interrupted:  # let an interrupt that is on its way land here, not in the program
                with suppress(KeyboardInterrupt):
                    time.sleep(_INTERRUPT_LANDING_SECONDS)

    def _run(self, source: str, frame: FrameType) -> object:
        """Run the statements, and return the value of the last if it is an expression."""
        tree = ast.parse(textwrap.dedent(source), "<evaluate>")
        if any(isinstance(node, ast.Await) for node in ast.walk(tree)):
            return evaluate_expression(self._py_db, frame, source, is_exec=True)
        _resolve_class_context(tree, frame)
        local_values = frame.f_globals if frame.f_locals is frame.f_globals else dict(frame.f_locals)
        global_values = frame.f_globals
        if local_values is not global_values and any(isinstance(node, _SCOPES) for node in ast.walk(tree)):
            # An inner scope of evaluated code sees only globals, so the locals must pass for those.
            global_values = local_values = {**global_values, **local_values}
        before = dict(local_values)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        try:
            exec(compile(tree, "<evaluate>", "exec", dont_inherit=True), global_values, local_values)
            if not isinstance(last, ast.Expr):
                return _NOTHING
            expression = compile(ast.Expression(last.value), "<evaluate>", "eval", dont_inherit=True)
            return eval(expression, global_values, local_values)
        finally:
            if local_values is not frame.f_globals:
                _write_back(before, local_values, frame)


def _with_text(value: object) -> tuple[str, object]:
    return "" if value is _NOTHING else values.full_repr(value), value


def _write_back(before: dict[str, object], after: dict[str, object], frame: FrameType) -> None:
    changed = {name: value for name, value in after.items() if before.get(name, _NOTHING) is not value}
    code, local_values = frame.f_code, frame.f_locals
    for name, value in changed.items():
        is_local = name in local_values or name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
        (frame.f_globals if name in frame.f_globals and not is_local else local_values)[name] = value
    if changed:
        save_locals(frame)
    if deleted := before.keys() - after.keys():
        raise RuntimeError(f"a debugger cannot delete {min(deleted)} from a running function; assign to it")


def _resolve_class_context(tree: ast.AST, frame: FrameType) -> None:
    """As inside a class, `self.__total` is `_Cart__total`, and `super()` has arguments."""
    code = frame.f_code
    # Before Python 3.11, code does not know its class.
    guess = f"{values.type_name(frame.f_locals['self'])}." if "self" in frame.f_locals else ""
    classes = re.findall(r"(\w+)\.(?!<locals>)", getattr(code, "co_qualname", guess))
    for node in ast.walk(tree) if classes else ():
        if isinstance(node, ast.Attribute) and node.attr.startswith("__") and not node.attr.endswith("__"):
            node.attr = f"_{classes[-1].lstrip('_')}{node.attr}"
        elif isinstance(node, ast.Call) and ast.unparse(node) == "super()" and code.co_argcount:
            owner = "__class__" if "__class__" in frame.f_locals else classes[-1]
            node.args = [ast.Name(name, ast.Load()) for name in (owner, code.co_varnames[0])]
    ast.fix_missing_locations(tree)
