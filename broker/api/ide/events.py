"""Turns each change in a session, whoever caused it, into DAP's events."""

import asyncio

from broker.api.ide.breakpoints import EditorBreakpoints
from broker.api.ide.editor import Editor
from broker.api.ide.inspecting import Inspector
from broker.api.wording import for_people
from broker.dap.answers import event, remark
from broker.dap.codec import Message
from broker.errors import BrokerError, RateLimited, Unavailable
from broker.tools.editors import EditorView
from broker.tools.watching import SessionView, StopView

_RETRY_SECONDS = 1
# An editor that is further behind skips to the newest output, so that a flood does not delay a stop.
_BACKLOG_BYTES = 256 * 1024


class EventSender:
    def __init__(self, editor: Editor, breakpoints: EditorBreakpoints, inspector: Inspector) -> None:
        # Held while events are sent, and by a request whose response must precede the events that it causes.
        self.lock = asyncio.Lock()
        self._editor = editor
        self._breakpoints = breakpoints
        self._inspector = inspector
        self._last: SessionView | None = None
        self._last_action: int | None = None
        self._cursor = 0
        self._remarks: set[str] = set()
        self._is_stale = self.has_ended = False

    def mark_stale(self) -> None:
        """Note that a request changed the session, so that a view being fetched may be out of date."""
        self._is_stale = True

    async def run(self, *, ends_with_the_program: bool) -> None:
        """A joined session is followed past its program's end, since its owner may restart it."""
        has_failed = False
        while True:
            try:
                session = await self._next()
                has_failed = False
            except (RateLimited, Unavailable) as error:
                if not has_failed:
                    await self._editor.send(remark(f"{error} Trying again."))
                has_failed = True
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            except BrokerError as error:
                await self._end(remark(for_people(str(error)), "important"))
                return
            if session.is_closed:
                await self._end(remark(f"Session {session.session} has ended."))
                return
            if ends_with_the_program and session.state in ("exited", "failed"):
                await self._end()
                return

    async def restore_breakpoints(self) -> None:
        """Restore other clients' breakpoints that the user just cleared. The caller holds `lock`."""
        if self._last and not self.has_ended:
            await self._editor.send(*self._breakpoints.changes())

    def stopped(self, stop: StopView) -> Message:
        body: Message = {"reason": stop.reason, "threadId": stop.thread, "allThreadsStopped": True}
        if stop.exception:
            body["text"] = stop.exception
        if numbers := self._breakpoints.numbers(stop.breakpoints):
            body["hitBreakpointIds"] = numbers
        return event("stopped", **body)

    async def _next(self) -> SessionView:
        self._is_stale = False
        revision = self._last and self._last.revision
        view: EditorView = await self._editor.call("follow", revision=revision, told=self._last_action)
        async with self.lock:
            if self._is_stale and not view.picture.is_closed:
                view = await self._editor.call("follow", told=self._last_action)
            await self._publish(view)
        return view.picture

    async def _publish(self, view: EditorView) -> None:
        editor, session, last = self._editor, view.picture, self._last
        await editor.send(*(remark(f"{action.by} {action.text}") for action in view.activity))
        self._last_action = view.told
        if editor.stop and editor.stop.id != (session.stop and session.stop.id):
            thread, editor.stop = editor.stop.thread, None
            await editor.send(event("continued", threadId=thread, allThreadsContinued=True))
        if last and last.run != session.run:
            self._inspector.forget(threads=True)
            self._cursor, self._remarks, self._last, last = 0, set(), None, None
        await editor.send(*(remark(text) for text in view.remarks if text not in self._remarks))
        self._remarks |= set(view.remarks)
        if not session.is_closed:
            await self._send_output(session.output_bytes)
        await editor.send(*self._breakpoints.changes(session.breakpoints))
        if session.stop and editor.stop is None:
            editor.stop = session.stop
            self._inspector.forget()
            await editor.send(self.stopped(session.stop))
        elif editor.client.supports_invalidated_event and any(
            action.effect == "changes_values" for action in view.activity
        ):
            await editor.send(event("invalidated", areas=["variables"]))
        if not last or (last.state, last.detail) != (session.state, session.detail):
            await editor.send(*_state_events(session))
        self._last = session

    async def _send_output(self, total: int) -> None:
        while self._cursor < total:
            cursor = max(self._cursor, total - _BACKLOG_BYTES)
            output = (await self._editor.call("look_at_output", cursor=cursor)).output
            if output.next_cursor <= self._cursor:  # the program was restarted meanwhile
                return
            if (skipped := output.cursor - self._cursor) > 0:
                await self._editor.send(remark(f"[{skipped} bytes of output are not shown]"))
            self._cursor = output.next_cursor
            await self._editor.send(event("output", category="stdout", output=output.text))

    async def _end(self, *last_events: Message) -> None:
        self._editor.stop, self.has_ended = None, True
        await self._editor.send(*last_events, *self._breakpoints.withdraw(), event("terminated"))


def _state_events(session: SessionView) -> list[Message]:
    match session.state:
        case "starting" if session.detail:
            return [remark(f"Starting: {session.detail}")]
        case "failed":
            return [remark(f"The run failed: {session.detail}", "important")]
        case "exited":
            code = [] if session.exit_code is None else [event("exited", exitCode=session.exit_code)]
            return [remark(f"The program exited {session.detail}."), *code]
    return []
