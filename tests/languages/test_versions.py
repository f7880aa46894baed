"""A project runs on the version of its language that it asks for, fetched from conda-forge."""

import json

import pytest

from tests.languages.native import restart, stops_at
from tests.support.agent import headline

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("file", "text", "version"),
    [
        (".python-version", "3.9\r\n", "3.9"),
        (
            "pyproject.toml",
            '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.14"\ndependencies = ["six"]',
            "3.14",
        ),
    ],
)
def test_python(agent, project, file, text, version):
    project.write(text, file)
    source = """
        import ssl, sys
        def test_it():
            version = "%d.%d" % sys.version_info[:2]
            assert version  # @known
    """
    project.write(source, "test_it.py")
    reply = agent.start(None, "known", test="test_it.py::test_it")
    assert stops_at(reply, project, "known") and f"version = '{version}'" in reply
    assert f"note: this runs with Python {version}." in reply and f"since {file} asks for" in reply
    assert stops_at(restart(agent), project, "known")


@pytest.mark.parametrize(
    ("file", "text", "major"),
    [(".nvmrc", "v18\n", 18), ("package.json", json.dumps({"engines": {"node": ">=25"}}), 26)],
)
def test_node(agent, project, file, text, major):
    project.write(text, file)
    source = """
        const { test } = require('node:test');
        test('other', () => {});
        test('knows', () => {
          const major = parseInt(process.versions.node);
          console.log(major); // @known
        });
    """
    project.write(source, "it.test.js")
    reply = agent.start(None, "known", test="it.test.js::knows")
    assert stops_at(reply, project, "known") and f"major = {major}" in reply
    reply = agent.call("resume", wait_seconds=50)
    assert headline(reply) == "exited with code 0" and "other" not in reply


@pytest.mark.parametrize("version", [8, 25])
def test_java(agent, project, version):
    project.write(f"java temurin-{version}", ".tool-versions")
    source = """
        public class VersionTest {
            @org.junit.Test
            public void knows() {
                String version = System.getProperty("java.specification.version");
                java.util.List<String> names = new java.util.ArrayList<>(java.util.Arrays.asList("é", "b"));
                System.out.println(version); // @known
                org.junit.Assert.assertEquals(3, names.size()); // @fails
            }
        }
    """
    project.write(source, "VersionTest.java")
    reply = agent.start(None, "known", test="VersionTest.java::knows")
    assert stops_at(reply, project, "known") and f'{version}"' in agent.value("version")
    assert agent.value("version.length() > 0") == "true" and '["é", "b"]' in reply
    loop = "int count = 0; for (String name : names) count += name.length(); count"
    assert agent.value(loop) == "2"
    answer = agent.attempt("evaluate", expressions=["names.stream().filter(name -> true).count()"])[0]
    assert answer.endswith("= 2") if version > 8 else "only on Java 17 or later. Write a `for` loop" in answer
    reply = agent.call("resume", wait_seconds=50)
    assert stops_at(reply, project, "fails") and "expected:<3> but was:<2>" in reply
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 1"


def test_go(agent, project):
    project.write('[tools]\ngo = "1.25"', "mise.toml")
    project.write("module example.com/a\n\ngo 1.24\n", "go.mod")
    source = """
        package main
        import "runtime"
        func main() {
            version := runtime.Version()
            println(version) // @known
        }
    """
    project.write(source, "main.go")
    reply = agent.start(None, "known", program="main.go")
    assert stops_at(reply, project, "known") and 'version = "go1.25' in reply


def test_rust(agent, project):
    project.write('[toolchain]\nchannel = "1.82"', "rust-toolchain.toml")
    project.write('[package]\nname = "a"\nversion = "1.0.0"\nedition = "2021"', "Cargo.toml")
    project.write(
        'fn main() {\n    let names = vec!["a"];\n    println!("{names:?}"); // @known\n}', "src/main.rs"
    )
    reply = agent.start(None, "known", program="src/main.rs")
    assert stops_at(reply, project, "known") and '"a"' in reply and "this runs with Rust 1.82" in reply


def test_ruby(agent, project):
    project.write("ruby-3.4\n", ".ruby-version")
    project.write("version = RUBY_VERSION\nputs version # @known", "main.rb")
    reply = agent.start(None, "known", program="main.rb")
    assert stops_at(reply, project, "known") and 'version = "3.4.' in reply


def test_a_version_that_does_not_exist_is_said_to_be_missing(agent, project):
    project.write("3.99", ".python-version")
    reply = agent.start("print('ran')")
    assert reply.endswith("ran") and "asks for 3.99, but this runs without that Python" in reply
