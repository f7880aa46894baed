"""Finds the Go packages and tests that a file, a folder or a test's name stands for."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from broker.errors import InvalidRequest
from broker.languages.base import LaunchContext, Project
from broker.languages.go.declarations import TEST_NAME, constraint_of, is_program, package_of, tests_in
from broker.languages.go.job import Job
from broker.syntax.files import parse

# As in `CartSuite.TestTotal` or `(*CartSuite).TestTotal`.
_SUITE = re.compile(r"\A\(?\*?(\w+)\)?(?:\.|::)(?=Test)")
# A method's parameters begin with its receiver, as in `(s *CartSuite)`.
_RECEIVER = re.compile(r"\((?:\w+\s+)?\*?(\w+)")
# The tags that Go sets itself, which must not be forced.
_GO_TAG = re.compile(
    r"go1\.\d+|goexperiment\..*|cgo|gc|gccgo|race|msan|asan|ignore|unix|linux|darwin|windows|android|ios|aix"
    r"|\w+bsd|dragonfly|illumos|solaris|plan9|zos|js|wasip1|wasm|386|(amd|arm|loong|mips|ppc|riscv|s390)[\w.]*"
)
_MOST_SUGGESTED = 8
TEST_SWITCHES = {"benchmem", "failfast", "fullpath", "short", "v"}
TEST_OPTIONS = {"bench", "benchtime", "count", "cpu", "list", "parallel", "run", "shuffle", "skip"}


def job_for_path(context: LaunchContext) -> Job:
    project, entry = context.project, context.project.entry
    path = entry.path or "."
    is_file = path in project.files
    if is_file and not path.endswith((".go", "go.mod", "go.work")):
        return Job("binary", context.workspace, (context.absolute(path),), (*without_timeout(context.args),))
    folder = (posixpath.dirname(path) or ".") if is_file else path
    file = path if is_file and path.endswith(".go") else None
    if entry.kind == "test" or path.endswith("_test.go"):
        return _tests(context, folder, file)
    return _program(context, folder, file)


def _program(context: LaunchContext, folder: str, file: str | None) -> Job:
    project = context.project
    sources = {path: text for path, text in _sources(project, folder).items() if not _is_test_file(path)}
    mains = [path for path, text in sources.items() if is_program(text) and not _is_ignored(text)]
    source = sources.get(file or "", "")
    if file and _is_ignored(source):
        targets: tuple[str, ...] = (_name(file),)
    elif not mains and package_of(source) != "main" and (source == "" or package_of(source)):
        raise InvalidRequest(f"{file or folder} is not a main package. {_advice(project)}")
    elif project.has("go.mod") and not (file in mains and _are_separate_programs(sources, mains)):
        targets = (".",)
    else:
        # A folder of scripts, each with its own main, shares the files that have none.
        chosen = file if file in mains or not mains else mains[0]
        if len(mains) > 1 and file not in mains:
            raise InvalidRequest(f"{folder} has several programs. Name one: {', '.join(mains)}.")
        shared = [path for path, text in sources.items() if path not in mains and _is_plain_main(text)]
        targets = tuple(map(_name, dict.fromkeys([chosen or "", *shared])))
    return Job("program", context.absolute(folder), targets, context.args, _tag_flags(source))


def _tests(context: LaunchContext, folder: str, file: str | None) -> Job:
    project, name = context.project, context.project.entry.name
    sources = _sources(project, folder)
    source = sources[file] if file and _is_test_file(file) else ""
    targets: tuple[str, ...] = ("." if any(map(_is_test_file, sources)) else "./...",)
    if not (project.has("go.mod") or project.has("go.work")):
        targets = tuple(_name(path) for path, text in sources.items() if not _is_ignored(text))
    if not targets:
        raise InvalidRequest(f"{folder} has no Go files, and is in no module. Name a test file.")
    first = name.partition("/")[0] if name else None
    if name is None:
        in_file = tests_in(source)
        selection = [f"-test.run=^({'|'.join(in_file)})$"] if in_file else []
        in_package = (test for path in filter(_is_test_file, sources) for test in tests_in(sources[path]))
        first = next(iter(in_file or in_package), None)
    elif name.startswith("Benchmark"):
        selection = ["-test.run=^$", f"-test.bench={_exactly(name)}"]
    elif (runners := _suite_runners(sources, file, name)) and first not in tests_in(source):
        # The name is a suite's method, which the suite's runner runs as a subtest.
        selection = [f"-test.run=^({'|'.join(runners)})$/{_exactly(_SUITE.sub('', name))}"]
    else:
        selection = [f"-test.run={_exactly(name)}"]
    args = (*selection, *map(as_test_flag, without_timeout(context.args)))
    return Job("tests", context.absolute(folder), targets, args, _tag_flags(source), first)


def _suite_runners(sources: dict[str, str], file: str | None, name: str) -> list[str]:
    """The tests that run a suite with this method: those that name its type, or else any suite's."""
    suite, method = _SUITE.match(name), _SUITE.sub("", name).partition("/")[0]
    tests = {path: text.split("\n") for path, text in sources.items() if _is_test_file(path)}
    if not any(re.search(rf"\)\s*{re.escape(method)}\(", sources[path]) for path in tests):
        return []
    types, bodies = set(), {}
    for path, parsed in parse(tests).items():
        for function in parsed.functions:
            receiver = _RECEIVER.match(function.parameters)
            if receiver and function.name == method and file in (None, path):
                types.add(receiver[1])
            elif not receiver and TEST_NAME.match(function.name):
                bodies[function.name] = set(
                    re.findall(r"[\w.]+", " ".join(parsed.lines[function.head - 1 : function.last]))
                )
    types = types & {suite[1]} if suite else types
    naming = [test for test, words in bodies.items() if words & types]
    return naming or [test for test, words in bodies.items() if types and "suite.Run" in words]


