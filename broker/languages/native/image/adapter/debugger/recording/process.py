"""One program's recording: hooks each function as it first runs, and empties the ring."""

import itertools
import os
import struct
import time
from collections.abc import Iterator
from typing import Any

import gdb

from debugger import frames
from debugger.recording import hooks, statements
from debugger.recording.calls import Call, Calls, Function
from debugger.recording.code import Code
from debugger.recording.events import Files
from debugger.recording.hooks import CALL_BYTES, Hooks, Ring
from debugger.recording.scope import Scope
from debugger.recording.watching import Watcher, thread_pointer
from debugger.shapes import read_bytes, read_word

_MOST_FRAMES = 200
# mov %rsp,%rbp
_SETS_FRAME_POINTER = b"\x48\x89\xe5"


class Process:
    def __init__(self, options: dict[str, Any]) -> None:
        """Raises gdb.error if the program is not instrumented."""
        self.id = gdb.selected_inferior().pid
        self.ring, self._log = Ring(self.id), hooks.address_of("debug_broker_log")
        self.files = Files(options, self.id)
        self.calls = Calls(self.files)
        self.watcher = Watcher(self.calls, options, self.catch_up)
        # False once only failures are recorded.
        self.is_following = True
        # The time spent on calls and lines.
        self.seconds = 0.0
        self.failures = 0
        self._options, self._scope = options, Scope(options)
        self._hooks: dict[int, Hooks] = {}
        self._functions: dict[int, Function | None] = {}

    def catch_up(self) -> None:
        began, records = time.monotonic(), self.ring.take()
        if self.is_following:
            self.calls.follow(records)
            self.seconds += time.monotonic() - began

    def on_first_run(self) -> None:
        """Rewrites the caller's calls of the hook, and has it make this one again."""
        frame = gdb.newest_frame()
        if (base := frame.pc()) not in self._hooks:
            self._hooks[base] = Hooks(base)
            self._hooks[base].connect(self._log)
        own, top = self._hooks[base], int(frame.read_register("sp"))
        address = read_word(top) - CALL_BYTES
        block = _function_around(address)
        uses = own.uses(block.start, block.end) if block else own.uses(address, address + CALL_BYTES)
        if not block or address not in uses or not (function := self._function(block, uses)):
            own.remove(uses)
            return
        code = function.code
        own.remove(dict.fromkeys(code.needless, True))
        for use, is_call in code.uses.items():
            if use not in code.needless:
                kind = hooks.ENTER if use == code.entry else hooks.BLOCK if is_call else hooks.LEAVE
                own.point(use, kind, is_chosen=bool(function.choice.words))
        gdb.selected_inferior().write_memory(top, struct.pack("Q", address))

    def locate(self) -> list[tuple[Call, gdb.Frame]]:
        """Follows the stopped thread's calls to where they are. Returns them, the innermost first."""
        self.catch_up()
        thread = thread_pointer(gdb.newest_frame())
        if not self.is_following:
            return self._begin_stack(thread)
        stack = self.calls.stacks.get(thread, [])
        by_frame, found = {call.frame: call for call in stack[-_MOST_FRAMES:]}, []
        for frame in _real_frames() if stack else ():
            call = by_frame.get(_frame_pointer(frame))
            if call and _address(frame) in call.function.addresses:
                found.append((call, frame))
                if call is stack[0]:
                    break
        while found and stack[-1] is not found[0][0]:
            self.calls.end(stack)
        for call, frame in found[:1]:
            self.calls.advance(call, _address(frame))
        return found

    def _begin_stack(self, thread: int) -> list[tuple[Call, gdb.Frame]]:
        """With no hooks, the stack is all that is known."""
        stack = self.calls.stacks.setdefault(thread, [])
        found: list[tuple[Call, gdb.Frame]] = []
        known = [(self._function_of(frame), frame) for frame in _real_frames()]
        for function, frame in reversed(known):
            if function:
                depth, pointer = len(found), _frame_pointer(frame)
                while len(stack) > depth and (stack[depth].function, stack[depth].frame) != (
                    function,
                    pointer,
                ):
                    self.calls.end(stack)
                call = stack[depth] if len(stack) > depth else self.calls.begin(thread, function, pointer)
                call.line = (
                    self._statements(function.symbol).at(frame.find_sal().line) or frame.find_sal().line
                )
                self.calls.add(call, "line", "", line=call.line, follows_cut=True)
                found.append((call, frame))
        while len(stack) > len(found):
            self.calls.end(stack)
        return found[::-1]

    def _function_of(self, frame: gdb.Frame) -> Function | None:
        block = _function_around(_address(frame))
        return block and self._function(block, {})

    def _function(self, block: gdb.Block, uses: dict[int, bool]) -> Function | None:
        if block.start not in self._functions:
            name = frames.plain_name(block.function.print_name)
            choice = self._scope.choose(block.function, name)
            function = None
            if choice and (
                not uses or _SETS_FRAME_POINTER in read_bytes(block.start, min(uses) - block.start)
            ):
                lines = self._statements(block.function)
                function = Function(block, name, choice, Code(block, uses, lines), self.files)
                self.calls.expect(function)
                self.watcher.expect(function, lines)
            self._functions[block.start] = function
        return self._functions[block.start]

    def _statements(self, function: gdb.Symbol) -> statements.Statements:
        return statements.of(os.path.normpath(function.symtab.fullname()), self._options["folder"])


def _function_around(address: int) -> gdb.Block | None:
    """Not one that is inlined in another."""
    block, found = gdb.block_for_pc(address), None
    while block and not (block.is_static or block.is_global):
        block, found = block.superblock, block if block.function else found
    return found


def _real_frames() -> Iterator[gdb.Frame]:
    return (
        frame for frame in itertools.islice(frames.walk(), _MOST_FRAMES) if frame.type() != gdb.INLINE_FRAME
    )


def _address(frame: gdb.Frame) -> int:
    """For a caller, one within its call, which may be its last instruction."""
    return int(frame.pc()) - bool(frame.level())


def _frame_pointer(frame: gdb.Frame) -> int:
    try:
        return int(frame.read_register("rbp"))
    except gdb.error:
        return 0
