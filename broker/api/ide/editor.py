"""One editor's connection to a session: its tool calls, its outgoing messages and its file names."""

import asyncio
import itertools
import json
import posixpath
from collections.abc import Awaitable, Callable
from typing import Any

from broker.api.ide import arguments
from broker.auth.identity import Caller
from broker.dap.codec import Message
from broker.errors import InvalidRequest, WrongState
from broker.service.broker import Broker
from broker.session.session import EDITOR
from broker.tools.call import Call
from broker.tools.editors import EDITING
from broker.tools.routing import begin_call
from broker.tools.watching import StopView
from broker.workspaces.paths import to_posix

Handler = tuple[type[arguments.Arguments], Callable[[Any], Awaitable[Message | None]]]


class Editor:
    def __init__(self, broker: Broker, caller: Caller, write: Callable[[str], Awaitable[None]]) -> None:
        self.broker = broker
        self.caller = caller
        self.client = arguments.Initialize()
        self.session: str | None = None
        # The stop last reported to the editor, or None once the editor knows that the program resumed.
        self.stop: StopView | None = None
        self._write = write
        self._setting_breakpoints: asyncio.Task[Any] | None = None
        self._numbers = itertools.count(1)
        self._sending = asyncio.Lock()
        self._references: dict[str, int] = {}

    def begin(self, tool: str, **given: object) -> asyncio.Task[Any]:
        task = begin_call(Call(self.broker, self.caller, EDITOR), tool, given, EDITING)
        if tool == "set_breakpoints":
            self._setting_breakpoints = task
        return task

    async def wait_for_breakpoints(self) -> None:
        """Wait for a pending `set_breakpoints`, which could otherwise finish after the clean-up."""
        if self._setting_breakpoints:
            await asyncio.wait([self._setting_breakpoints])

    async def call(self, tool: str, **given: object) -> Any:
        """Call a tool on the session. The call runs to its end even if the editor disconnects."""
        if self.session is None:
            raise WrongState("There is no session yet. Send attach or launch, and configurationDone.")
        return await asyncio.shield(self.begin(tool, session=self.session, **given))

    async def call_at_stop(self, tool: str, **given: object) -> Any:
        return await self.call(tool, stop=self.require_stop().id, **given)

    def require_stop(self) -> StopView:
        if self.stop is None:
            raise WrongState("The program is not paused.")
        return self.stop

    async def send(self, *messages: Message) -> None:
        async with self._sending:
            for message in messages:
                await self._write(json.dumps({"seq": next(self._numbers), **message}, separators=(",", ":")))

    def line_out(self, line: int) -> int:
        return max(line - (not self.client.lines_start_at1), 0)

    def line_in(self, line: int) -> int:
        return line + (not self.client.lines_start_at1)

    def source(self, file: str) -> Message:
        """Every source has a reference, since only the editor's side knows whether it has the file."""
        reference = self._references.setdefault(file, len(self._references) + 1)
        return {"name": posixpath.basename(file), "path": file, "sourceReference": reference}

    def file_asked_for(self, request: arguments.ReadSource) -> str:
        by_number = arguments.Source.model_validate({"sourceReference": request.source_reference})
        return self.file_of(by_number if request.source_reference else request.source)

    def file_of(self, source: arguments.Source) -> str:
        """Paths are never matched by suffix, since an editor also sends other projects' breakpoints."""
        if source.path in self._references:
            return str(source.path)
        path = posixpath.normpath(to_posix(source.path)) if source.path else None
        if path and not path.startswith(("/", "../")):
            return path
        if not path and 0 < (source.source_reference or 0) <= len(self._references):
            return list(self._references)[(source.source_reference or 0) - 1]
        raise InvalidRequest(
            f"{source.path or 'That source'} is outside the workspace. "
            "If it should not be, set `localRoot` to your copy of the workspace."
        )
