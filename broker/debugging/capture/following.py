"""One call of a stepped program: from its variables at each stop, what each statement changed."""

import re
from collections.abc import Mapping, Sequence

from broker.debugging.capture import openings
from broker.recording.model import RECEIVERS, Builder, Call, Named
from broker.recording.previews import inside, narrowed, steps_of
from broker.recording.statements import first_line, is_loop_head, statement

_LOOP_HEAD_REACH = 3
_LITERAL = re.compile(r"""-?\d[\d.]*|true|false|null|nil|"[^"\\]*"|'[^'\\]*'""")
_PATH = re.compile(r"[$\w]+((\.|->)\w+)*")


class Followed:
    def __init__(
        self, builder: Builder, call: Call, lines: Sequence[str], variables: Mapping[str, str]
    ) -> None:
        self.call = call
        self.lines = lines
        # Where its frame is: how many are beneath it, and the line that called it.
        self.height = 0
        self.caller_line = 0
        # The first line of the statement that it is in, and of the one that it began with.
        self.line = self.first_line = 0
        self.result: str | None = None
        # What its `return` was about to give.
        self.foreseen: str | None = None
        # An error that is passing through it, until one of its lines runs.
        self.error: str | None = None
        self._builder = builder
        self._shown = dict(call.arguments) | {
            name: variables[name] for name in RECEIVERS if name in variables
        }
        # Variables that it has not set yet. In C they hold anything.
        self._unset = {name: text for name, text in variables.items() if name not in self._shown}
        self._ending = ""

    @property
    def code(self) -> str:
        return statement(self.lines, self.line)

    @property
    def is_waiting(self) -> bool:
        """Whether its frame may have gone only for a while."""
        return self.result is None and re.search(r"\b(await|yield)\b", self.code) is not None

    @property
    def is_at_its_end(self) -> bool:
        return self.result is not None or openings.returned_expression(self._ending) is not None

    def is_over_at(self, line: int, *, is_breakpoint: bool) -> bool:
        """Whether a stop in the same function, as deep as this call, is in another call of it."""
        line = first_line(self.lines, line)
        if line > self.first_line and not openings.is_only_closing(self.code):
            return False
        if self.result is not None:
            return line <= self.line
        if line == self.line:
            return is_breakpoint and not is_loop_head(self.code)
        is_first = line <= self.first_line or line <= self.call.steps[0].line if self.call.steps else False
        return is_first and not is_loop_head(statement(self.lines, line))

    def arrive(self, line: int, variables: Mapping[str, str], *, follows_cut: bool = False) -> bool:
        """Returns whether a statement begins here. What has changed is put down to the one before."""
        line, self.error = first_line(self.lines, line), None
        if line == self.line and not follows_cut:
            return False
        if follows_cut:
            self._builder.line(self.call, line, follows_cut=True)
            self._builder.changed(self.call, variables.items())
            self._shown, self._unset = dict(variables), {}
        elif self.line:
            self._note_changes(line, variables)
        self.line, self.first_line = line, self.first_line or line
        code = self.code
        is_head = line <= self.call.function.line and not self.call.steps and code.endswith("{")
        if openings.is_only_closing(code) or is_head:
            return False
        if not follows_cut:
            self._builder.line(self.call, line)
        self._ending = code
        return True

    def settle(self, variables: Mapping[str, str]) -> None:
        """At a stop just before it returns, which has the changes of its last statement."""
        self._note_changes(self.line, variables)

    def end(self) -> None:
        if self.error is not None:
            self._builder.raised(self.call, self.error)
            self._builder.ended(self.call, "raised", self.error)
        else:
            self._builder.ended(
                self.call, "returned", self._evident() if self.result is None else self.result
            )

    def _note_changes(self, next_line: int, variables: Mapping[str, str]) -> None:
        code, head = self.code, self._loop_head(next_line)
        by_statement: list[Named] = []
        by_loop: list[Named] = []
        for name, text in variables.items():
            is_loops = head is not None and head != self.line and openings.assigns(self.lines[head - 1], name)
            old = self._shown.get(name)
            # A block's own variables are made afresh for each round.
            is_unset = text == "undefined" or (text == "nil" and head is not None and next_line <= self.line)
            if is_unset and not (openings.assigns(code, name) and not is_loop_head(code)):
                self._shown.pop(name, None)
            elif is_loops and text != old and not openings.assigns(code, name):
                by_loop.append((name, text))
            elif old is not None:
                is_whole = openings.assigns(code, name)
                by_statement += (
                    [] if old == text else [(name, text)] if is_whole else narrowed(name, old, text)
                )
                self._shown[name] = text
            elif openings.assigns(code, name) or (
                openings.mentions(code, name) and self._unset.get(name) != text
            ):
                by_statement.append((name, text))
                self._shown[name] = text
            else:
                self._unset[name] = text
        self._builder.changed(self.call, by_statement)
        # Some debuggers do not stop at the head of a loop as it comes round.
        if by_loop and head:
            self._builder.line(self.call, head)
            self._builder.changed(self.call, by_loop)
        self._shown = {
            name: text for name, text in (self._shown | dict(by_loop)).items() if name in variables
        }

    def _loop_head(self, line: int) -> int | None:
        above = range(line - 1, max(line - 1 - _LOOP_HEAD_REACH, 0), -1)
        return next((each for each in above if is_loop_head(self.lines[each - 1])), None)

    def _evident(self) -> str | None:
        """Where the debugger does not tell a result, the `return` may: a constant, a variable, or a call."""
        expression = openings.returned_expression(self._ending) or ""
        if _LITERAL.fullmatch(expression) or (expression and self.foreseen):
            return self.foreseen or expression
        if _PATH.fullmatch(expression):
            first, *rest = steps_of(expression)
            held = self._shown.get(first) or self._shown.get(f"${first}")
            return held and inside(held, tuple(rest))
        called = re.fullmatch(r"[\w.:$>-]*?(\w+)\([^()]*(\([^()]*\)[^()]*)*\)", expression)
        callees = self.call.steps[-1].callees if called else []
        is_that_call = called and callees and openings.last_name(callees[-1].function.name) == called[1]
        return callees[-1].result if is_that_call else None
