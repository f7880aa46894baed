"""CMake. Its file API tells which program a source file goes into, and only that one is built."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from builder.tools import ADAPTER, JOBS, Request, cache_for, only, run


@dataclass(frozen=True)
class _Target:
    id: str
    name: str
    program: Path | None
    sources: list[Path]
    needs: set[str]


def build(request: Request) -> Path | None:
    """The outermost project that has the file is the one that its authors build."""
    for folder in reversed(request.folders()):
        manifest = folder / "CMakeLists.txt"
        if manifest.is_file() and re.search(r"(?im)^\s*project\s*\(", manifest.read_text(errors="replace")):
            output = cache_for(folder, "cmake")
            if programs := {each.name: each.program for each in _wanted(_configure(folder, output), request)}:
                name = only(list(programs), request.shown(request.path))
                run("cmake", "--build", output, "--target", name, "--parallel", JOBS)
                return programs[name]
    return None


def _configure(folder: Path, output: Path) -> list[_Target]:
    """Every time: a glob may have found a new file. After the first, it is quick."""
    api = output / ".cmake/api/v1"
    (api / "query").mkdir(parents=True, exist_ok=True)
    (api / "query/codemodel-v2").touch()
    run("cmake", "-C", ADAPTER / "cmake/options.cmake", "-S", folder, "-B", output)

    def reply(name: str | Path) -> Any:
        return json.loads((api / "reply" / name).read_bytes())

    model = reply(reply(max(api.glob("reply/index-*.json")))["reply"]["codemodel-v2"]["jsonFile"])
    return [
        _Target(
            each["id"],
            each["name"],
            output / each["artifacts"][0]["path"] if each["type"] == "EXECUTABLE" else None,
            [Path(os.path.normpath(folder / source["path"])) for source in each.get("sources", ())],
            {needed["id"] for needed in each.get("dependencies", ())},
        )
        for each in (reply(target["jsonFile"]) for target in model["configurations"][0]["targets"])
    ]


def _wanted(targets: list[_Target], request: Request) -> list[_Target]:
    programs = [each for each in targets if each.program]
    if request.kind == "module":
        name = Path(request.name).name
        return [each for each in targets if each.program and name in (each.name, each.program.name)]
    owners = [each for each in targets if any(source.is_relative_to(request.path) for source in each.sources)]
    found = [each for each in owners if each.program]
    found = found or [each for each in programs if each.needs & {owner.id for owner in owners}]
    fitting = [each for each in found if ("test" in each.name.lower()) == (request.kind == "test")]
    return fitting or found