def without_timeout(words: Iterable[str]) -> Iterator[str]:
    """A test binary's time limit would run on during a pause."""
    rest = iter(words)
    for word in rest:
        if word in ("-test.timeout", "--test.timeout"):
            next(rest, None)
        elif not re.match(r"--?test\.timeout=", word):
            yield word


def without_standard_library(paths: list[str]) -> list[str]:
    runtime = next((path for path in paths if f"/{path}".endswith("/runtime/proc.go")), "")
    if standard := runtime.removesuffix("runtime/proc.go"):
        return [path for path in paths if not path.startswith(standard)]
    # With -trimpath its paths are relative and, unlike a module's, have no domain.
    return [path for path in paths if path.startswith("/") or "." in path.partition("/")[0]]


def as_test_flag(word: str) -> str:
    """A test binary knows `go test`'s flags only by their long names."""
    known = "|".join(sorted(TEST_SWITCHES | TEST_OPTIONS))
    return re.sub(rf"^--?({known})(?==|$)", r"-test.\1", word)


def _exactly(name: str) -> str:
    """Go reports a subtest's spaces as underscores, and matches each level by itself."""
    return "/".join(f"^{re.escape(part.replace(' ', '_'))}$" for part in name.split("/"))


def _sources(project: Project, folder: str) -> dict[str, str]:
    return {
        path: project.text(path)
        for path in sorted(project.files)
        if path.endswith(".go") and (posixpath.dirname(path) or ".") == folder
    }


def _advice(project: Project) -> str:
    likely = sorted(file for file in project.files if re.search(r"(^|/)(main|cmd/[^/]+/[^/]+)\.go$", file))
    mains = [candidate for candidate in likely[:200] if is_program(project.text(candidate))]
    return f"Name a test, or a program{': ' if mains else ''}{', '.join(mains[:_MOST_SUGGESTED])}."


def _tag_flags(source: str) -> tuple[str, ...]:
    """Set the build tags that the named file requires, so that it is always built."""
    words = re.findall(r"(?<![!\w.])[\w.]+", constraint_of(source))
    tags = [word for word in words if not _GO_TAG.fullmatch(word)]
    return (f"-tags={','.join(tags)}",) if tags else ()


def _are_separate_programs(sources: dict[str, str], mains: list[str]) -> bool:
    """They are not if they are one program's variants for different systems."""
    plain = [main for main in mains if not constraint_of(sources[main])]
    return sum(not _GO_TAG.fullmatch(main.removesuffix(".go").rpartition("_")[2]) for main in plain) > 1


def _is_plain_main(source: str) -> bool:
    return package_of(source) == "main" and not _is_ignored(source)


def _is_ignored(source: str) -> bool:
    return constraint_of(source) == "ignore"


def _is_test_file(path: str) -> bool:
    return path.endswith("_test.go")


def _name(path: str) -> str:
    return f"./{posixpath.basename(path)}"
