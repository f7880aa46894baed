"""Which Rust a project is built with."""

import re
from collections.abc import Sequence

from broker.environments.tools import Tool
from broker.languages.base import Project
from broker.languages.folders import at_or_above
from broker.languages.versions import Pin, find_pin, lookup, patterns, read_toml

# The image has the C compiler that the package would bring.
_NEEDS = ("rust-std-*", "libgcc*", "libstdcxx*", "libzlib", "zlib")
_TOO_OLD = re.compile(r"requires rustc (\d+\.\d+)")


def choose_tools(project: Project, failures: Sequence[str]) -> tuple[Tool, ...]:
    pin = channel(project)
    if pin and pin.text[0].isdigit() and pin.version[1:]:
        return (Tool("Rust", "rust", patterns(pin.version, 2), pin.reason, _NEEDS),)
    if found := next(filter(None, map(_TOO_OLD.search, failures)), None):
        return (Tool("Rust", "rust", (f">={found[1]}",), f"a crate needs {found[1]}", _NEEDS),)
    return ()


def channel(project: Project) -> Pin | None:
    for path in at_or_above(project.files, project.folder, ("rust-toolchain", "rust-toolchain.toml")):
        text = project.text(path).strip()
        # The older file may hold the channel alone.
        if named := lookup(read_toml(project, path), "toolchain", "channel") or (
            text if len(text.split()) == 1 else ""
        ):
            return Pin(str(named), path)
    return find_pin(project, ("rust",), ())
