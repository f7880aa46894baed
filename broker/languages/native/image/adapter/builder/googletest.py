"""Picks tests out of a GoogleTest program."""

import json
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from builder.tools import Failed, Request, Runnable, ask, cache_for, contains, listed

_LONGEST_FILTER = 100_000


def is_used(program: Path) -> bool:
    return any(contains(program, sign) for sign in (b"gtest_list_tests", b"libgtest", b"GTEST_"))


def select(runnable: Runnable, request: Request) -> Runnable:
    where = request.shown(request.path)
    tests = _tests(runnable)
    if tests is None:
        name = request.name.replace("::", ".")
        return replace(runnable, env={**runnable.env, "GTEST_FILTER": f"*{name}*"}) if name else runnable
    own = [name for name, file in tests.items() if Path(file).name == request.path.name] or list(tests)
    chosen = [name for name in own if not request.name or _is_called(name, request.name)]
    if not chosen:
        raise Failed(f"There is no test {request.name or 'at all'} in {where}. It has: {listed(own)}.")
    if len(chosen) == len(tests) and not request.name:
        return runnable
    names = ":".join(chosen)
    if len(names) > _LONGEST_FILTER:
        names = ":".join({f"{name.partition('.')[0]}.*": None for name in chosen})
    flags = [f"--gtest_filter={names}", *(["--gtest_also_run_disabled_tests"] if request.name else [])]
    return replace(runnable, argv=[*runnable.argv, *flags])


def _tests(runnable: Runnable) -> dict[str, str] | None:
    """The file of each test, by its full name."""
    report = cache_for(Path(runnable.argv[0]), "tests") / "tests.json"
    report.unlink(missing_ok=True)
    # A program that fails as it starts, or has a `main` of its own, lists nothing.
    ask(runnable, "--gtest_list_tests", f"--gtest_output=json:{report}")
    if not report.exists():
        return None
    suites = json.loads(report.read_text(errors="replace"))["testsuites"]
    return {
        f"{suite['name']}.{case['name']}": case.get("file", "")
        for suite in suites
        for case in suite["testsuite"]
    }


def _is_called(full: str, wanted: str) -> bool:
    """`Suite.Test`, either half, or a pattern. A parameterised test's full name is `Prefix/Suite.Test/0`."""
    suite, _, test = full.partition(".")
    suites, tests = {suite, *suite.split("/")}, {test, test.partition("/")[0]}
    names = {*suites, *tests, *(f"{one}.{other}" for one in suites for other in tests)}
    return any(fnmatchcase(name, wanted.replace("::", ".")) for name in names)
