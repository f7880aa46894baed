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
            if programs := {item.name: item.program for item in _wanted(_configure(folder, output), request)}:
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
            described["id"],
            described["name"],
            output / described["artifacts"][0]["path"] if described["type"] == "EXECUTABLE" else None,
            [Path(os.path.normpath(folder / source["path"])) for source in described.get("sources", ())],
            {needed["id"] for needed in described.get("dependencies", ())},
        )
        for described in (reply(target["jsonFile"]) for target in model["configurations"][0]["targets"])
    ]


def _wanted(targets: list[_Target], request: Request) -> list[_Target]:
    programs = [target for target in targets if target.program]
    if request.kind == "module":
        name = Path(request.name).name
        return [target for target in targets if target.program and name in (target.name, target.program.name)]
    owners = [
        target for target in targets if any(source.is_relative_to(request.path) for source in target.sources)
    ]
    found = [owner for owner in owners if owner.program]
    found = found or [program for program in programs if program.needs & {owner.id for owner in owners}]
    fitting = [
        candidate for candidate in found if ("test" in candidate.name.lower()) == (request.kind == "test")
    ]
    return fitting or found
