"""CMake. Its file API tells which program a source file goes into, and only that one is built."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from builder import reads, targets
from builder.targets import Target
from builder.tools import ADAPTER, JOBS, Request, Runnable, attempt, cache_for, configure, run, variant

_API, _READS = ".cmake/api/v1", "debug-broker-reads.json"


def build(request: Request) -> Runnable | None:
    for folder in request.projects("CMakeLists.txt", "project"):
        output = cache_for(folder, f"cmake-{targets.purpose(request)}")
        target = targets.search(
            request, partial(_configure, request, folder, output), partial(_options, output)
        )
        if target and target.program:
            run("cmake", "--build", output, "--target", target.name, "--parallel", JOBS)
            return targets.as_registered(
                target.program, _tests(output) if request.kind == "test" else (), request
            )
    return None


def build_for_ctest(request: Request) -> Runnable | None:
    """Builds all that ctest may run, and points it at that in place of a build folder that is not there."""
    for folder in request.projects("CMakeLists.txt", "project"):
        output = cache_for(folder, f"cmake-test{variant()}")
        _configure(request, folder, output, {})
        if not _listed_tests(output):
            options = _options(output)
            names = targets.options_to_switch(options, replace(request, kind="test"))[:1]
            _configure(request, folder, output, {name: not options[name] for name in names})
        run("cmake", "--build", output, "--parallel", JOBS)
        words = re.sub(r"\0--(test-dir|preset)[=\0][^\0]*", "", "\0".join(request.words)).split("\0")
        return Runnable([*words, "--test-dir", str(output), "--output-on-failure"])
    return None


def _configure(request: Request, folder: Path, output: Path, options: Mapping[str, bool]) -> list[Target]:
    """CMake would miss an edit of a file that it took with `file(READ)`. A new file removes the tree."""
    (output / _API / "query").mkdir(parents=True, exist_ok=True)
    for query in ("codemodel-v2", "cache-v2"):
        (output / _API / "query" / query).touch()
    values = (f"-D{name}={'ON' if is_on else 'OFF'}" for name, is_on in options.items())
    if options or request.has_own_build or not reads.are_unchanged(output / _READS):
        with reads.recorded(request.workspace, output / _READS):
            configure("cmake", "-C", ADAPTER / "cmake/options.cmake", *values, "-S", folder, "-B", output)
    listed = _answer(output, "codemodel-v2")["configurations"][0]["targets"]
    return [
        Target(
            described["id"],
            described["name"],
            output / described["artifacts"][0]["path"] if described["type"] == "EXECUTABLE" else None,
            [Path(os.path.normpath(folder / source["path"])) for source in described.get("sources", ())],
            {needed["id"] for needed in described.get("dependencies", ())},
        )
        for described in (_reply(output, target["jsonFile"]) for target in listed)
    ]


def _options(output: Path) -> dict[str, bool]:
    entries = (entry for entry in _answer(output, "cache-v2")["entries"] if entry["type"] == "BOOL")
    return {entry["name"]: entry["value"].upper() in ("1", "ON", "YES", "TRUE", "Y") for entry in entries}


def _listed_tests(output: Path) -> list[Any]:
    listed = attempt("ctest", "--show-only=json-v1", cwd=output, capture=True, quiet=True)
    return json.loads(listed.stdout)["tests"] if listed.returncode == 0 else []


def _tests(output: Path) -> Iterator[Runnable]:
    for test in _listed_tests(output):
        properties = {item["name"]: item["value"] for item in test.get("properties", ())}
        env = dict(variable.partition("=")[::2] for variable in properties.get("ENVIRONMENT", ()))
        yield Runnable(test.get("command", []), env, cwd=properties.get("WORKING_DIRECTORY"))


def _answer(output: Path, query: str) -> Any:
    index = _reply(output, max((output / _API).glob("reply/index-*.json")))
    return _reply(output, index["reply"][query]["jsonFile"])


def _reply(output: Path, name: str | Path) -> Any:
    return json.loads((output / _API / "reply" / name).read_bytes())
