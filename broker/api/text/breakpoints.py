"""Breakpoints, one to a line."""

from broker.api.text.page import Page, clip
from broker.replies import BreakpointView
from broker.tools.saved_breakpoints import SavedList

_LONGEST_ERROR = 300


def place(point: BreakpointView) -> str:
    return f"function {point.function}" if point.function else f"{point.file}:{point.line}"


def add_breakpoints(page: Page, points: tuple[BreakpointView, ...]) -> None:
    _add_lines(page, points, [_line(page, point, is_live=True) for point in points])


def add_saved(page: Page, result: SavedList) -> None:
    for note in result.notes[:5]:
        page.hint(f"note: {clip(note, _LONGEST_ERROR)}")
    are_mixed = len({view.workspace for view in result.breakpoints}) > 1
    lines = [
        (f"{result.verb} " if result.verb else "")
        + _line(page, view.breakpoint, is_live=view.is_live)
        + (f", in {view.workspace}" if are_mixed else "")
        + (f", for {view.list}" if view.list else "")
        for view in result.breakpoints
    ]
    _add_lines(page, tuple(view.breakpoint for view in result.breakpoints), lines)


def _add_lines(page: Page, points: tuple[BreakpointView, ...], lines: list[str]) -> None:
    def rest(shown: int) -> str:
        return clip(f"[{len(points) - shown} more: {' '.join(point.id for point in points[shown:])}]", 150)

    page.add_some(lines or ["no breakpoints"], rest)


def _line(page: Page, point: BreakpointView, *, is_live: bool) -> str:
    parts = [
        f"{point.id} {place(point)}",
        point.bound_line not in (None, point.line) and f"bound to line {point.bound_line}",
        point.code and f"`{clip(point.code, 100)}`",
        point.condition and f"if {clip(point.condition, 100)}",
        point.hit_count and f"from hit {point.hit_count}",
        point.log and f"logs {clip(point.log, 100)}",
        not point.enabled and "disabled",
        is_live and f"hits {point.hits}",
        point.error and f"error: {page.advise(clip(point.error, _LONGEST_ERROR))}",
        point.never_hit and f"never hit: {point.never_hit}",
    ]
    return ", ".join(str(part) for part in parts if part)
