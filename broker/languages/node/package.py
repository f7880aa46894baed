"""What a project's package.json and tsconfig.json say."""

import posixpath
import re
from typing import Any

from broker.errors import InvalidRequest
from broker.languages.base import Project
from broker.languages.folders import upwards
from broker.workspaces import editor_json

_DEPENDENCY_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_MOST_EXTENDED = 5


def read(project: Project, path: str) -> dict[str, Any]:
    return editor_json.parse(project.text(posixpath.normpath(path)), path)


def read_tsconfig(project: Project, path: str) -> dict[str, Any]:
    try:
        return read(project, path)
    except InvalidRequest:  # tsc will report the error more clearly
        return {"compilerOptions": {"outDir": "."}}


def section(described: dict[str, Any], name: str) -> dict[str, Any]:
    found = described.get(name)
    return found if isinstance(found, dict) else {}


def dependencies(described: dict[str, Any]) -> set[str]:
    return {name for items in _DEPENDENCY_LISTS for name in section(described, items)}


def uses(project: Project, package: str) -> bool:
    """In a monorepo, tools are often listed at the root alone."""
    return any(
        package in dependencies(read(project, f"{folder}/package.json")) for folder in upwards(project.folder)
    )


def major_version(project: Project, package: str) -> int | None:
    """As the project's own manifest asks for it, unless that is an open range."""
    described = read(project, project.path("package.json"))
    wanted = (str(section(described, items).get(package)) for items in _DEPENDENCY_LISTS)
    return next((int(found[1]) for text in wanted if (found := re.match(r"[~^]?(\d{1,4})\.", text))), None)


def output_folder(project: Project) -> str | None:
    """Where tsc writes, if the project is one that tsc compiles for Node to run."""
    if not project.has("tsconfig.json") or not uses(project, "typescript"):
        return None
    options: dict[str, Any] = {}
    path: object = project.path("tsconfig.json")
    for _ in range(_MOST_EXTENDED):
        described = read_tsconfig(project, str(path))
        own = section(described, "compilerOptions")
        if isinstance(own.get("outDir"), str):
            own = own | {
                "outDir": posixpath.normpath(f"{posixpath.dirname(str(path)) or '.'}/{own['outDir']}")
            }
        options = own | options
        path = posixpath.join(posixpath.dirname(str(path)), str(described.get("extends")))
    is_bundled = str(options.get("moduleResolution")).lower() == "bundler" or bool(options.get("paths"))
    if uses(project, "tsx") and not options.get("emitDecoratorMetadata"):  # which tsx cannot emit
        return None
    emits = not (options.get("noEmit") or options.get("emitDeclarationOnly") or is_bundled)
    return options["outDir"] if emits and isinstance(options.get("outDir"), str) else None
