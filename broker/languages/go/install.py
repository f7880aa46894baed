"""Fetches a module's dependencies, and the toolchain that it asks for."""

import posixpath
import re

from broker.environments.dependencies import Install
from broker.environments.inputs import Interest
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Project
from broker.languages.folders import at_or_above, prefix_of, upwards
from broker.languages.go.versions import BUILT_IN

LOAD_FUNCTIONS = f". {ADAPTER_FOLDER}/build.sh"

_MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum")
# This also writes the go.sum that a build insists on.
_LIST_PACKAGES = "go list -mod=mod -deps -test ./... >/dev/null"
_VERSION = re.compile(r"(?m)^(?:go\s+|toolchain\s+go)(\d{1,4}(?:\.\d{1,4})+)")


def plan_install(project: Project) -> Install | None:
    work = _work_folder(project)
    nearby = at_or_above(project.files, project.folder, _MANIFESTS)
    # A workspace can bring in any module of the repository.
    modules = [file for file in project.files if work and posixpath.basename(file) == "go.mod"]
    manifests = project.texts((*nearby, *modules))
    own = project.install_steps
    steps = _detected_steps(project, manifests) if own is None else own
    if not steps:
        return None
    return Install(
        folder=project.folder,
        steps=(LOAD_FUNCTIONS, *steps),
        manifests=manifests,
        # Go never proxies `localhost`, and would look for the mirror in the sandbox. Capitals avoid that.
        env={"GOPROXY": project.mirror.replace("//localhost", "//LOCALHOST")} if project.mirror else {},
        path=("go/bin",),
        # The sources are read only to choose what to compile ahead, and Go's cache is never stale.
        interest=Interest(file=lambda path: posixpath.basename(path) in _MANIFESTS),
        builds_project=_LIST_PACKAGES in steps,
    )


def _detected_steps(project: Project, manifests: dict[str, str]) -> tuple[str, ...]:
    work = _work_folder(project)
    if _is_built(project) or not (work or project.has("go.mod")):
        return ()
    texts = list(manifests.values()) if work else [manifests[project.path("go.mod")]]
    is_vendored = posixpath.normpath(f"{work or project.folder}/vendor/modules.txt") in project.files
    if not is_vendored and any(re.search(r"(?m)^\s*require\b", text) for text in texts):
        fetch = "go mod download" if work or project.has("go.sum") else _LIST_PACKAGES
        return ("prepare", fetch, "compile_dependencies")
    wanted = [tuple(map(int, found.split("."))) for text in texts for found in _VERSION.findall(text)]
    if project.has_own_image or any(item > BUILT_IN for item in wanted):
        # Any command fetches the toolchain that the module names, if the image's is older.
        return ("prepare", "go version", 'find "$GOCACHE" -type l -delete')
    return ()


def _work_folder(project: Project) -> str | None:
    return next(
        (folder for folder in upwards(project.folder) if f"{prefix_of(folder)}go.work" in project.files), None
    )


def _is_built(project: Project) -> bool:
    entry = project.entry
    if project.has_own_build:
        return False
    if entry.kind == "command":
        return posixpath.basename(entry.command[0]) != "go"
    return entry.path in project.files and not (entry.path or "").endswith((".go", *_MANIFESTS))
