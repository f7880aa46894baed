"""Which Node a project runs on."""

import re
from collections.abc import Sequence
from contextlib import suppress

from semantic_version import NpmSpec, Version

from broker.environments.tools import Tool
from broker.languages.base import Project
from broker.languages.folders import at_or_above
from broker.languages.node import package
from broker.languages.versions import Pin, find_pin, lookup, patterns

BUILT_IN = "24.16.0"
_BUILT_IN_MAJOR, _OLDEST = Version(BUILT_IN).major, 18
# Long-term releases come first. They have even numbers.
_BY_PREFERENCE = sorted(
    range(_OLDEST, _BUILT_IN_MAJOR + 10), key=lambda major: (major % 2, abs(major - _BUILT_IN_MAJOR), major)
)
_CODE_NAMES = {
    "erbium": 12,
    "fermium": 14,
    "gallium": 16,
    "hydrogen": 18,
    "iron": 20,
    "jod": 22,
    "krypton": 24,
}


def choose_tools(project: Project, _: Sequence[str]) -> tuple[Tool, ...]:
    if pin := find_pin(project, ("node", "nodejs"), (".nvmrc", ".node-version")):
        code_name = _CODE_NAMES.get(pin.text.lower().removeprefix("lts/"))
        if version := (code_name,) if code_name else () if pin.text.startswith("lts") else pin.version:
            return _node(version, pin)
    for path in at_or_above(project.files, project.folder, ("package.json",)):
        described = package.read(project, path)
        if wanted := lookup(described, "volta", "node") or lookup(described, "engines", "node"):
            return _within(Pin(str(wanted), path))
    return ()


def _within(wanted: Pin) -> tuple[Tool, ...]:
    with suppress(ValueError):
        allowed = NpmSpec(re.sub(r"(?<=[<>=~^]) ", "", " ".join(wanted.text.split())))
        if Version(BUILT_IN) not in allowed:
            majors = (major for major in _BY_PREFERENCE if Version(f"{major}.999.0") in allowed)
            major = next(majors, None)
            return _node((major,) if major else wanted.version, wanted)
    return ()


def _node(wanted: tuple[int, ...], pin: Pin) -> tuple[Tool, ...]:
    version = max(wanted, (_OLDEST,))
    if not wanted or version[0] == _BUILT_IN_MAJOR:
        return ()
    reason = pin.reason if version == wanted else f"{pin.reason}, which is too old to debug"
    # An addon is compiled against the headers of the Node that it will run in.
    env = (("npm_package_config_node_gyp_nodedir", "{}"),)
    return (Tool("Node", "nodejs", patterns(version, 1), reason, env=env),)
