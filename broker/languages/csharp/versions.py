"""Which .NET SDK a project is built with."""

import re
from collections.abc import Sequence
from contextlib import suppress

from broker.environments.tools import Tool
from broker.errors import InvalidRequest
from broker.languages.base import Project
from broker.languages.csharp.projects import frameworks
from broker.languages.folders import at_or_above
from broker.languages.versions import Pin, find_pin, lookup, patterns
from broker.workspaces import editor_json

# The major version of toolchain.py's SDK, and the oldest that is still supported.
_BUILT_IN, _OLDEST = 10, 8
# The image has the system libraries that the package would bring.
_NEEDS = ("dotnet-*",)


def choose_tools(project: Project, failures: Sequence[str]) -> tuple[Tool, ...]:
    pin = _global_json(project) or find_pin(project, ("dotnet", "dotnet-core"), ())
    if pin is None or failures or not pin.version or pin.version[0] == _BUILT_IN or pin.version[0] < _OLDEST:
        return ()
    described = project.texts(file for file in project.files if file.endswith((".csproj", ".props")))
    targets = re.findall(r"net(\d+)\.", " ".join(frameworks("\n".join(described.values()))))
    if any(int(target) > pin.version[0] for target in targets):  # that SDK could not build it
        return ()
    env = (("DOTNET_ROOT", "{}/lib/dotnet"),)
    return (Tool(".NET", "dotnet-sdk", patterns(pin.version, 1), pin.reason, _NEEDS, env, "lib/dotnet"),)


def _global_json(project: Project) -> Pin | None:
    for path in at_or_above(project.files, project.folder, ("global.json",))[:1]:
        with suppress(InvalidRequest):
            sdk = lookup(editor_json.parse(project.text(path), path), "sdk")
            if (version := lookup(sdk, "version")) and "major" not in str(lookup(sdk, "rollForward")).lower():
                return Pin(str(version), path)
    return None
