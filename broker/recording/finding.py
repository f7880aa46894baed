"""The function and the call that a question is about."""

import difflib
import re

from broker.errors import InvalidRequest, NotFound
from broker.recording.model import Call, Function, Recording

_MOST_LISTED = 12


def find_function(recording: Recording, given: str) -> Function:
    """Find a function by its label, or by the end of its name, as `total` finds `Cart.total`."""
    functions, given = recording.functions, given.strip().removesuffix("()")
    wanted = _words(given)

    def ends_so(name: str) -> bool:
        return bool(wanted) and _words(name)[-len(wanted) :] == wanted

    found = (
        [function for function in functions if function.label == given]
        or [function for function in functions if function.name == given]
        or [function for function in functions if ends_so(function.name)]
        or [
            function
            for function in functions
            if ends_so(f"{function.file.rpartition('.')[0]}.{function.name}")
        ]
    )
    if len(found) == 1:
        return found[0]
    if found:
        raise InvalidRequest(
            f"{given} could be {_listed([function.label for function in found])}. Name one of them."
        )
    labels = [function.label for function in functions]
    nearest = difflib.get_close_matches(given[:200], labels[:2000], _MOST_LISTED, cutoff=0.2) or labels
    raise NotFound(
        f"No call of {given[:200]} is in the recording. "
        + (f"It has {_listed(nearest)}." if labels else "It is empty.")
    )


def calls_of(recording: Recording, function: Function) -> list[Call]:
    return sorted(
        (call for call in recording.calls if call.function is function), key=lambda call: call.number
    )


def find_call(recording: Recording, function: Function | None, number: int | None) -> Call:
    """With no number, choose a call that led to a failure, or else the first."""
    if function is None:
        if number is not None:
            raise InvalidRequest("`call` counts the calls of one function. Give `function` too.")
        return recording.failures[0] if recording.failures else recording.roots[-1]
    calls = calls_of(recording, function)
    if number is None:
        failed = (call for failure in recording.failures for call in reversed(failure.lineage()))
        number = next(
            (call.number for call in failed if call.function is function), calls[0].number if calls else 1
        )
    if number < 0:
        number += function.calls + 1
    if found := next((call for call in calls if call.number == number), None):
        return found
    if not 1 <= number <= function.calls:
        raise NotFound(f"{function.label} has calls 1 to {function.calls}; -1 is the last.")
    raise NotFound(
        f"Call {number} of {function.label} was cut from the recording. "
        "The view `calls` with this `function` lists those that were kept; a narrower `record` keeps more."
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[\w$<>]+[?!]?", re.sub(r"(?<=\w)(<.*>|\[\.\.\.\])|->", ".", name))


def _listed(labels: list[str]) -> str:
    return ", ".join(labels[:_MOST_LISTED]) + (", …" if len(labels) > _MOST_LISTED else "")
