"""C and C++: CMake if it knows the file, else Make if it does, else the file with its evident siblings."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from builder import cmake, googletest, lone, make
from builder.tools import ADAPTER, Failed, Request, Runnable, cache_for, files_under, is_elf, prebuilt

_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_MANIFESTS = ("CMakeLists.txt", *make.MANIFESTS)


def build(request: Request) -> Runnable:
    if request.path.name in _MANIFESTS:
        request = replace(request, path=request.path.parent)
    if request.path.is_file() and request.path.suffix not in (*lone.SOURCES, *lone.HEADERS):
        runnable = prebuilt(request.path, request)
    else:
        _stand_in_for_compilers()
        runnable = _by_name(request) if request.kind == "module" else Runnable([str(_from_source(request))])
    return googletest.select(runnable, request) if request.kind == "test" else runnable


def _stand_in_for_compilers() -> None:
    folder = cache_for(ADAPTER, "compilers")
    for name in filter(shutil.which, _COMPILERS):
        if not (folder / name).exists():
            (folder / name).symlink_to(ADAPTER / "compilers/cc")
    os.environ |= {"DEBUG_PATH": os.environ["PATH"], "PATH": f"{folder}:{os.environ['PATH']}"}


def _from_source(request: Request) -> Path:
    if request.has_own_build and (made := make.find_program(request, request.workspace)):
        return made
    if program := cmake.build(request) or make.build(request):
        return program
    if request.path.suffix not in lone.SOURCES:
        raise Failed(
            f"Nothing says how to build {request.shown(request.path)}. Name the source file that has `main`."
        )
    return lone.build(request, request.path)


def _by_name(request: Request) -> Runnable:
    """A target's name, or the path at which an editor's own build would have left it."""
    given = request.workspace / request.name
    if request.has_own_build and is_elf(given):
        return Runnable([str(given)])
    if program := cmake.build(request) or make.build(request):
        return Runnable([str(program)])
    sources = [
        file for file in files_under(request.path) if file.stem == given.stem and file.suffix in lone.SOURCES
    ]
    if beside := [source for source in sources if source.parent == given.parent] or (
        sources if len(sources) == 1 else []
    ):
        return Runnable([str(lone.build(request, beside[0]))])
    if given.is_file():
        return prebuilt(given, request)
    raise Failed(
        f"No CMake target, Make target or source file gives {request.name}. "
        "Name its source file as `program`."
    )
