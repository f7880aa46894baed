"""Converts format 1, gzipped JSON with no data flow. The stepping recorder makes the same document."""

import json
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from broker.recording.store.segments import LONGEST_TEXT

# When it happened; its function's index and its site; then its call, its holder and its text.
_Event = tuple[tuple[int, int], int, dict[str, Any], int, int, str]
_ENDINGS = {"returned": "return", "raised": "unwind", "cut": "cut", "suspended": "wait"}
_HEAD = struct.Struct("<IIIIQ")


def write_event_files(document: dict[str, Any], folder: Path) -> dict[str, object]:
    """Writes what a recorder would have. Returns the parts of the description that events do not give."""
    functions, calls = document["functions"], document["calls"]
    in_order = sorted(range(len(calls)), key=lambda index: calls[index][2])
    serials = {index: serial for serial, index in enumerate(in_order, 1)}
    blocks = [
        {"first": number, "sites": [{"kind": "function", "name": name, "file": file, "line": line}]}
        for number, (name, file, line, _) in enumerate(functions, 1)
    ]
    numbers: dict[object, int] = {}
    heads, texts = bytearray(), []
    for clock, (_, function, site, call, holder, text) in enumerate(sorted(_events(calls), key=_when), 1):
        number, runs = function + 1, 0
        if not site:
            holder, runs = serials.get(holder, 0), calls[call][1]
        elif (number := numbers.setdefault((function, *site.items()), len(blocks) + 1)) > len(blocks):
            blocks.append({"first": number, "function": function + 1, "sites": [site]})
        texts.append(text.encode(errors="replace")[:LONGEST_TEXT])
        heads += _HEAD.pack(number, serials[call], holder, runs, clock << 16 | len(texts[-1]))
    (folder / "0-0.sites").write_text("".join(json.dumps(block) + "\n" for block in blocks))
    (folder / "0-0.calls.0").write_bytes(heads + b"".join(reversed(texts)))
    return {
        "lines": document["lines"],
        "has_flow": False,
        "failures": [serials[failure] - 1 for failure in document["failures"]],
    }


def _when(event: _Event) -> tuple[int, int]:
    return event[0]


def _events(calls: list[Any]) -> Iterator[_Event]:
    parents = {callee: index for index, call in enumerate(calls) for step in call[-1] for callee in step[-1]}
    ties: Counter[int] = Counter()
    for index, (function, _, order, arguments, thread, outcome, result, ended, steps) in enumerate(calls):
        found: list[tuple[int, dict[str, Any], str]] = [(order, {}, thread or "")]
        found += [(order, {"kind": "argument", "path": name}, text) for name, text in arguments]
        for begun, line, follows_cut, error, changes, _ in steps:
            found.append((begun, {"kind": "line", "line": line, "follows_cut": follows_cut}, ""))
            found += [(begun, {"kind": "raise"}, error)] if error else []
            for changed, path, text in changes:
                site = {"kind": "yield"} if path == "yield" else {"kind": "write", "path": path}
                found.append((changed, site, text))
        if outcome in _ENDINGS:
            found.append((max(ended, found[-1][0]), {"kind": _ENDINGS[outcome]}, result or ""))
        for when, site, text in found:
            ties[when] += 1
            yield (when, ties[when]), function, site, index, 0 if site else parents.get(index, -1), text
