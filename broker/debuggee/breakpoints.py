"""Conditions, hit counts and log messages, decided in the program so that a hot loop stays fast.

pydevd holds one breakpoint per line or function name, with that place as its "condition". Any number
of the broker's breakpoints can share the place.
"""

from __future__ import annotations

import ast
import dis
import inspect
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

import pydevd
from _pydevd_bundle.pydevd_additional_thread_info import set_additional_thread_info
from _pydevd_bundle.pydevd_api import PyDevdAPI
from _pydevd_bundle.pydevd_breakpoints import FunctionBreakpoint
from _pydevd_bundle.pydevd_constants import STATE_SUSPEND

from . import values
from .private import open, os
from .wire import Message

# Taken before a test runner can capture it: log messages go in order with the program's own output.
_STDOUT = os.dup(1)
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE
_MOST_FRAMES_REMEMBERED = 1000


class _Breakpoint:
    def __init__(self, wanted: Message) -> None:
        self.wanted = wanted
        self.id: int = wanted["id"]
        self.reached = 0
        self.hits = 0
        self.error: str | None = None
        self.line_fires_twice = False
        self._first_hit = int(wanted.get("hitCondition", "1").lstrip(">="))
        self._compiled: dict[str, CodeType] = {}
        self._last_offsets: dict[int, tuple[int, bytes]] = {}
        self._counting = threading.Lock()
        self._has_stopped_for_error = False
        self._log = list(_split_template(wanted["logMessage"])) if "logMessage" in wanted else None
        try:
            for source in [wanted.get("condition"), *(part for _, part in self._log or [])]:
                if source:
                    self._compile(source)
        except (SyntaxError, ValueError) as error:
            self.error = values.describe_error(error)

    def should_stop(self, frame: FrameType) -> bool:
        if self._is_elsewhere(frame) or self._is_same_visit(frame):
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
            with suppress(OSError):
                os.write(_STDOUT, line.encode(errors="replace") + b"\n")
        return self._log is None

    def _is_elsewhere(self, frame: FrameType) -> bool:
        """pydevd matches a function by its bare name; the caller may have said more."""
        code = frame.f_code
        if "path" in self.wanted and os.path.realpath(code.co_filename) != os.path.realpath(
            self.wanted["path"]
        ):
            return True
        if "." not in self.wanted.get("name", ""):
            return False
        owner = frame.f_locals.get("self")
        modules = {frame.f_globals.get("__name__"), code.co_filename.removesuffix(".py").replace("/", ".")}
        names = {getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")}
        names |= {code.co_name, f"{values.type_name(owner)}.{code.co_name}"}
        return not any(
            f".{module}.{name}".endswith("." + self.wanted["name"]) for module in modules for name in names
        )

    def _is_same_visit(self, frame: FrameType) -> bool:
        """Python comes back to a statement's first line to finish a long call or to leave a `with`."""
        if not self.line_fires_twice:
            return False
        if len(self._last_offsets) > _MOST_FRAMES_REMEMBERED:
            self._last_offsets.clear()
        key, offset = hash((id(frame), frame.f_code)), frame.f_lasti
        instruction = frame.f_code.co_code[offset : offset + 2]
        previous, opening = self._last_offsets.get(key, (sys.maxsize, b""))
        # A `finally` block is compiled several times over, and each copy opens with the same instruction.
        is_same = offset > previous and instruction != opening
        self._last_offsets[key] = offset, opening if is_same else instruction
        return is_same

    def _format(self, source: str, frame: FrameType) -> str:
        try:
            return values.as_text(self._evaluate(source, frame))
        except Exception as error:
            self.error = values.describe_error(error)
            return f"<{self.error}>"

    def _compile(self, source: str) -> CodeType:
        if source not in self._compiled:
            self._compiled[source] = compile(source.strip(), "<breakpoint>", "eval", dont_inherit=True)
        return self._compiled[source]

    def _evaluate(self, source: str, frame: FrameType) -> object:
        code = self._compile(source)
        if any(isinstance(constant, CodeType) for constant in code.co_consts):
            return eval(code, {**frame.f_globals, **frame.f_locals})  # a comprehension sees only globals
        return eval(code, frame.f_globals, frame.f_locals)


class Breakpoints:
    def __init__(self, py_db: Any) -> None:
        self._py_db = py_db
        self._api = PyDevdAPI()
        self._by_id: dict[int, _Breakpoint] = {}
        self._by_place: dict[str, list[_Breakpoint]] = {}
        self._files: set[str] = set()
        self._openings: dict[CodeType, int] = {}
        self._hits = threading.local()

    def should_stop(self, place: str, frame: FrameType) -> bool:
        hits = self._hit_at(place, frame)
        if self._openings and self._openings.get(frame.f_code) == frame.f_lasti:
            hits += self._hit_at(frame.f_code.co_name, frame)
        if hits or set_additional_thread_info(threading.current_thread()).pydev_state == STATE_SUSPEND:
            self._hits.ids = hits
        return bool(hits)

    def notice_call(self, code: CodeType) -> None:
        """Before Python 3.12, pydevd misses calls to generators and coroutines: catch their first line."""
        if code.co_flags & _RESUMABLE and self._by_place.get(code.co_name) and code not in self._openings:
            starts = list(dis.findlinestarts(code))
            body = (each for each in starts if (each[1] or 0) > code.co_firstlineno)
            self._openings[code], line = next(body, starts[-1])
            self._plant(code.co_filename, line)

    def _plant(self, path: str, line: Any) -> None:
        place = _place(path, line)
        self._api.add_breakpoint(
            self._py_db, path, "python-line", line, line, place, "None", None, "ALL", None, False
        )

    def take_hits(self, frame: FrameType, *, is_unasked: bool) -> list[int]:
        """The breakpoints that stop this thread here. pydevd does not ask of one that it is suspending."""
        hits: list[int] | None = vars(self._hits).pop("ids", None)
        if hits is None and is_unasked:
            return self._hit_at(_place(frame.f_code.co_filename, frame.f_lineno), frame)
        return hits or []

    def _hit_at(self, place: str, frame: FrameType) -> list[int]:
        return [each.id for each in self._by_place.get(place, []) if each.should_stop(frame)]

    def set_in_file(self, arguments: Message) -> Message:
        path = arguments["source"]["path"]
        self._files.add(path)
        try:
            code_lines, fire_twice = _read_lines(path)
        except (OSError, SyntaxError, ValueError) as error:
            problem = {"verified": False, "message": values.describe_error(error)}
            return {"breakpoints": [problem for _ in arguments["breakpoints"]]}
        by_line: dict[int, list[_Breakpoint]] = {}
        answers = []
        for wanted in arguments["breakpoints"]:
            line = next((each for each in code_lines if each >= wanted["line"]), code_lines[-1])
            point = self._keep(wanted)
            point.line_fires_twice = line in fire_twice
            by_line.setdefault(line, []).append(point)
            answers.append({"id": point.id, "verified": True, "line": line, "message": point.error})
        self._api.remove_all_breakpoints(self._py_db, path)
        self._openings.clear()
        for place in [each for each in self._by_place if each.startswith(_place(path, ""))]:
            del self._by_place[place]
        for line, points in by_line.items():
            self._by_place[_place(path, line)] = points
            self._plant(path, line)
        return {"breakpoints": answers}

    def set_on_functions(self, arguments: Message) -> Message:
        points = [self._keep(wanted) for wanted in arguments["breakpoints"]]
        by_name: dict[str, list[_Breakpoint]] = {}
        for point in points:
            by_name.setdefault(point.wanted["name"].rpartition(".")[2], []).append(point)
        self._by_place = {place: each for place, each in self._by_place.items() if ":" in place} | by_name
        sites = [FunctionBreakpoint(0, name, name, None, "ALL") for name in by_name]
        self._api.set_function_breakpoints(self._py_db, sites)
        return {"breakpoints": [{"id": each.id, "verified": True, "message": each.error} for each in points]}

    def tally(self, with_files: bool = True) -> Message:
        counts = [
            {"id": each.id, "reached": each.reached, "hits": each.hits, "error": each.error}
            for each in list(self._by_id.values())
        ]
        return {"breakpoints": counts, "loaded": self._loaded_files() if with_files else None}

    def _keep(self, wanted: Message) -> _Breakpoint:
        """A file's breakpoints are all sent again when one changes; the others keep their counts."""
        if wanted["id"] not in self._by_id:
            self._by_id[wanted["id"]] = _Breakpoint(wanted)
        return self._by_id[wanted["id"]]

    def _loaded_files(self) -> list[str]:
        if not self._files:
            return []
        imported = {dict(values.fields(module)).get("__file__") for module in list(sys.modules.values())}
        traced = {filename for _, filename, _ in list(pydevd._CACHE_FILE_TYPE)}
        names = {os.path.basename(path) for path in self._files}
        candidates = (each for each in imported | traced if isinstance(each, str))
        loaded = {os.path.realpath(each) for each in candidates if os.path.basename(each) in names}
        return [path for path in self._files if os.path.realpath(path) in loaded]


def _place(path: str, line: object) -> str:
    return f"{os.path.realpath(path)}:{line}"


def _read_lines(path: str) -> tuple[list[int], set[int]]:
    """The lines that have code, and those that Python visits twice for one run of their statement."""
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(file.read(), os.path.basename(path))
        pending = [compile(tree, path, "exec", dont_inherit=True)]
    lines: set[int] = set()
    for code in pending:
        lines.update(line for _, line in dis.findlinestarts(code) if line)
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    fire_twice = {
        node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt)
        and not isinstance(node, (ast.For, ast.AsyncFor, ast.While))
        and node.end_lineno != node.lineno
    }
    return sorted(lines) or [1], fire_twice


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
