"""Starts the program's Python children through our launcher."""

from __future__ import annotations

import _posixsubprocess
import functools
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from . import private

_LAUNCHER = os.path.join(os.path.dirname(__file__), "launch.py")
_PYTHON = re.compile(r"python(3[\d.]*[a-z]?)?")
# Letters that take no value, and then the one that does, with whatever follows it.
_SHORT_OPTIONS = re.compile(r"-([bBdEiIOPqRsStuv]*)(?:([cmWX])(.*))?", re.DOTALL)
_SHELLS = ("sh", "bash", "dash", "zsh")
_UNWATCHED = "the program started {}, and Python that a shell or a script starts is not debugged"
_KINDS = {"c": "--code", "m": "--module"}


def follow(options: str, before_exec: Callable[[], None], on_unwatched: Callable[[str], None]) -> None:
    def rewritten(executables: Any, argv: Any) -> Any:
        try:
            paths, words = ([private.os.fsdecode(word) for word in given] for given in (executables, argv))
        except TypeError:  # the call itself says what is wrong with them
            return argv
        name = private.os.path.basename(paths[0])
        if paths[0] == sys.executable or _PYTHON.fullmatch(name):
            return through_launcher(words, options) or argv
        if name in _SHELLS or any(map(_is_script, paths)):
            on_unwatched(_UNWATCHED.format(name))
        return argv

    def patch(name: str) -> None:
        original = getattr(os, name)

        @functools.wraps(original)
        def start(path: Any, argv: Any, *rest: Any, **named: Any) -> Any:
            if name.startswith("exec"):
                before_exec()
            return original(path, rewritten([path], argv), *rest, **named)

        setattr(os, name, start)

    def fork_exec(argv: Any, executables: Any, *rest: Any) -> int:
        return usual_fork_exec(rewritten(executables, argv), executables, *rest)

    @functools.wraps(os.system)
    def system(command: Any) -> int:
        on_unwatched(_UNWATCHED.format("a shell"))
        return private.os.system(command)

    os.system = system
    for name in ("execv", "execve", "posix_spawn", "posix_spawnp"):
        patch(name)
    usual_fork_exec, vars(_posixsubprocess)["fork_exec"] = _posixsubprocess.fork_exec, fork_exec
    if hasattr(sys.modules.get("subprocess"), "_fork_exec"):
        vars(sys.modules["subprocess"])["_fork_exec"] = fork_exec


def _is_script(path: str) -> bool:
    with suppress(OSError, ValueError), private.open(path, "rb") as file:
        return file.read(2) == b"#!"
    return False


def through_launcher(argv: Sequence[str], options: str) -> list[str] | None:
    """None if the interpreter is not to run a file, a module or code."""
    flags, rest = list(argv[:1]), list(argv[1:])
    kind: list[str] = []
    while rest and rest[0].startswith("-") and not kind:
        word = rest.pop(0)
        if word == "--":
            break
        option = _SHORT_OPTIONS.fullmatch(word)
        if word == "-" or option is None:
            return None
        switches, letter, value = option.groups()
        if switches:
            flags.append(f"-{switches}")
        rest[:0] = [value] if value else []
        if letter in _KINDS:
            kind = [_KINDS[letter]]
        elif letter and rest:
            flags += [f"-{letter}", rest.pop(0)]
    if not rest or rest[0] == _LAUNCHER or rest[0].startswith("from multiprocessing.resource_tracker "):
        return None
    return [*flags, _LAUNCHER, *kind, options, "--file", *rest]
