"""A source file with no build system. Each header that it includes brings the source file of its name."""

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builder.tools import JOBS, Request, ToolFailed, attempt, cache_for, run, variant

SOURCES = (".c", ".cpp", ".cc", ".cxx", ".c++")
HEADERS = (".h", ".hpp", ".hh", ".hxx")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)', re.MULTILINE)
_LOOKS_LIKE_MAIN = re.compile(r"^[ \t]*(?:(?:int|auto|void)\s+)?main\s*\(", re.MULTILINE)


def build(request: Request, source: Path) -> Path:
    near = [parent for parent in source.parents if parent.is_relative_to(request.workspace)]
    folders = [
        candidate
        for parent in near
        for candidate in (parent, parent / "include", parent / "src")
        if candidate.is_dir()
    ]
    cache = cache_for(source, f"lone{variant()}")
    units = _units(source, folders, cache)
    with ThreadPoolExecutor(int(JOBS)) as pool:
        objects = list(pool.map(lambda unit: _compile(unit, units[unit], folders, cache), units))
    program, linked = cache / source.stem, cache / ".linked"
    if not (program.exists() and linked.exists() and linked.read_text() == str(objects)):
        linked.unlink(missing_ok=True)
        linker = "cc" if all(unit.suffix == ".c" for unit in units) else "c++"
        run(linker, *objects, "-o", program, *_test_libraries(units), "-pthread", "-lm")
        linked.write_text(str(objects))
    return program


def _read(path: Path) -> str:
    return path.read_text(errors="replace")


def _units(source: Path, folders: list[Path], cache: Path) -> dict[Path, list[Path]]:
    """Each file to compile, with all of the workspace that it includes."""
    units: dict[Path, list[Path]] = {}
    pending = [source]
    for unit in pending:
        units[unit] = _included(unit, folders)
        for header in units[unit][1:]:
            beside = (
                folder / (header.stem + suffix) for folder in (header.parent, *folders) for suffix in SOURCES
            )
            sibling = next(filter(Path.is_file, beside), None)
            is_taken = sibling in pending or any(sibling in unit for unit in units.values())
            if sibling and not is_taken and not _is_program(sibling, folders, cache):
                pending.append(sibling)
    return units


def _is_program(unit: Path, folders: list[Path], cache: Path) -> bool:
    """Only the compiler knows, since a `main` may be in a comment, a shader's text or an unused #ifdef."""
    if not _LOOKS_LIKE_MAIN.search(_read(unit)):
        return False
    try:
        made = _compile(unit, _included(unit, folders), folders, cache, quiet=True)
    except ToolFailed:
        return True  # another program's errors must not fail this one's build
    return "main" in run("nm", "--defined-only", "--extern-only", made, capture=True).split()


def _included(unit: Path, folders: list[Path]) -> list[Path]:
    files = [unit]
    for file in files:
        for opening, name in _INCLUDE.findall(_read(file)):
            places = (file.parent, *folders) if opening == '"' else _public(folders)
            found = next((place / name for place in places if (place / name).is_file()), None)
            if found and (found := Path(os.path.normpath(found))) not in files:
                files.append(found)
    return files


def _public(folders: list[Path]) -> list[Path]:
    """Only these serve `#include <…>`, lest a project's own time.h hide the system's."""
    return [folder for folder in folders if folder.name == "include"]


def _compile(unit: Path, files: list[Path], folders: list[Path], cache: Path, *, quiet: bool = False) -> Path:
    """An object is named for all that went into it, so it is never stale."""
    flags = [*(f"-iquote{folder}" for folder in folders), *(f"-I{public}" for public in _public(folders))]
    digest = hashlib.sha256(
        repr([flags, *((file, file.read_bytes()) for file in files)]).encode()
    ).hexdigest()
    made = cache / f"{digest[:20]}.o"
    if not made.exists():
        compiler = ["cc"] if unit.suffix == ".c" else ["c++", "-std=gnu++20"]
        if code := attempt(*compiler, *flags, "-c", unit, "-o", made, quiet=quiet).returncode:
            raise ToolFailed(code)
    return made


def _test_libraries(units: dict[Path, list[Path]]) -> list[str]:
    """The linker takes a library's `main` only if the program has none."""
    text = "\n".join(_read(file) for files in units.values() for file in files)
    included = {name.partition("/")[0] for _, name in _INCLUDE.findall(text)}
    names = ["gmock", "gtest"] if "gmock" in included else ["gtest"] if "gtest" in included else []
    if names:
        names.insert(0, f"{names[0]}_main")
    if "catch2/catch_" in text:  # version 2 has no library
        names = ["Catch2Main", "Catch2"]
    return [f"-l{name}" for name in names]
