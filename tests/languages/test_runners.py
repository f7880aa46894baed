"""`test` runs one test under each of the less usual runners and layouts."""

import json

import pytest

from tests.languages.native import stops_at
from tests.support.agent import headline

pytestmark = pytest.mark.slow

TWICE = "exports.twice = function (n) {\n  return n + n; // @twice\n};"


def runs_only_the_second(agent, test):
    """Each project's first test doubles 1, and its second 4."""
    reply = agent.start(None, "twice", test=test)
    assert stops_at(reply, agent.project, "twice") and "n = 4" in reply
    ended = agent.settled(agent.call("resume", wait_seconds=50))
    assert headline(ended) == "exited with code 0", ended
    return reply + ended


@pytest.mark.parametrize("script", ["manage.py", "runtests.py", None])
def test_django(agent, project, script):
    project.write("django", "requirements.txt")
    settings = "SECRET_KEY = 'x'\nINSTALLED_APPS = ['django.contrib.contenttypes']\n"
    project.write(
        settings + "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}", "tests/settings.py"
    )
    project.write("", "tests/__init__.py")
    source = """
        from django.contrib.contenttypes.models import ContentType
        from django.test import TestCase
        def twice(n):
            return n + n  # @twice
        class Sums(TestCase):
            def test_first(self):
                twice(1)
            def test_second(self):
                twice(3 + ContentType.objects.count())
    """
    project.write(source, "tests/test_sums.py")
    arguments = "sys.argv" if script == "manage.py" else "[sys.argv[0], 'test', *sys.argv[1:]]"
    lines = "import os, sys\nfrom django.core.management import execute_from_command_line\n"
    lines += (
        f"os.environ['DJANGO_SETTINGS_MODULE'] = 'tests.settings'\nexecute_from_command_line({arguments})"
    )
    project.write(lines, script or "notes.txt")
    assert "Ran 1 test" in runs_only_the_second(agent, "tests/test_sums.py::Sums::test_second")


@pytest.mark.parametrize(
    ("runner", "version", "prelude", "body"),
    [
        ("ava", "6.4.1", "const test = require('ava');", "(t) => t.truthy(twice(N))"),
        ("tap", "21.1.0", "const { test } = require('tap');", "async (t) => t.ok(twice(N))"),
        ("jasmine", "5.9.0", "const test = it;", "() => expect(twice(N)).toBeTruthy()"),
        ("jest", "23.6.0", "", "() => expect(twice(N)).toBeTruthy()"),
        ("jest", "29.7.0", "", "() => expect(twice(N)).toBeTruthy()"),
    ],
)
def test_node(agent, project, runner, version, prelude, body):
    project.write(
        json.dumps({"devDependencies": {runner: version}, "scripts": {"test": runner}}), "package.json"
    )
    project.write(TWICE, "twice.js")
    tests = "".join(
        f"test('{name}', {body.replace('N', n)});\n" for name, n in (("left out", "1"), ("second", "4"))
    )
    project.write(f"{prelude}\nconst {{ twice }} = require('../twice');\n{tests}", "test/sums.test.js")
    assert "left out" not in runs_only_the_second(agent, "test/sums.test.js::second")


def test_a_monorepos_root_configures_vitest_and_other_members_are_not_installed(agent, project):
    root = {"type": "module", "packageManager": "pnpm@10.18.0", "devDependencies": {"vitest": "3.2.4"}}
    project.write(json.dumps(root), "package.json")
    project.write("packages: ['packages/*']", "pnpm-workspace.yaml")
    project.write("export default { test: { projects: ['packages/*'] } };", "vitest.config.js")
    project.write('{"name": "sums", "type": "module"}', "packages/sums/package.json")
    project.write('{"name": "site", "dependencies": {"left-pad": "1.3.0"}}', "packages/site/package.json")
    source = """
        import fs from 'node:fs';
        import { expect, test } from 'vitest';
        function twice(n) {
          return n + n; // @twice
        }
        test('first', () => twice(1));
        test('second', () => {
          twice(4);
          expect(fs.existsSync('vitest.config.js')).toBe(true);
          expect(fs.existsSync('packages/site/node_modules/left-pad')).toBe(false);
        });
    """
    project.write(source, "packages/sums/sums.test.js")
    runs_only_the_second(agent, "packages/sums/sums.test.js::second")


