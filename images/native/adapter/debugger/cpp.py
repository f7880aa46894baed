"""The shapes of libstdc++'s types. Its own printers know the layouts, but cannot page."""

import re
from contextlib import suppress

import gdb
from libstdcxx.v6 import register_libstdcxx_printers

from debugger.shapes import Alias, Atom, Shape, Text, elements, from_printer, record

register_libstdcxx_printers(None)


def shape_of(value: gdb.Value, name: str) -> Shape | None:
    template = re.sub(r"__\w+::", "", name.partition("<")[0])
    if template == "std::array":
        count = int(value.type.strip_typedefs().template_argument(1))
        return Alias(value["_M_elems"]) if count else record("list", ())
    if template == "std::pair":
        return record("object", [(each, value[each]) for each in ("first", "second")])
    if re.fullmatch(r"std::basic_[io]?stringstream", template):
        value, template = value["_M_stringbuf"], "std::basic_stringbuf"
    if template == "std::basic_stringbuf":
        start, end = int(value["_M_out_beg"]), max(int(value["_M_out_cur"]), int(value["_M_in_end"]))
        return (
            Text(start, end - start, value["_M_out_beg"].type.target().sizeof)
            if start
            else Alias(value["_M_string"])
        )
    if template == "std::function":
        return Atom("<function>" if value["_M_manager"] else "<empty function>")
    printer = gdb.default_visualizer(value)
    if printer is None:
        return None
    if template == "std::vector" and not name.startswith("std::vector<bool,"):
        with suppress(gdb.error):  # a checked vector has another layout
            first = value["_M_impl"]["_M_start"]
            return elements(first, int(value["_M_impl"]["_M_finish"] - first))
    if template in ("std::unique_ptr", "std::shared_ptr", "std::weak_ptr", "std::optional", "std::variant"):
        held = [each for _, each in printer.children()]
        return Alias(held[0]) if held else Atom("nullopt" if template == "std::optional" else "valueless")
    if template == "std::tuple":
        return record("tuple", [(index, each) for index, (_, each) in enumerate(printer.children())])
    if template == "std::list":
        with suppress(gdb.error):
            return from_printer(printer, int(value["_M_impl"]["_M_node"]["_M_size"]))
    summary = printer.to_string() if hasattr(printer, "children") else None
    if template == "std::filesystem::path":
        return Alias(value["_M_pathname"])
    size = re.search(r"(?:with|of length) (-?\d+)", summary) if isinstance(summary, str) else None
    if isinstance(summary, str) and not size and template not in ("std::list", "std::forward_list"):
        return Atom(value.format_string(max_elements=50))
    return from_printer(printer, int(size[1]) if size else None)
