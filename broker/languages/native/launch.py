"""Asks the builder for a program, and starts that under gdb."""

import json
import posixpath
import shlex
from collections.abc import Mapping

from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import BlankSandbox, Build, Command, LaunchContext, Project, RunCommands, Standby

ELF = "\x7fELF"
# The compilers list which of these each object was made from. Cargo may also rewrite its lock file itself.
_FOLLOWED = {
    "rust": (".rs", "Cargo.lock"),
    "c": (".c", ".cc", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".inl"),
}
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
        "is_recorded": bool(context.record),
        # Only Rust's build depends on which words they are.
        "record": context.record if language == "rust" else (),
        **(instead or _entry(context)),
    }
    words = (*context.runtime, f"{ADAPTER_FOLDER}/builder/main.py", json.dumps(request))
    return Build(
        (shlex.join(words),),
        env,
        _FOLLOWED[language],
        ignores=(".cargo/.global-cache", ".cargo/.package-cache"),
    )


def _entry(context: LaunchContext) -> dict[str, object]:
    project = context.project
    entry, folder = project.entry, context.absolute(project.folder)
    if entry.kind != "command":
        return {
            "kind": entry.kind,
            "path": context.absolute(entry.path) if entry.path else folder,
            "name": entry.name or "",
        }
    if _is_tool(context):
        return {"kind": "command", "path": context.absolute(context.cwd), "name": "", "words": entry.command}
    name = _first_word(context)
    if name in project.files or name.startswith("../"):
        return {"kind": "program", "path": context.absolute(name), "name": ""}
    return {"kind": "module", "path": folder, "name": name}


def _first_word(context: LaunchContext) -> str:
    path = posixpath.join(context.absolute(context.cwd), context.project.entry.command[0])
    return posixpath.relpath(path, context.workspace)


def _is_tool(context: LaunchContext) -> bool:
    """Whether the command is such as make or a script, which is not debugged itself."""
    command = context.project.entry.command
    if not command:
        return False
    is_installed = "/" not in command[0] or command[0].startswith(("/bin/", "/usr/bin/"))
    return is_installed or context.project.runs_script


def is_instrumented(context: LaunchContext) -> bool:
    return bool(json.loads(context.built)["is_instrumented"])


def launcher(context: LaunchContext) -> tuple[str, ...]:
    return f"{ADAPTER_FOLDER}/bin/launch", context.debug_socket


def choose_standby(_: Project | None) -> Standby:
    return Standby(_waiting_gdb, is_adapter=True)


def _waiting_gdb(blank: BlankSandbox) -> Command:
    return Command((f"{ADAPTER_FOLDER}/bin/launch", "--stand-by", blank.debug_socket))


def for_children(context: LaunchContext) -> dict[str, str]:
    """With these, each process of the project gets a gdb of its own. See image/children.c."""
    return {
        "DEBUG_BROKER_SOCKET": context.debug_socket,
        "LD_PRELOAD": f"${{LD_PRELOAD:-}} {ADAPTER_FOLDER}/bin/children.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0:${ASAN_OPTIONS:-}",
    }


def plan_launch(context: LaunchContext, env: Mapping[str, str] = _ENVIRONMENT) -> RunCommands:
    built, project = json.loads(context.built), context.project
    if _is_tool(context):
        argv = (*built["argv"], *context.args)
    else:
        argv = (*launcher(context), *built["argv"], *project.entry.command[1:], *context.args)
    arguments = {
        "isPrebuilt": built["is_prebuilt"],
        "home": context.home,
        "unityTest": built["unity_test"],
        # Only the driver reads this.
        "note": built["note"],
    }
    cwd = built["cwd"] if context.cwd == project.folder else None
    # The builder's PATH extends the project's own, so it has to win over that.
    path = {name: value for name, value in built["env"].items() if name == "PATH"}
    return RunCommands(
        Command(argv, {**env, **built["env"]}, for_children(context) | path, cwd),
        arguments=arguments,
        shown=argv[0 if _is_tool(context) else 2 :],
    )
