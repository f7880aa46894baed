"""Autoconf and Automake. They build in the workspace, as their projects' tests expect."""

import os
import re
from pathlib import Path

from builder import targets
from builder.targets import Target
from builder.tools import JOBS, Request, Runnable, attempt, cache_for, configure, run

_LIST = "debug-broker-programs"
# Prints a line for each program: its name, and its sources.
_LIST_RULE = (
    f"{_LIST}: ; @: $(foreach program,$(PROGRAMS) $(check_PROGRAMS) $(EXTRA_PROGRAMS),$(info {_LIST} "
    "$(program) $($(subst +,_,$(subst -,_,$(subst /,_,$(subst .,_,$(program)))))_SOURCES)))"
)


def build(request: Request) -> Runnable | None:
    """None if the project has no Automake. It may still have a Makefile now."""
    root = prepare(request)
    for folder in request.folders() if root else ():
        is_automake = (folder / "Makefile.am").is_file() and (folder / "Makefile").is_file()
        if is_automake and (target := targets.choose(_programs(folder), request)):
            run("make", "--silent", f"--jobs={JOBS}", cwd=root)
            run("make", "--silent", f"--jobs={JOBS}", target.name, cwd=folder)
            cwd = str(folder) if request.kind == "test" else None
            return Runnable([str(target.program)], {"srcdir": "."} if cwd else {}, cwd=cwd)
    return None


def prepare(request: Request) -> Path | None:
    """Makes the Makefiles, and returns the project's root."""
    root = next((folder for folder in reversed(request.folders()) if _is_root(folder)), None)
    if root is None:
        return None
    # A Makefile that came with the workspace was configured for another machine.
    stamp = cache_for(root, "autotools") / "configured"
    purpose = stamp.read_text() if stamp.exists() and (root / "config.status").exists() else None
    if purpose != targets.purpose(request):
        if purpose:  # tests may switch on other options
            attempt("make", "clean", cwd=root, capture=True, quiet=True)
            stamp.unlink()
        if not (root / "configure").exists():
            configure("autoreconf", "--install", "--force", cwd=root)
        offered = re.findall(
            r"(?m)^ +--enable-([\w-]+)", attempt("sh", "configure", "--help", cwd=root, capture=True).stdout
        )
        wanted = targets.options_to_switch(dict.fromkeys(offered, False), request)[:1]
        # With shared libraries, libtool leaves a script where the program is expected.
        flags = ("--quiet", "--disable-option-checking", "--disable-shared", "--enable-static")
        configure("sh", "configure", *flags, *(f"--enable-{name}" for name in wanted), cwd=root)
        stamp.write_text(targets.purpose(request))
    return root


def _is_root(folder: Path) -> bool:
    return (folder / "configure.ac").is_file() or (folder / "configure.in").is_file()


def _programs(folder: Path) -> list[Target]:
    listing = attempt("make", "--silent", f"--eval={_LIST_RULE}", _LIST, cwd=folder, capture=True).stdout
    rows = {row[1]: row[2:] for row in map(str.split, listing.splitlines()) if row[:1] == [_LIST]}
    return [
        Target(name, name, folder / name, [Path(os.path.normpath(folder / source)) for source in sources])
        for name, sources in rows.items()
    ]
