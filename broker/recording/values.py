"""Every value that a recording holds, in the order that it was seen."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from broker.recording.model import YIELD, Call, Named, Recording, Step
from broker.recording.previews import inside, steps_of
from broker.syntax.statements import without_literals

_PATH = re.compile(r"[$@]?[^\W\d]\w*(?:(?:\.|->)@?[^\W\d]\w*)*")
# Matches the target of a plain assignment or a loop's head, which is written and not read.
_TARGET = re.compile(r"\Afor\b.*? (in|of) |\A[\w$@ ,:*&<>.]*[\w$ ]:?=(?!=)")
_MOST_USED = 8


class Value(NamedTuple):
    order: int
    how: Literal["passed", "set", "yielded", "returned"]
    call: Call
    # None for an argument, which comes before the call's first step.
    step: Step | None
    path: str
    text: str


def values_in(calls: Iterable[Call]) -> list[Value]:
    found: list[Value] = []
    for call in calls:
        found += [Value(call.order, "passed", call, None, *argument) for argument in call.arguments]
        for step in call.steps:
            for order, path, text in step.changes:
                found.append(Value(order, "yielded" if path == YIELD else "set", call, step, path, text))
        if call.outcome == "returned" and call.result is not None:
            last = call.steps[-1] if call.steps else None
            found.append(Value(call.ended, "returned", call, last, "", call.result))
    return sorted(found, key=lambda item: item.order)


def site(item: Value) -> tuple[Call, Step | None]:
    """Return the statement that produced the value. For an argument, that is the caller's."""
    call = item.call
    if item.how == "passed" and call.parent:
        return call.parent, next(step for step in reversed(call.parent.steps) if call in step.callees)
    return call, item.step


def used_by(recording: Recording, call: Call, step: Step) -> list[Named]:
    """Return the values of the variables that a statement names, as they were when it began."""
    held = {steps_of(name): text for name, text in call.arguments}
    for earlier in call.steps[: call.steps.index(step) + 1]:
        if earlier.follows_cut:
            held.clear()
        for _, path, text in earlier.changes if earlier is not step else ():
            steps = steps_of(path)
            held = {key: was for key, was in held.items() if key[: len(steps)] != steps} | {steps: text}
    used: dict[str, str] = {}
    code = without_literals(call.function.file, recording.code(call, step.line))
    for path in _PATH.findall(_TARGET.sub("", code)):
        while path and (value := _held_at(held, steps_of(path))) is None:
            path = re.sub(r"(\.|->|\A)[$@\w]+$", "", path)
        if path and value is not None:
            used.setdefault(path, value)
    return list(used.items())[:_MOST_USED]


def _held_at(held: dict[tuple[str, ...], str], steps: tuple[str, ...]) -> str | None:
    for length in range(len(steps), 0, -1):
        if (whole := held.get(steps[:length])) is not None:
            text = inside(whole, steps[length:])
            later = [key for key in held if len(key) > len(steps) and key[: len(steps)] == steps]
            return text and text + (f" (before {len(later)} of its parts changed)" if later else "")
    return None
