"""The results as Markdown tables and a chart."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    title: str
    ours: Sequence[float]
    peer: Sequence[float]
    bare: Sequence[float] = ()

    @property
    def ratio(self) -> float:
        return statistics.median(self.peer) / statistics.median(self.ours)


def _number(value: float) -> str:
    return f"{value:.1f}" if value < 20 else f"{value:,.0f}"


def spread(samples: Sequence[float]) -> str:
    """The median, and the 95th percentile by nearest rank."""
    if len(samples) < 2:
        return "".join(map(_number, samples))
    high = sorted(samples)[math.ceil(len(samples) * 0.95) - 1]
    return f"{_number(statistics.median(samples))} ({_number(high)})"


def table(*rows: Sequence[object]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]]) + "\n"


def comparison(title: str, rows: Sequence[Row]) -> str:
    cells = [
        (row.title, spread(row.ours), spread(row.peer), f"{row.ratio:.1f}", spread(row.bare)) for row in rows
    ]
    heading = (title, "debug-broker", "mcp-debugger", "Ratio", "Bare adapter")
    columns = 5 if any(row.bare for row in rows) else 4
    return table(*(cell[:columns] for cell in (heading, *cells)))


def chart(rows: Sequence[Row]) -> str:
    """A pair of bars for each row, the longer of them filling the width."""
    left, width, pitch, ours, peer = 230, 380, 46, "#1a7f64", "#9aa0a6"
    height = pitch * len(rows) + 50
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {height}" font-family="sans-serif" '
        f'font-size="13" role="img"><title>Median times of debug-broker and mcp-debugger</title>',
        f'<rect width="700" height="{height}" fill="#fff"/>',
    ]
    for x, colour, name in ((left, ours, "debug-broker"), (left + 130, peer, "mcp-debugger")):
        parts.append(f'<rect x="{x}" y="12" width="12" height="12" fill="{colour}"/>')
        parts.append(f'<text x="{x + 18}" y="23">{name}</text>')
    for index, row in enumerate(rows):
        top, medians = 42 + index * pitch, [statistics.median(row.ours), statistics.median(row.peer)]
        parts.append(f'<text x="{left - 12}" y="{top + 20}" text-anchor="end">{row.title}</text>')
        for y, colour, median in zip((top, top + 17), (ours, peer), medians, strict=True):
            length = round(width * median / max(medians))
            parts.append(f'<rect x="{left}" y="{y}" width="{length}" height="15" fill="{colour}"/>')
            parts.append(f'<text x="{left + length + 6}" y="{y + 12}">{_number(median)} ms</text>')
    return "\n".join([*parts, "</svg>\n"])
