"""Conditions, hit counts and log messages, decided in the program so that a hot loop stays fast."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import NamedTuple

from . import places, source, values
from .descriptors import Descriptor
from .frames import read_locals
from .private import os, thread
from .wire import Message

# Taken before a test runner can capture it: log messages go in order with the program's own output.
_STDOUT = Descriptor(1)


class _Breakpoint:
    def __init__(self, wanted: Message) -> None:
        self.wanted = wanted
        self.id: int = wanted["id"]
        self.reached = 0
        self.hits = 0
        self.error: str | None = None
        # What earlier connections were told of `reached` and `hits`, and what this one has been.
        self.told_earlier = self.told = (0, 0)
        self._first_hit = int(wanted.get("hitCondition", "1").lstrip(">="))
        self._compiled: dict[str, CodeType] = {}
        self._counting = thread.allocate_lock()
        self._has_stopped_for_error = False
        self._log = list(_split_template(wanted["logMessage"])) if "logMessage" in wanted else None
        try:
            for expression in [wanted.get("condition"), *(part for _, part in self._log or [])]:
                if expression:
                    self._compile(expression)
        except (SyntaxError, ValueError) as error:
            self.error = values.describe_error(error)

    def should_stop(self, frame: FrameType) -> bool:
        if self._is_elsewhere(frame):
            return False
        self.reached += 1
        try:
            if "condition" in self.wanted and not self._evaluate(self.wanted["condition"], frame):
                return False
        except Exception as error:
            # Stop the first time, so that the run is not wasted; after that the error means "no".
            self.error = values.describe_error(error)
            is_first, self._has_stopped_for_error = not self._has_stopped_for_error, True
            return is_first and self._log is None
        with self._counting:
            self.hits += 1
            if self.hits < self._first_hit:
                return False
        if self._log is not None:
            line = "".join(text + (self._format(part, frame) if part else "") for text, part in self._log)
            _print(line.encode(errors="replace") + b"\n")
        return self._log is None

    def _is_elsewhere(self, frame: FrameType) -> bool:
        """A function is found by its bare name; the caller may have said more."""
        code = frame.f_code
        if "path" in self.wanted and places.real_path(code.co_filename) != places.real_path(
            self.wanted["path"]
        ):
            return True
        if "." not in self.wanted.get("name", ""):
            return False
        owner = read_locals(frame).get("self")
        modules = {frame.f_globals.get("__name__"), code.co_filename.removesuffix(".py").replace("/", ".")}
        names = {getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")}
        names |= {code.co_name, f"{values.type_name(owner)}.{code.co_name}"}
        return not any(
            f".{module}.{name}".endswith("." + self.wanted["name"]) for module in modules for name in names
        )

    def _format(self, expression: str, frame: FrameType) -> str:
        try:
            return values.as_text(self._evaluate(expression, frame))
        except Exception as error:
            self.error = values.describe_error(error)
            return f"<{self.error}>"

    def _compile(self, expression: str) -> CodeType:
        if expression not in self._compiled:
            self._compiled[expression] = compile(
                expression.strip(), "<breakpoint>", "eval", dont_inherit=True
            )
        return self._compiled[expression]

    def _evaluate(self, expression: str, frame: FrameType) -> object:
        code = self._compile(expression)
        if CodeType in map(type, code.co_consts):  # a comprehension sees only globals
            return eval(code, {**frame.f_globals, **read_locals(frame)})
        return eval(code, frame.f_globals, read_locals(frame))


class Sites(NamedTuple):
    """The breakpoints in one code object."""

    # Kept, so that its id is not another's.
    code: CodeType
    # By offset, each with its line.
    at: dict[int, tuple[int, tuple[_Breakpoint, ...]]]
    on_call: tuple[_Breakpoint, ...]


class Breakpoints:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._by_id: dict[int, _Breakpoint] = {}
        # By real path, and then by line.
        self._in_files: dict[str, tuple[source.Source, dict[int, list[_Breakpoint]]]] = {}
        self._on_functions: dict[str, list[_Breakpoint]] = {}
        self._paths: set[str] = set()
        self._sites: dict[int, Sites] = {}

    def may_be_in(self, filename: str) -> bool:
        return bool(self._on_functions) or places.real_path(filename) in self._in_files

    def sites(self, code: CodeType) -> Sites | None:
        known = self._sites  # as it was before the reading, which a change may overlap
        sites = known.get(id(code))
        if sites is None:
            in_file = self._in_files.get(places.real_path(code.co_filename))
            on_call = self._on_functions.get(code.co_name)
            if not (in_file or on_call) or places.is_debuggers(code.co_filename):
                return None
            at: dict[int, tuple[int, tuple[_Breakpoint, ...]]] = {}
            if in_file:
                parsed, by_line = in_file
                for offset, line in parsed.entries(code, by_line):
                    first_line, earlier = at.get(offset, (line, ()))
                    at[offset] = first_line, (*earlier, *by_line[line])
            sites = known[id(code)] = Sites(code, at, tuple(on_call or ()))
        return sites if sites.at or sites.on_call else None

    def set_in_file(self, arguments: Message) -> Message:
        path = arguments["source"]["path"]
        self._paths.add(path)
        try:
            parsed = source.Source(path)
            code_lines = parsed.code_lines
        except (OSError, SyntaxError, ValueError) as error:
            problem = {"verified": False, "message": values.describe_error(error)}
            return {"breakpoints": [problem for _ in arguments["breakpoints"]]}
        by_line: dict[int, list[_Breakpoint]] = {}
        answers = []
        for wanted in arguments["breakpoints"]:
            line = next((line for line in code_lines if line >= wanted["line"]), code_lines[-1])
            by_line.setdefault(line, []).append(point := self._keep(wanted))
            answers.append({"id": point.id, "verified": True, "line": line, "message": point.error})
        self._in_files[places.real_path(path)] = parsed, by_line
        self._changed()
        return {"breakpoints": answers}

    def set_on_functions(self, arguments: Message) -> Message:
        points = [self._keep(wanted) for wanted in arguments["breakpoints"]]
        by_name: dict[str, list[_Breakpoint]] = {}
        for point in points:
            by_name.setdefault(point.wanted["name"].rpartition(".")[2], []).append(point)
        self._on_functions = by_name
        self._changed()
        return {
            "breakpoints": [{"id": point.id, "verified": True, "message": point.error} for point in points]
        }

    def tally(self, files_run: list[str] | None) -> Message:
        counts = []
        for known in list(self._by_id.values()):
            known.told = known.reached, known.hits
            reached, hits = (now - before for now, before in zip(known.told, known.told_earlier))
            counts.append({"id": known.id, "reached": reached, "hits": hits, "error": known.error})
        return {"breakpoints": counts, "loaded": None if files_run is None else self._loaded(files_run)}

    def restart_tally(self) -> None:
        """The broker adds up what each connection tells it."""
        for known in self._by_id.values():
            known.told_earlier = known.told

    def _changed(self) -> None:
        self._sites = {}
        self._on_change()

    def _keep(self, wanted: Message) -> _Breakpoint:
        """A file's breakpoints are all sent again when one changes; the others keep their counts."""
        if wanted["id"] not in self._by_id:
            self._by_id[wanted["id"]] = _Breakpoint(wanted)
        return self._by_id[wanted["id"]]

    def _loaded(self, files_run: list[str]) -> list[str]:
        if not self._paths:
            return []
        imported = {dict(values.fields(module)).get("__file__") for module in list(sys.modules.values())}
        names = {os.path.basename(path) for path in self._paths}
        candidates = (file for file in imported.union(files_run) if isinstance(file, str))
        loaded = {
            places.real_path(candidate) for candidate in candidates if os.path.basename(candidate) in names
        }
        return [path for path in self._paths if places.real_path(path) in loaded]


def _print(line: bytes) -> None:
    """To wherever the program's output goes now, if it has closed our copy."""
    output = _STDOUT if _STDOUT.is_open else Descriptor(1)
    output.write(line)
    if output is not _STDOUT:
        output.close()


def _split_template(template: str) -> Iterator[tuple[str, str]]:
    """Pairs of literal text and the `{expression}` after it. `{{` and `}}` are braces."""
    text, expression, depth, at = "", "", 0, 0
    while at < len(template):
        character = template[at]
        if depth == 0 and template[at : at + 2] in ("{{", "}}"):
            text += character
            at += 1
        elif depth == 0 and character != "{":
            text += character
        else:
            depth += {"{": 1, "}": -1}.get(character, 0)
            expression += character
            if depth == 0:
                yield text, expression[1:-1]
                text = expression = ""
        at += 1
    yield text + expression, ""
