"""Published packages' tests, by the plain command and recorded with `*`, turn about."""

import asyncio
import shutil
import statistics
from dataclasses import replace
from pathlib import Path

from benchmarks.recording.runs import run
from benchmarks.speed import processes, products
from benchmarks.speed.machine import machine
from benchmarks.speed.packages import PACKAGES, Package
from benchmarks.speed.products import Ours
from benchmarks.speed.real_tests import fetched
from benchmarks.speed.report import spread, table
from tests.support import published

_ROUNDS = 5
_BY_LANGUAGE = {package.language: package for package in PACKAGES}


def _whole_file(language: str, file: str, old: str, new: str) -> Package:
    package = _BY_LANGUAGE[language]
    assert old in package.command
    return replace(package, test=file, command=package.command.replace(old, new))


def _hpack(_: object, folder: Path) -> None:
    needs = "mocha@11.7.1 inherits@2.0.4 obuf@1.1.2 readable-stream@2.3.8 wbuf@1.7.3"
    published.from_npm("hpack.js@2.1.6", needs, {}, folder)


_PACKAGES = (
    _whole_file("python", "tests/test_options.py", "::test_prefixes", ""),
    replace(
        _BY_LANGUAGE["typescript"],
        language="javascript",
        name="hpack.js 2.1.6",
        fetch=_hpack,
        test="test/decompressor-test.js",
        command="node_modules/.bin/mocha test/decompressor-test.js",
    ),
    _whole_file("typescript", "src/v3/tests/object.test.ts", " -t 'strip by default'", ""),
    _whole_file("go", "command_test.go::TestSuggestions", "TestSingleCommand", "TestSuggestions"),
    _whole_file(
        "java",
        "src/test/java/org/apache/commons/cli/DefaultParserTest.java",
        "OptionTest#testClear",
        "DefaultParserTest",
    ),
)


async def measure(workspace: Path, languages: list[str]) -> str:
    async with products.ours(workspace) as ours:
        rows = [
            await _row(ours, package)
            for package in _PACKAGES
            if package.language in languages or not languages
        ]
    return table(("Milliseconds", "Lines", "Plain", "Recorded", "Target"), *rows)


async def _row(ours: Ours, package: Package) -> tuple[str, ...]:
    """The first round is not counted: it installs and builds from nothing."""
    image = ours.broker.cli("images", "build", package.language).stdout.strip()
    source = await asyncio.to_thread(fetched, package, image)
    project = Path(shutil.copytree(source, ours.workspace.with_name(package.name.split()[0])))
    plains, runs = [], []
    with machine(image, source) as plain:
        plain.run(package.install)
        for _ in range(_ROUNDS + 1):
            await ours.rest()
            plains.append(plain.milliseconds(package.command))
            await processes.machine_is_idle()
            runs.append(await run(ours, workspace=project.name, test=package.test, record=["*"]))
    recorded, target = [1000 * one.seconds for one in runs[1:]], 3 * statistics.median(plains[1:]) + 1000
    title = f"{package.language}, {package.name}"
    return title, f"{runs[-1].lines:,}", spread(plains[1:]), spread(recorded), f"{target:,.0f}"
