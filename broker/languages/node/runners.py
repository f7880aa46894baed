"""The command that runs one test: in one process, with no coverage, and with no time limit to end a pause."""

import posixpath
import re
from collections.abc import Callable

from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import LaunchContext, Project, Variation
from broker.languages.folders import at_or_above, upwards
from broker.languages.node import package
from broker.languages.node.sources import imports_of

TYPESCRIPT_FILES = (".ts", ".cts", ".mts", ".tsx")
RUNNERS = ("vitest", "jest", "mocha", "ava", "tap", "jasmine")
_TSX = f"{ADAPTER_FOLDER}/node_modules/tsx/dist/loader.mjs"
_A_DAY_IN_MILLISECONDS = 86_400_000
_JEST_WITH_TIMEOUT, _JEST_WITH_SHUFFLING = 25, 29
_NO_TEST_RAN = re.compile(
    r"(?m)^\S+ tests 0$|^Tests: +(\d+ skipped, )?\d+ total|^ +Tests +\d+ skipped \("
    r"|^ +0 passing(?![\s\S]*failing)|^No tests? (files )?found"
    r"|Couldn.t find any matching tests|^No specs found"
)
# By the module that a test file imports. tape's files run as plain scripts, as node:test's do.
_IMPORTED = {
    "node:test": "test",
    "tape": "test",
    "vitest": "vitest",
    "@jest/globals": "jest",
    "ava": "ava",
    "tap": "tap",
}
_VITEST_FILES = tuple(
    f"{name}.{ending}"
    for name in ("vitest.config", "vitest.workspace", "vite.config")
    for ending in ("ts", "mts", "js", "mjs", "cjs", "json")
)
_JEST_FILES = tuple(f"jest.config.{ending}" for ending in ("ts", "js", "mjs", "cjs", "json"))
_BABEL_FILES = tuple(
    f"{name}{ending}"
    for name in (".babelrc", "babel.config")
    for ending in ("", ".js", ".mjs", ".cjs", ".json")
)
# Jest's cache misses an edit to a transformer or plugin of the project's, or to a file that one inlines.
_UNSEEN_INPUT = re.compile(
    r"""\b(transform|plugins|presets|astTransformers)["']?\s*:[^}]*?["'`](<rootDir>|\.\.?)/(?!node_modules)"""
    r"|macros|preval|codegen|inline-|import-graphql|dotenv|react-scripts"
)
# Mocha's options that set a project's tests up, as opposed to choosing them or reporting on them.
_MOCHA_OPTION = re.compile(r" (?:--(?:require|import|loader|ui|file)[= ]|-[ru] )[\w@./:-]+| --exit\b")


def loader(project: Project, path: str) -> tuple[str, ...]:
    if not path.endswith((*TYPESCRIPT_FILES, ".jsx")):
        return ()
    return ("--import", "tsx" if package.uses(project, "tsx") else _TSX)


def test_script(project: Project) -> str:
    """The `test` script, followed by those that it runs."""
    scripts = package.section(package.read(project, project.path("package.json")), "scripts")
    names = ["test"]
    for name in names:
        names += sorted(set(re.findall(r"[\w:-]+", str(scripts.get(name)))) & scripts.keys() - set(names))
    return " && ".join(str(scripts.get(name)) for name in names)


def test_command(context: LaunchContext) -> tuple[str, ...]:
    project, path = context.project, context.absolute(context.project.entry.path or ".")
    name, runner, script = project.entry.name, _runner(project), test_script(project)
    words = " ".join(re.split(r" > |::", name or ""))
    pattern = "(^| )" + re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", words)

    def only(flag: str, ending: str = "( |$)") -> tuple[str, ...]:
        return (f"{flag}={pattern}{ending}",) if name else ()

    is_file = project.entry.path in project.files
    own = "".join(re.findall(rf"\b{runner}\b[^&|;]*", script)[:1])
    config = tuple(f"--config={file}" for file in re.findall(r" (?:--config[= ]|-c )([\w./-]+)", own)[:1])
    if runner == "jest":
        jest = ("react-scripts", "test") if "react-scripts" in script else ("jest",)
        flags: tuple[str, ...] = ("--runInBand", "--coverage=false", "--watchAll=false")
        if (package.major_version(project, "jest") or _JEST_WITH_TIMEOUT) >= _JEST_WITH_TIMEOUT:
            flags += (f"--testTimeout={_A_DAY_IN_MILLISECONDS}",)
        flags += ("--verbose=false",) if name else ()  # or it lists each test that it skips
        return (
            *jest,
            *config,
            *flags,
            *only("--testNamePattern"),
            *(["--runTestsByPath"] if is_file else []),
            path,
        )
    if runner == "vitest":
        flags = ("--no-file-parallelism", "--coverage.enabled=false", "--testTimeout=0", "--hookTimeout=0")
        return "vitest", "run", *config, *flags, *only("--testNamePattern"), path
    if runner == "mocha":
        setup = "".join(_MOCHA_OPTION.findall(own)).split()
        compiler = () if re.search(r"ts-node|tsx|babel|swc|esbuild", own) else loader(project, path)
        return "mocha", *config, *setup, *compiler, "--timeout=0", "--no-parallel", *only("--grep"), path
    if runner == "ava":
        flags = ("--serial", "--no-worker-threads", "--timeout=24h", "--verbose")
        return (
            "ava",
            *config,
            *flags,
            *([f"--match={name}"] if name else []),
            posixpath.relpath(path, context.absolute(test_folder(context))),
        )
    if runner == "jasmine":
        return "jasmine", *config, "--random=false", *only("--filter"), path
    if runner == "tap":
        # It has a pattern for each level of subtests.
        levels = (
            re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", level) for level in re.split(r" > |::", name or "")
        )
        selection = ["TAP_GREP=" + "\n".join(f"/^{level}$/" for level in levels)] if name else []
        return "env", "TAP_TIMEOUT=0", *selection, "node", *loader(project, path), path
    files = (path,) if is_file else ("--test", "--test-concurrency=1", f"{path}/**/*.test.?(c|m)[jt]s")
    return "node", *loader(project, path), "--test-reporter=spec", *only("--test-name-pattern", "$"), *files


