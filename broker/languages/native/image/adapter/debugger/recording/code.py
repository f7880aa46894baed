"""One function's machine code: the statements that run on the way from one hook to the next."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import gdb

from debugger import frames
from debugger.recording.hooks import CALL_BYTES
from debugger.recording.statements import Statements

# Keys of `Routes` that are no addresses: the way to a return, and to a jump through a table.
TO_RETURN, TO_TABLE = -1, -2
# For each address that a block leads to, the statements begun on the way. A call is also listed under its
# last byte, which is one less than its return address.
Routes = dict[int, tuple[int, ...]]

_JUMP = re.compile(r"(?:notrack |bnd )?(j\w+) +(0x\w+)?")
_ENDS_STORES = re.compile(r"j|call(?!.*memcpy)|pop|add .*,%rsp")
_DEAD_END = re.compile(
    r"ud2|int3|hlt|call.*<(__cxa_(re)?throw|_Unwind_Resume|abort|exit|_*\w*longjmp\w*)[@>]"
)


class _Instruction(NamedTuple):
    end: int
    text: str
    # Where it may jump to.
    target: int | None
    falls_through: bool


class Code:
    def __init__(self, block: gdb.Block, uses: dict[int, bool], statements: Statements) -> None:
        """`uses` is as `Hooks.uses` gives it."""
        self._instructions = dict(_disassemble(block))
        self.uses = {address: is_call for address, is_call in uses.items() if address in self._instructions}
        self.entry = min((address for address, is_call in self.uses.items() if is_call), default=block.start)
        entries = dict(self._line_entries(block))
        # Where the arguments are in place. gcc stores them before the first hook, and LLVM after it.
        is_gcc = (block.function.symtab.producer or "").startswith("GNU")
        self.body = self.entry + CALL_BYTES if is_gcc else self._past_stores(entries, block.function.line)
        # The statement that begins, or goes on, at each entry of the line table.
        self.marks: dict[int, int] = {}
        if not {self.body, self.body - CALL_BYTES} & entries.keys():
            entries[self.body] = block.function.line
        for address, line in entries.items():
            if line and (place := address + CALL_BYTES if self.uses.get(address) else address) >= self.body:
                self.marks[place] = statements.at(line)
        self._statement_at, statement = {}, -1
        for address in self._instructions:
            statement = self._statement_at[address] = self.marks.get(address, statement)
        # The last instructions that have the frame. The result is in its registers by then.
        self.exits = {at for at, one in self._instructions.items() if self.uses.get(one.end) is False}
        self.needless = set(self._hooks_in_loops_of_one_statement())

    def routes(self, start: int) -> Routes:
        routes: Routes = {}
        pending = deque[tuple[int, tuple[int, ...]]]([(start, ())])
        while pending:
            address, way = pending.popleft()
            while address not in routes and (instruction := self._instructions.get(address)):
                if (statement := self.marks.get(address)) and way[-1:] != (statement,):
                    way += (statement,)
                routes[address] = routes[instruction.end - 1] = way
                if address in self.uses and address not in self.needless:
                    if not self.uses[address]:
                        routes.setdefault(TO_RETURN, way)
                    break
                if instruction.target == TO_TABLE:
                    routes.setdefault(TO_TABLE, way)
                elif instruction.target:
                    pending.append((instruction.target, way))
                if not instruction.falls_through:
                    break
                address = instruction.end
        return routes

    def catches(self, routes: Routes) -> bool:
        reached = filter(None, map(self._instructions.get, routes))
        return any("<__cxa_begin_catch" in instruction.text for instruction in reached)

    def statement_starts(self) -> Iterator[int]:
        """The marks that the program may come to from another statement."""
        jumped_to = {
            instruction.target
            for address, instruction in self._instructions.items()
            if self._statement_at.get(instruction.target or 0) != self._statement_at[address]
        }
        last = None
        for address in self._instructions:
            last = None if address in jumped_to else last
            if self.marks.get(address, last) != last:
                last = self.marks[address]
                yield address

    def _past_stores(self, entries: dict[int, int], head: int) -> int:
        """The line table says where that is, unless the body begins on the line of the head."""
        for address, instruction in self._instructions.items():
            if address >= self.entry and self.uses.get(address):
                if entries.get(address, head) != head:
                    return instruction.end
            elif address > self.entry and (address in entries or _ENDS_STORES.match(instruction.text)):
                return address
        return self.entry + CALL_BYTES

    def _line_entries(self, block: gdb.Block) -> Iterator[tuple[int, int]]:
        """Code that was inlined, or is in another file, has the line 0."""
        last, file = 0, block.function.symtab.filename
        for address in self._instructions:
            if address > last:
                place = gdb.find_pc_line(address)
                last = place.last or address
                if place.pc == address and place.symtab:
                    inner = frames.function_at(address)
                    is_own = place.symtab.filename == file and inner and inner.start == block.start
                    yield address, place.line if is_own else 0

    def _hooks_in_loops_of_one_statement(self) -> Iterator[int]:
        """Such a loop is one step, so it can run at full speed."""
        addresses = list(self._instructions)
        for last, instruction in enumerate(self._instructions.values()):
            if instruction.target in self._instructions and self.body < instruction.target <= addresses[last]:
                loop = addresses[addresses.index(instruction.target) - 1 : last + 1]
                if len({self._statement_at[address] for address in loop}) == 1:
                    yield from filter(self.uses.get, loop[1:])


def _disassemble(block: gdb.Block) -> Iterator[tuple[int, _Instruction]]:
    for found in gdb.selected_inferior().architecture().disassemble(block.start, block.end - 1):
        text, target = found["asm"], None
        if jump := _JUMP.match(text):
            target = int(jump[2], 16) if jump[2] else TO_TABLE
        falls_through = jump[1] != "jmp" if jump else not _DEAD_END.match(text)
        yield found["addr"], _Instruction(found["addr"] + found["length"], text, target, falls_through)
