"""C and C++: the first build system that knows the file, or else the file with its evident siblings."""

import hashlib
import os
import shutil
from dataclasses import replace
from pathlib import Path

from builder import autotools, cmake, frameworks, lone, make, meson
from builder.tools import (
    ADAPTER,
    Failed,
    NotConfigured,
    Request,
    Runnable,
    ToolFailed,
    cache_for,
    files_under,
    is_elf,
    prebuilt,
)

_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++")
_MANIFESTS = ("CMakeLists.txt", "meson.build", "configure.ac", "Makefile.am", *make.MANIFESTS)


def build(request: Request) -> Runnable:
    if request.kind == "command":
        return _command(request)
    if request.path.name in _MANIFESTS:
        request = replace(request, path=request.path.parent)
    if request.path.is_file() and request.path.suffix not in (*lone.SOURCES, *lone.HEADERS):
        runnable = prebuilt(request.path, request)
    else:
        _stand_in_for_compilers(request)
        runnable = _by_name(request) if request.kind == "module" else _from_source(request)
    return frameworks.select(runnable, request) if request.kind == "test" else runnable


def _stand_in_for_compilers(request: Request) -> dict[str, str]:
    folder = cache_for(ADAPTER, "compilers")
    for name in filter(shutil.which, _COMPILERS):
        if not (folder / name).exists():
            (folder / name).symlink_to(ADAPTER / "compilers/cc")
    variables = {"DEBUG_PATH": os.environ["PATH"], "PATH": f"{folder}:{os.environ['PATH']}"}
    # ccache skips the preprocessor if no header that it knows has changed, and so misses a new one that hides
    # another. A search path that differs with the files' names makes it preprocess again, but not compile.
    if not any(folder.glob("names-*")):
        names = hashlib.sha256(repr(list(files_under(request.workspace))).encode()).hexdigest()
        (folder / f"names-{names}").mkdir()
    variables["DEBUG_NAMES"] = str(next(folder.glob("names-*")))
    os.environ |= variables
    return variables


def _command(request: Request) -> Runnable:
    """It builds for itself. But a shell would have had a configured tree for it, which a workspace lacks."""
    variables, tool, runnable = _stand_in_for_compilers(request), Path(request.words[0]).name, None
    if not request.has_own_build:
        if tool == "ctest":
            runnable = cmake.build_for_ctest(request)
        elif [tool, *request.words[1:2]] == ["meson", "test"]:
            runnable = meson.build_for_meson_test(request)
        elif tool == "make":
            autotools.prepare(replace(request, kind="test"))
    return replace(runnable or Runnable(request.words), env=variables)


def _by_build_system(request: Request) -> Runnable | None:
    failures = []
    for build_with in (cmake.build, meson.build, autotools.build, make.build):
        try:
            if runnable := build_with(request):
                return runnable
        except NotConfigured as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
    return None


def _from_source(request: Request) -> Runnable:
    if request.has_own_build and (made := make.find_program(request, request.workspace)):
        return Runnable([str(made)])
    if runnable := _by_build_system(request):
        return runnable
    if request.path.suffix not in lone.SOURCES:
        raise Failed(
            f"Nothing says how to build {request.shown(request.path)}. Name the source file that has `main`."
        )
    return _alone(request, request.path)


def _alone(request: Request, source: Path) -> Runnable:
    manifests = (folder / name for folder in reversed(request.folders()) for name in _MANIFESTS)
    manifest = next(filter(Path.is_file, manifests), None)
    if manifest is None:
        return Runnable([str(lone.build(request, source))])
    reason = f"{request.shown(manifest)} builds no program from {request.shown(source)}"
    try:
        return Runnable([str(lone.build(request, source))], note=f"{reason}, so it was compiled by itself")
    except ToolFailed:
        raise Failed(
            f"{reason}, and it does not compile by itself. Put its commands in .debug-broker.toml, "
            'as `build = ["cmake -B build -DSOME_OPTION=ON", "cmake --build build"]`.'
        ) from None


def _by_name(request: Request) -> Runnable:
    """A target's name, or the path at which an editor's own build would have left it."""
    given = request.workspace / request.name
    if request.has_own_build and is_elf(given):
        return Runnable([str(given)])
    if runnable := _by_build_system(request):
        return runnable
    sources = [
        file for file in files_under(request.path) if file.stem == given.stem and file.suffix in lone.SOURCES
    ]
    if beside := [source for source in sources if source.parent == given.parent] or (
        sources if len(sources) == 1 else []
    ):
        return _alone(request, beside[0])
    if given.is_file():
        return prebuilt(given, request)
    raise Failed(
        f"No CMake target, Make target or source file gives {request.name}. "
        "Name its source file as `program`."
    )