def test_a_go_suites_method(agent, project):
    project.write(
        "module example.com/sums\n\ngo 1.24\n\nrequire github.com/stretchr/testify v1.10.0\n", "go.mod"
    )
    source = """
        package sums
        import (
            "testing"
            "github.com/stretchr/testify/suite"
        )
        func twice(n int) int {
            return n + n // @twice
        }
        type Sums struct{ suite.Suite }
        func (s *Sums) TestFirst()  { twice(1) }
        func (s *Sums) TestSecond() { twice(4) }
        func TestAlone(t *testing.T) { twice(1) }
        func TestSums(t *testing.T) { suite.Run(t, new(Sums)) }
    """
    project.write(source, "sums_test.go")
    runs_only_the_second(agent, "sums_test.go::TestSecond")


@pytest.mark.parametrize("gate", ['#![cfg(feature = "extra")]', ""], ids=["named", "implied"])
def test_cargo_features_that_a_test_needs(agent, project, gate):
    project.write(
        '[package]\nname = "sums"\nversion = "1.0.0"\nedition = "2021"\n[features]\nextra = []\nbroken = []',
        "Cargo.toml",
    )
    source = """
        #[cfg(feature = "broken")]
        compile_error!("not every feature can be on");
        #[cfg(feature = "extra")]
        pub fn twice(n: i32) -> i32 {
            n + n // @twice
        }
    """
    project.write(source, "src/lib.rs")
    tests = "#[test]\nfn first() { sums::twice(1); }\n#[test]\nfn second() { sums::twice(4); }"
    project.write(f"{gate}\n{tests}", "tests/sums.rs")
    assert "the features that the test needs: extra" in runs_only_the_second(agent, "tests/sums.rs::second")


JAVA_TEST = """
    public class SumsTest {
        static int twice(int n) {
            return n + n; // @twice
        }
        @MARK public void first() { twice(1); }
        @MARK public void second() { twice(4); }
    }
"""


def test_testng(agent, project):
    coordinates = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
    testng = coordinates("org.testng", "testng", "7.10.2")
    needs = f"<dependencies><dependency>{testng}</dependency></dependencies>"
    project.write(
        f"<project><modelVersion>4.0.0</modelVersion>{coordinates('made.up', 'sums', 1)}{needs}</project>",
        "pom.xml",
    )
    project.write(JAVA_TEST.replace("MARK", "org.testng.annotations.Test"), "src/test/java/SumsTest.java")
    assert "1 passed" in runs_only_the_second(agent, "src/test/java/SumsTest.java::second")


def test_gradle_without_a_wrapper(agent, project):
    script = "plugins { id 'java' }\nrepositories { mavenCentral() }\n"
    script += "dependencies { testImplementation 'junit:junit:4.13.2' }"
    project.write(script, "build.gradle")
    project.write(JAVA_TEST.replace("MARK", "org.junit.Test"), "src/test/java/SumsTest.java")
    assert "since the project has no Gradle wrapper" in runs_only_the_second(
        agent, "src/test/java/SumsTest.java::second"
    )


def test_python_gets_an_optional_dependency_that_the_test_imports(agent, project):
    project.write(
        'project = { name = "a", version = "1" }\ndependency-groups = { test = ["pytest"], more = ["six"] }',
        "pyproject.toml",
    )
    source = """
        import pytest
        def twice(n):
            return n + n  # @twice
        def test_second():
            pytest.importorskip("six")
            twice(4)
    """
    project.write(source, "test_sums.py")
    runs_only_the_second(agent, "test_sums.py::test_second")


def test_old_pins_get_an_older_python(agent, project):
    project.write("psycopg2-binary==2.9.9", "requirements.txt")
    reply = agent.start("import psycopg2\nprint('ran')")
    assert reply.endswith("ran") and "since a dependency cannot be installed on 3.13" in reply


def test_a_list_of_skipped_tests_does_not_bury_the_failure(agent, project):
    project.write('{"devDependencies": {"jest": "29.7.0"}}', "package.json")
    source = """
        test('the one that fails', () => expect(1).toBe(2));
        for (let number = 0; number < 2000; number++) test(`other ${number}`, () => {});
    """
    project.write(source, "a.test.js")
    reply = agent.start(command=["jest", "-t", "fails"], exceptions="none")
    assert "✕ the one that fails" in reply and "[2000 skipped tests]" in reply and "other 1" not in reply
