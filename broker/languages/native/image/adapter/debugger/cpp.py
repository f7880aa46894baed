"""The shapes of libstdc++'s types. Its own printers know the layouts, but cannot page."""

import re

import gdb
from libstdcxx.v6 import register_libstdcxx_printers

from debugger import nodes
from debugger.shapes import Alias, Atom, Printer, Shape, Text, elements, from_printer, record, sequence

_HOLDERS = ("std::unique_ptr", "std::shared_ptr", "std::weak_ptr", "std::optional", "std::variant")

register_libstdcxx_printers(None)


def shape_of(value: gdb.Value, name: str) -> Shape | None:
    template = re.sub(r"__\w+::", "", name.partition("<")[0])
    printer = gdb.default_visualizer(value)
    try:
        shape = _by_layout(value, template) or (printer and nodes.shape_of(value, template, printer))
    except gdb.MemoryError:
        raise
    except gdb.error:  # another layout, such as that of vector<bool> or a checked container
        shape = None
    return shape or (printer and _by_printer(value, template, printer))


def _by_layout(value: gdb.Value, template: str) -> Shape | None:
    match template:
        case "std::array":
            is_empty = not int(value.type.strip_typedefs().template_argument(1))
            return record("list", ()) if is_empty else Alias(value["_M_elems"])
        case "std::vector":
            first = value["_M_impl"]["_M_start"]
            return elements(first, int(value["_M_impl"]["_M_finish"] - first))
        case "std::deque":
            return _deque(value["_M_impl"]["_M_start"], value["_M_impl"]["_M_finish"])
        case "std::pair":
            return record("object", [(member, value[member]) for member in ("first", "second")])
        case "std::basic_stringstream" | "std::basic_istringstream" | "std::basic_ostringstream":
            return _written(value["_M_stringbuf"])
        case "std::function":
            return Atom("<function>" if value["_M_manager"] else "<empty function>")
        case "std::filesystem::path":
            return Alias(value["_M_pathname"])
        case "std::__cow_string":  # an exception's message
            return Alias(value["_M_p"])
    return None


def _deque(start: gdb.Value, end: gdb.Value) -> Shape:
    size, skipped = int(start["_M_last"] - start["_M_first"]), int(start["_M_cur"] - start["_M_first"])
    count = int(end["_M_node"] - start["_M_node"]) * size + int(end["_M_cur"] - end["_M_first"]) - skipped
    return sequence(
        count, lambda index: start["_M_node"][(index + skipped) // size][(index + skipped) % size]
    )


def _written(buffer: gdb.Value) -> Shape:
    start, end = int(buffer["_M_out_beg"]), max(int(buffer["_M_out_cur"]), int(buffer["_M_in_end"]))
    width = buffer["_M_out_beg"].type.target().sizeof
    return Text(start, (end - start) // width, width) if start else Alias(buffer["_M_string"])


def _by_printer(value: gdb.Value, template: str, printer: Printer) -> Shape:
    if template in _HOLDERS:
        held = [child for _, child in printer.children()]
        if held:
            return Alias(held[0], is_smart_pointer=template.endswith("_ptr"))
        return Atom("nullopt" if template == "std::optional" else "valueless")
    if template == "std::tuple":
        return record("tuple", [(index, child) for index, (_, child) in enumerate(printer.children())])
    summary = printer.to_string() if hasattr(printer, "children") else None
    size = re.search(r"(?:with|of length) (-?\d+)", summary) if isinstance(summary, str) else None
    if isinstance(summary, str) and not size and template not in ("std::list", "std::forward_list"):
        return Atom(value.format_string(max_elements=50))
    return from_printer(printer, int(size[1]) if size else None)
