"""An editor's breakpoints in a recording. They belong to the connection, and no session hears of them."""

import itertools
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from broker.api.ide import arguments
from broker.api.ide.breakpoints import first_hit
from broker.api.ide.editor import Editor
from broker.breakpoints.table import MOST_BREAKPOINTS
from broker.dap.codec import Message
from broker.errors import InvalidRequest, LimitExceeded


class ReplayBreakpoints:
    def __init__(self, editor: Editor, ask: Callable[..., Awaitable[Any]]) -> None:
        self._editor, self._ask = editor, ask
        self._numbers = itertools.count(1)
        # By DAP id. Those on functions have no `file`.
        self._points: dict[int, Message] = {}

    def points(self) -> list[Message]:
        return list(self._points.values())

    def numbers(self, indexes: Iterable[int]) -> list[int]:
        """The ids of those at these places in `points`."""
        return [number for index, number in enumerate(self._points) if index in indexes]

    async def set_in_file(self, request: arguments.SetBreakpoints) -> Message:
        try:
            file = self._editor.file_of(request.source)
        except InvalidRequest as error:
            return {"breakpoints": [{"verified": False, "message": str(error)} for _ in request.breakpoints]}
        places = [{"file": file, "line": self._editor.line_in(point.line)} for point in request.breakpoints]
        return await self._replace(file, places, request.breakpoints)

    async def set_on_functions(self, request: arguments.SetFunctionBreakpoints) -> Message:
        places = [{"function": point.name} for point in request.breakpoints]
        return await self._replace(None, places, request.breakpoints)

    async def _replace(
        self, file: str | None, places: list[Message], points: Sequence[arguments.Point]
    ) -> Message:
        kept = {number: point for number, point in self._points.items() if point.get("file") != file}
        if len(kept) + len(places) > MOST_BREAKPOINTS:
            raise LimitExceeded(f"A walk holds {MOST_BREAKPOINTS} breakpoints. Remove some first.")
        hits = (await self._ask("look_at_hits", points=places)).hits if places else ()
        answers = []
        for place, point, count in zip(places, points, hits, strict=True):
            answer: Message = {"id": next(self._numbers), "verified": True}
            try:
                kept[answer["id"]] = place | {"from_hit": _first_stop(point, count)}
            except InvalidRequest as error:
                answer |= {"verified": False, "message": str(error)}
            answers.append(answer)
        self._points = kept
        return {"breakpoints": answers}


def _first_stop(point: arguments.Point, hits: int) -> int:
    if point.condition or point.log_message:
        raise InvalidRequest(
            "A recording runs no code, so it has no conditions or logpoints. A hit count works."
        )
    if not hits:
        raise InvalidRequest("No statement that begins here ran in the recording.")
    if (first := first_hit(point) or 1) > hits:
        raise InvalidRequest(f"The recording has only {hits} of its hits.")
    return first
