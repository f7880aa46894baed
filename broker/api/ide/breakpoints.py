"""Keeps an editor's breakpoints in step with those of the session's other clients.

A DAP editor sends all of a file's breakpoints at once, so its own are kept as a separate set with their own
ids. Other clients' breakpoints are sent as events, for its margin. The editor sends those back among its own,
with no id or condition, and they are recognised by their lines.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from broker.api.ide import arguments
from broker.api.ide.editor import Editor
from broker.dap.answers import event
from broker.dap.codec import Message
from broker.errors import BrokerError, InvalidRequest
from broker.replies import BreakpointView
from broker.tools.editors import id_prefix

_HITS = re.compile(r"\s*(>=|>|)\s*([0-9]{1,9})\s*")
_NOT_YET = {"verified": False, "message": "The program has not started yet."}
_REMOVED = {"verified": False, "message": "Another client removed it from the session. Set it again."}


@dataclass(frozen=True)
class _Spec:
    file: str | None = None
    line: int | None = None
    function: str | None = None
    condition: str | None = None
    hit_count: int | None = None
    log: str | None = None


class EditorBreakpoints:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._prefix = id_prefix(editor.caller.name)
        self._serials = itertools.count(1)
        self._own: dict[_Spec, str] = {}
        # The file and line at which the editor shows each of the other clients' breakpoints, by id.
        self._shown: dict[str, tuple[str | None, int | None]] = {}
        # For each breakpoint id: its DAP id, and the state last sent to the editor.
        self._numbers: dict[str, int] = {}
        self._reported: dict[str, Message] = {}
        self._views: dict[str, BreakpointView] = {}
        # Whether the session may hold any of this editor's breakpoints.
        self.has_set = False

    def own(self) -> list[Message]:
        return _as_requested(self._own)

    def clear(self) -> None:
        self._own.clear()

    def numbers(self, ids: Iterable[str]) -> list[int]:
        return [self._numbers[id] for id in ids if id in self._reported]

    async def set_in_file(self, request: arguments.SetBreakpoints) -> Message:
        try:
            file = self._editor.file_of(request.source)
        except InvalidRequest as error:
            return {"breakpoints": [_refused(error) for _ in request.breakpoints]}
        places = [{"file": file, "line": self._editor.line_in(point.line)} for point in request.breakpoints]
        return await self._replace(file, places, request.breakpoints)

    async def set_on_functions(self, request: arguments.SetFunctionBreakpoints) -> Message:
        places = [{"function": point.name} for point in request.breakpoints]
        return await self._replace(None, places, request.breakpoints)

    def changes(self, views: Sequence[BreakpointView] | None = None) -> list[Message]:
        """Return the events that bring the editor up to date with `views`, or with the last views seen."""
        if views is not None:
            self._views = {view.id: view for view in views}
        events = []
        for spec, id in list(self._own.items()):
            events += self._event_if_changed("changed", id)
            if id not in self._views:
                del self._own[spec], self._reported[id]
        taken = {(entry.file, entry.line) for entry in self._own}
        taken |= {_place(self._views[id]) for id in self._own.values()}
        others: dict[str, tuple[str | None, int | None]] = {}
        # An editor's margin can show only one breakpoint per line.
        for view in sorted(self._views.values(), key=lambda view: view.id not in self._shown):
            is_placed = view.line and view.enabled and view.code is not None
            if is_placed and not view.id.startswith(self._prefix) and _place(view) not in taken:
                others[view.id] = _place(view)
                taken.add(_place(view))
        events += self.withdraw([id for id, place in self._shown.items() if others.get(id) != place])
        for id in others:
            events += self._event_if_changed("changed" if id in self._shown else "new", id)
        self._shown = others
        return events

    def withdraw(self, ids: Sequence[str] | None = None) -> list[Message]:
        """Remove other clients' breakpoints from the editor, which would otherwise keep them as its own."""
        removed = list(self._shown) if ids is None else ids
        for id in removed:
            del self._shown[id]
        return [event("breakpoint", reason="removed", breakpoint=self._reported.pop(id)) for id in removed]

    async def _replace(
        self, file: str | None, places: list[Message], points: Sequence[arguments.Point]
    ) -> Message:
        own = {spec: id for spec, id in self._own.items() if spec.file != file}
        echoes = {_Spec(*place): id for id, place in self._shown.items()}
        answers: list[str | Message] = []
        for place, point in zip(places, points, strict=True):
            try:
                spec = _spec_of(place, point)
            except InvalidRequest as error:
                answers.append(_refused(error))
                continue
            if spec not in echoes and spec not in own:
                own[spec] = self._own.get(spec) or f"{self._prefix}{next(self._serials)}"
            answers.append(echoes.get(spec) or own[spec])
        try:
            await self._store(own)
        except BrokerError as error:
            known = {*self._own.values(), *self._shown}
            answers = [
                answer if isinstance(answer, dict) or answer in known else _refused(error)
                for answer in answers
            ]
        # The user cannot remove another client's breakpoint, so a cleared one is announced again.
        for id, (where, _) in list(self._shown.items()):
            if where == file and id not in answers:
                del self._shown[id], self._reported[id]
        return {
            "breakpoints": [self._answer(answer) if isinstance(answer, str) else answer for answer in answers]
        }

    async def _store(self, own: dict[_Spec, str]) -> None:
        if own != self._own and self._editor.session:
            had_set, self.has_set = self.has_set, True
            try:
                listing = await self._editor.call("set_breakpoints", breakpoints=_as_requested(own))
            except BrokerError as error:
                self.has_set = had_set or error.code != "forbidden"
                raise
            self._views = {view.id: view for view in listing.breakpoints}
        for id in set(self._own.values()) - set(own.values()):
            self._reported.pop(id, None)
        self._own = own

    def _event_if_changed(self, reason: str, id: str) -> list[Message]:
        before = self._reported.get(id)
        now = self._answer(id)
        return [] if now == before else [event("breakpoint", reason=reason, breakpoint=now)]

    def _answer(self, id: str) -> Message:
        state: Message = {"id": self._numbers.setdefault(id, len(self._numbers) + 1)}
        if (view := self._views.get(id)) is None:
            state |= _REMOVED if self._editor.session else _NOT_YET
        elif view.error or not view.enabled:
            state |= {"verified": False, "message": view.error or "Another client disabled it."}
        else:
            state["verified"] = bool(view.function) or view.code is not None
            if view.file and (line := _place(view)[1]):
                state |= {"source": self._editor.source(view.file), "line": self._editor.line_out(line)}
            if id not in self._own.values():
                state["message"] = _described(view)
        self._reported[id] = state
        return state


def _as_requested(own: dict[_Spec, str]) -> list[Message]:
    return [{**asdict(spec), "id": id} for spec, id in own.items()]


def _place(view: BreakpointView) -> tuple[str | None, int | None]:
    return view.file, view.bound_line or view.line


def first_hit(point: arguments.Point) -> int | None:
    if not point.hit_condition:
        return None
    if not (hits := _HITS.fullmatch(point.hit_condition)):
        raise InvalidRequest("A hit count is N, >=N or >N, and stops at that hit and every later one.")
    return int(hits[2]) + (hits[1] == ">") or None


def _spec_of(place: Message, point: arguments.Point) -> _Spec:
    count = first_hit(point)
    return _Spec(**place, condition=point.condition or None, hit_count=count, log=point.log_message or None)


def _described(view: BreakpointView) -> str:
    parts = [
        f"{view.id}, set by another client",
        view.condition and f"if {view.condition}",
        view.hit_count and f"from hit {view.hit_count}",
        view.log and f"logs {view.log}",
    ]
    return ", ".join(str(part) for part in parts if part)


def _refused(error: BrokerError) -> Message:
    return {"verified": False, "message": str(error)}
