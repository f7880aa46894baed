"""Matches the calls that a statement made with those that its text has."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from broker.recording.model import Call, Event, Recording, Step
from broker.recording.sites import ANY_KEY, CONSTANT, Kind, Source, leaves

_CALLEES_SEARCHED = 40


class CallSites:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._site_of = cache(self._find_site)

    def results(
        self, site: int, step: Step, before: int, returned_by: int | None = None
    ) -> tuple[list[Event], bool]:
        """What recorded code returned beneath a call site, and whether the site itself called that code."""
        callees = [callee for callee in self._callees(step, before) if self._site_of(callee) == site]
        direct = [callee for callee in callees if self._is_named(site, callee)]
        return _results(direct or callees, returned_by or before), bool(direct)

    def implicit_results(self, step: Step, before: int, name: str | None = None) -> list[Event]:
        """The results of calls that the statement does not name, such as a getter's."""
        callees = [
            callee
            for callee in self._callees(step, before)
            if not ((site := self._site_of(callee)) and self._is_named(site, callee))
            and (name is None or _words(callee.function.name)[-1:] == [name])
        ]
        return _results(callees, before)

    def passed(self, argument: Event) -> Source:
        """The source of an argument, in its caller's statement."""
        call, wanted = argument.call, argument.site
        number = self._site_of(call)
        if number is None:
            step = call.parent.step_at(call.first) if call.parent else None
            return ["either", *_choices(step.site.source), step.site.source] if step else CONSTANT
        site = self._recording.sites[number]
        given = site.arguments or {}
        spread: list[Source] = [["part", None, given["*"]]] if "*" in given else []
        if wanted.is_rest:
            parts = {f"{ANY_KEY}{at}": source for at, source in enumerate(given.values())}
            return ["new", parts, *([["items", given["*"]]] if spread else [])]
        if not self._is_named(number, call):
            items = [["part", None, source] for source in (*given.values(), site.of) if source]
            return ["either", *items, *spread, *_choices(site.source)]
        if wanted.position == "receiver":
            return site.of or (["new", {}] if wanted.is_new else ["either", *given.values()])
        exact = given.get(wanted.path) or given.get(str(wanted.position))
        return _unpacked(wanted.source, exact or ["either", *spread])

    def _callees(self, step: Step, before: int) -> list[Call]:
        start, end = np.searchsorted(step.call.callee_rows, (step.row, before))
        return list(map(self._recording.call, step.call.callees[max(start, end - _CALLEES_SEARCHED) : end]))

    def _find_site(self, callee: Call) -> int | None:
        caller = callee.parent
        if caller is None or (step := caller.step_at(callee.first)) is None:
            return None
        earlier = self._callees(step, callee.first)
        since = earlier[-1].first if earlier else step.row
        if told := self._recording.last(caller.having(Kind.CALL), since, callee.first):
            return int(self._recording.take("site", np.array([told.row]))[0])
        sites = list(dict.fromkeys(self.in_order(step.site.source)))
        if named := [site for site in sites if self._is_named(site, callee)]:
            return named[sum(other.function is callee.function for other in earlier) % len(named)]
        others = list(map(self._recording.call, step.callees[:_CALLEES_SEARCHED]))
        unnamed = [site for site in sites if not any(self._is_named(site, other) for other in others)]
        return unnamed[0] if len(unnamed) == 1 else None

    def in_order(self, source: Source, depth: int = 0) -> Iterator[int]:
        """Yields the call sites in a source, each after those among its arguments."""
        for kind, number in leaves(source) if depth < _CALLEES_SEARCHED else ():
            if kind in ("call", "read"):
                site = self._recording.sites[number]
                yield from self.in_order(site.source if kind == "call" else site.of or CONSTANT, depth + 1)
                yield from [number] if kind == "call" else ()

    def _is_named(self, site: int, callee: Call) -> bool:
        called, words = _words(self._recording.sites[site].path)[-1:], _words(callee.function.name)
        is_constructor = any(argument.site.is_new for argument in callee.arguments[:1])
        return bool(called) and (called == words[-1:] or (is_constructor and called[0] in [*words, "new"]))


def _unpacked(pattern: Source, passed: Source) -> Source:
    """A parameter such as `{count}` is a part of what was passed."""
    return [*pattern[:-1], _unpacked(pattern[-1], passed)] if pattern[0] in ("part", "items") else passed


def _choices(source: Source) -> list[Source]:
    return [leaf for leaf in leaves(source) if leaf[0] != "varying"]


def _results(callees: list[Call], before: int) -> list[Event]:
    endings = (callee.ending for callee in callees if callee.outcome == "returned")
    return [ending for ending in endings if ending and ending.row < before]


def _words(name: str) -> list[str]:
    return re.findall(r"[\w$]+[?!]?", name)
