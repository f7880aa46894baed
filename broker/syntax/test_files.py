"""Tells tests from the code that they test, by the names that projects give their files."""

import re

TEST_FILE = re.compile(r"(^|/)(test_[^/]+|[^/]+([._](test|spec)|Tests?))\.\w+$")
# Runners that take all of a folder, or a file with just this name.
_OTHER_TEST_FILE = re.compile(r"(^|/)(tests?|specs?|__tests__)(\.|/.*\.)(py|[cm]?[jt]sx?|rs)$")
_TEST_SUPPORT = re.compile(r"(^|/)(conftest\.py$|(tests?|specs?|__tests__|__mocks__|testdata)/)")


def may_hold_tests(path: str) -> bool:
    return bool(TEST_FILE.search(path) or _OTHER_TEST_FILE.search(path))


def is_test_code(path: str) -> bool:
    """Tests, and their fixtures and helpers."""
    return may_hold_tests(path) or bool(_TEST_SUPPORT.search(path))
