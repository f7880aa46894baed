"""The function and the call that a question is about."""

import difflib
import re

import numpy as np

from broker.errors import InvalidRequest, NotFound
from broker.recording.model import Call, Function, Recording
from broker.recording.picks import Pick
from broker.recording.previews import inside, plain, steps_of
from broker.recording.sites import Kind
from broker.recording.store.table import Array
from broker.recording.views.failures import failures

_MOST_LISTED = 12


def find_function(recording: Recording, given: str) -> Function:
    """Find a function by its label, or by the end of its name, as `total` finds `Cart.total`."""
    functions = [function for function in recording.functions if function.calls]
    given = given.strip().removesuffix("()")
    wanted = _words(given)

    def ends_so(name: str) -> bool:
        return bool(wanted) and _words(name)[-len(wanted) :] == wanted

    found = (
        [function for function in functions if function.label == given]
        or [function for function in functions if function.name == given]
        # A name with a space is a test's title, whose last word may be what it tests.
        or [function for function in functions if " " not in function.name and ends_so(function.name)]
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
        f"No call of {given[:200]} is in the recording"
        + (", whose middle was cut: record less, such as one test. " if recording.gaps else ". ")
        + (f"It has {_listed(nearest)}." if labels else "It is empty.")
    )


def calls_of(recording: Recording, function: Function) -> Array:
    calls = np.flatnonzero(recording.calls("function") == function.index)
    return calls[np.argsort(recording.calls("number")[calls], kind="stable")]


def picked_calls(recording: Recording, function: Function, pick: Pick) -> Array:
    """The calls that were given those arguments."""
    calls = calls_of(recording, function)
    for path, value in pick.arguments:
        calls = calls[np.isin(calls, _given(recording, function, steps_of(path), value))]
    if not len(calls):
        raise NotFound(
            f"No call of {function.label} had those arguments. Write them as a reply does: "
            "the view `calls` with this `function` lists its calls."
        )
    return calls


def find_call(recording: Recording, function: Function | None, number: int | None) -> Call:
    """With no number, choose a call that led to a failure, or else the first."""
    if function is None:
        if number is not None:
            raise InvalidRequest("`call` counts the calls of one function. Give `function` too.")
        return next(iter(failures(recording)), None) or recording.call(recording.roots[-1])
    calls = calls_of(recording, function)
    numbers = recording.calls("number")[calls]
    if number is None:
        failed = (call for failure in failures(recording) for call in reversed(failure.lineage()))
        number = next(
            (call.number for call in failed if call.function is function), int(next(iter(numbers), 1))
        )
    if number < 0:
        number += function.calls + 1
    if not 1 <= number <= function.calls:
        raise NotFound(f"{function.label} has calls 1 to {function.calls}; -1 is the last.")
    if len(found := calls[numbers == number]):
        return recording.call(found[0])
    raise NotFound(
        f"Call {number} of {function.label} was cut from the recording. "
        "The view `calls` with this `function` lists those that were kept; a narrower `record` keeps more."
    )


def with_callees(recording: Recording, calls: Array) -> Array:
    """A table, by call, of those calls and all beneath them."""
    chosen, above = (
        np.zeros(len(recording.calls("parent")) + 1, bool),
        np.append(recording.calls("parent"), -1),
    )
    chosen[calls] = True
    # Each round looks twice as far up. The last entry stands for no call.
    while (above >= 0).any():
        chosen, above = chosen | chosen[above], above[above]
    return chosen[:-1]


def _given(recording: Recording, function: Function, steps: tuple[str, ...], value: str) -> Array:
    """The calls in which that argument, or with no name any, had the value."""

    def is_wanted(text: str | None) -> bool:
        return text is not None and (text == value or plain(text) == plain(value))

    sites = recording.sites_that(
        lambda site: (
            (site.kind, site.function) == (Kind.ARGUMENT, function.index)
            and (not steps or steps_of(site.path) == steps[:1])
        )
    )
    rows, hint = recording.rows(lambda columns: sites.take(columns["site"])), plain(value).encode()
    are_wanted = (
        hint in text and is_wanted(inside(text.decode(errors="replace"), steps[1:]))
        for text in recording.texts(rows)
    )
    return recording.take("call", rows[np.fromiter(are_wanted, bool, len(rows))])


def _words(name: str) -> list[str]:
    return re.findall(r"[\w$<>]+[?!]?", re.sub(r"(?<=\w)(<.*>|\[\.\.\.\])|->", ".", name))


def _listed(labels: list[str]) -> str:
    return ", ".join(labels[:_MOST_LISTED]) + (", …" if len(labels) > _MOST_LISTED else "")
