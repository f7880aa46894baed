"""Reads a stopped program, through a class that is loaded into it: `Inspector.php` in the image.

DBGp's own properties have no identity, cannot be had for an expression's result, and may run `__debugInfo`.
Its `eval` knows only the top frame, but `property_set` evaluates its value in any.
"""

import itertools
import json
import re
from pathlib import Path
from typing import Any

from broker.dap.codec import Message
from broker.languages.php.dbgp.codec import text_of
from broker.languages.php.dbgp.engine import Engine, Frame, Refused
from broker.languages.php.dbgp.outline import Outline

_CLASS = r"\DebugBroker\Inspector"
_SCOPES = ("locals", "globals")
_HIDDEN = "$__debug_broker_error"


class Inspector:
    def __init__(self, engine: Engine, library: str) -> None:
        # For one stop. Any code that ran now, even ours, would crash the program.
        self.is_out_of_stack = False
        self._engine = engine
        self._library = library
        self._is_loaded = False
        self._holds_values = False
        self._alarm_seconds = 0
        self._outlines: dict[str, Outline] = {}
        self._is_built_in: dict[str, bool] = {}
        self._frames: list[Frame] | None = None

    def frames(self) -> list[Frame]:
        """Without those of built-in functions, which have neither source nor variables."""
        if self._frames is None:
            frames = self._engine.stack()
            # A built-in function's frame is at the place of its call.
            doubtful = {
                inner.function
                for inner, outer in itertools.pairwise(frames)
                if (inner.path, inner.line) == (outer.path, outer.line)
            }
            for name in () if self.is_out_of_stack else doubtful - self._is_built_in.keys():
                self._is_built_in[name] = self.call("isBuiltIn", name)
            self._frames = [frame for frame in frames if not self._is_built_in.get(frame.function)]
        return self._frames

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            try:
                # Archives and eval()'d code have addresses that only PHP can read.
                source = (
                    self._engine.source(path) if "://" in path else Path(path).read_text(errors="replace")
                )
            except (OSError, Refused):
                source = ""
            self._outlines[path] = Outline(source)
        return self._outlines[path]

    def scopes(self, frame: Frame) -> list[Message]:
        if self.is_out_of_stack:
            return [{"name": scope, "presentationHint": scope, "variablesReference": 0} for scope in _SCOPES]
        self._holds_values = True
        self._hold(frame, r"(isset($this) ? ['this' => $this] : []) + \get_defined_vars()")
        return list(self.call("scopes"))

    def children(self, reference: int, start: int, count: int | None, name: str | None) -> list[Message]:
        return list(self.call("children", reference, start, count, name)) if reference else []

    def evaluate(self, frame: Frame, code: str) -> Message:
        self.call("prepare", self.outline(frame.path).preamble(frame.line), code)
        self._holds_values = True
        # An exception that left the evaluation would be raised in the program's own frame.
        guarded = (
            f"try {{ return eval({_CLASS}::$code); }}"
            f" catch (\\Throwable {_HIDDEN}) {{ {_CLASS}::$error = {_HIDDEN}; unset({_HIDDEN}); }}"
        )
        try:
            self._hold(frame, f"eval({literal(guarded)})")
        finally:
            result: Message = self.call("finish")
        if "error" in result:
            raise Refused(result["error"])
        return result

    def read(self, frame: Frame, expression: str) -> Any:
        """The value of the bridge's own expression, which must be plain data."""
        self._hold(frame, expression)
        return self.call("held")

    def call(self, method: str, *arguments: str | int | None) -> Any:
        self._load()
        answer = self._engine.ask("eval", f"{_CLASS}::call({', '.join(map(literal, (method, *arguments)))})")
        return json.loads(text_of(answer[0]), strict=False)

    def suspend_alarm(self) -> None:
        """For the length of a pause, which would else use up the time of `pcntl_alarm`."""
        if not self.is_out_of_stack:
            answer = self._engine.ask("eval", r"\function_exists('pcntl_alarm') ? \pcntl_alarm(0) : 0")
            self._alarm_seconds = int(text_of(answer[0]) or 0)

    def forget(self) -> None:
        """Before a resume. A value that stayed held would not be destroyed when the program drops it."""
        self._frames, self.is_out_of_stack = None, False
        if seconds := self._alarm_seconds:
            self._alarm_seconds = 0
            self._engine.ask("eval", rf"\pcntl_alarm({seconds})")
        if self._holds_values:
            self._holds_values = False
            self.call("forget")

    def _load(self) -> None:
        if self.is_out_of_stack:
            raise Refused("PHP has no stack left on which to run code")
        if not self._is_loaded:
            self._engine.ask("eval", f"require_once {literal(self._library)}")
            self._is_loaded = True

    def _hold(self, frame: Frame, expression: str) -> None:
        self._load()
        answer = self._engine.ask("property_set", expression, n=f"{_CLASS}::$held", d=frame.depth)
        if answer.get("success") != "1":
            raise Refused("PHP gave up the evaluation, by `exit` or a fatal error")


def literal(value: str | int | None) -> str:
    if not isinstance(value, str):
        return "null" if value is None else str(int(value))
    return "'" + re.sub(r"['\\]", r"\\\g<0>", value).replace("\0", "' . \"\\0\" . '") + "'"
