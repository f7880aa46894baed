"""The build and the command line for a script, a command, or a test."""

import posixpath
import re
import shlex
from collections.abc import Callable
from typing import Any

from broker.environments.toolchains import ADAPTER_FOLDER
from broker.errors import InvalidRequest
from broker.languages.base import BlankSandbox, Build, Command, LaunchContext, Project, RunCommands, Standby
from broker.languages.folders import upwards
from broker.languages.node import package
from broker.languages.node.install import SETTINGS, SPARE_TOOLS

TYPESCRIPT_FILES = (".ts", ".cts", ".mts", ".tsx")

_TSX = f"{ADAPTER_FOLDER}/node_modules/tsx/dist/loader.mjs"
_A_DAY_IN_MILLISECONDS = 86_400_000
_NO_TEST_RAN = re.compile(
    r"(?m)^\S+ tests 0$|^Tests: +(\d+ skipped, )?\d+ total|^ +Tests +\d+ skipped \("
    r"|^ +0 passing(?![\s\S]*failing)|^No tests? (files )?found"
)
# Only syntax and configuration errors fail the build. Type errors are shown, and the program still runs.
_TSC = """
log=$TMPDIR/tsc.log
if ! tsc --project tsconfig.json --sourceMap --inlineSourceMap false --noEmitOnError false --pretty false \\
    --incremental --tsBuildInfoFile "$TMPDIR/tsbuildinfo" >"$log" 2>&1; then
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
    return Build(tuple(steps)) if steps else None


def plan_launch(context: LaunchContext) -> RunCommands:
    project = context.project
    entry = project.entry
    options = f"--require {ADAPTER_FOLDER}/program/preload.cjs --inspect-publish-uid=http ${{NODE_OPTIONS:-}}"
    if entry.kind == "test" and "--experimental-vm-modules" in _test_script(project):
        options += " --experimental-vm-modules"
    program = Command(
        (*_words(context), *context.args),
        SETTINGS | {"NO_COLOR": "1"},
        {"NODE_OPTIONS": options, "PATH": f"{_tools(context)}:${{PATH}}:{SPARE_TOOLS}"},
    )
    return RunCommands(
        program,
        _server(context),
        {"cwd": context.absolute(project.folder)},
        _no_test(entry.name or entry.path) if entry.kind == "test" else lambda _: None,
        awaits_terminal=True,
    )


def choose_standby(_: Project | None) -> Standby:
    return Standby(_server, is_adapter=True)


def _server(where: LaunchContext | BlankSandbox) -> Command:
    argv = ("node", f"{ADAPTER_FOLDER}/adapter/main.cjs", where.debug_socket)
    # The project's options are for its own processes.
    return Command(argv, last_env={"NODE_OPTIONS": ""})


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
        return _test(project, path)
    if posixpath.basename(path) == "package.json":
        return ("npm", "start")
    return ("node", context.built) if context.built else ("node", *_loader(project, path), path)


def _loader(project: Project, path: str) -> tuple[str, ...]:
    if not path.endswith((*TYPESCRIPT_FILES, ".jsx")):
        return ()
    return ("--import", "tsx" if package.uses(project, "tsx") else _TSX)


def _test_script(project: Project) -> str:
    return str(package.section(package.read(project, project.path("package.json")), "scripts").get("test"))


def _runner(project: Project) -> str:
    source = project.text(project.entry.path)
    imported = re.search(
        r"""["'](?:node:test|(vitest)|@(jest)/globals)["']|(?:from |\()["']tape?["']""", source
    )
    if imported:  # tap's and tape's files run as plain scripts, as node:test's do
        return imported[imported.lastindex] if imported.lastindex else "test"
    used = [known for known in ("vitest", "jest", "mocha") if package.uses(project, known)]
    if package.uses(project, "react-scripts"):
        used.append("jest")
    return next((known for known in used if known in _test_script(project)), used[0] if used else "test")


def _test(project: Project, path: str) -> tuple[str, ...]:
    """Run in one process, with no coverage and no time limit, since a paused test would time out."""
    name, runner = project.entry.name, _runner(project)
    words = " ".join(re.split(r" > |::", name or ""))
    pattern = (
        "(^| )" + re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", words) + ("( |$)" if runner != "test" else "")
    )

    def only(flag: str, ending: str = "") -> tuple[str, ...]:
        return (f"{flag}={pattern}{ending}",) if name else ()

    is_file, script = project.entry.path in project.files, _test_script(project)
    found = re.search(rf"\b{runner}\b[^&|;]* (?:--config[= ]|-c )([\w./-]+)", script)
    config = (f"--config={found[1]}",) if found else ()
    if runner == "jest":
        flags = (
            "--runInBand",
            "--coverage=false",
            "--watchAll=false",
            f"--testTimeout={_A_DAY_IN_MILLISECONDS}",
        )
        jest = ("react-scripts", "test") if "react-scripts" in script else ("jest",)
        return (
            *jest,
            *config,
            *flags,
            *only("--testNamePattern"),
            *(("--runTestsByPath",) if is_file else ()),
            path,
        )
    if runner == "vitest":
        flags = ("--no-file-parallelism", "--coverage.enabled=false", "--testTimeout=0", "--hookTimeout=0")
        return ("vitest", "run", *config, *flags, *only("--testNamePattern"), path)
    if runner == "mocha":
        return (
            "mocha",
            *config,
            *_loader(project, path),
            "--timeout=0",
            "--no-parallel",
            *only("--grep"),
            path,
        )
    files = (path,) if is_file else ("--test", "--test-concurrency=1", f"{path}/**/*.test.?(c|m)[jt]s")
    return (
        "node",
        *_loader(project, path),
        "--test-reporter=spec",
        *only("--test-name-pattern", "$"),
        *files,
    )


def _no_test(name: str | None) -> Callable[[str], str | None]:
    return lambda output: f"no test matches {name}" if _ran_no_test(output) else None


def _ran_no_test(output: str) -> bool:
    has_failed_to_load = re.search(r"(?m)^ *Test (Suites:|Files) .*failed", output)
    return bool(_NO_TEST_RAN.search(output)) and not has_failed_to_load
