"""NuGet packages, restored into the home folder, where the offline build finds them."""

import re
import shlex
from urllib.parse import unquote, urlsplit
from xml.sax.saxutils import quoteattr

from broker.environments.dependencies import Install
from broker.languages.base import Project
from broker.languages.csharp.build import AS_PLAIN_APP, lift_sdk_pin
from broker.languages.csharp.projects import build_files, built_by_command, find_target, frameworks
from broker.languages.csharp.toolchain import FRAMEWORK, SDK_ENV

# The publishing options bring in packages of their own, and so does any SDK but those that come installed.
_WANTS_PACKAGES = re.compile(
    r"""<(Global)?Package(Reference|Download)\b|^\#:package|<Sdk\b|<RuntimeIdentifiers?\b
        |<(Publish(Aot|Trimmed|SingleFile|ReadyToRun)|Is(AotCompatible|Trimmable)|SelfContained)>\s*true
        |(\bSdk\s*=\s*["']|^\#:sdk\ +)(?!Microsoft\.NET\.Sdk(\.(Web|Worker|Razor))?(["']|\s*$))\S""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_ENV = {**SDK_ENV, "NUGET_CERT_REVOCATION_MODE": "offline"}
_SET_FOLDERS = 'export NUGET_PACKAGES="$HOME/.nuget/packages" NUGET_HTTP_CACHE_PATH="$TMPDIR/nuget"'
_USER_CONFIG = '"$HOME/.nuget/NuGet/NuGet.Config"'


def plan_install(project: Project) -> Install | None:
    target = find_target(project)
    if target.kind == "command" or (target.kind == "built" and project.has_own_build):
        roots = built_by_command(project)
    else:
        roots = [target.path] if target.kind in ("app", "project") else []
    manifests = build_files(project, roots)
    steps = project.install_steps
    if steps is None and _needs_packages(project, manifests):
        options = AS_PLAIN_APP if target.kind == "app" else ()
        steps = tuple(f'dotnet restore "$WORKSPACE"/{shlex.join([root, *options])}' for root in roots)
    if not steps:
        return None
    steps = (_SET_FOLDERS, *lift_sdk_pin(project, roots), *steps)
    # Only a local package's presence counts here. Its content counts if the install reads it.
    manifests |= {file: "" for file in project.files if file.endswith(".nupkg")}
    if not project.mirror:
        return Install(project.folder, steps, manifests, env=_ENV)
    steps = (f'install -D "$TMPDIR/mirror.config" {_USER_CONFIG}', *steps, f"rm {_USER_CONFIG}")
    return Install(project.folder, steps, manifests, {"mirror.config": _config(project.mirror)}, _ENV)


def _needs_packages(project: Project, manifests: dict[str, str]) -> bool:
    text = "\n".join(manifests.values())
    has_components = "Microsoft.NET.Sdk.Web" in text and any(
        file.endswith(".razor") for file in project.files
    )
    return bool(_WANTS_PACKAGES.search(text) or set(frameworks(text)) - {FRAMEWORK} or has_components)


def _config(mirror: str) -> str:
    """The mirror replaces the default source. NuGet reads no password from a URL, so that goes apart."""
    url = urlsplit(mirror)
    address = quoteattr(url._replace(netloc=url.netloc.rpartition("@")[2]).geturl())
    sources = f'<clear/><add key="mirror" value={address} allowInsecureConnections="true"/>'
    login = ""
    if url.username:
        login = (
            f'<mirror><add key="Username" value={quoteattr(unquote(url.username))}/>'
            f'<add key="ClearTextPassword" value={quoteattr(unquote(url.password or ""))}/></mirror>'
        )
    return (
        f"<configuration><packageSources>{sources}</packageSources>"
        f"<packageSourceCredentials>{login}</packageSourceCredentials></configuration>"
    )
