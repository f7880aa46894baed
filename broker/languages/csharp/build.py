"""The Debug build of a lone file or a project. Its result is the path of the assembly to run."""

import shlex
from collections.abc import Iterable

from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Build, LaunchContext, Project, refuse
from broker.languages.csharp.projects import built_by_command, find_target, framework_option, inherited_files
from broker.languages.csharp.toolchain import OFFLINE_SDK_ENV

# Otherwise a file-based app needs the ahead-of-time compiler's packages.
AS_PLAIN_APP = ("-p:PublishAot=false",)

# These override the project, so that symbols name the real files and a newer SDK's warnings are not errors.
_FOR_DEBUGGING = (
    "--configuration", "Debug", "--verbosity", "quiet", "-p:WarningLevel=0",
    "-p:DebugType=portable", "-p:Optimize=false", "-p:PathMap=", "-p:DeterministicSourcePaths=false",
    "-p:RunAnalyzers=false", "-p:TreatWarningsAsErrors=false",
)  # fmt: skip
_REPORT_ASSEMBLY = '-target:Build -getProperty:TargetPath -getResultOutputFile:"$BUILD_RESULT"'
_REFUSE_LIBRARY = (
    'assembly=$(cat "$BUILD_RESULT"); [ -f "${assembly%.dll}.runtimeconfig.json" ] || '
    f"{{ {refuse('${assembly##*/} is a library. Run a project that uses it, or one of its tests.')}; }}"
)
# NuGet refuses a source that does not exist.
_MAKE_SOURCE = 'mkdir -p "$HOME/.nuget/packages"'


def plan_build(context: LaunchContext) -> Build | None:
    project = context.project
    target = find_target(project)
    source = context.absolute(target.path)
    if target.kind == "built":
        return None
    if target.kind == "file":
        words = ["sh", f"{ADAPTER_FOLDER}/compile-file", source, f"{context.home}/.build/{target.path}"]
        return _build((f'{shlex.join(words)} > "$BUILD_RESULT"',))
    if target.kind == "command":
        return _build((_MAKE_SOURCE, *lift_sdk_pin(project, built_by_command(project))))
    options = AS_PLAIN_APP if target.kind == "app" else framework_option(project, target.path)
    build = shlex.join(["dotnet", "build", source, *options, *_FOR_DEBUGGING])
    steps = (build,) if project.entry.kind == "test" else (f"{build} {_REPORT_ASSEMBLY}", _REFUSE_LIBRARY)
    return _build((_MAKE_SOURCE, *lift_sdk_pin(project, [target.path]), *steps))


def _build(steps: tuple[str, ...]) -> Build:
    # `lift_sdk_pin` rewrites global.json, which each run gets anew.
    return Build(steps, OFFLINE_SDK_ENV, follows=(".cs", "global.json"), can_be_saved=False)


def lift_sdk_pin(project: Project, roots: Iterable[str]) -> list[str]:
    """A sandbox has one SDK, so its copy of global.json must not insist on another release."""
    pins = [file for file in inherited_files(project, roots) if file.endswith("global.json")]
    if project.has_own_image:
        return []
    return [f"""sed -i 's/"sdk"/"pinned-sdk"/' "$WORKSPACE"/{shlex.quote(pin)}""" for pin in pins]
