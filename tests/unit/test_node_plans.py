"""What is read from a Node project's files, before anything runs."""

import json

import pytest

from broker.languages.base import EntryPoint, LaunchContext, Project
from broker.languages.node import JAVASCRIPT


def context(entry, folder=".", **files):
    texts = {name: json.dumps(content) for name, content in files.items()}
    project = Project(entry, folder, texts, texts.get, False, None, False, None)
    return LaunchContext(project, (), folder, True, "/w", "/h", {}, ())


@pytest.mark.parametrize(("folder", "root"), [("packages/app", "."), ("examples/demo", "examples/demo")])
def test_only_a_member_is_installed_from_the_monorepos_root(folder, root):
    files = {
        "package.json": {"workspaces": ["./packages/*"]},
        f"{folder}/package.json": {"dependencies": {"a": "1"}},
    }
    entry = EntryPoint("program", f"{folder}/main.js")
    assert JAVASCRIPT.install(context(entry, folder, **files).project).folder == root


def test_a_test_keeps_the_scripts_configuration_and_a_load_error_is_no_missing_test():
    described = {"scripts": {"test": "jest --config config/jest.js"}, "devDependencies": {"jest": "30"}}
    start = JAVASCRIPT.plan(context(EntryPoint("test", "a.test.js"), **{"package.json": described}))
    assert start.program.argv[:2] == ("jest", "--config=config/jest.js")
    assert start.failure("Test Suites: 1 failed, 1 total\nTests:       0 total\n") is None


def test_an_editors_configurations_are_adapted():
    adapt = JAVASCRIPT.adapt_configuration
    assert adapt({"program": "${file}", "outFiles": []}) == {"program": "${file}"}
    assert adapt({"runtimeArgs": ["--inspect-brk", "jest.js"]}) == {"command": ["node", "jest.js"]}


@pytest.mark.parametrize(
    ("settings", "is_kept"),
    [
        ({}, True),
        ({"jest": {"transform": {"\\.ts$": "<rootDir>/node_modules/ts-jest"}, "roots": ["./src"]}}, True),
        ({"jest": {"transform": {"\\.txt$": "<rootDir>/text.js"}}}, False),
        ({"babel": {"plugins": ["./plugin.js"]}}, False),
        ({"babel": {"plugins": ["macros"]}}, False),
    ],
)
def test_jests_cache_is_kept_unless_an_edit_could_leave_it_stale(settings, is_kept):
    described = {"devDependencies": {"jest": "30"}, **settings}
    start = JAVASCRIPT.plan(context(EntryPoint("test", "a.test.js"), **{"package.json": described}))
    assert ("--cacheDirectory=/h/.cache/runs/jest" in start.program.argv) == is_kept
    assert not any("--cacheDirectory" in word for word in start.shown)


@pytest.mark.parametrize(
    ("source", "runner"),
    [
        ("// import { test } from 'vitest';\ntest('adds', () => {});", "jest"),
        ("/*\nconst test = require('ava');\n*/", "jest"),
        ("const before = `\nimport { it } from 'node:test';\n`;", "jest"),
        ("const old = \"require('tape')\";\nimport { test } from '@jest/globals';", "jest"),
        ("// Moved from 'ava'.\nimport {\n  test,\n} from \"vitest\";", "vitest"),
        ("const { test } = require('node:test');", "node"),
    ],
)
@pytest.mark.parametrize("path", ["a.test.js", "a.test.ts", "a.test.tsx"])
def test_only_a_real_import_chooses_the_runner(path, source, runner):
    texts = {"package.json": json.dumps({"devDependencies": {"jest": "30"}}), path: source}
    project = Project(EntryPoint("test", path), ".", texts, texts.get, False, None, False, None)
    start = JAVASCRIPT.plan(LaunchContext(project, (), ".", True, "/w", "/h", {}, ()))
    assert start.program.argv[0] == runner
