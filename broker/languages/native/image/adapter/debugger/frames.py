"""Threads' stacks, and the variables of a frame."""

import itertools
import re
from collections.abc import Iterator

import gdb

from debugger.shapes import Child

# A frame's id is its thread and depth, so that it outlives the calls that an expression makes.
_DEEPEST = 1_000_000
# Counting takes as long as unwinding, and a stack that has overflowed holds several times this many.
_MOST_COUNTED = 20_000
# Compilers' and the system's own sources. A relative path is one from the build of a system library.
_ARGUMENT_REGISTERS = {
    "i386:x86-64": ("rdi", "rsi", "rdx", "rcx", "r8", "r9"),
    "aarch64": ("x0", "x1", "x2", "x3", "x4", "x5"),
}
SYSTEM_SOURCE = re.compile(
    r"/usr/(include|lib|src/(rustc|googletest)|local/(include/c\+\+|rustup))|/rustc?/|[^/]"
    r"|.*/(libsanitizer|compiler-rt)/"
)

_depths: dict[int, int] = {}


def forget() -> None:
    _depths.clear()


def select_thread(number: int) -> None:
    for thread in gdb.selected_inferior().threads():
        if thread.global_num == number:
            thread.switch()
            return
    raise gdb.error(f"thread {number} has ended")


def walk() -> Iterator[gdb.Frame]:
    frame = gdb.newest_frame()
    while frame is not None:
        yield frame
        try:
            frame = frame.older()
        except gdb.error:  # the stack is corrupt from here on
            return


def id_of(thread: int, level: int) -> int:
    return thread * _DEEPEST + level


def select(frame_id: int) -> gdb.Frame:
    thread, level = divmod(frame_id, _DEEPEST)
    select_thread(thread)
    gdb.execute(f"select-frame level {level}")
    return gdb.selected_frame()


def source_of(frame: gdb.Frame) -> str | None:
    table = frame.find_sal().symtab
    return table.fullname() if table else None


def is_system(frame: gdb.Frame) -> bool:
    table = frame.find_sal().symtab
    return table is None or SYSTEM_SOURCE.match(table.fullname()) is not None


def function_at(address: int) -> gdb.Block | None:
    block = gdb.block_for_pc(address)
    while block and not block.function:
        block = block.superblock
    return block


def stack(thread: int, start: int, count: int) -> dict[str, object]:
    select_thread(thread)
    if thread not in _depths:
        _depths[thread] = int(gdb.execute_mi("-stack-info-depth", str(_MOST_COUNTED))["depth"])
    page = itertools.islice(enumerate(walk()), start, start + count if count else None)
    described = [_describe(id_of(thread, level), frame) for level, frame in page]
    return {"stackFrames": described, "totalFrames": _depths[thread]}


def _describe(frame_id: int, frame: gdb.Frame) -> dict[str, object]:
    path = source_of(frame) or gdb.solib_name(frame.pc())
    return {
        "id": frame_id,
        "name": function_name(frame),
        "line": frame.find_sal().line,
        "column": 0,
        **({"source": {"path": path}} if path else {}),
    }


def function_name(frame: gdb.Frame) -> str:
    if frame.type() == gdb.SIGTRAMP_FRAME:
        return "<signal handler called>"
    return plain_name(frame.name() or f"{frame.pc():#x}")


def plain_name(name: str) -> str:
    """Without template arguments or parameters, which can run to pages."""
    name = re.sub(r"\[abi:\w+\]", "", name.replace("(anonymous namespace)::", ""))
    while (
        shorter := re.sub(r"(?<=[\w}])(?<!operator)(::)?(<[^<>]*>|\([^()]*\)( const)?)", "", name)
    ) != name:
        name = shorter
    return re.sub(r"::\{(impl|async_fn)#\d+\}|::h[0-9a-f]{16}$", "", name)


def local_variables(frame: gdb.Frame) -> list[Child]:
    return _read(local_symbols(frame), frame)


