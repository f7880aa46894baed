"""Tells which of a Rust frame's variables have been moved, and so hold stale bytes.

Debug information does not say. The build has rustc write out each function's MIR, where every move is
explicit, and the moves are followed through its blocks to the frame's line.
"""

import functools
import mmap
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gdb

MOVED, DOUBTFUL = "<moved>", "<may have been moved>"

_BLOCK = re.compile(r"^    bb(\d+): \{\n(.*?)^    \}", re.MULTILINE | re.DOTALL)
_STATEMENT = re.compile(r"^ {8}(\S.*?); *// scope \d+ at (?:(.*?):(\d+):\d+: )?", re.MULTILINE)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_SUSPENSION = re.compile(r"discriminant\(\(\*_\d+\)\) = (\d+)")
_SUCCESSOR = re.compile(r"(?<!unwind: )\bbb(\d+)")
# A coroutine's states below this one are: not begun, returned and panicked.
_FIRST_SUSPENDED = 3

# For each line: whole, moved, or moved in part.
_States = dict[int, set[str]]

# Where the build left the MIR. None for a program that came built.
folder: Path | None = None


@dataclass(frozen=True)
class _Statement:
    code: str
    # 0 if it comes from another file, as a macro's code does.
    line: int


def remark(symbol: gdb.Symbol, frame: gdb.Frame) -> str | None:
    if folder is None or frame.language() != "rust" or not symbol.symtab:
        return None
    if symbol.type.strip_typedefs().code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_BOOL):
        return None
    file, line = symbol.symtab.filename, frame.find_sal().line
    found = _find(file, symbol.line, symbol.name, _nesting(frame.name() or ""))
    states = {state for candidate in found for state in _states_at(line, *_states_by_line(*candidate, file))}
    if not states or states == {"whole"}:
        return None
    return MOVED if states == {"moved"} else DOUBTFUL


def are_unknown(frame: gdb.Frame) -> bool:
    """Whether this is a dependency's code, of which the build writes no MIR."""
    symtab = frame.find_sal().symtab
    return bool(folder and symtab and frame.language() == "rust" and not _has_code_of(symtab.filename))


def is_immutable(symbol: gdb.Symbol) -> bool:
    """Whether it is declared with a plain `let`. rustc may keep such a one apart from what gdb changes."""
    if not folder or not symbol.symtab:
        return False
    nesting = _nesting(gdb.selected_frame().name() or "")
    found = _find(symbol.symtab.filename, symbol.line, symbol.name, nesting)
    return any(f"let {place}:" in function for function, place in found)


def _nesting(function: str) -> int:
    """How many closures and async bodies deep a function is, by its name in gdb or in the MIR."""
    return len(re.findall(r"::\{(?:closure|async_fn|async_block|async_closure)#", function))


def _states_at(line: int, entering: _States, in_macros: _States) -> set[str]:
    """A line that only calls a macro has no statement of its own, so it goes by the line before it."""
    if line in entering or not min(entering, default=line) < line < max(entering, default=line):
        return entering.get(line, set())
    before = max(known for known in entering if known < line)
    return in_macros.get(before) or set().union(*in_macros.values())


@functools.cache
def _states_by_line(function: str, place: str, file: str) -> tuple[_States, _States]:
    """What the variable can be as each line is entered, and in the macros that follow each line."""
    # A reference or a pointer is as good after a move as before.
    is_pointer = re.search(rf"\b{re.escape(place)}: [&*]", function) or re.search(r"\.\d+: [&*]", place)
    if is_pointer or not re.search(rf"\bmove \(*{re.escape(place)}", function):
        return {}, {}
    blocks = _blocks(function, file)
    resumed = _resume_points(function, blocks)
    states: _States = defaultdict(set)
    in_macros: _States = defaultdict(set)
    pending, seen = [(resumed.get(0, 0), "whole", 0)], set()
    while pending:
        number, state, last_line = arrival = pending.pop()
        if arrival in seen or not blocks.get(number):
            continue
        seen.add(arrival)
        for statement in blocks[number]:
            if not statement.line:
                in_macros[last_line].add(state)
            elif statement.line != last_line:
                states[last_line := statement.line].add(state)
            state = _after(statement.code, place, state)
        pending += [(target, state, last_line) for target in _successors(blocks[number], resumed)]
    return states, in_macros


def _resume_points(function: str, blocks: dict[int, list[_Statement]]) -> dict[int, int]:
    """An async body returns at each `.await`. This gives the block that goes on from each such state."""
    if "(_1: Pin<&mut {async" not in function.lstrip().partition("\n")[0] or not blocks.get(0):
        return {}
    return {int(state): int(block) for state, block in re.findall(r"(\d+): bb(\d+)", blocks[0][-1].code)}


def _successors(block: list[_Statement], resumed: dict[int, int]) -> list[int]:
    left_in = [int(found[1]) for statement in block if (found := _SUSPENSION.fullmatch(statement.code))]
    if block[-1].code == "return":
        return [resumed[state] for state in left_in if state >= _FIRST_SUSPENDED and state in resumed]
    return [int(target) for target in _SUCCESSOR.findall(block[-1].code.rpartition(" -> ")[2])]


def _after(code: str, place: str, state: str) -> str:
    if code.startswith(f"{place} = "):
        return "whole"
    if re.search(rf"\bmove {re.escape(place)}(?!\d)", code):
        return "moved"
    is_partly = re.search(rf"\bmove \(+{re.escape(place)}(?!\d)", code)
    return "partly" if state == "whole" and is_partly else state


def _blocks(function: str, file: str) -> dict[int, list[_Statement]]:
    """Without those that run only as a panic unwinds."""
    return {
        int(number): [
            _Statement(_STRING.sub("", code), int(line) if path == file else 0)
            for code, path, line in _STATEMENT.findall(body)
        ]
        for number, body in _BLOCK.findall(function)
    }


@functools.cache
def _find(file: str, line: int, name: str, nesting: int) -> list[tuple[str, str]]:
    """The MIR of each function that has the variable, and its place there: a local, or a captured field."""
    declaration = re.compile(
        rf"(?m)^ +debug {re.escape(name)} => (.+); +// in scope \d+ at {re.escape(file)}:{line}:".encode()
    )
    for text in _written():
        places = defaultdict(list)
        for found in declaration.finditer(text):
            start, end = max(text.rfind(b"\nfn ", 0, found.start()), 0), text.find(b"\n}\n", found.end())
            function = text[start:end].decode(errors="replace")
            if _nesting(function.lstrip().partition("(_1")[0].partition("\n")[0]) == nesting:
                places[function].append(found[1].decode())
        if places:
            # Two of one name on one line cannot be told apart. An async function's parameter is named twice.
            return [
                (function, place)
                for function, (*earlier, place) in places.items()
                if all(other.startswith("((*_") for other in earlier)
            ]
    return []


@functools.cache
def _has_code_of(file: str) -> bool:
    return any(text.find(f" at {file}:".encode()) >= 0 for text in _written())


def _written() -> Iterator[mmap.mmap]:
    """The newest first. An older file may be of a target that has not been built since an edit."""
    assert folder
    for path in sorted(folder.glob("*.mir"), key=lambda path: -path.stat().st_mtime):
        if path.stat().st_size:
            with path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as text:
                yield text
