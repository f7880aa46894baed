"""What the parser finds in a script: its imports, and lines to stop on, since V8 breaks only on lines."""

from collections.abc import Iterable
from functools import lru_cache

from broker.syntax.files import parse


def find_function(full_name: str, files: Iterable[tuple[str, list[str]]]) -> list[tuple[str, int]]:
    *owners, name = words = full_name.split(".")
    parsed = parse({path: lines for path, lines in files if all(word in "".join(lines) for word in words)})
    named = [(path, found) for path in parsed for found in parsed[path].functions if found.name == name]
    owned = [(path, found) for path, found in named if set(owners).issubset(found.owners)]
    return list(dict.fromkeys((path, found.body) for path, found in owned or named))


# One start asks several times.
@lru_cache(maxsize=4)
def imports_of(path: str, source: str) -> tuple[str, ...]:
    return tuple(parse({path: source.split("\n")})[path].imports)


def find_entry(path: str, lines: list[str]) -> int | None:
    return parse({path: lines})[path].first_statement
