"""What an editor would run: launch.json's `coreclr` and `dotnet` types, and launchSettings.json."""

import posixpath
import re
from typing import Any

from broker.errors import InvalidRequest
from broker.languages.base import Project
from broker.workspaces import editor_json

_BUILD_OUTPUT = re.compile(r"(.*?)(?:^|[\\/])bin[\\/](?:Debug|Release)[\\/].*\.(?:dll|exe)")


def adapt_configuration(fields: dict[str, Any]) -> dict[str, Any]:
    """An editor builds a project before running its output, so an output path is mapped to the project."""
    fields = dict(fields)
    if "stopAtEntry" in fields:
        fields["stopOnEntry"] = fields.pop("stopAtEntry")
    if "projectPath" in fields:
        fields["program"] = fields.pop("projectPath")
        fields.setdefault("cwd", posixpath.dirname(fields["program"].replace("\\", "/")))
    elif fields.get("program") == "dotnet":
        fields["command"] = [fields.pop("program"), *fields.pop("args", [])]
    elif output := _BUILD_OUTPUT.fullmatch(fields.get("program", "")):
        fields["program"] = output[1] or "."
    return fields


def profile_environment(project: Project, folder: str) -> dict[str, str]:
    """The variables and addresses of the profile that `dotnet run` would take."""
    path = posixpath.join(folder, "Properties/launchSettings.json")
    profiles = editor_json.parse(project.text(path), path).get("profiles", {})
    try:
        runnable = [profile for profile in profiles.values() if profile.get("commandName") == "Project"]
        profile = runnable[0] if runnable else {}
        # The sandbox has no development certificate.
        urls = [part for part in profile.get("applicationUrl", "").split(";") if part.startswith("http:")]
        variables = {name: str(value) for name, value in profile.get("environmentVariables", {}).items()}
    except AttributeError:
        raise InvalidRequest(f"{path} gives its profiles in an unknown form.") from None
    return {"ASPNETCORE_URLS": ";".join(urls), **variables} if urls else variables
