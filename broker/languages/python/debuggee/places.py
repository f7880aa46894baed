"""Whose code a file holds: the user's, a package's, the platform's or the debugger's."""

from __future__ import annotations

import re
from functools import cache
from types import FrameType, TracebackType

from .private import os

_DEBUGGER = os.path.dirname(__file__) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
_PACKAGE = re.compile(r".*/(?:site|dist)-packages/(.*)")
_TEST_RUNNER = re.compile(r"pytest|^pluggy/|^iniconfig/|^_distutils_hack/")

workspace = ""


def is_debuggers(filename: str) -> bool:
    return filename.startswith(_DEBUGGER)


@cache
def real_path(filename: str) -> str:
    return filename if filename.startswith("<") else os.path.realpath(filename)


@cache
def is_users(filename: str) -> bool:
    path = real_path(filename)
    return path.startswith(workspace + os.sep) and not _PACKAGE.match(path) and not is_debuggers(filename)


@cache
def is_safe_to_wait_in(filename: str) -> bool:
    """A thread that waits in the others may hold a lock that an evaluation needs."""
    if is_debuggers(filename) or filename.startswith("<frozen importlib"):
        return False
    return real_path(filename).removeprefix(_STANDARD_LIBRARY) not in ("threading.py", "queue.py")


@cache
def is_steppable(filename: str) -> bool:
    """A step enters the user's code and installed packages, but not the platform or the test runner."""
    if filename.startswith("<") or is_debuggers(filename):
        return False
    package = _PACKAGE.match(filename)
    if package:
        return not _TEST_RUNNER.search(package[1])
    return not real_path(filename).startswith(_STANDARD_LIBRARY)


def is_between_tests(frame: FrameType | None) -> bool:
    """Whether pytest is at work there, with none of the user's code on the stack."""
    files = []
    while frame:
        files.append(frame.f_code.co_filename)
        frame = frame.f_back
    return any("/pluggy/" in file for file in files) and not any(map(is_users, files))


def without_launcher(trace: TracebackType | None) -> TracebackType | None:
    while trace and is_debuggers(trace.tb_frame.f_code.co_filename):
        trace = trace.tb_next
    return trace
