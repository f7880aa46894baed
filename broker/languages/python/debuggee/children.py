"""Starts the program's Python children through our launcher."""

from __future__ import annotations

import _posixsubprocess
import functools
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import private
from .command_lines import through_launcher

# Only a container's tools have this library.
_PRELOAD = os.path.join(__file__.rpartition("/broker/")[0], "children.so")
_PYTHON = re.compile(r"python(3[\d.]*[a-z]?)?")
_RUNNERS = ("sh", "bash", "dash", "zsh", "make", "timeout", "xargs")
_UNWATCHED = "the program started {}, and the process backend cannot debug Python below that"


def variables(options: str) -> dict[str, str]:
    """With these, a Python is debugged wherever it starts below this process. Empty if it cannot be."""
    if not os.path.exists(_PRELOAD):
        return {}
    others = os.environ.get("LD_PRELOAD", "").replace(_PRELOAD, "").split()
    return {
        "LD_PRELOAD": " ".join([*others, _PRELOAD]),
        "DEBUG_BROKER_RELAUNCH": os.path.join(os.path.dirname(__file__), "relaunch.py"),
        "DEBUG_BROKER_OPTIONS": options,
    }


def follow(options: str, before_exec: Callable[[], None], on_unwatched: Callable[[str], None]) -> None:
    inherited = variables(options)
    # `os.environ` is left as the program would have it.
    for name, value in inherited.items():
        os.putenv(name, value)

    def rewritten(executables: Any, argv: Any) -> tuple[Any, dict[str, str]]:
        """The child's arguments, and the variables to add if it is given an environment of its own."""
        try:
            paths, words = ([private.os.fsdecode(word) for word in given] for given in (executables, argv))
        except TypeError:  # the call itself says what is wrong with them
            return argv, {}
        name = private.os.path.basename(paths[0])
        if paths[0] == sys.executable or _PYTHON.fullmatch(name):
            return through_launcher(words, options) or argv, {}
        if name not in _RUNNERS and not any(map(_is_script, paths)):
            return argv, {}
        if not inherited:
            on_unwatched(_UNWATCHED.format(name))
        return argv, inherited

    def patch(name: str) -> None:
        original = getattr(os, name)

        @functools.wraps(original)
        def start(path: Any, argv: Any, *rest: Any, **named: Any) -> Any:
            if name.startswith("exec"):
                before_exec()
            argv, added = rewritten([path], argv)
            if added and rest and rest[0] is not None:
                rest = ({**added, **rest[0]}, *rest[1:])
            return original(path, argv, *rest, **named)

        setattr(os, name, start)

    def fork_exec(argv: Any, executables: Any, *rest: Any) -> int:
        argv, added = rewritten(executables, argv)
        if added and (env := rest[3]) is not None:
            variables = (private.os.fsencode(f"{name}={value}") for name, value in added.items())
            rest = (*rest[:3], [*variables, *env], *rest[4:])
        return usual_fork_exec(argv, executables, *rest)

    @functools.wraps(os.system)
    def system(command: Any) -> int:
        if not inherited:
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
