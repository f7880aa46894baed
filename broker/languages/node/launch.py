"""The build and the command line for a script, a command, or a test."""

import json
import posixpath
import shlex
from dataclasses import dataclass
from typing import Any

from broker.environments.toolchains import ADAPTER_FOLDER
from broker.errors import InvalidRequest
from broker.languages.base import BlankSandbox, Build, Command, LaunchContext, Project, RunCommands, Standby
from broker.languages.folders import upwards
from broker.languages.node import package, runners
from broker.languages.node.install import SETTINGS, SPARE_TOOLS
from broker.languages.node.runners import TYPESCRIPT_FILES
from broker.languages.node.versions import choose_tools

_OPTIONS = f"--require {ADAPTER_FOLDER}/program/preload.cjs --inspect-publish-uid=http ${{NODE_OPTIONS:-}}"
_VARIABLES = SETTINGS | {"NO_COLOR": "1"}
_RECORDING = "DEBUG_BROKER_RECORDING"
_READ_AT_START = ("NODE_", "OPENSSL_", "LD_", "ICU_", _RECORDING)
# Only syntax and configuration errors fail the build. Type errors are shown, and the program still runs.
_TSC = """
log=$TMPDIR/tsc.log
kept=$HOME/.cache/builds/tsc$PWD
mkdir -p "$kept"
if ! tsc --project tsconfig.json --sourceMap --inlineSourceMap false --noEmitOnError false --pretty false \\
    --incremental --tsBuildInfoFile "$kept/tsbuildinfo" >"$log" 2>&1; then
  cat "$log"
  grep -q 'error TS' "$log" && ! grep -Eq 'error TS(1[01][0-9]{2}|5[0-9]{3}):' "$log" || exit 1
fi"""


def plan_build(context: LaunchContext) -> Build | None:
    project = context.project
    entry, output = project.entry, package.output_folder(project)
    if output is None or entry.runs_tests:
        return None
    steps = [] if project.has_own_build else [f'PATH={shlex.quote(_tools(context))}:"$PATH"', _TSC]
    if steps and "references" in package.read_tsconfig(project, project.path("tsconfig.json")):
        steps.insert(1, "tsc --build --sourceMap >/dev/null || true")  # the next step reports any error
    if entry.kind == "program" and entry.path and entry.path.endswith(TYPESCRIPT_FILES):
        finder = ["node", f"{ADAPTER_FOLDER}/emitted.cjs", *map(context.absolute, (entry.path, output))]
        steps.append(f'{shlex.join(finder)} >"$BUILD_RESULT"')
    return Build(tuple(steps), follows=TYPESCRIPT_FILES) if steps else None


def plan_migration(project: Project) -> str | None:
    if not (project.has("prisma/schema.prisma") and package.uses(project, "prisma")):
        return None
    has_migrations = project.has("prisma/migrations/migration_lock.toml")
    return "npx --offline prisma " + ("migrate deploy" if has_migrations else "db push")


def plan_launch(context: LaunchContext) -> RunCommands:
    project = context.project
    entry = project.entry
    options = _OPTIONS
    if entry.kind == "test" and "--experimental-vm-modules" in runners.test_script(project):
        options += " --experimental-vm-modules"
    words, cache = _words(context), runners.cache_options(context)
    program = Command(
        (*words, *cache, *context.args),
        _VARIABLES | ({_RECORDING: json.dumps(context.recording)} if context.recording else {}),
        _last_variables(options, _tools(context)),
        context.absolute(runners.test_folder(context)) if entry.kind == "test" else None,
    )
    return RunCommands(
        program,
        _server(context),
        {"cwd": context.absolute(project.folder)},
        runners.no_test(entry.name or entry.path) if entry.kind == "test" else lambda _: None,
        awaits_terminal=True,
        shown=(*words, *context.args),
    )


def choose_standby(project: Project | None) -> Standby:
    """A script of the workspace's top project can start in a Node that has already booted."""
    has_other_node = project and (project.has_own_image or choose_tools(project, ()))
    if has_other_node or (project and (project.entry.kind != "program" or project.folder != ".")):
        return Standby(_server, is_adapter=True)
    is_compiled = project is None or package.output_folder(project) is not None
    loader = () if project is None or is_compiled else runners.loader(project, project.entry.path or "")
    return Standby(_server, is_adapter=True, program=_WaitingNode(loader), early_variables=_READ_AT_START)


@dataclass(frozen=True)
class _WaitingNode:
    """See image/program/standby.cjs."""

    loader: tuple[str, ...]

    def __call__(self, blank: BlankSandbox) -> Command:
        socket = blank.debug_socket
        return Command(
            ("node", *self.loader, f"{ADAPTER_FOLDER}/program/standby.cjs"),
            _VARIABLES | {"DEBUG_BROKER_ADAPTER": socket, "DEBUG_BROKER_CLOCK": f"{socket}.clock"},
            _last_variables(_OPTIONS, f"{blank.workspace}/node_modules/.bin"),
        )


def _last_variables(options: str, tools: str) -> dict[str, str]:
    return {"NODE_OPTIONS": options, "PATH": f"{tools}:${{PATH}}:{SPARE_TOOLS}"}


def _server(where: LaunchContext | BlankSandbox) -> Command:
    argv = ("node", f"{ADAPTER_FOLDER}/adapter/main.cjs", where.debug_socket)
    # The project's options and its version of Node are for its own processes.
    return Command(argv, last_env={"NODE_OPTIONS": "", "PATH": "/opt/node/bin:${PATH}"})


def adapt_configuration(fields: dict[str, Any]) -> dict[str, Any]:
    fields = dict(fields)
    runtime, flags = fields.pop("runtimeExecutable", None), fields.pop("runtimeArgs", [])
    is_emitted = "outFiles" in fields and str(fields.get("program")).endswith((".js", ".cjs", ".mjs"))
    # The broker opens the inspector itself, and these would wait for another debugger.
    flags = [flag for flag in flags if not flag.startswith("--inspect")]
    if runtime or flags or is_emitted or "node_modules" in str(fields.get("program")):
        script = [fields.pop("program").replace("\\", "/")] if fields.get("program") else []
        fields["command"] = [runtime or "node", *flags, *script]
    for served in ("outFiles", "sourceMaps", "autoAttachChildProcesses"):
        fields.pop(served, None)
    return fields


def _tools(context: LaunchContext) -> str:
    folders = upwards(context.project.folder)
    return ":".join(context.absolute(f"{folder}/node_modules/.bin") for folder in folders)


def _words(context: LaunchContext) -> tuple[str, ...]:
    project = context.project
    entry = project.entry
    if entry.kind == "command":
        return entry.command
    if entry.path is None:
        raise InvalidRequest("Node has no `module`. Give a `program`, or a `command` such as npm start.")
    path = context.absolute(entry.path)
    if entry.kind == "test":
        return runners.test_command(context)
    if posixpath.basename(path) == "package.json":
        return ("npm", "start")
    return ("node", context.built) if context.built else ("node", *runners.loader(project, path), path)
