"""The command line for an assembly, a test or a command. A startup hook brings the debugger into each."""

import posixpath
import re
from functools import partial

from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Command, LaunchContext, RunCommands
from broker.languages.csharp.configurations import profile_environment
from broker.languages.csharp.filters import choose_tests
from broker.languages.csharp.projects import BuildTarget, find_target, framework_option
from broker.languages.csharp.toolchain import OFFLINE_SDK_ENV

_NO_TEST = re.compile(r"^No test (?:matches|is available).*", re.MULTILINE)
_SOME_TEST = re.compile(r"^\s*(?:Total tests: |(?:Passed|Failed)! +- )", re.MULTILINE)
_CANNOT_START = re.compile(
    r"^(?:debug-broker: |You must install or update \.NET|A fatal error was encountered\. The library).*",
    re.MULTILINE,
)
_SDK_ERROR = re.compile(
    r"^(?:.*\berror (?:CS|MSB|NU|NETSDK)\d+: |Could not execute because|Couldn't find a project to run).*",
    re.MULTILINE,
)


def plan_launch(context: LaunchContext) -> RunCommands:
    project = context.project
    target = find_target(project)
    env = {
        "DOTNET_STARTUP_HOOKS": f"{ADAPTER_FOLDER}/DebugBroker.dll",
        "DEBUG_BROKER_RELAY": "\n".join(
            [*context.runtime, f"{ADAPTER_FOLDER}/relay.py", context.debug_socket]
        ),
        # The image has one runtime, on which programs for older ones run too.
        "DOTNET_ROLL_FORWARD": "Major",
    }
    if target.kind == "command":
        argv, env = project.entry.command, OFFLINE_SDK_ENV | env
    elif project.entry.kind == "test":
        argv, env = _test(context, target), OFFLINE_SDK_ENV | env
    elif target.kind == "built":
        argv = (("dotnet",) if target.path.endswith(".dll") else ()) + (context.absolute(target.path),)
    else:
        argv = ("dotnet", context.built, *target.args)
        if target.kind == "project":
            env = profile_environment(project, posixpath.dirname(target.path)) | env
    # A prebuilt assembly's symbols have the source paths of the machine that built it.
    came_built = (project.entry.path or "").endswith(".dll") or target.kind == "built"
    sources = [file for file in project.files if file.endswith(".cs")] if came_built else []
    failure = partial(_failure, through_sdk=target.kind == "command" or project.entry.kind == "test")
    return RunCommands(Command((*argv, *context.args), env), arguments={"sources": sources}, failure=failure)


def _test(context: LaunchContext, target: BuildTarget) -> tuple[str, ...]:
    project = context.project
    argv = ["dotnet", "test", context.absolute(target.path), "--logger", "console;verbosity=normal"]
    if target.kind == "project":
        argv += ["--no-build", "--configuration", "Debug", *framework_option(project, target.path)]
    if chosen := choose_tests(project):
        argv += ["--filter", chosen]
    return tuple(argv)


def _failure(output: str, through_sdk: bool) -> str | None:
    found = _CANNOT_START.search(output)
    if through_sdk and not found and not _SOME_TEST.search(output):
        found = _SDK_ERROR.search(output) or _NO_TEST.search(output)
    return found[0].strip() if found else None
