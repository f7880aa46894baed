"""Pages libstdc++'s linked containers. Its printers make several values for each node that they pass, which
takes a minute over a million; here only the links are read, a page of memory at a time."""

import functools
import itertools
from collections.abc import Callable, Iterator

import gdb

from debugger.shapes import Child, Group, Printer, read_bytes, read_word

_PAGE_BYTES = 4096
_PAGES_KEPT = 4096
# In a tree's node, after its colour.
_PARENT, _LEFT, _RIGHT = 8, 16, 24
_DEEPEST_TREE = 128

Read = Callable[[int], int]


def shape_of(value: gdb.Value, template: str, printer: Printer) -> Group | None:
    if template in ("std::map", "std::multimap", "std::set", "std::multiset"):
        tree = value["_M_t"]["_M_impl"]
        walk, count = functools.partial(_in_order, int(tree["_M_header"]["_M_parent"])), tree["_M_node_count"]
        if count > 1 and not _has_successor(int(tree["_M_header"]["_M_left"])):
            raise gdb.MemoryError("the tree has a cycle")
    elif template.startswith("std::unordered_"):
        table = value["_M_h"]
        walk, count = (
            functools.partial(_chain, int(table["_M_before_begin"]["_M_nxt"])),
            table["_M_element_count"],
        )
    elif template == "std::list":
        head = value["_M_impl"]["_M_node"]
        walk, count = functools.partial(_chain, int(head["_M_next"])), head["_M_size"]
    else:
        return None
    is_map = template.endswith("map")

    def children_from(start: int) -> Iterator[Child]:
        # The first item, as the printer gives it, shows where in a node the others are.
        parts = [child for _, child in itertools.islice(printer.children(), 1 + is_map)]
        first = next(walk(_reader()))
        for index, node in enumerate(itertools.islice(walk(_reader()), start, None), start):
            found = [
                gdb.Value(int(part.address) - first + node).cast(part.address.type).dereference()
                for part in parts
            ]
            yield tuple(found) if is_map else (index, found[0])

    return Group("map" if is_map else "list", int(count), children_from)


def _reader() -> Read:
    @functools.lru_cache(_PAGES_KEPT)
    def page(number: int) -> memoryview:
        return memoryview(read_bytes(number * _PAGE_BYTES, _PAGE_BYTES)).cast("Q")

    return lambda address: page(address // _PAGE_BYTES)[address % _PAGE_BYTES // 8]


def _chain(node: int, read: Read) -> Iterator[int]:
    while node:
        yield node
        node = read(node)


def _has_successor(node: int) -> bool:
    """The printer looks for it, and would never stop in a tree that has not been constructed."""
    below = read_word(node + _RIGHT)
    for _ in range(_DEEPEST_TREE):
        if below:
            if not (below := read_word(below + _LEFT)):
                return True
        elif read_word(read_word(node + _PARENT) + _RIGHT) != node:
            return True
        else:
            node = read_word(node + _PARENT)
    return False


def _in_order(node: int, read: Read) -> Iterator[int]:
    above: list[int] = []
    while (node or above) and len(above) < _DEEPEST_TREE:
        if node:
            above.append(node)
            node = read(node + _LEFT)
        else:
            yield above[-1]
            node = read(above.pop() + _RIGHT)
