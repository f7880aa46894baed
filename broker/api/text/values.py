"""Variables as `name = value` lines."""

import json
from collections.abc import Iterator

from broker.api.text.page import Advise, Page, clip, size
from broker.replies import Variable, Variables

_LONGEST_NAME = 120
_LONGEST_PREVIOUS = 60


def variable_line(variable: Variable, room: int = 4000) -> str:
    name = clip(" ".join(variable.name.split()) if "\n" in variable.name else variable.name, _LONGEST_NAME)
    if variable.error is not None:
        return f"{name} failed: {clip(variable.error, room)}"
    if variable.value is None:
        return f"{name}: {variable.type}" + (
            f" ({variable.total_children})" if variable.total_children else ""
        )
    if variable.value == "":
        return f"{name}: done"
    if variable.children:  # the children follow, so the preview is redundant
        return f"{name} = {variable.type} ({variable.total_children} items)"
    was = f"  (was {clip(variable.previous, _LONGEST_PREVIOUS)})" if variable.previous is not None else ""
    return f"{name} = {clip(variable.value, room)}{was}"


def even_lines(variables: tuple[Variable, ...], room: int) -> list[str]:
    """Fit all the variables in `room`: short values stay whole, and long ones share what is left."""
    lines = [variable_line(variable) for variable in variables]
    for done, index in enumerate(sorted(range(len(lines)), key=lambda index: size(lines[index]))):
        lines[index] = clip(lines[index], room // (len(lines) - done) - 1)
        room -= size(lines[index])
    return lines


def cut_hint(variables: tuple[Variable, ...], lines: list[str]) -> str | None:
    for variable, line in zip(variables, lines, strict=False):
        if "…" in line and variable.value and not variable.children:
            return "[… marks a cut: get_variables with its name pages a container; evaluate slices a string]"
    return None


def add_variables(page: Page, result: Variables) -> None:
    rows = [
        row
        for index, variable in enumerate(result.variables)
        for row in _rows(variable, (index,), page.advise)
    ]

    def rest(shown: int) -> str:
        position = rows[shown][0]
        if len(position) > 1 and result.total is None:
            root = result.variables[position[0]]
            others = " (and ask for the later names again)" if position[0] + 1 < len(result.variables) else ""
            # A child that is cut short itself is skipped, or paging would never pass it.
            child = position[1] + (len(position) > 2 and position[1] == 0)
            return _more(root, child) + others
        if result.total is None:
            return f"[{len(result.variables) - position[0]} more names did not fit; ask for them again]"
        return _more_in_scope(result.start + max(position[0], 1), result.total)

    if page.add_some([line for _, line in rows], rest) < len(rows):
        return
    if result.total is not None and result.start + len(result.variables) < result.total:
        page.hint(_more_in_scope(result.start + len(result.variables), result.total))
    elif not rows:
        page.add(f"no variables from {result.start} on" if result.start else "no variables")
    elif hint := cut_hint(result.variables, [variable_line(variable) for variable in result.variables]):
        page.hint(hint)


def _rows(
    variable: Variable, position: tuple[int, ...], advise: Advise
) -> Iterator[tuple[tuple[int, ...], str]]:
    margin = "  " * (len(position) - 1)
    line = margin + variable_line(variable)
    yield position, line if variable.error is None else advise(line)
    for index, child in enumerate(variable.children):
        yield from _rows(child, (*position, index), advise)
    shown = len(variable.children)
    if shown and variable.first_child + shown < variable.total_children:
        yield (*position, shown), f"{margin}  {advise(_more(variable, shown))}"


def _more(variable: Variable, shown: int) -> str:
    start = variable.first_child + shown
    names = json.dumps([variable.name], ensure_ascii=False)
    return f"[{variable.total_children - start} more: get_variables names={names} start={start}]"


def _more_in_scope(start: int, total: int) -> str:
    return f"[{total - start} more of {total}: get_variables start={start}]"
