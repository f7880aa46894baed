"""Records a run by stepping through it, at the pace of its debugger.

Each stop is compared with the calls that were under way at the last. In recorded code the program steps in,
in other code that it called the program steps out, and elsewhere it runs on to one of the nets.
"""

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Pause, StackFrame
from broker.auth.identity import Caller
from broker.dap.codec import Message
from broker.debugging.capture import openings
from broker.debugging.capture.following import Followed
from broker.debugging.capture.nets import Nets
from broker.debugging.inspection import FrameReader
from broker.debugging.sources import Sources
from broker.debugging.target import Stop, Target, Thread
from broker.recording.encoding import decode, encode
from broker.recording.model import MODULE, RECEIVERS, Builder, Function, Recording
from broker.recording.rows import clipped
from broker.redaction.redactor import Redactor
from broker.settings import Settings

_FRAMES_READ = 30
_LOCALS_READ = 60
_LONGEST_VALUE = 240
_MOST_LATE_FAILURES = 5
_FRAMES_OF_A_FAILURE = 10
# How adapters list a result among the locals: of the call that is about to return, or of one that has.
_RESULT, _RETURNED = "Return value", "() returned"
_TOP_LEVEL = re.compile(r"<main>|<top \(required\)>|\{main\}|(require|include)(_once)?")
_BLOCK = re.compile(r"block (\(\d+ levels\) )?in ")
_CLASS_BODY = re.compile(r"<(class|module):")
_CAUGHT = re.compile("raised")


@dataclass(frozen=True)
class _Seen:
    """A recorded frame, at one stop."""

    height: int
    frame: StackFrame
    caller_line: int
    is_top: bool


