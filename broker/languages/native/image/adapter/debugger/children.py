"""Tells the broker of a child that will have no debugger. See image/children.c for how the others get one."""

import itertools
from contextlib import suppress

import gdb
from gdb.dap.server import send_event

from debugger import frames
from debugger.shapes import read_word, terminated_text

# Which argument is the child's environment. `system`, `popen` and Rust's `Command` go through these too.
_STARTERS = {"posix_spawn": 5, "posix_spawnp": 5, "pidfd_spawnp": 5}
_NEEDED = {"DEBUG_BROKER_SOCKET", "LD_PRELOAD"}


class _Start(gdb.Breakpoint):  # type: ignore[misc]
    environment: int | None = None

    def stop(self) -> bool:
        if self.environment is None or not _hands_on_debugger(frames.argument(self.environment)):
            send_event("unwatched", {"reason": "the program started a child process that is not debugged"})
        return False


def watch() -> None:
    # What the child of a `vfork` is given cannot be seen from here.
    starters: dict[str, int | None] = {"vfork": None, **_STARTERS}
    if not any(library.filename.endswith("/children.so") for library in gdb.objfiles()):  # a static program
        starters = dict.fromkeys(["fork", *starters])
    for name, argument in starters.items():
        _Start(function=name, qualified=True, internal=True).environment = argument


def _hands_on_debugger(environment: int) -> bool:
    with suppress(gdb.error):
        variables = itertools.takewhile(bool, (read_word(environment, index) for index in itertools.count()))
        return {terminated_text(variable).read(30).partition("=")[0] for variable in variables} >= _NEEDED
    return False
