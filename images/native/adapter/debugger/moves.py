"""Tells which of a Rust frame's variables have been moved, and so hold stale bytes.

Debug information does not say. The build has rustc write out each function's MIR, where every move is
explicit, and the moves are followed through its blocks to the frame's line.
"""

import functools
import mmap
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import gdb

MOVED, DOUBTFUL = "<moved>", "<may have been moved>"

_BLOCK = re.compile(r"^    bb(\d+): \{\n(.*?)^    \}", re.MULTILINE | re.DOTALL)
_STATEMENT = re.compile(r"^ {8}(\S.*?); *// scope \d+ at (?:(.*?):(\d+):\d+: )?", re.MULTILINE)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_SUCCESSOR = re.compile(r"(?<!unwind: )\bbb(\d+)")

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
    states = _states_by_line(symbol.symtab.filename, symbol.line, symbol.name).get(frame.find_sal().line)
    if not states or states == {"whole"}:
        return None
    return MOVED if states == {"moved"} else DOUBTFUL


def is_immutable(symbol: gdb.Symbol) -> bool:
    """Whether it is declared with a plain `let`. rustc may keep such a one apart from what gdb changes."""
    found = _find(symbol.symtab.filename, symbol.line, symbol.name) if folder and symbol.symtab else None
    return found is not None and f"let {found[1]}:" in found[0]


@functools.cache
def _states_by_line(file: str, line: int, name: str) -> dict[int, set[str]]:
    """What the variable can be as each line is entered: whole, moved, or moved in part."""
    if not (found := _find(file, line, name)):
        return {}
    function, local = found
    # A reference or a pointer is as good after a move as before.
    if re.search(rf"\b{local}: [&*]", function) or not re.search(rf"\bmove \(*{local}\b", function):
        return {}
    blocks = _blocks(function, file)
    states: dict[int, set[str]] = defaultdict(set)
    pending, seen = [(0, "whole", 0)], set()
    while pending:
        number, state, last_line = arrival = pending.pop()
        if arrival in seen or not blocks.get(number):
            continue
        seen.add(arrival)
        for statement in blocks[number]:
            if statement.line not in (0, last_line):
                states[last_line := statement.line].add(state)
            state = _after(statement.code, local, state)
        targets = _SUCCESSOR.findall(blocks[number][-1].code.rpartition(" -> ")[2])
        pending += [(int(target), state, last_line) for target in targets]
    return states


def _after(code: str, local: str, state: str) -> str:
    if code.startswith(f"{local} = "):
        return "whole"
    if re.search(rf"\bmove {local}\b", code):
        return "moved"
    return "partly" if state == "whole" and re.search(rf"\bmove \(+{local}\b", code) else state


def _blocks(function: str, file: str) -> dict[int, list[_Statement]]:
    """Without those that run only as a panic unwinds."""
    return {
        int(number): [
            _Statement(_STRING.sub("", code), int(line) if path == file else 0)
            for code, path, line in _STATEMENT.findall(body)
        ]
        for number, body in _BLOCK.findall(function)
    }


def _find(file: str, line: int, name: str) -> tuple[str, str] | None:
    """The MIR of the function that declares the variable, and what it is called there."""
    assert folder
    declaration = re.compile(
        rf"debug {re.escape(name)} => (_\d+); +// in scope \d+ at {re.escape(file)}:{line}:".encode()
    )
    # An older file may be of a target that has not been built since an edit.
    for path in sorted(folder.glob("*.mir"), key=lambda each: -each.stat().st_mtime):
        if not path.stat().st_size:
            continue
        with path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as text:
            if found := declaration.search(text):
                start, end = max(text.rfind(b"\nfn ", 0, found.start()), 0), text.find(b"\n}\n", found.end())
                # Two of one name on one line cannot be told apart.
                is_alone = not declaration.search(text, found.end(), end)
                return (text[start:end].decode(errors="replace"), found[1].decode()) if is_alone else None
    return None
