"""Runs the caller's expressions and statements in a frame, and interrupts one that takes too long."""

from __future__ import annotations

import ast
import ctypes
import re
import textwrap
from _queue import SimpleQueue
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from . import clocks, values
from .frames import read_locals, write_locals
from .inspection import Activation, Inspector
from .private import signal, thread, time
from .threads import Threads
from .untraced import start_thread
from .wire import Message, Wire

_NOTHING = object()
_SCOPES = (ast.comprehension, ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_INTERRUPT_LANDING_SECONDS = 0.05
_IS_COROUTINE = 0x80  # CO_COROUTINE


class Evaluator:
    def __init__(self, wire: Wire, threads: Threads, inspector: Inspector) -> None:
        self._wire = wire
        self._threads = threads
        self._inspector = inspector
        self._lock = thread.allocate_lock()
        self._running: dict[int, int] = {}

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
            ident = self._running.pop(arguments["requestId"], None)
            if ident == self._threads.main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                signal.pthread_kill(ident, signal.SIGINT)  # this also ends a blocking call
            elif ident:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(ident), ctypes.py_object(KeyboardInterrupt)
                )
        return {}

    def _schedule(self, request: Message, key: str, work: Callable[[FrameType], object]) -> None:
        where = self._inspector.resolve(request["arguments"]["frameId"], Activation)

        def answer() -> None:
            try:
                text, value = self._interruptibly(request["seq"], lambda: _with_text(work(where.frame)))
            except BaseException as error:
                self._wire.respond(request, error=values.describe_error(error))
            else:
                described = self._inspector.describe(value) if value is not _NOTHING else {}
                self._wire.respond(request, {key: text, "variablesReference": 0, **described})

        # On its own thread an expression sees the right thread-locals; a blocked one cannot be borrowed.
        if parking := self._threads.parking(where.thread):
            parking.inbox.put(answer)
        else:
            start_thread(answer)

    def _interruptibly(self, seq: int, work: Callable[[], tuple[str, object]]) -> tuple[str, object]:
        self._running[seq] = thread.get_ident()
        try:
            with clocks.evaluating():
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
        _resolve_class_context(tree, frame)
        global_values, local_values = frame.f_globals, read_locals(frame)
        if local_values is not global_values:
            local_values = dict(local_values)
            if any(isinstance(node, _SCOPES) for node in ast.walk(tree)):
                # An inner scope of evaluated code sees only globals, so the locals must pass for those.
                global_values = local_values = {**global_values, **local_values}
        before = dict(local_values)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        try:
            _execute(tree, "exec", global_values, local_values)
            if not isinstance(last, ast.Expr):
                return _NOTHING
            return _execute(ast.Expression(last.value), "eval", global_values, local_values)
        finally:
            if local_values is not frame.f_globals:
                _write_back(before, local_values, frame)


def _execute(tree: Any, mode: str, global_values: dict[str, Any], local_values: dict[str, Any]) -> object:
    code = compile(tree, "<evaluate>", mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    result = eval(code, global_values, local_values)
    return _await(result) if code.co_flags & _IS_COROUTINE else result


def _await(coroutine: Any) -> object:
    """On a thread and a loop of its own, since this thread's loop is paused."""
    import asyncio

    outcomes: SimpleQueue[tuple[object, BaseException | None]] = SimpleQueue()

    def run() -> None:
        try:
            outcomes.put((asyncio.run(coroutine), None))
        except BaseException as error:
            outcomes.put((None, error))

    start_thread(run)
    result, error = outcomes.get()
    if error:
        raise error
    return result


def _with_text(value: object) -> tuple[str, object]:
    return "" if value is _NOTHING else values.full_repr(value), value


def _write_back(before: dict[str, object], after: dict[str, object], frame: FrameType) -> None:
    changed = {name: value for name, value in after.items() if before.get(name, _NOTHING) is not value}
    code = frame.f_code
    own = {*read_locals(frame), *code.co_varnames, *code.co_cellvars, *code.co_freevars}
    shared = (changed.keys() & frame.f_globals.keys()) - own
    frame.f_globals.update((name, changed.pop(name)) for name in shared)
    if changed:
        write_locals(frame, changed)
    if deleted := before.keys() - after.keys():
        raise RuntimeError(f"a debugger cannot delete {min(deleted)} from a running function; assign to it")


def _resolve_class_context(tree: ast.AST, frame: FrameType) -> None:
    """As inside a class, `self.__total` is `_Cart__total`, and `super()` has arguments."""
    code, local_values = frame.f_code, read_locals(frame)
    # Before Python 3.11, code does not know its class.
    guess = f"{values.type_name(local_values['self'])}." if "self" in local_values else ""
    classes = re.findall(r"(\w+)\.(?!<locals>)", getattr(code, "co_qualname", guess))
    for node in ast.walk(tree) if classes else ():
        if isinstance(node, ast.Attribute) and node.attr.startswith("__") and not node.attr.endswith("__"):
            node.attr = f"_{classes[-1].lstrip('_')}{node.attr}"
        elif isinstance(node, ast.Call) and ast.unparse(node) == "super()" and code.co_argcount:
            owner = "__class__" if "__class__" in local_values else classes[-1]
            node.args = [ast.Name(name, ast.Load()) for name in (owner, code.co_varnames[0])]
    ast.fix_missing_locations(tree)
