"""The ways in which Node code is compiled and tested. The same ES module source runs under each."""

import json
import textwrap
from dataclasses import dataclass, field

from tests.support.agent import headline

_NODE_TEST = "import { test } from 'node:test';"
_VITEST = "import { test } from 'vitest';"
_BABEL = {"@babel/core": "7.28.5", "@babel/preset-env": "7.28.5"}
_TYPESCRIPT = {"typescript": "5.9.3"}
# With no maps, and with `async` compiled into generators.
_OPTIONS = {"sourceMap": False, "target": "es2016", "module": "commonjs", "esModuleInterop": True}


@dataclass(frozen=True)
class Runner:
    extension: str
    package: dict = field(default_factory=dict)
    imports: str = ""
    files: dict = field(default_factory=dict)
    # How an import names a file of the project.
    suffix: str = ""
    # A test with a time limit of its own, in milliseconds.
    limited: str = "test('limited', {body}, {limit});"
    # If set, the test file is run as a program.
    entry: str = "test"


def _babel_jest(version):
    presets = [["@babel/preset-env", {"targets": {"node": "current"}}]]
    return Runner("js", {"devDependencies": {"jest": version, **_BABEL}, "babel": {"presets": presets}})


_WITH_OPTIONS = "test('limited', {{ timeout: {limit} }}, {body});"
RUNNERS = {
    "node:test": Runner("mjs", imports=_NODE_TEST, suffix=".mjs", limited=_WITH_OPTIONS),
    "tsx": Runner("ts", imports=_NODE_TEST, limited=_WITH_OPTIONS),
    "tsc": Runner(
        "ts",
        {"devDependencies": _TYPESCRIPT},
        _NODE_TEST,
        {"tsconfig.json": {"compilerOptions": _OPTIONS | {"outDir": "dist", "noCheck": True}}},
        limited=_WITH_OPTIONS,
        entry="program",
    ),
    "jest 29": _babel_jest("29.7.0"),
    "jest 30": _babel_jest("30.2.0"),
    "ts-jest": Runner(
        "ts",
        {
            "devDependencies": {"jest": "29.7.0", "ts-jest": "29.4.5", **_TYPESCRIPT},
            "jest": {"transform": {"\\.ts$": ["ts-jest", {"diagnostics": False}]}},
        },
        files={"tsconfig.json": {"compilerOptions": _OPTIONS | {"isolatedModules": True}}},
    ),
    "vitest 3": Runner("ts", {"type": "module", "devDependencies": {"vitest": "3.2.4"}}, _VITEST),
    "vitest 4": Runner("js", {"type": "module", "devDependencies": {"vitest": "4.0.16"}}, _VITEST),
    "mocha": Runner(
        "ts",
        {"devDependencies": {"mocha": "11.7.1", "ts-node": "10.9.2", **_TYPESCRIPT}},
        "const test = it;",
        {"tsconfig.json": {"compilerOptions": _OPTIONS, "ts-node": {"transpileOnly": True}}},
        limited="test('limited', {body}).timeout({limit});",
        entry="command",
    ),
}


class Suite:
    """A project under one runner. In its sources, `.EXT` ends an import and `PRELUDE` is the runner's own."""

    def __init__(self, agent, runner):
        self.agent, self.runner, self.project = agent, runner, agent.project
        for name, content in {"package.json": runner.package, **runner.files}.items():
            self.project.write(json.dumps(content), name)

    def write(self, source, name="main.test"):
        source = textwrap.dedent(source).replace("PRELUDE", self.runner.imports)
        self.project.write(source.replace(".EXT", self.runner.suffix), f"{name}.{self.runner.extension}")

    def start(self, *breakpoints, **arguments):
        self.agent.stop_all()
        file = f"main.test.{self.runner.extension}"
        entry = ["mocha", "--require", "ts-node/register", file] if self.runner.entry == "command" else file
        points = [self.project.at(point) if isinstance(point, str) else point for point in breakpoints]
        return self.agent.start(breakpoints=points, **{self.runner.entry: entry}, **arguments)

    def resume(self, action="continue"):
        return self.agent.settled(self.agent.call("resume", action=action, wait_seconds=50))

    def is_at(self, reply, marker):
        assert headline(reply).startswith(f"paused at {self.project.place(marker)} "), reply
        return True


def shows(reply, *lines):
    """Each is a whole line of the reply, but for its indentation and a note of the value before."""
    found = {line.strip().partition("  (was ")[0] for line in reply.splitlines()}
    assert set(lines) <= found, reply
    return True
