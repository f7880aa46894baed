"""The job for `go run`, `go test` or a binary. Go itself would build those without debug information."""

import posixpath
import re
from collections import deque

from broker.errors import InvalidRequest
from broker.languages.base import LaunchContext, Project
from broker.languages.go.job import Job
from broker.languages.go.sources import TEST_OPTIONS, TEST_SWITCHES, as_test_flag, without_timeout

_BUILD_SWITCHES = {"a", "asan", "buildvcs", "modcacherw", "msan", "race", "trimpath", "x"}
_BUILD_OPTIONS = {"asmflags", "gcflags", "ldflags", "mod", "modfile", "overlay", "p", "pgo", "tags"}
# These flags would rewrite the source, time out a pause, or affect only the go command's report.
_DROPPED_SWITCHES = {"cover", "json", "work"}
_DROPPED_OPTIONS = {"covermode", "coverpkg", "coverprofile", "timeout", "vet"}
_TOOLS = ("make", "sh", "bash", "dash", "env", "timeout", "xargs", "just", "task", "mage", "gotestsum")
_OPTIONS = _BUILD_OPTIONS | TEST_OPTIONS | _DROPPED_OPTIONS


def job_for_command(context: LaunchContext) -> Job:
    first, *rest = (*context.project.entry.command, *context.args)
    folder = context.absolute(context.cwd)
    if is_tool(context.project):
        return Job("tool", folder, (first,), tuple(rest), entry=None)
    if posixpath.basename(first) != "go":
        binary = posixpath.normpath(posixpath.join(folder, first)) if "/" in first else first
        return Job("binary", folder, (binary,), tuple(without_timeout(rest)))
    if rest[:1] == ["run"]:
        return _run(folder, deque(rest[1:]))
    if rest[:1] == ["test"]:
        return _test(folder, deque(rest[1:]))
    raise InvalidRequest("`command` must be `go run`, `go test` or a Go binary. For `-C`, pass `cwd`.")


def is_tool(project: Project) -> bool:
    return project.runs_script or posixpath.basename("".join(project.entry.command[:1])) in _TOOLS


def is_binary(project: Project) -> bool:
    entry = project.entry
    if entry.kind == "command":
        return not is_tool(project) and posixpath.basename(entry.command[0]) != "go"
    return entry.path in project.files and not (entry.path or "").endswith((".go", "go.mod", "go.work"))


def _run(folder: str, words: deque[str]) -> Job:
    flags: list[str] = []
    while words and words[0].startswith("-"):
        name, flag = _take_flag(words)
        if name in _BUILD_SWITCHES | _BUILD_OPTIONS:
            flags.append(flag)
        elif name not in _DROPPED_SWITCHES | _DROPPED_OPTIONS:
            raise InvalidRequest(f"A program cannot be debugged with `go run -{name}`. Leave it out.")
    if not words:
        raise InvalidRequest("`go run` needs a package or files, such as `go run .`.")
    targets = [words.popleft()]
    while words and targets[0].endswith(".go") and words[0].endswith(".go"):
        targets.append(words.popleft())
    return Job("program", folder, tuple(targets), tuple(words), tuple(flags))


def _test(folder: str, words: deque[str]) -> Job:
    flags: list[str] = []
    targets: list[str] = []
    args: list[str] = []
    while words:
        if not words[0].startswith("-"):
            targets.append(words.popleft())
            continue
        name, flag = _take_flag(words)
        if name in _BUILD_SWITCHES | _BUILD_OPTIONS:
            flags.append(flag)
        elif name in TEST_SWITCHES | TEST_OPTIONS:
            args.append(as_test_flag(flag))
        elif name not in _DROPPED_SWITCHES | _DROPPED_OPTIONS:
            # As with Go, a flag that it does not know is the tests' own, and so is a value after it.
            if name != "args":
                args.append(flag)
            while words and (name == "args" or (targets and not words[0].startswith("-"))):
                args.append(words.popleft())
    return Job(
        "tests", folder, tuple(targets or ["."]), tuple(without_timeout(args)), tuple(flags), entry=None
    )


def _take_flag(words: deque[str]) -> tuple[str, str]:
    """Return the next flag's name, and the flag with its value as one word."""
    flag = words.popleft()
    name = flag.lstrip("-").partition("=")[0].removeprefix("test.")
    if name in _OPTIONS and "=" not in flag and words:
        flag += f"={words.popleft()}"
    if name == "ldflags":
        flag = re.sub(r"(?<=[= ])-[sw](?= |$)", "", flag)
    return name, flag
