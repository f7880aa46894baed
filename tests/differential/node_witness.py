"""Reads Istanbul's report, which counts statements, as counts of lines."""

import json
import re
from pathlib import Path

# A loop's head is reached in each round, and these others have no code on their first line.
# At an exported function or a list of exports, what Istanbul counts is the code that tsc adds.
_UNCOUNTED = re.compile(
    r"(for|while|do|try|export (async )?function)\b|export \{|\w+:\s*(for\b|while\b|\{|$)"
)
# Istanbul counts a declaration where its value begins.
_DECLARATION = re.compile(r"(export )?(const|let|var) [^=]+= *")


def read_coverage(folder, *, sums=False):
    """The counts of the lines that begin with a statement, and every line that may have run.

    A breakpoint is hit by a line's first statement. A recording has them all, and with `sums` so has a count.
    """
    counts, ran = {}, set()
    for path, report in json.loads((folder / "coverage/coverage-final.json").read_text()).items():
        file, lines = str(Path(path).relative_to(folder)), Path(path).read_text().split("\n")
        statements = [(_ends(extent), report["s"][key]) for key, extent in report["statementMap"].items()]
        for ((number, column), _), count in sorted(statements, reverse=True):
            before, code = lines[number - 1][:column].lstrip(), lines[number - 1].lstrip()
            if (not before or _DECLARATION.fullmatch(before)) and not _UNCOUNTED.match(code):
                counts[file, number] = count
        if sums:
            _add_later_statements(counts, file, lines, statements)
        missed = {number for ends, count in statements if not count for number in _filled_by(ends, lines)}
        ran |= {(file, n) for n, line in enumerate(lines, 1) if _is_code(line) and n not in missed}
    return counts, ran


def _add_later_statements(counts, file, lines, statements):
    for ((number, column), _), count in statements:
        before = lines[number - 1][:column].strip()
        is_value = (before or lines[number - 2].rstrip()).endswith("=")
        if is_value and not before:  # its declaration begins on an earlier line
            counts.pop((file, number), None)
        elif before and not is_value and (file, number) in counts:
            counts[file, number] += count


def _ends(extent):
    """An end that was mapped back to TypeScript has no column, and stands for the end of its line."""
    start, end = extent["start"], extent["end"]
    return (start["line"], start["column"]), (end["line"], end["column"] or 1 << 30)


def _filled_by(ends, lines):
    """The lines that hold nothing but that statement."""
    (first, start), (last, end) = ends
    is_first_shared, is_last_shared = lines[first - 1][:start].strip(), lines[last - 1][end:].strip("; ")
    return range(first + bool(is_first_shared), last + 1 - bool(is_last_shared))


def _is_code(line):
    return bool(line.strip()) and not line.lstrip().startswith(("//", "/*", "* "))
