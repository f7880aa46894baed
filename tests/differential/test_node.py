"""JavaScript and TypeScript, under each runner. The witness is Istanbul's count of statements."""

import json
import re
import subprocess
from dataclasses import dataclass, field, replace
from functools import partial

import pytest

from tests.differential.check import check
from tests.differential.node_witness import read_coverage
from tests.differential.recorded import check_recording
from tests.differential.subjects import Plain, Subject
from tests.support import npm
from tests.support.published import from_npm

pytestmark = pytest.mark.slow


@dataclass(frozen=True)
class Package:
    name: str
    # What its tests need. These replace its own lists, which are long and not pinned.
    needs: str
    command: str
    # The same tests, leaving coverage/coverage-final.json.
    witness: str
    # Its runner's settings, where the tarball has none.
    settings: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    # What only the witness needs.
    tools: str = ""
    exit_code: int = 0


def _under_nyc(name, needs, command):
    return Package(name, needs, command, f"nyc --reporter=json {command}", tools="nyc@17.1.0")


_ROUTER_TESTS = (
    "constraint.host",
    "errors",
    "constraints",
    "optional-params",
    "pretty-print",
    "regex",
    "server",
)
_ZOD_TESTS = " ".join(f"src/v3/tests/{name}.test.ts" for name in ("transformer", "async-parsing"))
_CSS_TESTS = "/font.js /boxShadow.js /flex.js /transform.js"
_TYPESCRIPT = {"sourceMap": False, "target": "es2018", "isolatedModules": True, "esModuleInterop": True}
_JEST_COVERAGE = "--coverage --coverageReporters=json"
PACKAGES = {
    "node:test": _under_nyc(
        "find-my-way@9.3.0",
        "fast-deep-equal@3.1.3 fast-querystring@1.1.2 safe-regex2@5.0.0",
        "node --test --test-isolation=none --test-reporter=spec "
        + " ".join(f"test/{name}.test.js" for name in _ROUTER_TESTS),
    ),
    "mocha": _under_nyc(
        "hpack.js@2.1.6",
        "mocha@11.7.1 inherits@2.0.4 obuf@1.1.2 readable-stream@2.3.8 wbuf@1.7.3",
        "mocha --reporter=tap test",
    ),
    "babel-jest": Package(
        "css-to-react-native@3.2.0",
        "jest@29.7.0 @babel/core@7.28.5 @babel/preset-env@7.28.5 "
        "camelize@1.0.1 css-color-keywords@1.0.0 postcss-value-parser@4.2.0",
        f"jest --runInBand {_CSS_TESTS}",
        f"jest --runInBand {_CSS_TESTS} {_JEST_COVERAGE}",
        {"jest": {"roots": ["src"]}, "babel": {"presets": ["@babel/preset-env"]}},
    ),
    "ts-jest": Package(
        "apollo-utilities@1.3.4",
        "jest@29.7.0 ts-jest@29.4.5 typescript@5.9.3 graphql@14.7.0 graphql-tag@2.10.4 lodash@4.17.21 "
        "@wry/equality@0.1.11 fast-json-stable-stringify@2.1.0 ts-invariant@0.4.4",
        "jest --runInBand src/__tests__",
        # Coverage too needs the maps that this project turns off.
        f"sed -i s/false/true/ tsconfig.json; jest --runInBand src/__tests__ {_JEST_COVERAGE}",
        files={
            "jest.config.js": "exports.transform = { '[.]ts$': ['ts-jest', { diagnostics: false }] };",
            "tsconfig.json": json.dumps({"compilerOptions": _TYPESCRIPT}),
        },
    ),
    "vitest": Package(
        "zod@3.25.76",
        "vitest@3.2.4",
        f"vitest run --no-file-parallelism {_ZOD_TESTS}",
        f"vitest run {_ZOD_TESTS} --coverage --coverage.provider=istanbul --coverage.reporter=json "
        "--coverage.all=false",
        files={
            "vitest.config.mjs": "export default { resolve: { alias: { 'zod/v3': '/src/v3/index.ts' } } };"
        },
        tools="@vitest/coverage-istanbul@3.2.4",
    ),
}


def _whole(package, some_tests):
    return replace(
        package,
        command=package.command.replace(some_tests, ""),
        witness=package.witness.replace(some_tests, ""),
    )


# Recording is quick enough for whole suites, which breakpoints on every line are not.
RECORDED = PACKAGES | {
    "babel-jest": _whole(PACKAGES["babel-jest"], _CSS_TESTS),
    # One of its tests assigns to a constant, and fails. A plain run needs maps to say where.
    "ts-jest": replace(
        _whole(PACKAGES["ts-jest"], "src/__tests__"),
        files=PACKAGES["ts-jest"].files
        | {"tsconfig.json": json.dumps({"compilerOptions": _TYPESCRIPT | {"sourceMap": True}})},
        exit_code=1,
    ),
    "ts-jest-chai": replace(
        _whole(PACKAGES["ts-jest"], "src/__tests__"),
        name="graphql-tag@2.12.6",
        needs="jest@29.7.0 ts-jest@29.4.5 typescript@5.9.3 graphql@15.8.0 chai@4.5.0 tslib@2.8.1 "
        "source-map-support@0.5.21",
        files=PACKAGES["ts-jest"].files
        | {
            "jest.config.js": PACKAGES["ts-jest"].files["jest.config.js"]
            + "exports.testRegex = 'src/tests.ts'; exports.collectCoverageFrom = ['src/index.ts'];"
            # Its loader would take a second copy of the package, from the published bundle.
            + "exports.moduleNameMapper = { 'graphql-tag.umd.js': '<rootDir>/src/index.ts' };"
        },
    ),
}


def fetch(package, folder):
    from_npm(package.name, package.needs, package.settings, folder)
    for name, text in package.files.items():
        (folder / name).write_text(text)


def observe(package, folder, *, sums):
    """On the host, with the Node that the image has."""
    tools = npm.install(*f"{package.needs} {package.tools}".split())
    (folder / "node_modules").symlink_to(tools.bin.parent)
    env = {"PATH": tools.path, "NO_COLOR": "1", "HOME": str(folder.parent), "TMPDIR": str(folder.parent)}
    shell = partial(
        subprocess.run,
        shell=True,
        cwd=folder,
        env=env,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    plain, witness = shell(package.command), shell(package.witness)
    assert plain.returncode == witness.returncode == package.exit_code, plain.stdout + witness.stdout
    counts, ran = read_coverage(folder, sums=sums)
    return Plain(plain.returncode, plain.stdout.replace(str(folder), "/workspace"), counts, ran)


def essence(output):
    """Jest orders its files by how long they took before, and Vitest names a test only if it was slow."""
    times = r" ?\(?[\d.]+ ?m?s\)?$|^ *(Time:|Start at|Duration|. duration_ms).*|(?<=\(node:)\d+"
    lines = (re.sub(times, "", line) for line in output.splitlines() if not line.startswith("   ✓"))
    return sorted(line for line in lines if line.strip())


def _subject(package, *, sums=False):
    launch = {"command": package.command.split()}
    name = f"{package.name}-recorded" if sums else package.name
    return Subject(name, partial(fetch, package), launch, partial(observe, package, sums=sums), essence)


@pytest.mark.parametrize("runner", PACKAGES)
def test_node(agent, tmp_path, runner):
    check(agent, _subject(PACKAGES[runner]), tmp_path)


@pytest.mark.parametrize("runner", RECORDED)
def test_node_recorded(agent, broker, tmp_path, runner):
    check_recording(agent, broker, _subject(RECORDED[runner], sums=True), tmp_path)
