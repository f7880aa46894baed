"""Which Go files and tests are chosen, before anything runs."""

import pytest

from broker.errors import InvalidRequest
from broker.languages.base import EntryPoint, LaunchContext, Project
from broker.languages.go.sources import job_for_path

MODULE = {"go.mod": "module example.com/shop\n"}
MAIN = "package main\n\nfunc main() {}\n"
TEMPLATE = "const template = `\npackage main\n\nfunc main() {}\n`\n"
TESTS = """package shop

/*
func TestCommentedOut(t *testing.T) {}
*/
const generated = `
func TestInAString(t *testing.T) {}
`

func TestMain(m *testing.M) {}
func (s *Suite) TestMethod() {}
func (s *Suite) Generic[R any](buf []byte) R { var r R; return r }
func Testimony() { _ = '`' }
  func TestIndented(t *testing.T) {}
func TestOne(t *testing.T) {}; func ExampleTwo() {}
"""


def job(kind, path, texts):
    project = Project(EntryPoint(kind, path), ".", texts, texts.get, False, None, False, None)
    return job_for_path(LaunchContext(project, (), ".", True, "/w", "/h", {}, ()))


@pytest.mark.parametrize("not_a_program", [TEMPLATE, "/*\nfunc main() {}\n*/\n"])
@pytest.mark.parametrize(("module", "targets"), [(MODULE, (".",)), ({}, ("./main.go", "./generate.go"))])
def test_a_main_in_a_string_or_a_comment_leaves_its_file_in_the_program(not_a_program, module, targets):
    files = {**module, "main.go": MAIN, "generate.go": f"package main\n{not_a_program}"}
    assert job("program", "main.go", files).targets == targets


def test_a_library_that_generates_programs_is_not_one():
    files = {**MODULE, "shop.go": f"package shop\n{TEMPLATE}", "cmd/shop/main.go": MAIN}
    with pytest.raises(InvalidRequest, match=r"not a main package.* a program: cmd/shop/main\.go\.$"):
        job("program", "shop.go", files)


def test_a_comment_before_the_package_clause_names_no_package():
    files = {"main.go": MAIN, "shared.go": "/*\npackage tools was folded in here.\n*/\npackage main\n"}
    assert job("program", "main.go", files).targets == ("./main.go", "./shared.go")


def test_a_files_tests_are_those_that_go_would_find():
    chosen = job("test", "shop_test.go", {**MODULE, "shop_test.go": TESTS})
    assert chosen.args == ("-test.run=^(TestIndented|TestOne|ExampleTwo)$",)
    assert chosen.entry == "TestIndented"


def test_a_packages_first_test_is_in_a_test_file():
    files = {**MODULE, "helpers.go": "package shop\nfunc TestHelper() {}\n", "shop_test.go": TESTS}
    assert job("test", ".", files).entry == "TestIndented"
