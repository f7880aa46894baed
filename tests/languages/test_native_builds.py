"""C and C++ projects as they come: their build systems, their test frameworks, and any command."""

import pytest

from tests.languages.native import in_image, restart, stops_at
from tests.support.agent import headline
from tests.support.archives import unpack

ADD = "int add(int a, int b) {\n    return a + b; // @add\n}"
CHECK = """
    #include <stdio.h>
    #include <stdlib.h>
    int add(int a, int b);
    int main(void) {
        int has_data = fopen("data.txt", "r") != NULL;
        const char *mode = getenv("MODE");
        return add(1, 2) != 3; // @check
    }
"""
CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(sums C)
    option(SUMS_BUILD_TESTS "" OFF)
    add_library(sums SHARED add.c)
    if(SUMS_BUILD_TESTS)
      enable_testing()
      add_executable(check tests/check.c)
      target_link_libraries(check sums)
      add_test(NAME adds COMMAND check WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/tests/inputs)
      set_tests_properties(adds PROPERTIES ENVIRONMENT MODE=strict)
    endif()
"""
MESON = """
    project('sums', 'c')
    sums = library('sums', 'add.c')
    if get_option('tests')
      check = executable('check', 'tests/check.c', link_with: sums)
      test('adds', check, workdir: meson.project_source_root() / 'tests/inputs', env: ['MODE=strict'])
    endif
"""
BUILDS = {
    "cmake": {"CMakeLists.txt": CMAKE},
    "meson": {"meson.build": MESON, "meson_options.txt": "option('tests', type: 'boolean', value: false)"},
    "autotools": {
        "configure.ac": "AC_INIT([sums], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT\n"
        "AC_CONFIG_FILES([Makefile tests/Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "SUBDIRS = . tests\nlib_LTLIBRARIES = libsums.la\nlibsums_la_SOURCES = add.c\n",
        "tests/Makefile.am": "check_PROGRAMS = check-sums\ncheck_sums_SOURCES = check.c\n"
        "LDADD = ../libsums.la\nTESTS = check-sums\n",
        "tests/data.txt": "",
    },
    "make": {"Makefile": "test:\n\t$(CC) -O2 -o check add.c tests/check.c\n\tsh -c './check; true'\n"},
}


def write_sums(project, build):
    for name, text in {
        "add.c": ADD,
        "tests/check.c": CHECK,
        "tests/inputs/data.txt": "",
        **BUILDS[build],
    }.items():
        project.write(text, name)


@pytest.mark.parametrize("build", ["cmake", "meson", "autotools"])
def test_a_test_is_built_though_tests_are_off_and_runs_where_its_build_says(agent, project, build):
    write_sums(project, build)
    reply = agent.start(None, "check", "add", test="tests/check.c")
    assert stops_at(reply, project, "check") and "has_data = 1" in reply
    assert build == "autotools" or 'mode = "strict"' in reply
    assert stops_at(agent.call("resume"), project, "add")
    project.write(ADD.replace("+", "-"), "add.c")
    assert stops_at(restart(agent), project, "check")
    assert agent.value("add(5, 1)") == "4"


@pytest.mark.parametrize(
    ("build", "command"),
    [
        ("cmake", "ctest --test-dir build -R adds"),
        ("meson", "meson test -C build"),
        ("autotools", "make check"),
        ("make", "make test"),
    ],
)
def test_a_command_that_builds_and_runs_the_tests_is_debugged(agent, project, build, command):
    write_sums(project, build)
    reply = agent.start(None, "add", command=command.split())
    assert stops_at(reply, project, "add") and "b = 2" in reply
    assert headline(agent.settled(agent.call("resume", wait_seconds=50))) == "exited with code 0"


def test_a_file_that_the_build_does_not_know_is_said_to_be_compiled_alone(agent, project):
    write_sums(project, "cmake")
    project.write("int main(void) {\n    return 0; // @end\n}", "scratch.c")
    reply = agent.start(None, "end", program="scratch.c")
    assert "note: CMakeLists.txt builds no program from scratch.c, so it was compiled by itself" in reply
    project.write("int gone(void);\nint main(void) { return gone(); }", "scratch.c")
    assert "builds no program from scratch.c, and it does not compile by itself" in headline(restart(agent))


@pytest.mark.smoke
def test_forks_and_programs_started_through_a_shell_are_debugged(agent, project):
    source = r"""
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int count, char **words) {
            char line[4096];
            int status;
            if (count > 1)
                return 5; // @started
            if (!fork())
                _exit(4); // @forked
            wait(&status);
            snprintf(line, sizeof line, "true; %s again", words[0]);
            int second = system(line);
            printf("%d %d %d\n", WEXITSTATUS(status), WEXITSTATUS(second), wait(NULL));
        }
    """
    project.write(source, "main.c")
    assert stops_at(agent.start(None, "forked", "started", program="main.c"), project, "forked")
    reply = agent.call("resume", wait_seconds=50)
    assert stops_at(reply, project, "started") and "count = 2" in reply
    assert agent.call("resume", wait_seconds=50).endswith("4 5 -1")


def test_a_breakpoint_is_not_known_to_be_missed_if_a_child_had_no_debugger(agent, project):
    source = """
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int count, char **words) {
            int ends[2], ready[2];
            char byte = 0;
            pipe(ends), pipe(ready);
            for (int number = 0; number < 9; number++)
                if (!fork()) {
                    close(ends[1]);
                    write(ready[1], &byte, 1);
                    _exit(read(ends[0], &byte, 1));
                }
            for (int number = 0; number < 9; number++) read(ready[0], &byte, 1);
            close(ends[1]);
            while (wait(0) > 0);
            if (count > 1)
                return 1; // @never
        }
    """
    project.write(source, "main.c")
    reply = agent.start(None, "never", program="main.c")
    assert headline(reply) == "exited with code 0"
    assert "not known whether it ran: only 8 children are debugged at once" in reply


FRAMEWORKS = {
    "catch2": "#include <catch2/catch_test_macros.hpp>",
    "doctest": "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>",
}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_one_case_is_run_by_its_name_and_pauses_where_it_fails(agent, project, framework):
    source = """
