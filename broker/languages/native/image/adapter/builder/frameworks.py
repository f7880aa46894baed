"""Picks tests out of a program of GoogleTest, Catch2, doctest or Unity. Any other is run whole."""

import re
from dataclasses import replace
from pathlib import Path

from builder import googletest
from builder.tools import Failed, Request, Runnable, ask, contains, listed


def select(runnable: Runnable, request: Request) -> Runnable:
    program = Path(runnable.argv[0])
    if contains(program, b"--list-test-cases") or contains(program, b"_ZN7doctest"):
        return _doctest(runnable, request)
    if contains(program, b"_ZN5Catch"):
        return _catch2(runnable, request)
    if googletest.is_used(program):
        return googletest.select(runnable, request)
    if request.name and contains(program, b"UnityConcludeTest"):
        return _unity(runnable, request)
    if request.name:
        uses = "does not use GoogleTest, Catch2, doctest or Unity"
        return replace(runnable, note=f"{request.shown(request.path)} {uses}, so all of it runs")
    return runnable


def _catch2(runnable: Runnable, request: Request) -> Runnable:
    """`--break` stops the program at a failed assertion."""
    in_file = ("--filenames-as-tags", f"[#{request.path.stem}]")
    # Version 2 has the first flag, and version 3 the second.
    listings = (("--list-test-names-only",), ("--list-tests", "--verbosity", "quiet"))
    names = next(filter(None, (ask(runnable, *flags, *in_file).splitlines() for flags in listings)), [])
    if not request.name:
        return _with(runnable, "--break", *(in_file if names else ()))
    name, *sections = _find(request, names, "Scenario: ")
    flags = (word for section in sections for word in ("--section", section))
    return _with(runnable, "--break", re.sub(r'[\\,[\]*~"]', r"\\\g<0>", name), *flags)


def _doctest(runnable: Runnable, request: Request) -> Runnable:
    in_file = f"--source-file=*{request.path.name}"
    listing = ask(runnable, "--list-test-cases", "--no-skip", "--no-colors", in_file).splitlines()
    names = [line for line in listing if not line.startswith(("[doctest]", "====="))]
    if not request.name:
        return _with(runnable, *([in_file] if names else []))
    name, *subcases = (part.replace(",", "\\,") for part in _find(request, names, "  Scenario: "))
    flags = (
        [f"--subcase={','.join(subcases)}", f"--subcase-filter-levels={len(subcases)}"] if subcases else []
    )
    return _with(runnable, f"--test-case={name}", "--no-skip", *flags)


def _unity(runnable: Runnable, request: Request) -> Runnable:
    program, name = Path(runnable.argv[0]), request.name.replace("::", ".").rpartition(".")[2]
    if not (contains(program, f"{name}\0".encode()) or contains(program, f", {name})\0".encode())):
        source = request.path.read_text(errors="replace") if request.path.is_file() else ""
        raise _no_such_test(request, re.findall(r"\bvoid\s+(\w+)\s*\(\s*(?:void)?\s*\)", source))
    return replace(runnable, unity_test=name)


def _find(request: Request, names: list[str], scenario: str) -> list[str]:
    """The test's own name, and then those of the sections in it. A name may itself hold `::`."""
    parts = request.name.split("::")
    for count in range(len(parts), 0, -1):
        for name in ("::".join(parts[:count]), scenario + "::".join(parts[:count])):
            if name in names or not names:
                return [name, *parts[count:]]
    raise _no_such_test(request, names)


def _no_such_test(request: Request, names: list[str]) -> Failed:
    return Failed(
        f"There is no test {request.name} in {request.shown(request.path)}. It has: {listed(names)}."
    )


def _with(runnable: Runnable, *flags: str) -> Runnable:
    """The arguments that the build registered may choose other tests."""
    return replace(runnable, argv=[runnable.argv[0], *flags])
