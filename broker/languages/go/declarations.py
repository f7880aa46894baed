"""What a Go file declares, read from its tokens.

tree-sitter's grammar lags behind Go, and a test that it lost to new syntax would silently not run.
"""

import re

_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_NOT_CODE = re.compile(rf"""{_COMMENT}|`[^`]*`?|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?""", re.DOTALL)
# Only comments can come before the package clause.
_HEADER = re.compile(rf"((?:[\s\ufeff]|{_COMMENT})*+)(?:package\s+(\w+))?", re.DOTALL)
_CONSTRAINT = re.compile(r"(?m)^\ufeff?//go:build\s+(.*)")
# In a method, a literal or a type, `func` is followed by a bracket.
_FUNCTION = re.compile(r"\bfunc\s+(\w+)")
TEST_NAME = re.compile(r"(?!TestMain$)(?:Test|Example|Fuzz)(?![a-z])")


def package_of(source: str) -> str | None:
    header = _HEADER.match(source)
    return header[2] if header else None


def constraint_of(source: str) -> str:
    header = _HEADER.match(source)
    found = _CONSTRAINT.search(header[1]) if header else None
    return found[1].strip() if found else ""


def is_program(source: str) -> bool:
    """A file with a broken package clause counts, so that the compiler gets to say what is wrong."""
    return package_of(source) in ("main", None) and "main" in _functions(source)


def tests_in(source: str) -> list[str]:
    return [name for name in _functions(source) if TEST_NAME.match(name)]


def _functions(source: str) -> list[str]:
    return _FUNCTION.findall(_NOT_CODE.sub(" ", source))
