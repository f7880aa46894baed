"""Asks the builder for a program, and starts that under gdb."""

import json
import posixpath
import shlex
from collections.abc import Mapping

from broker.environments.toolchains import ADAPTER_FOLDER
from broker.errors import InvalidRequest
from broker.languages.base import Build, Command, LaunchContext, RunCommands

_ENVIRONMENT = {
    # So that an exception that escapes a test stops where it was thrown.
    "GTEST_CATCH_EXCEPTIONS": "0",
}


def plan_build(context: LaunchContext) -> Build:
    return ask_builder(context, "c", {})


def ask_builder(context: LaunchContext, language: str, env: Mapping[str, str], **instead: object) -> Build:
    project = context.project
    request = {
        "language": language,
        "workspace": context.workspace,
        "words": [],
        "has_own_build": project.has_own_build,
        **(instead or _entry(context)),
    }
    words = (*context.runtime, f"{ADAPTER_FOLDER}/builder/main.py", json.dumps(request))
    return Build((shlex.join(words),), env)


def _entry(context: LaunchContext) -> dict[str, object]:
    project = context.project
    entry, folder = project.entry, context.absolute(project.folder)
    if entry.kind != "command":
        return {
            "kind": entry.kind,
            "path": context.absolute(entry.path) if entry.path else folder,
            "name": entry.name or "",
        }
    word = entry.command[0]
    if "/" not in word:
        raise InvalidRequest(
            f"{word} would start the program as a child, which is not debugged. Give `command` the program's "
            "own path, such as ./app, or name a source file as `program` or `test`: it is built for you."
        )
    path = posixpath.normpath(posixpath.join(context.absolute(context.cwd), word))
    name = posixpath.relpath(path, context.workspace)
    if name in project.files or name.startswith("../"):
        return {"kind": "program", "path": path, "name": ""}
    return {"kind": "module", "path": folder, "name": name}


def launcher(context: LaunchContext) -> tuple[str, ...]:
    return f"{ADAPTER_FOLDER}/bin/launch", context.debug_socket


def plan_launch(context: LaunchContext, env: Mapping[str, str] = _ENVIRONMENT) -> RunCommands:
    built = json.loads(context.built)
    argv = (*launcher(context), *built["argv"], *context.project.entry.command[1:], *context.args)
    arguments = {"isPrebuilt": built["is_prebuilt"], "home": context.home}
    return RunCommands(Command(argv, {**env, **built["env"]}), arguments=arguments)
