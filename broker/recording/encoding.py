"""A recording's stored form, gzipped JSON. Any change needs a new FORMAT, and old ones must still open."""

import gzip
import json
import zlib
from typing import Any

from broker.errors import Unavailable
from broker.recording.model import Call, Change, Function, Recording, Step

FORMAT = 1


def encode(recording: Recording) -> bytes:
    functions = {function: index for index, function in enumerate(recording.functions)}
    calls = {call: index for index, call in enumerate(recording.calls)}

    def step(one: Step) -> list[Any]:
        callees = [calls[callee] for callee in one.callees]
        return [one.order, one.line, one.follows_cut, one.error, one.changes, callees]

    def call(one: Call) -> list[Any]:
        head = [functions[one.function], one.number, one.order, one.arguments, one.thread]
        return [*head, one.outcome, one.result, one.ended, list(map(step, one.steps))]

    document = {
        "format": FORMAT,
        "lines": recording.lines,
        "notes": recording.notes,
        "source": recording.source,
        "functions": [
            [function.name, function.file, function.line, function.calls] for function in recording.functions
        ],
        "calls": list(map(call, recording.calls)),
        "failures": [calls[failure] for failure in recording.failures],
    }
    return gzip.compress(json.dumps(document, separators=(",", ":")).encode(), compresslevel=3)


def decode(stored: bytes) -> Recording:
    try:
        document = json.loads(gzip.decompress(stored))
        if document["format"] > FORMAT:
            raise Unavailable(
                f"The recording is in format {document['format']}, and this broker reads up to {FORMAT}. "
                "Upgrade it, or record the run again."
            )
        return _recording(document)
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError):
        raise Unavailable("The stored recording is damaged. Record the run again.") from None


def _recording(document: dict[str, Any]) -> Recording:
    functions = [Function(*function) for function in document["functions"]]
    calls = [
        Call(functions[function], number, order, list(map(tuple, arguments)), thread, None, [], *ending)
        for function, number, order, arguments, thread, *ending, _ in document["calls"]
    ]
    for call, (*_, steps) in zip(calls, document["calls"], strict=True):
        for order, line, follows_cut, error, changes, callees in steps:
            made = [Change(*change) for change in changes]
            call.steps.append(Step(order, line, follows_cut, error, made, [calls[at] for at in callees]))
            for callee in call.steps[-1].callees:
                callee.parent = call
    source = {
        file: {int(line): code for line, code in lines.items()} for file, lines in document["source"].items()
    }
    failures = [calls[at] for at in document["failures"]]
    recording = Recording(functions, calls, failures, source, document["lines"], document["notes"])
    recording.index()
    return recording
