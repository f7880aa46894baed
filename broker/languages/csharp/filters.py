"""The `--filter` for `dotnet test`. xUnit, NUnit and MSTest all know a test as `Namespace.Class.Method`."""

import re
from collections.abc import Iterator

from broker.errors import InvalidRequest
from broker.languages.base import Project

_TOKEN = re.compile(
    r"""//.* | /\*[\s\S]*?\*/ | "{3}[\s\S]*?"{3} | @\$?"(?:[^"]|"")*" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\])'
        | \bnamespace\s+(?P<namespace>[\w.]+) | \bclass\s+(?P<class>\w+)
        | \b(?:void|Task|ValueTask)\s+(?P<method>\w+)\s*\( | (?P<mark>[{};])""",
    re.VERBOSE,
)


def choose_tests(project: Project) -> str:
    """Return the filter, which is empty to run all tests."""
    path, name = project.entry.path or "", (project.entry.name or "").replace("::", ".")
    if not re.fullmatch(r"[\w.+]*", name):
        raise InvalidRequest(f"{name!r} is not a test's name. Give `Method`, `Class` or `Class.Method`.")
    methods = list(dict.fromkeys(_methods(project.text(path)))) if path.endswith(".cs") else []
    if not name:
        classes = dict.fromkeys(method.rpartition(".")[0] for method in methods)
        return "|".join(f"FullyQualifiedName~{cls}." for cls in classes)
    # A filter matches all of a name or any part of it, so `Adds` alone would run `AddsTwice` too.
    exact = [
        method for method in methods if f".{method}".replace("+", ".").endswith(f".{name}".replace("+", "."))
    ]
    # NUnit puts a case's arguments in its name.
    chosen = "|".join(rf"FullyQualifiedName={test}|FullyQualifiedName~{test}\(" for test in exact)
    return chosen or f"FullyQualifiedName~{name}"


def _methods(source: str) -> Iterator[str]:
    """Yield the full names of the methods that could be tests."""
    # What each open brace adds to a name: a namespace, a class, or nothing.
    scopes: list[str] = []
    coming = ""
    for token in _TOKEN.finditer(source):
        mark = token["mark"]
        if token["namespace"] or token["class"]:
            coming = f"{token['namespace']}." if token["namespace"] else f"{token['class']}+"
        elif token["method"]:
            yield f"{''.join(scopes).removesuffix('+')}.{token['method']}"
        elif mark == "}":
            del scopes[-1:]
        elif mark:
            if mark == "{" or coming.endswith("."):
                scopes.append(coming)
            coming = ""