class Stepping:
    def __init__(
        self,
        nets: Nets,
        owner: Caller,
        sources: Sources,
        redactor: Redactor,
        settings: Settings,
        on_spent: Callable[[], Awaitable[None]],
    ) -> None:
        """`on_spent` is to take the nets away, and leave only the stops at failures."""
        self.nets = nets
        self.is_spent = False
        self._owner, self._sources, self._redactor = owner, sources, redactor
        self._settings = settings
        self._on_spent = on_spent
        self._builder = Builder()
        self._stacks: dict[Thread, list[tuple[StackFrame, Followed]]] = {}
        # Async functions and generators, between their frames.
        self._waiting: dict[Function, Followed] = {}
        self._functions: dict[tuple[str, str, int], tuple[Function, str]] = {}
        self._seconds = 0.0
        self._stepped_at: float | None = None
        self._bytes = self._late_failures = 0

    async def collect(self) -> tuple[Recording, set[str]]:
        """A copy, since the run may go on."""
        return decode(encode(self._builder.recording)), set(self.nets.matched)

    def leave(self, has_exited_cleanly: bool) -> None:
        """The program has ended, and with it whatever was under way."""
        for stack in self._stacks.values():
            for _, followed in reversed(stack):
                if followed.error is not None or has_exited_cleanly or followed.is_at_its_end:
                    followed.end()
        self._stacks.clear()

    async def take(self, target: Target, event: Message) -> Stop | None:
        """Note a stop, and say how to go on from it."""
        began = self._stepped_at or time.monotonic()
        pause = await target.driver.explain(target.asked_by(self._owner), event)
        if pause == "ignore":
            return None
        thread = Thread(target, pause.thread if isinstance(pause, Pause) else int(event.get("threadId", 0)))
        onward = "stepIn" if self._stacks.get(thread) else "continue"
        if isinstance(pause, Pause):
            with suppress(AdapterRefused):
                onward = await self._follow(thread, pause)
        self._seconds += min(time.monotonic() - began, 1)
        if not self.is_spent and (limit := self._limit_reached()):
            await self._give_up(limit)
        onward = "continue" if self.is_spent else onward
        self._stepped_at = None if onward == "continue" else time.monotonic()
        return Stop(thread, "pause", is_passing=True, onward=onward)

    def _limit_reached(self) -> str | None:
        settings = self._settings
        if self._builder.recording.lines >= settings.max_stepped_lines:
            return f"{settings.max_stepped_lines} lines (BROKER_MAX_STEPPED_LINES)"
        if self._seconds >= settings.max_stepping_seconds:
            return f"{settings.max_stepping_seconds:g} s (BROKER_MAX_STEPPING_SECONDS)"
        if self._bytes >= settings.max_recording_bytes:
            return f"{settings.max_recording_bytes} bytes (BROKER_MAX_RECORDING_BYTES)"
        return None

    async def _give_up(self, limit: str) -> None:
        self.is_spent = True
        self._builder.recording.notes.append(
            f"the recording was cut: stepping stopped after {limit}, and of the rest only a failure is kept; "
            "a narrower `record` reaches further"
        )
        for _, followed in (each for stack in self._stacks.values() for each in stack):
            self._builder.ended(followed.call, "cut", None)
        await self._on_spent()

    async def _follow(self, thread: Thread, pause: Pause) -> str:
        is_error = pause.reason == "exception"
        self._late_failures += self.is_spent and is_error
        if self.is_spent and (not is_error or self._late_failures > _MOST_LATE_FAILURES):
            return "continue"
        stack = self._stacks.setdefault(thread, [])
        seen, floor = await self._recorded_frames(thread, pause, stack)
        top = seen[-1] if seen and seen[-1].is_top else None
        variables = await self._variables(thread, top.frame) if top else {}
        self._unwind(stack, seen, floor, pause, variables)
        for each in seen[-_FRAMES_OF_A_FAILURE:] if self.is_spent else seen:
            is_known = any(followed.height == each.height for _, followed in stack)
            if not is_known or self.is_spent:
                own = variables if each is top else await self._variables(thread, each.frame)
                await self._enter(thread, stack, each, own, is_known=is_known)
        if not stack:
            return "continue"
        if top:
            await self._arrive(thread, stack[-1][1], top, variables)
        if is_error:
            self._note_error(stack, pause)
            return "stepIn" if _CAUGHT.search(pause.description or "") else "continue"
        return "stepIn" if top else "stepOut"

    async def _recorded_frames(
        self, thread: Thread, pause: Pause, stack: list[tuple[StackFrame, Followed]]
    ) -> tuple[list[_Seen], int]:
        """The outermost first; and the height beneath which the stack was not read."""
        target = thread.target
        page, depth = await target.driver.stack(
            target.asked_by(self._owner), thread.id, 0, _FRAMES_READ + pause.hidden_frames
        )
        # The callers of an async function, which have no frames, come last.
        live = [each for each in page if each.id >= 0]
        floor = depth - len(page) if len(live) == len(page) else 0
        frames = live[pause.hidden_frames :][::-1]
        is_brought = any(self.nets.brings(frame.function) for frame, each in stack if each.height < floor)
        seen: list[_Seen] = []
        for index, is_chosen in enumerate(self.nets.choose(frames, is_brought=is_brought)):
            frame, is_top = frames[index], index == len(frames) - 1
            if not is_chosen or _CLASS_BODY.match(frame.function):
                continue
            owner = seen[-1] if seen else None
            if (
                owner
                and _BLOCK.match(frame.function)
                and _BLOCK.sub("", frame.function) == _BLOCK.sub("", owner.frame.function)
            ):
                # Ruby's loops are blocks, whose lines are their method's.
                seen[-1] = _Seen(
                    owner.height, replace(frame, function=owner.frame.function), owner.caller_line, is_top
                )
            else:
                seen.append(_Seen(floor + index, frame, frames[index - 1].line if index else 0, is_top))
        return seen, floor

    def _unwind(
        self,
        stack: list[tuple[StackFrame, Followed]],
        seen: list[_Seen],
        floor: int,
        pause: Pause,
        variables: dict[str, str],
    ) -> None:
        """End the calls whose frames have gone."""
        by_height = {each.height: each for each in seen}

        def lives(frame: StackFrame, followed: Followed) -> bool:
            now = by_height.get(followed.height)
            if now is None or (now.frame.function, now.frame.path) != (frame.function, frame.path):
                return followed.height < floor
            if self.is_spent or pause.reason == "exception" or not now.is_top or followed is not stack[-1][1]:
                return (
                    now.caller_line in (0, followed.caller_line)
                    or not followed.caller_line
                    or not self.is_spent
                )
            is_elsewhere = 0 != now.caller_line != followed.caller_line != 0
            return not is_elsewhere and not followed.is_over_at(
                now.frame.line, is_breakpoint=pause.reason == "breakpoint"
            )

        kept = next((index for index, each in enumerate(stack) if not lives(*each)), len(stack))
        results = [
            (name.removesuffix(_RETURNED), variables.pop(name))
            for name in list(variables)
            if name.endswith(_RETURNED)
        ]
        while len(stack) > kept:
            frame, followed = stack.pop()
            told = next(
                (
                    each
                    for each in results
                    if openings.last_name(each[0]) == openings.last_name(frame.function)
                ),
                None,
            )
            if told:
                results.remove(told)
                followed.result, followed.error = told[1], None
            if self.is_spent:
                continue
            if followed.is_waiting:
                followed.call.outcome, self._waiting[followed.call.function] = "suspended", followed
            else:
                followed.end()
            if followed.error is not None and stack:
                self._builder.raised(stack[-1][1].call, followed.error)

    async def _enter(
        self,
        thread: Thread,
        stack: list[tuple[StackFrame, Followed]],
        seen: _Seen,
        variables: dict[str, str],
        *,
        is_known: bool,
    ) -> None:
        frame = seen.frame
        source = await self._sources.find(file := self._sources.name_of(frame.path[:1000])[0])
        lines = source.lines if source else []
        is_in_file = any(each.path == frame.path for each, _ in stack)
        function, head = self._function(frame, file, lines, is_in_file)
        followed = next((each for _, each in stack if is_known and each.height == seen.height), None)
        if followed is None:
            followed = self._waiting.get(function)
            if followed and frame.line >= followed.line and frame.line > followed.first_line:
                del self._waiting[function]
            else:
                named = [
                    each
                    for each in variables.items()
                    if each[0] in RECEIVERS or openings.mentions(head, each[0])
                ]
                call = self._builder.call(function, [each for each in named if each[0] != _RESULT])
                followed = Followed(self._builder, call, lines, variables)
                if stack:
                    self._builder.attach(call, stack[-1][1].call)
                elif thread != next(iter(self._stacks)):
                    call.thread = f"thread {list(self._stacks).index(thread) + 1}"
            followed.height, followed.caller_line = seen.height, seen.caller_line
            stack.append((frame, followed))
        if self.is_spent or not seen.is_top:
            followed.arrive(frame.line, variables, follows_cut=self.is_spent)

    def _function(
        self, frame: StackFrame, file: str, lines: list[str], is_in_file: bool
    ) -> tuple[Function, str]:
        """With the text that declares its parameters."""
        if (key := (frame.function, file, frame.line)) not in self._functions:
            name, last = frame.function[:200], openings.last_name(frame.function)
            above = [each for each in openings.openings(lines[: frame.line + 1]) if each <= frame.line + 1][
                ::-1
            ]
            heads = ((openings.head_of(lines, each, last), each) for each in above)
            nearest = next((each for each in above if each <= frame.line), 0)
            head, opening = next((each for each in heads if each[0]), (nearest, nearest))
            is_unindented = 0 < frame.line <= len(lines) and not lines[frame.line - 1][:1].isspace()
            if _TOP_LEVEL.fullmatch(name) or (name == "<anonymous>" and is_unindented and not is_in_file):
                name, head = MODULE, 0
            text = " ".join(lines[head - 1 : opening]) if head else ""
            self._functions[key] = (
                self._builder.function(name, file, head or 1),
                openings.parameters(text, last),
            )
        return self._functions[key]

    async def _arrive(
        self, thread: Thread, followed: Followed, top: _Seen, variables: dict[str, str]
    ) -> None:
        result = variables.pop(_RESULT, None)
        if followed.arrive(top.frame.line, variables):
            self._builder.recording.lines += 1
            if expression := openings.returned_expression(followed.code):
                reader = FrameReader(self._owner, thread, top.frame.id, self._redactor)
                followed.foreseen = await reader.foresee(expression)
        if result is not None:
            followed.settle(variables)
            followed.result = result

    def _note_error(self, stack: list[tuple[StackFrame, Followed]], pause: Pause) -> None:
        error = (pause.exception or pause.description or "an error")[: 2 * _LONGEST_VALUE]
        innermost = stack[-1][1].call
        self._builder.raised(innermost, error)
        for _, followed in stack:
            followed.error = error
        failures = self._builder.recording.failures
        if not _CAUGHT.search(pause.description or "") and innermost not in failures:
            failures.append(innermost)

    async def _variables(self, thread: Thread, frame: StackFrame) -> dict[str, str]:
        reader = FrameReader(self._owner, thread, frame.id, self._redactor)
        try:
            nodes, _ = await reader.scope("locals", 0, _LOCALS_READ)
        except AdapterRefused:
            return {}
        return {each.variable.name: clipped(each.variable.value or "", _LONGEST_VALUE) for each in nodes}
