"""C and C++ have no package manager to detect, but CMake's FetchContent needs the network once."""

import posixpath
import re

from broker.environments.dependencies import Install
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Project
from broker.languages.folders import upwards

_MANIFEST = re.compile(r"(^|/)(CMakeLists\.txt|[^/]+\.cmake|conanfile\.\w+|vcpkg\.json)$")
# The image has GoogleTest.
_FETCHES = re.compile(r"(?im)^\s*FetchContent_Declare\s*\(\s*(?!googletest\b|gtest\b)[\w$]")
_CONFIGURE = f'cmake -C {ADAPTER_FOLDER}/cmake/options.cmake -S . -B "$TMPDIR/configured"'


def plan_install(project: Project) -> Install | None:
    manifests = project.texts(file for file in project.files if _MANIFEST.search(file))
    if project.install_steps is not None:
        return Install(project.folder, project.install_steps, manifests) if project.install_steps else None
    folders = reversed(upwards(project.folder))
    root = next(
        (folder for folder in folders if posixpath.normpath(f"{folder}/CMakeLists.txt") in manifests), None
    )
    if root is None or project.has_own_build or not any(map(_FETCHES.search, manifests.values())):
        return None
    return Install(root, (_CONFIGURE,), manifests)
