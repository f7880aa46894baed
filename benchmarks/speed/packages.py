"""Published packages: a test of each, a line in it, an edit of the code under test, and the plain command."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tests.support import published

# Runs a script in a folder, in the language's image.
Shell = Callable[[Path, str], object]


@dataclass(frozen=True)
class Package:
    language: str
    name: str
    fetch: Callable[[Shell, Path], None]
    # As `start_debugging` takes it. The breakpoint is in its file, on the first line that has `text`.
    test: str
    text: str
    # A local that has a value there.
    variable: str
    # The file to edit, the text to put a statement before, and that statement, with `{}` for a number.
    edit: tuple[str, str, str]
    # Shell commands, in /workspace: what a developer does once, and what runs the test.
    install: str
    command: str
    # A command that prints the program for mcp-debugger to start, and its other settings.
    peer_program: str
    peer_launch: dict[str, Any] = field(default_factory=dict)

    @property
    def file(self) -> str:
        return self.test.partition("::")[0]

    def line(self, folder: Path) -> int:
        lines = (folder / self.file).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if self.text in line)

    def edited(self, folder: Path, number: int) -> str:
        file, text, statement = self.edit
        original = (folder / file).read_text()
        assert text in original
        return original.replace(text, statement.format(number) + text, 1)


def _click(_: Shell, folder: Path) -> None:
    published.from_pypi("click==8.1.8", folder)


def _zod(_: Shell, folder: Path) -> None:
    published.from_npm("zod@3.25.76", "vitest@3.2.4", {}, folder)
    alias = "export default { resolve: { alias: { 'zod/v3': '/src/v3/index.ts' } } };"
    (folder / "vitest.config.mjs").write_text(alias)


def _commons_cli(shell: Shell, folder: Path) -> None:
    published.from_maven(shell, "commons-cli:commons-cli:1.9.0", folder)
    (folder / "published.pom").rename(folder / "pom.xml")


def _from(source: Callable[[Shell, str, Path], None], name: str, shell: Shell, folder: Path) -> None:
    source(shell, name, folder)


# The broker skips these checks too.
_SKIPS = "-Drat.skip -Denforcer.skip -Djacoco.skip -Dmaven.buildNumber.skip"
_MAVEN = f"mvn -q -B {_SKIPS} test -Dtest=OptionTest#testClear"

PACKAGES = (
    Package(
        "python",
        "click 8.1.8",
        _click,
        "tests/test_options.py::test_prefixes",
        'result = runner.invoke(cli, ["++foo", "--bar"])',
        "runner",
        ("src/click/core.py", "rv = self.invoke(ctx)", "edit = {}; "),
        "python3 -m venv --without-pip ~/venv && pip --python ~/venv install -q -e . pytest debugpy",
        "pytest -q tests/test_options.py::test_prefixes",
        "command -v pytest",
        {"args": ["-q", "tests/test_options.py::test_prefixes"]},
    ),
    Package(
        "typescript",
        "zod 3.25.76",
        _zod,
        "src/v3/tests/object.test.ts::strip by default",
        "expect(val).toEqual({ points: 2314 });",
        "val",
        ("src/v3/types.ts", "const result = this.safeParse(data, params);", "void {}; "),
        "npm install --silent",
        "node_modules/.bin/vitest run src/v3/tests/object.test.ts -t 'strip by default'",
        "echo /workspace/node_modules/vitest/vitest.mjs",
        {
            "args": ["run", "src/v3/tests/object.test.ts", "-t", "strip by default"],
            "autoAttachChildProcesses": True,
        },
    ),
    Package(
        "go",
        "cobra 1.9.1",
        partial(_from, published.from_go, "github.com/spf13/cobra@v1.9.1"),
        "command_test.go::TestSingleCommand",
        'got := strings.Join(rootCmdArgs, " ")',
        "rootCmd",
        ("command.go", "c.args = a", "_ = {}; "),
        "go mod download",
        "go test -count=1 -run '^TestSingleCommand$' .",
        "echo /workspace",
        {"mode": "test", "args": ["-test.run", "^TestSingleCommand$"]},
    ),
    Package(
        "java",
        "commons-cli 1.9.0",
        _commons_cli,
        "src/test/java/org/apache/commons/cli/OptionTest.java::testClear",
        "option.clearValues();",
        "option",
        ("src/main/java/org/apache/commons/cli/Option.java", "values.clear();", "int edit = {}; "),
        _MAVEN,
        f"{_MAVEN} --offline",
        "echo debugbroker.testing.RunTests",
        {"args": ["testClear", "org.apache.commons.cli.OptionTest"]},
    ),
    Package(
        "rust",
        "semver 1.0.26",
        partial(_from, published.from_crates, "semver@1.0.26"),
        "tests/test_version.rs::test_parse",
        'let err = version_err("1");',
        "err",
        ("src/lib.rs", "Version::from_str(text)", "let _edit = {}; "),
        "cargo fetch",
        "cargo test --offline --test test_version -- --exact test_parse",
        "cargo test --offline --test test_version --no-run 2>&1 | grep -o 'target/[^)]*' | xargs realpath",
        {"args": ["--exact", "test_parse"]},
    ),
    Package(
        "cpp",
        "ninja 1.12.1",
        partial(_from, published.from_debian, "ninja-build_1.12.1.orig.tar.gz"),
        "src/edit_distance_test.cc::EditDistanceTest.TestMaxDistance",
        "EXPECT_EQ(max_distance + 1,",
        "max_distance",
        ("src/edit_distance.cc", "int m = s1.len_;", "(void){}; "),
        "cmake -B build -DCMAKE_BUILD_TYPE=Debug",
        "cmake --build build -j2 --target ninja_test && "
        "build/ninja_test --gtest_filter=EditDistanceTest.TestMaxDistance",
        "echo /workspace/build/ninja_test",
        {"args": ["--gtest_filter=EditDistanceTest.TestMaxDistance"]},
    ),
)
