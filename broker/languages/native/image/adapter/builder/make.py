"""Make. Dry runs tell which goal compiles a file, and debug information which program it went into."""

import os
import re
from pathlib import Path

from builder.tools import (
    ADAPTER,
    JOBS,
    OUTPUTS,
    Request,
    Runnable,
    ToolFailed,
    attempt,
    cache_for,
    contains,
    files_under,
    is_elf,
    only,
)

MANIFESTS = ("GNUmakefile", "makefile", "Makefile")
_MOST_GOALS_TRIED = 60
_RULE = re.compile(r"^(?<!# Not a target:\n)([\w/][^\s:=%#]*):(?!=).*\n(#  Phony target)?", re.MULTILINE)
_NOT_PROGRAMS = re.compile(r"\.(o|a|d|so[.\d]*|c|cc|cpp|h|hpp)$|^(un)?install|clean")


def build(request: Request) -> Runnable | None:
    for folder in request.folders():
        # A dry run of Automake's Makefile would configure the project again.
        is_plain = (
            any((folder / name).is_file() for name in MANIFESTS) and not (folder / "Makefile.am").exists()
        )
        if is_plain and (goal := _goal(folder, request)) is not None:
            program = _make(folder, goal, request)
            return Runnable([str(program)]) if program else None
    return None


def _make(folder: Path, goal: list[str], request: Request) -> Path | None:
    distrust()
    # Objects that came with the workspace were made with other flags, or on another machine.
    stamp = cache_for(folder, "make") / "-".join(["made", *goal]).replace("/", "_")
    is_foreign = not stamp.exists() and any(
        file.suffix == ".o" or is_elf(file) for file in files_under(folder)
    )
    words = ("make", *(["--always-make"] if is_foreign else []), *goal)
    # Before the build, since one of its later steps may generate a source.
    sources = (file for file in files_under(folder) if re.fullmatch(r"\.[ch](c|h|pp|xx)?", file.suffix))
    last_edit = max((source.stat().st_mtime for source in sources), default=0)
    # Many a Makefile is only right when run one step at a time.
    if attempt(*words, f"--jobs={JOBS}", cwd=folder, quiet=True).returncode:
        status = attempt(*words, "--keep-going", cwd=folder).returncode
        # A goal such as `test` runs what it has built, and fails if a test does.
        if status and not _is_up_to_date(find_program(request, folder), last_edit):
            raise ToolFailed(status)
    stamp.touch()
    return find_program(request, folder)


def distrust() -> None:
    """Few Makefiles list every header. So each build starts from nothing, and ccache makes that quick."""
    (OUTPUTS / "not-incremental").touch()


def _is_up_to_date(program: Path | None, last_edit: float) -> bool:
    return program is not None and program.stat().st_mtime >= last_edit


def _ask(folder: Path, *words: str) -> str:
    return attempt("make", *words, cwd=folder, env={"LC_ALL": "C"}, capture=True, quiet=True).stdout


def _goal(folder: Path, request: Request) -> list[str] | None:
    """No words for the default goal, and None if no goal leads to the file."""
    if request.kind != "module" and request.path.is_dir():
        return []
    name = Path(request.name).name if request.kind == "module" else request.path.name
    mention = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")

    def leads_there(*goal: str) -> bool:
        return mention.search(_ask(folder, "--dry-run", "--always-make", "--silent", *goal)) is not None

    if leads_there():
        return []
    rules = _RULE.findall(_ask(folder, "--print-data-base", "--question", "--no-builtin-rules"))
    # A file before a phony goal, which may do more than build.
    rules.sort(key=lambda rule: (bool(rule[1]), Path(name).stem not in rule[0], rule[0]))
    goals = [goal for goal, _ in rules if not _NOT_PROGRAMS.search(goal) and goal not in MANIFESTS]
    return next(([goal] for goal in goals[:_MOST_GOALS_TRIED] if leads_there(goal)), None)


def find_program(request: Request, folder: Path) -> Path | None:
    programs = [
        file
        for file in files_under(folder)
        if os.access(file, os.X_OK) and ".so" not in file.suffixes and not file.is_symlink() and is_elf(file)
    ]
    if request.kind == "module":
        programs = [program for program in programs if program.name == Path(request.name).name]
    elif request.path.is_file():
        programs = [program for program in programs if contains(program, os.fsencode(request.path.name))]
        if len(programs) > 1:
            programs = [program for program in programs if request.path in _sources_of(program)]
    fitting = [
        program
        for program in programs
        if ("test" in request.shown(program).lower()) == (request.kind == "test")
    ]
    names = [request.shown(program) for program in fitting or programs]
    return request.workspace / only(names, request.shown(request.path)) if names else None


def _sources_of(program: Path) -> set[Path]:
    runtime = ADAPTER / "runtime"
    gdb = (runtime / "ld.so", "--library-path", runtime / "lib", runtime / "bin/gdb", "--nx", "--batch")
    words = ("-iex", "set auto-load off", "-ex", "info sources", program)
    listing = attempt(*gdb, *words, env={"PYTHONHOME": str(runtime)}, capture=True, quiet=True).stdout
    return {Path(os.path.normpath(part)) for part in re.split(r", |\n", listing)}
