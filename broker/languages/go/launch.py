"""Builds a job with image/build.sh, and has Delve run the result."""

import json
import posixpath
import shlex
from typing import Any

from broker.adapters.source_roots import find_root
from broker.environments.archives import digest
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import Build, Command, LaunchContext, RunCommands
from broker.languages.go.commands import job_for_command
from broker.languages.go.install import LOAD_FUNCTIONS
from broker.languages.go.job import Job
from broker.languages.go.sources import job_for_path, without_standard_library

# `prepare` in build.sh sets $gcflags. These flags come last, so that they override the project's own.
_DEBUG_FLAGS = '"$gcflags" -trimpath=false'
_SETTINGS_FOLDERS = (".config/dlv/", ".config/go/telemetry/")
_INCLUDED = (".h", ".hh", ".hpp", ".c", ".inc")
_NO_TESTS = "testing: warning: no tests to run"


def plan_build(context: LaunchContext) -> Build:
    job = _job(context)
    flags = f"{shlex.join(job.build_flags)} {_DEBUG_FLAGS}{_header_flag(context, job)}"
    targets = shlex.join(job.targets)
    if job.kind == "binary":
        steps = [f"describe_binary {targets}"]
    elif job.kind == "tool":
        steps = ["prepare", "locate_failure", "command -v go", 'echo "$gcflags"']
    elif job.kind == "program":
        steps = ["prepare", f"build_program {flags} {targets}"]
    else:
        package = targets if job.targets[0].endswith(".go") else '"$each"'
        steps = [
            "prepare",
            f"list_tested {flags} {targets}",
            "locate_failure",
            f'while read -r each; do build_tests "$each" {flags} {package}; done <"$binaries/tested"',
        ]
    start = (LOAD_FUNCTIONS, f"cd {shlex.quote(job.folder)}", 'exec >"$BUILD_RESULT"')
    # With no network, a missing module is better reported at once.
    env = {"GOPROXY": "off"} | _rewriting(context)
    return Build((*start, *steps), env, follows=(".go",), ignores=_SETTINGS_FOLDERS)


def _rewriting(context: LaunchContext) -> dict[str, str]:
    """See image/recorder/main.go."""
    return {"DEBUG_RECORD": "\n".join((context.workspace, *context.record))} if context.record else {}


def _recording(context: LaunchContext) -> dict[str, str]:
    return {"DEBUG_BROKER_RECORDING": json.dumps(context.recording)} if context.recording else {}


def _header_flag(context: LaunchContext, job: Job) -> str:
    """Go misses an edit of a C file outside the package that includes it. This flag changes with them."""
    project = context.project
    headers = project.texts(sorted(file for file in project.files if file.endswith(_INCLUDED)))
    if not headers:
        return ""
    own = shlex.quote(f"./{posixpath.relpath(context.workspace, job.folder)}/...")
    return f' -gcflags={own}="${{gcflags#-gcflags=all=}} -D=/{digest(headers)}"'


def plan_launch(context: LaunchContext) -> RunCommands:
    job = _job(context)
    first, *rest = context.built.split("\n")
    arguments: dict[str, Any] = {
        "mode": "exec",
        "program": first,
        "args": list(job.args),
        "cwd": context.absolute(context.cwd),
        "followExec": True,
        "hideSystemGoroutines": True,
        # Only the driver reads this.
        "entryFunction": job.entry,
    }
    if job.kind == "tool":
        return RunCommands(_tool(context, job, *rest), arguments=arguments | {"testFailure": first})
    if job.kind == "binary":
        arguments["substitutePath"] = _substitutions(context, rest)
    elif job.kind == "tests":
        arguments |= {"testFailure": first, **_run_tests(context, job, rest)}

    def failure(output: str) -> str | None:
        if job.kind != "tests" or output.count(_NO_TESTS) < len(rest) // 2:
            return None
        return f"no test matches {context.project.entry.name or shlex.join(job.args)}"

    # A project's own image or binary may have an older Go than Delve vouches for.
    argv = (f"{ADAPTER_FOLDER}/dlv", "dap", "--check-go-version=false")
    # Where the image does not know the user, Delve would otherwise keep its settings in the workspace.
    env = {"USER": "debug"} | _recording(context)
    return RunCommands(
        program=Command((*argv, f"--client-addr=unix:{context.debug_socket}"), env),
        arguments=arguments,
        failure=failure,
        shown=(arguments["program"], *arguments["args"]),
    )


def _tool(context: LaunchContext, job: Job, go: str, gcflags: str) -> Command:
    """See image/bin/go."""
    env = {
        "DEBUG_GO": go,
        "DEBUG_GCFLAGS": gcflags,
        "DEBUG_BROKER_SOCKET": context.debug_socket,
        "GOPROXY": "off",
        **_rewriting(context),
        **_recording(context),
    }
    return Command((*job.targets, *job.args), env, {"PATH": f"{ADAPTER_FOLDER}/bin:${{PATH}}"})


def _job(context: LaunchContext) -> Job:
    entry = context.project.entry
    if entry.kind == "command":
        return job_for_command(context)
    if entry.kind == "module":
        return Job("program", context.absolute(context.cwd), (entry.name or "",), context.args)
    return job_for_path(context)


def _run_tests(context: LaunchContext, job: Job, folders_and_binaries: list[str]) -> dict[str, Any]:
    folder, binary, *others = folders_and_binaries
    if others:
        args = [*folders_and_binaries, "--", *job.args]
        return {"program": f"{ADAPTER_FOLDER}/in_turn", "args": args, "entryFunction": None}
    # Tests find their data from the package's folder.
    project = context.project
    is_chosen = project.entry.kind != "command" and context.cwd not in (project.folder, ".")
    return {"program": binary} if is_chosen else {"program": binary, "cwd": folder}


def _substitutions(context: LaunchContext, sources: list[str]) -> list[dict[str, str]]:
    """Maps the workspace to where a prebuilt binary says that its sources were."""
    root = find_root(without_standard_library(sources), context.project.files)
    return [{"from": context.absolute(root.ours), "to": root.theirs}] if root else []
