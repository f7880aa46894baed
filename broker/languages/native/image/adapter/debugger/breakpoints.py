"""Line and function breakpoints. Counts and logs are the broker's."""

import re
from contextlib import suppress
from typing import Any

import gdb
from gdb.dap.server import send_event

from debugger import expressions, frames, values

_by_group: dict[str, list["Breakpoint"]] = {}


class Breakpoint(gdb.Breakpoint):  # type: ignore[misc]
    # One of the broker's breakpoints can take several of gdb's, and goes by the number of the first.
    known_as = 0
    was_pending = False
    # A condition that the broker has found sound, and has handed over for speed.
    test: str | None = None

    def stop(self) -> bool:
        if expressions.is_evaluating:
            return False
        try:
            return self.test is None or bool(expressions.evaluate(self.test))
        except (values.TooLarge, *values.UNREADABLE):
            return True


def set_lines(path: str, wanted: list[dict[str, Any]]) -> list[dict[str, object]]:
    _clear(path)
    described = [_register(path, [_at_line(path, item["line"])], item.get("condition")) for item in wanted]
    # One in a function that nothing uses stays pending, as if its file were not in the program.
    if not all(wanted["verified"] for wanted in described):
        with suppress(gdb.error):
            gdb.execute_mi("-symbol-list-lines", path)
            described[0]["loadedFile"] = path
    return described


def set_functions(wanted: list[dict[str, Any]]) -> list[dict[str, object]]:
    _clear("")
    return [
        _register("", _within(item.get("path"), _at_function(item["name"])), item.get("condition"))
        for item in wanted
    ]


def report_change(point: gdb.Breakpoint) -> None:
    """A breakpoint binds late in a library that the program opens for itself."""
    if isinstance(point, Breakpoint) and point.was_pending and not point.pending:
        send_event("breakpoint", {"reason": "changed", "breakpoint": _describe(point)})


def _clear(group: str) -> None:
    for old in _by_group.pop(group, ()):
        old.delete()


def _register(group: str, points: list[Breakpoint], condition: str | None) -> dict[str, object]:
    for point in points:
        point.known_as, point.test = points[0].number, condition
    _by_group.setdefault(group, []).extend(points)
    return _describe(points[0])


def _describe(point: Breakpoint) -> dict[str, object]:
    point.was_pending = point.pending
    described: dict[str, object] = {"id": point.known_as, "verified": not point.pending}
    if place := next(
        (location for location in point.locations if location.source and location.enabled), None
    ):
        described |= {"source": {"path": place.fullname or place.source[0]}, "line": place.source[1]}
    return described


def _at_line(path: str, line: int) -> Breakpoint:
    """gdb stops in each block that has code of the line, so several times in one pass over it.

    The first place in each function is enough: each instance of a template, and each closure, is a function.
    """
    point, seen = Breakpoint(source=path, line=line), set()
    for place in sorted(point.locations, key=lambda location: location.address):
        if function := frames.function_at(place.address):
            place.enabled = function.start not in seen
            seen.add(function.start)
    return point


def _within(path: str | None, points: list[Breakpoint]) -> list[Breakpoint]:
    for place in (location for point in points for location in point.locations) if path else ():
        place.enabled = place.fullname == path
    return points


def _at_function(name: str) -> list[Breakpoint]:
    """gdb takes the end of a C++ name, but only the whole of a Rust one."""
    point = Breakpoint(function=name.replace(".", "::"))
    if not point.pending or not re.fullmatch(r"[\w:.]+", name):
        return [point]
    *owners, last = re.split(r"::|\.", name)
    # A method of a trait is named for its `impl` block's number, and not for its type.
    patterns = [
        "::" + r"\(<.*>\)\?::".join([*owners, last]),
        *([f"::{{impl#[0-9]*}}::{last}"] if owners else []),
    ]
    for pattern in patterns:
        found = gdb.execute_mi("-symbol-info-functions", "--name", pattern + r"\(<.*>\)\?$")["symbols"]
        places = {
            (file["fullname"], int(symbol["line"]))
            for file in found.get("debug", ())
            for symbol in file["symbols"]
            if file["fullname"].endswith(".rs") and not frames.SYSTEM_SOURCE.match(file["fullname"])
        }
        if places:
            point.delete()
            return [Breakpoint(source=path, line=line) for path, line in sorted(places)]
    return [point]