def shuffle(project: Project, seed: int) -> Variation | None:
    """The other runners have no such option."""
    runner = _runner(project) if project.entry.kind == "test" else None
    if runner == "jest" and (package.major_version(project, "jest") or 0) >= _JEST_WITH_SHUFFLING:
        return Variation(args=("--randomize", f"--seed={seed}"), is_shuffled=True)
    if runner == "vitest":
        return Variation(args=("--sequence.shuffle", f"--sequence.seed={seed}"), is_shuffled=True)
    return None


def cache_options(context: LaunchContext) -> tuple[str, ...]:
    """Has Jest keep what it compiles for later runs, unless that could go stale."""
    project = context.project
    if project.entry.kind != "test" or _runner(project) != "jest" or "--cache" in " ".join(context.args):
        return ()
    files = at_or_above(project.files, project.folder, ("package.json", *_JEST_FILES, *_BABEL_FILES))
    files += map(project.path, re.findall(r" (?:--config[= ]|-c )([\w./-]+)", test_script(project)))
    if any(_UNSEEN_INPUT.search(project.text(file)) for file in files):
        return ()
    return (f"--cacheDirectory={context.home}/.cache/runs/jest",)


def test_folder(context: LaunchContext) -> str:
    """In a monorepo, Vitest and Jest run from the root that lists its members or has their settings."""
    project, runner = context.project, _runner(context.project)
    if (
        context.cwd != project.folder
        or runner not in ("vitest", "jest")
        or "--config" in test_script(project)
    ):
        return context.cwd
    found = at_or_above(project.files, project.folder, _VITEST_FILES if runner == "vitest" else _JEST_FILES)
    if runner == "jest":
        manifests = at_or_above(project.files, project.folder, ("package.json",))
        found += [file for file in manifests if "jest" in package.read(project, file)]
    folders = [posixpath.dirname(file) or "." for file in found]
    roots = [
        folder
        for folder, file in zip(folders, found, strict=True)
        if "workspace" in posixpath.basename(file)
        or re.search(r"\b(projects|workspace)[\"']?\s*:", project.text(file))
    ]
    if roots and runner == "vitest":
        return roots[-1]
    # A member that runs the tests by itself needs no configuration.
    is_own = re.search(rf"\b{runner}\b", test_script(project))
    return next(
        (folder for folder in upwards(project.folder) if folder in folders and not is_own), context.cwd
    )


def no_test(name: str | None) -> Callable[[str], str | None]:
    def failure(output: str) -> str | None:
        has_failed_to_load = re.search(r"(?m)^ *Test (Suites:|Files) .*failed", output)
        return f"no test matches {name}" if _NO_TEST_RAN.search(output) and not has_failed_to_load else None

    return failure


def _runner(project: Project) -> str:
    """The one that the test's file imports, or else the project's."""
    usual, path = _usual_runner(project), project.entry.path or ""
    source = project.text(path)
    quoted = (module for module in _IMPORTED if f'"{module}"' in source or f"'{module}'" in source)
    # The parser takes a moment to start, and most files name no other runner at all.
    if all(_IMPORTED[module] == usual for module in quoted):
        return usual
    return next((_IMPORTED[module] for module in imports_of(path, source) if module in _IMPORTED), usual)


def _usual_runner(project: Project) -> str:
    used = [known for known in RUNNERS if package.uses(project, known)]
    if package.uses(project, "react-scripts"):
        used.append("jest")
    named = (known for known in used if re.search(rf"\b{known}\b", test_script(project)))
    return next(named, used[0] if used else "test")
