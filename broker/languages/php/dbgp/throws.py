"""Decides at a `throw`, while its frames are still alive, whether the program should stop there.

PHP knows that an exception is uncaught only once the stack is gone. So Xdebug stops at every throw, and the
`try` blocks around each frame's line say what will become of it.
"""

import re
from collections.abc import Collection

from broker.languages.php.dbgp.engine import Frame
from broker.languages.php.dbgp.inspector import Inspector

FATAL_ERROR = "Fatal error"

_TEST_METHOD_CALLER = re.compile(r"->(runTest|runBare)\Z")
_NOT_FAILURES = {r"phpunit\framework\skippedtest", r"phpunit\framework\incompletetest"}
_ASSERTION = r"phpunit\framework\assertionfailederror"
_EXPECTATIONS = (
    "[$this->expectedException ?? null, isset($this->expectedExceptionMessage)"
    " || isset($this->expectedExceptionMessageRegExp) || isset($this->expectedExceptionCode)]"
)


class Throws:
    def __init__(self, inspector: Inspector, workspace: str) -> None:
        self._inspector = inspector
        self._workspace = workspace
        self._ancestors: dict[str, frozenset[str]] = {}
        # Where the exception that was last judged will be thrown again, and has been judged already.
        self._rethrows: set[tuple[str, str, int]] = set()

    def verdict(self, kind: str, message: str, filters: Collection[str]) -> str | None:
        """What to call the stop, or None to go on."""
        if kind == "Error" and message.startswith("Maximum call stack size"):
            self._inspector.is_out_of_stack = True
            return "stack overflow"
        frames = self._inspector.frames()
        # A file that does not parse has no frame to stop in, and PHP's own message names its line.
        if not frames or kind == "ParseError":
            return None
        if kind == FATAL_ERROR:
            return None if message.startswith("Uncaught ") else "fatal error"
        if (kind, frames[0].path, frames[0].line) in self._rethrows:
            self._rethrows.remove((kind, frames[0].path, frames[0].line))
            return None
        self._rethrows.clear()
        if kind not in self._ancestors:
            self._ancestors[kind] = frozenset(self._inspector.call("ancestors", kind))
        reaches_project = False
        for frame in frames:
            if frame.path.endswith("/Framework/TestCase.php") and _TEST_METHOD_CALLER.search(frame.function):
                if reaches_project and self._fails_test(kind, frame):
                    return "test failed"
                break
            reaches_project = reaches_project or self._is_project(frame.path)
            # An exception that ends a fiber is thrown again in whatever resumed it.
            if frame.function.startswith("{fiber") or self._is_caught(kind, frame):
                break
        else:
            return "uncaught exception"
        return "raised exception" if reaches_project and "raised" in filters else None

    def _is_project(self, path: str) -> bool:
        return path.startswith(f"{self._workspace}/") and "/vendor/" not in path

    def _is_caught(self, kind: str, frame: Frame) -> bool:
        for clauses in self._inspector.outline(frame.path).catches_at(frame.line):
            clause = next((clause for clause in clauses if clause.classes & self._ancestors[kind]), None)
            if clause and clause.rethrows_at is None:
                return True
            if clause and clause.rethrows_at:
                self._rethrows.add((kind, frame.path, clause.rethrows_at))
        return False

    def _fails_test(self, kind: str, runner: Frame) -> bool:
        ancestors = self._ancestors[kind]
        if ancestors & _NOT_FAILURES:
            return False
        expected, expects_any = self._inspector.read(runner, _EXPECTATIONS)
        if expected:
            return expected.lstrip("\\").lower() not in ancestors
        return _ASSERTION in ancestors or not expects_any
