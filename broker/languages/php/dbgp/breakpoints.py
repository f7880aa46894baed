"""One process's breakpoints. They outlive an engine, since a server has a new one for each request."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from broker.dap.codec import Message
from broker.languages.php.dbgp.engine import Engine, Refused, uri_of
from broker.languages.php.dbgp.inspector import literal
from broker.languages.php.dbgp.outline import Outline
from broker.languages.php.dbgp.throws import FATAL_ERROR

_FUNCTIONS = "functions"
_ENTRY = "entry"
# For a file that is compiled already, the notice of its line comes before the answer that holds the id.
_AWAITED = ""
_BARE_NAME = re.compile(r"(?<![\w$>])(?!(?:true|false|null)\b)[^\W\d]", re.IGNORECASE)


class Place(NamedTuple):
    path: str
    line: int
    condition: str | None = None


class Breakpoints:
    def __init__(self, workspace: str) -> None:
        self.exception_filters: frozenset[str] = frozenset()
        self._workspace = workspace
        self._numbers = itertools.count(1)
        # By file, or under _FUNCTIONS or _ENTRY: the places of each breakpoint's number.
        self._groups: dict[str, dict[int, list[Place]]] = {}
        # The line that Xdebug chose for a place, once its file was compiled.
        self._bound: dict[tuple[str, int], int] = {}
        # Xdebug's id for each place and exception that the present engine has been given.
        self._placed: dict[Place | str, str] = {}

    def set_lines(self, path: str, points: list[Message]) -> list[Message]:
        path = os.path.realpath(path)
        group = self._groups[path] = {
            next(self._numbers): [_place(path, point["line"], point)] for point in points
        }
        return [self._describe(number, places[0]) for number, places in group.items()]

    def set_functions(self, points: list[Message]) -> list[Message]:
        """Xdebug's own need the full name, with the class of the object and not of the method."""
        group = self._groups[_FUNCTIONS] = {
            next(self._numbers): self._find_function(point) for point in points
        }
        missing = {"verified": False, "reason": "failed", "message": "the workspace defines no such function"}
        return [
            {"id": number} | ({"verified": True} if places else missing) for number, places in group.items()
        ]

    def set_entry(self, tests: str) -> None:
        """At the first function that runs in that file or folder. Stepping there would take too long."""
        tests = os.path.realpath(tests)
        places = [
            Place(path, line)
            for path, source in self._sources(in_vendor=False)
            if f"{path}/".startswith(f"{tests}/")
            for _, line in Outline(source).functions()
        ]
        self._groups[_ENTRY] = {next(self._numbers): places}

    def takes_entry(self, path: str) -> bool:
        """Whether a stop in this file is the one on entry, which happens once."""
        is_entry = any(
            place.path == path for found in self._groups.get(_ENTRY, {}).values() for place in found
        )
        return is_entry and bool(self._groups.pop(_ENTRY))

    def at(self, path: str, line: int, *, are_conditions_met: bool) -> list[int]:
        return [
            number
            for group in self._groups.values()
            for number, places in group.items()
            for place in places
            if (place.path, self._bound.get(place[:2], place.line)) == (path, line)
            and (are_conditions_met or not place.condition)
        ]

    def bind(self, notice: Element) -> list[Message]:
        """Takes Xdebug's word that a file was compiled, and returns the line breakpoints that it settles."""
        point = notice.find("breakpoint")
        if point is None or point.get("type") != "line":
            return []
        line, ids = int(point.get("lineno", 0)), (point.get("id"), _AWAITED)
        place = next((key for key, known in self._placed.copy().items() if known in ids), None)
        if not isinstance(place, Place) or self._bound.get(place[:2]) == line:
            return []
        self._bound[place[:2]] = line
        group = self._groups.get(place.path, {})
        return [self._describe(number, place) for number, (value,) in group.items() if value[:2] == place[:2]]

    def is_applied(self) -> bool:
        return self._wanted() == self._placed.keys()

    def apply(self, engine: Engine) -> None:
        wanted = self._wanted()
        for key in self._placed.keys() - wanted:
            engine.ask("breakpoint_remove", d=self._placed.pop(key))
        for key in wanted - self._placed.keys():
            self._placed[key] = _AWAITED
            try:
                if isinstance(key, Place):
                    answer = engine.ask(
                        "breakpoint_set", key.condition, t="line", f=uri_of(key.path), n=key.line
                    )
                else:
                    answer = engine.ask("breakpoint_set", t="exception", x=key)
                self._placed[key] = answer.get("id", "?")
            except Refused:
                del self._placed[key]

    def forget_engine(self) -> None:
        self._placed.clear()

    def _wanted(self) -> set[Place | str]:
        # Xdebug takes one breakpoint a line.
        places: dict[tuple[str, int], Place] = {}
        for place in (
            place for group in self._groups.values() for found in group.values() for place in found
        ):
            places[place[:2]] = Place(*place[:2]) if place[:2] in places else place
        return {*places.values(), *(("Exception", "Error", FATAL_ERROR) if self.exception_filters else ())}

    def _describe(self, number: int, place: Place) -> Message:
        if place[:2] in self._bound:
            return {"id": number, "verified": True, "line": self._bound[place[:2]]}
        return {"id": number, "verified": False, "reason": "pending"}

    def _find_function(self, point: Message) -> list[Place]:
        """In the project's own files, or failing that in its dependencies."""
        wanted = _parts(point["name"])
        only = point.get("path") and os.path.realpath(point["path"])
        declaration = re.compile(rf"function\s+&?\s*{re.escape(wanted[-1])}\s*\(", re.IGNORECASE)
        for in_vendor in (False, True):
            if places := [
                _place(path, line, point)
                for path, source in self._sources(in_vendor)
                if only in (None, path) and declaration.search(source)
                for name, line in Outline(source).functions()
                if _parts(name)[-len(wanted) :] == wanted
            ]:
                return places
        return []

    def _sources(self, in_vendor: bool) -> Iterator[tuple[str, str]]:
        for folder, folders, files in os.walk(self._workspace):
            folders[:] = [
                folder for folder in folders if in_vendor or folder not in ("vendor", "node_modules")
            ]
            for path in (Path(folder, name) for name in files if name.endswith((".php", ".inc"))):
                with suppress(OSError):
                    yield str(path.resolve()), _read(path)


def _place(path: str, line: int, point: Message) -> Place:
    """Xdebug takes only `true` for true, and tests a condition outside the file's namespace and imports."""
    if not (condition := point.get("condition")):
        return Place(path, line)
    condition = condition.rstrip("; ")
    with suppress(OSError):
        if _BARE_NAME.search(condition) and (preamble := Outline(_read(path)).preamble(line)):
            condition = f"eval({literal(f'{preamble} return {condition};')})"
    return Place(path, line, f"(bool) ({condition}\n)")


def _read(path: str | Path) -> str:
    return Path(path).read_text(errors="replace")


def _parts(name: str) -> list[str]:
    return re.split(r"::|->|[.\\]", name.strip().removesuffix("()").lstrip("\\").lower())
