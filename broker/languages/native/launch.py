"""Asks the builder for a program, and starts that under gdb."""

import json
import posixpath
import shlex
from collections.abc import Mapping

from broker.environments.toolchains import ADAPTER_FOLDER
from broker.errors import InvalidRequest
from broker.languages.base import Build, Command, Situation, Start

_ENVIRONMENT = {
    # So that an exception that escapes a test stops where it was thrown.
    "GTEST_CATCH_EXCEPTIONS": "0",
}


def plan_build(situation: Situation) -> Build:
    return ask_builder(situation, "c", {})


def ask_builder(situation: Situation, language: str, env: Mapping[str, str], **instead: object) -> Build:
    project = situation.project
    request = {
        "language": language,
        "workspace": situation.workspace,
        "words": [],
        "has_own_build": project.has_own_build,
        **(instead or _entry(situation)),
    }
    words = (*situation.runtime, f"{ADAPTER_FOLDER}/builder/main.py", json.dumps(request))
    return Build((shlex.join(words),), env)


def _entry(situation: Situation) -> dict[str, object]:
    project = situation.project
    entry, folder = project.entry, situation.absolute(project.folder)
    if entry.kind != "command":
        return {
            "kind": entry.kind,
            "path": situation.absolute(entry.path) if entry.path else folder,
            "name": entry.name or "",
        }
    word = entry.command[0]
    if "/" not in word:
        raise InvalidRequest(
            f"{word} would start the program as a child, which is not debugged. Give `command` the program's "
            "own path, such as ./app, or name a source file as `program` or `test`: it is built for you."
        )
    path = posixpath.normpath(posixpath.join(situation.absolute(situation.cwd), word))
    name = posixpath.relpath(path, situation.workspace)
    if name in project.files or name.startswith("../"):
        return {"kind": "program", "path": path, "name": ""}
    return {"kind": "module", "path": folder, "name": name}


def launcher(situation: Situation) -> tuple[str, ...]:
    return f"{ADAPTER_FOLDER}/bin/launch", situation.debug_socket


def plan_launch(situation: Situation, env: Mapping[str, str] = _ENVIRONMENT) -> Start:
    built = json.loads(situation.built)
    argv = (*launcher(situation), *built["argv"], *situation.project.entry.command[1:], *situation.args)
    arguments = {"isPrebuilt": built["is_prebuilt"], "home": situation.home}
    return Start(Command(argv, {**env, **built["env"]}), arguments=arguments)
