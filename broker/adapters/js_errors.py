"""Which errors to stop at, where V8 takes them for caught.

Node's loader catches what an ES module throws as it runs, and a test runner what a test throws. So the
adapter is asked to stop at such errors too, and the source says whether the program itself will catch them.
"""

import re
from collections.abc import Sequence

# The frame that throws may have its own idea of `Symbol` or `Error`, so these are compiled apart from it.
_IN_PROGRAM = "return process[Symbol.for('debug-broker')].isWorthAStop(error)"
# Jest gives a test another `process`. An error may be thrown again on its way up: it is marked, to stop once.
_IN_TEST = (
    "const here = {}, limit = Error.stackTraceLimit, seen = Symbol.for('debug-broker.seen');"
    "Error.stackTraceLimit = 100; Error.captureStackTrace(here); Error.stackTraceLimit = limit;"
    "return here.stack.split(' at ').some((at) => /[(/].*:[0-9]/.test(at) && !/node[:_]|eval/.test(at))"
    " && Object(error) === error && !(seen in error) && Reflect.defineProperty(error, seen, {value: true})"
)

_OPENS_TRY = re.compile(r"\btry *\{")
_OPENS_FUNCTION = re.compile(r"=> *\{?\s*$|\bfunction\b")
_EXPECTS_ERROR = re.compile(r"\.(rejects|catch|toThrow\w*|throws?)\b|\b(rejects|throws)\(")


def condition(*, runs_tests: bool) -> str:
    return f'(() => 0).constructor("error", "{_IN_TEST if runs_tests else _IN_PROGRAM}")(error)'


def handles_errors(lines: Sequence[str], number: int) -> bool:
    """Whether the line is in a `try` with a `catch`, or in a statement that expects an error.

    It goes by indentation, which serves for TypeScript and JSX as well.
    """
    depth = 1 << 30
    for index in range(min(number, len(lines)) - 1, -1, -1):
        line = lines[index]
        if not line.strip() or _indent(line) >= depth:
            continue
        is_first, depth = depth == 1 << 30, _indent(line)
        ends = (each for each in lines[index + 1 :] if each.strip() and _indent(each) <= depth)
        closing = next(ends, "").lstrip()
        closing = (
            closing if closing.startswith(("}", ")", "]", ".")) and not line.rstrip().endswith(";") else ""
        )
        if _EXPECTS_ERROR.search(line + closing) or (_OPENS_TRY.search(line) and "finally" not in closing):
            return True
        if not is_first and _OPENS_FUNCTION.search(line):
            return False
    return False


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
