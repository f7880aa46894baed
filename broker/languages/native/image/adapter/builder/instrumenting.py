"""A build for a recorded run, with the hooks of recorder.c. Where that cannot be had, the run is stepped."""

import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from builder.tools import ADAPTER, Failed, Request, Runnable, ToolFailed, contains, is_elf

_LIBRARY = ADAPTER / "recorder"


def build(request: Request, build_with: Callable[[Request], Runnable]) -> Runnable:
    if not request.is_recorded or not _can_reach_all(request):
        return build_with(request)
    # An instrumented object may be left in the workspace, so the plain build links the library too.
    os.environ["DEBUG_RECORDER"] = str(_LIBRARY)
    plain = dict(os.environ)
    os.environ["DEBUG_INSTRUMENTS"] = "1"
    if request.language == "rust":
        os.environ["RUSTC_WORKSPACE_WRAPPER"] = str(ADAPTER / "compilers/recorded-rustc")
    # A compiler may be too old for the flags. If the fault is the source's, the plain build reports it.
    with tempfile.TemporaryFile() as output, suppress(ToolFailed, Failed):
        with _writing_to(output):
            runnable = build_with(request)
        output.seek(0)
        shutil.copyfileobj(output, sys.stderr.buffer)
        return _described(runnable, request)
    os.environ.clear()
    os.environ |= plain
    return build_with(request)


def _can_reach_all(request: Request) -> bool:
    """Whether all the code to record is compiled here, by way of the wrappers."""
    if not _LIBRARY.exists():
        return False
    if request.language == "rust":
        return request.kind != "command" and not _names_a_dependency(request)
    is_built_first = request.words[:1] == ["ctest"] or request.words[:2] == ["meson", "test"]
    return not request.has_own_build and (request.kind != "command" or is_built_first)


def _names_a_dependency(request: Request) -> bool:
    """Cargo wraps the compiler only for the workspace's own crates."""
    crates = {folder.name.rpartition("-")[0] for folder in Path.home().glob(".cargo/registry/src/*/*")}
    for folder in request.folders():
        with suppress(OSError, ValueError, LookupError):
            locked = tomllib.loads((folder / "Cargo.lock").read_text())["package"]
            crates |= {package["name"] for package in locked if "source" in package}
    crates |= {crate.replace("-", "_") for crate in crates}
    return any(word.partition("::")[0] in crates or "/registry/" in word for word in request.record)


def _described(runnable: Runnable, request: Request) -> Runnable:
    if request.kind == "command":  # it may build again
        settings = {name: os.environ[name] for name in ("DEBUG_RECORDER", "DEBUG_INSTRUMENTS")}
        return replace(runnable, env={**runnable.env, **settings}, is_instrumented=True)
    if request.kind == "cargo":
        return replace(runnable, is_instrumented=True)
    # A Makefile may name a compiler that has no wrapper.
    program = Path(runnable.argv[0])
    return replace(runnable, is_instrumented=is_elf(program) and contains(program, b"debug_broker_log"))


@contextmanager
def _writing_to(file: IO[bytes]) -> Iterator[None]:
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    for stream in originals:
        os.dup2(file.fileno(), stream)
    try:
        yield
    finally:
        sys.stderr.flush()
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)