int twice(int n) {
    return n + n; // @twice
}
TEST_CASE("first") { CHECK(twice(1) == 2); }
TEST_CASE("adds, and [then] fails") {
    int result = twice(4);
    CHECK(result == 9); // @fails
}
"""
    project.write(FRAMEWORKS[framework] + source, "sums_test.cpp")
    reply = agent.start(None, "twice", test="sums_test.cpp::adds, and [then] fails")
    assert stops_at(reply, project, "twice") and "n = 4" in reply
    reply = agent.call("resume", wait_seconds=50)
    assert stops_at(reply, project, "fails") and "(test failed)" in reply and "result = 8" in reply
    assert headline(agent.call("resume", wait_seconds=50)).startswith("exited with code")
    assert "It has: adds, and [then] fails, first." in agent.fails_to_start(test="sums_test.cpp::third")
    reply = agent.start(test="sums_test.cpp", exceptions="none")
    assert headline(reply).startswith("exited with code") and "8 == 9" in reply


@pytest.mark.slow
def test_one_unity_case_is_run_by_its_name(agent, broker, project):
    # Debian has Unity only within the source of cJSON.
    script = """
        apt-get update >&2
        mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: trixie' | head -n 1)
        echo "deb-src $mirror trixie main" >/etc/apt/sources.list.d/source.list
        (apt-get update && apt-get source --download-only cjson && tar xf cjson_*.orig.tar.*) >&2
        tar c -C */tests/unity src examples
    """
    unpack(in_image(broker, "c", project, script, online=True), project.root)
    source = """
        #include "src/unity.h"
        void setUp(void) {}
        void tearDown(void) {}
        static int twice(int n) {
            return n + n; // @twice
        }
        static void test_first(void) { TEST_ASSERT_EQUAL(2, twice(1)); }
        static void test_second(void) {
            int result = twice(4);
            TEST_ASSERT_EQUAL(9, result); // @fails
        }
        static void test_third(void) { TEST_ASSERT_EQUAL(6, twice(3)); }
        int main(void) {
            UNITY_BEGIN();
            RUN_TEST(test_first);
            RUN_TEST(test_second);
            RUN_TEST(test_third);
            return UNITY_END();
        }
    """
    project.write(source, "test_sums.c")
    project.write("test_sums: test_sums.c\n\t$(CC) -o $@ $< src/unity.c\n", "Makefile")
    reply = agent.start(None, "twice", test="test_sums.c::test_second")
    assert stops_at(reply, project, "twice") and "n = 4" in reply
    reply = agent.call("resume", wait_seconds=50)
    assert stops_at(reply, project, "fails") and "Expected 9 Was 8" in reply
    assert "1 Tests 1 Failures" in agent.call("resume", wait_seconds=50)
    assert "There is no test test_fourth" in agent.fails_to_start(test="test_sums.c::test_fourth")


def test_a_missing_header_leads_the_reply_with_the_line_to_try(agent, project):
    project.write("#include <sqlite3.h>\nint main(void) {}", "main.c")
    reply = agent.fails_to_start(program="main.c")
    assert "main.c:1:10: fatal error: sqlite3.h: No such file" in headline(reply)
    assert 'system_packages = ["libsqlite3-dev"]' in reply


@pytest.mark.parametrize(
    "not_a_program",
    [
        "/*\nint main() { return add(1, 1); }\n*/",
        "#ifdef SELF_TEST\nint main() { return add(1, 1); }\n#endif",
        'const char *shader = R"(\nvoid main() {}\n)";',
    ],
    ids=["comment", "ifdef", "string"],
)
def test_a_headers_source_is_linked_unless_it_really_has_a_main(agent, project, not_a_program):
    project.write("int add(int a, int b);", "add.h")
    project.write(f"{ADD}\n{not_a_program}", "add.cpp")
    for name, source in {"tool": "int main() {}", "broken": "int main() { not yet }"}.items():
        project.write("", f"{name}.h")
        project.write(source, f"{name}.cpp")
    includes = "".join(f'#include "{name}.h"\n' for name in ("add", "tool", "broken"))
    project.write(includes + "int main() { return add(1, 2); }", "main.cpp")
    reply = agent.start(None, "add", program="main.cpp")
    assert project.place("add") in headline(reply)
    assert "not yet" not in reply


@pytest.mark.parametrize(
    ("header", "test", "main"),
    [
        ("gtest/gtest.h", "TEST(Sums, Add)", "testing::InitGoogleTest(&n, words); return RUN_ALL_TESTS();"),
        ("catch2/catch_all.hpp", 'TEST_CASE("adds")', "return Catch::Session().run(n, words);"),
    ],
    ids=["googletest", "catch2"],
)
def test_a_lone_test_file_gets_a_main_only_if_it_has_none(agent, project, header, test, main):
    source = (
        f"#include <{header}>\nint base = 1;\n{test} {{\n    int sum = base + 2;\n    sum++; // @sum\n}}\n"
    )
    own = f"int main(int n, char **words) {{ base = 40; {main} }}"
    project.write(f"{source}/*\n{own}\n*/", "sums_test.cpp")
    assert "sum = 3" in agent.start(None, "sum", test="sums_test.cpp")
    project.write(source + own, "sums_test.cpp")
    assert "sum = 42" in restart(agent)
