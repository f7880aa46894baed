"""C and C++ have no package manager to detect, but FetchContent and Meson's wraps need the network."""

import posixpath
import re

from broker.environments.dependencies import Install
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Project
from broker.languages.folders import upwards

_MANIFEST = re.compile(r"(^|/)(CMakeLists\.txt|[^/]+\.cmake|conanfile\.\w+|vcpkg\.json|[^/]+\.wrap)$")
# The image has GoogleTest.
_FETCHES = re.compile(r"(?im)^\s*FetchContent_Declare\s*\(\s*(?!googletest\b|gtest\b)[\w$]")
_TEST_OPTION = re.compile(r"(?im)^\s*option\s*\(\s*(\w*TEST(?:S|ING)?)\s")
_CONFIGURE = f'cmake -C {ADAPTER_FOLDER}/cmake/options.cmake -S . -B "$TMPDIR/configured"'


def plan_install(project: Project) -> Install | None:
    manifests = project.texts(file for file in project.files if _MANIFEST.search(file))
    if project.install_steps is not None:
        return Install(project.folder, project.install_steps, manifests) if project.install_steps else None
    folders = reversed(upwards(project.folder))
    root = next(
        (folder for folder in folders if posixpath.normpath(f"{folder}/CMakeLists.txt") in manifests), None
    )
    if project.has_own_build:
        return None
    if root and any(map(_FETCHES.search, manifests.values())):
        # What a test needs is often fetched only when tests are on.
        options = _TEST_OPTION.findall(manifests[posixpath.normpath(f"{root}/CMakeLists.txt")])
        with_tests = [
            f"{_CONFIGURE}-for-tests -D{name}=ON || true" for name in options[:1] if project.entry.runs_tests
        ]
        return Install(root, (*with_tests, _CONFIGURE), manifests)
    wraps = [
        file.rpartition("subprojects/")[0]
        for file in manifests
        if re.search(r"(^|/)subprojects/[^/]+\.wrap$", file)
    ]
    # A wrap is a stand-in for a library that the image may have.
    return (
        Install(min(wraps) or ".", ("meson subprojects download || true",), manifests)
        if wraps and not root
        else None
    )
