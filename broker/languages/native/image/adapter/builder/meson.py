"""Meson. Its introspection files tell which program a source file goes into, and only that one is built."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from builder import targets
from builder.targets import Target
from builder.tools import JOBS, Request, Runnable, cache_for, configure, run, variant


def build(request: Request) -> Runnable | None:
    for folder in request.projects("meson.build", "project"):
        output = cache_for(folder, f"meson-{targets.purpose(request)}")
        target = targets.search(request, partial(_configure, folder, output), partial(_options, output))
        if target and target.program:
            tests = _info(output, "tests")
            needed = {
                name for test in tests if test["cmd"][0] == str(target.program) for name in test["depends"]
            }
            files = [
                file for one in _info(output, "targets") if one["id"] in needed for file in one["filename"]
            ]
            goals = (Path(file).relative_to(output) for file in (target.program, *files))
            run("ninja", "--quiet", f"-j{JOBS}", *goals, cwd=output)
            registered = (
                Runnable(test["cmd"], test["env"], cwd=test["workdir"] or str(output)) for test in tests
            )
            return targets.as_registered(target.program, registered, request)
    return None


def build_for_meson_test(request: Request) -> Runnable | None:
    """Points `meson test` at a build of our own, in place of a build folder that is not there."""
    for folder in request.projects("meson.build", "project"):
        output = cache_for(folder, f"meson-test{variant()}")
        _configure(folder, output, {})
        if not _info(output, "tests"):
            options = _options(output)
            names = targets.options_to_switch(options, replace(request, kind="test"))[:1]
            _configure(folder, output, {name: not options[name] for name in names})
        words = re.sub(r"\0-C\0?[^\0]*", "", "\0".join(request.words)).split("\0")
        return Runnable(
            [*words, "-C", str(output), "--timeout-multiplier=0", "--num-processes=1", "--print-errorlogs"]
        )
    return None


def _configure(folder: Path, output: Path, options: Mapping[str, bool]) -> list[Target]:
    kinds = {option["name"]: option["type"] for option in _info(output, "buildoptions")} if options else {}
    values = [
        f"-D{name}={(('false', 'true') if kinds[name] == 'boolean' else ('disabled', 'enabled'))[is_on]}"
        for name, is_on in options.items()
    ]
    configure(
        "meson",
        "setup",
        "--reconfigure",
        "--buildtype=debug",
        "--wrap-mode=nodownload",
        *values,
        output,
        folder,
    )
    return [
        Target(
            target["id"],
            target["name"],
            Path(target["filename"][0]) if target["type"] == "executable" else None,
            [Path(source) for group in target["target_sources"] for source in group.get("sources", ())],
        )
        for target in _info(output, "targets")
    ]


def _options(output: Path) -> dict[str, bool]:
    return {
        option["name"]: option["value"] in (True, "enabled")
        for option in _info(output, "buildoptions")
        if option["section"] == "user"
        and (option["type"] == "boolean" or "enabled" in option.get("choices", ()))
    }


def _info(output: Path, name: str) -> Any:
    return json.loads((output / f"meson-info/intro-{name}.json").read_bytes())