def local_symbols(frame: gdb.Frame) -> dict[str, gdb.Symbol]:
    """Parameters first, then each enclosing block's variables.

    A name is put in brackets once for each inner variable that shadows it.
    """
    symbols = _declared(frame)
    named = {}
    for index, symbol in enumerate(symbols):
        depth = sum(inner.name == symbol.name for inner in symbols[index + 1 :])
        named["(" * depth + symbol.name + ")" * depth] = symbol
    return named


def outer_variable(name: str, frame: gdb.Frame) -> gdb.Value | None:
    """What a name means, where gdb would take an inner variable whose declaration has not run."""
    meanings = [
        (symbol, block)
        for block in _blocks(frame)
        for symbol in ([] if block.is_static or block.is_global else block)
        if symbol.name == name
    ]
    is_ready = [symbol.is_argument or _is_declared(symbol, block, frame) for symbol, block in meanings]
    if not meanings or is_ready[0]:
        return None
    if any(is_ready):
        return meanings[is_ready.index(True)][0].value(frame)
    outer = gdb.lookup_static_symbol(name) or gdb.lookup_global_symbol(name)
    return outer.value(frame) if outer and outer.is_variable else None


def _declared(frame: gdb.Frame) -> list[gdb.Symbol]:
    blocks = list(itertools.takewhile(lambda block: not (block.is_static or block.is_global), _blocks(frame)))
    own = next((at for at, block in enumerate(blocks) if block.function), len(blocks))
    symbols = {
        # rustc describes some parameters twice.
        (symbol.name, symbol.line, None if frame.language() == "rust" else depth): symbol
        for depth, block in enumerate(reversed(blocks[: own + 1]))
        for symbol in sorted(block, key=lambda candidate: (not candidate.is_argument, candidate.line))
        if symbol.is_argument or (symbol.is_variable and _is_declared(symbol, block, frame))
    }
    return list(symbols.values())


def global_variables(frame: gdb.Frame) -> list[Child]:
    """Those of the frame's own compilation unit."""
    symbols = {
        symbol.name: symbol
        for block in _blocks(frame)
        if block.is_static or block.is_global
        for symbol in block
        if symbol.is_variable and symbol.symtab and not SYSTEM_SOURCE.match(symbol.symtab.fullname())
    }
    return _read({name: entry for name, entry in sorted(symbols.items()) if "{vtable}" not in name}, frame)


def _blocks(frame: gdb.Frame) -> Iterator[gdb.Block]:
    try:
        block = frame.block()
    except RuntimeError:  # no debug information
        return
    while block is not None:
        yield block
        block = block.superblock


def _is_declared(symbol: gdb.Symbol, block: gdb.Block, frame: gdb.Frame) -> bool:
    """C and C++ scope a variable to its whole block, where it holds rubbish until its declaration has run."""
    line = frame.find_sal().line
    if symbol.name.startswith(("__", "_task_context")) or (
        symbol.line == 0 and symbol.addr_class == gdb.SYMBOL_LOC_STATIC
    ):
        return False
    if frame.language() == "rust" or symbol.line != line:
        return bool(frame.language() == "rust" or symbol.line < line)
    # The variable of a `for` is set once its block has been entered.
    return bool(frame.pc() > block.start and gdb.find_pc_line(block.start).line == line)


def _read(symbols: dict[str, gdb.Symbol], frame: gdb.Frame) -> list[Child]:
    found: list[Child] = []
    for name, symbol in symbols.items():
        try:
            found.append((name, symbol.value(frame)))
        except gdb.error:  # thread-local storage that gdb cannot find, for one
            continue
    return found


def argument(index: int) -> int:
    """As a register has it at the start of the function, which needs no debug information."""
    frame = gdb.newest_frame()
    return int(frame.read_register(_ARGUMENT_REGISTERS[frame.architecture().name()][index])) % 2**64
