"""Every request to an adapter goes through here, to be authorised, audited and sent."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from broker.adapters.base import Adapter
from broker.adapters.failures import MALFORMED, AdapterGone, AdapterRefused, AdapterSlow
from broker.audit.trail import Trail
from broker.auth.identity import Caller, Role
from broker.dap.client import DapClient, Response
from broker.dap.codec import Message, ProtocolError
from broker.dap.permissions import REVERSE_REQUESTS, RULES
from broker.errors import BrokerError, Forbidden, WrongState
from broker.link.client import Link
from broker.link.frames import WINDOW_BYTES
from broker.link.state_saver import StateSaver
from broker.tasks import Tasks

ANSWER_SECONDS = 10
_INTERRUPT_SECONDS = 1
_MOST_REVERSE_REQUESTS = 10_000
# A longer half-read message is skipped on recovery, since keeping it for replay would stall the stream.
_MOST_REPLAYED_BYTES = WINDOW_BYTES // 4
# A recovered connection's `seq` jumps this far, so that answers to unsaved requests match no new one.
_UNSAVED_REQUESTS = 100_000
_RECORDED_ARGUMENTS = ("threadId", "frameId", "variablesReference", "name")


@dataclass(frozen=True)
class ConnectionPosition:
    """A connection's progress, from which the next link continues."""

    last_seq: int
    # The bytes that remain of a message that is too long to replay.
    to_skip: int
    # The `seq` of an unanswered request that runs the caller's code.
    running: int | None


class AdapterConnection:
    def __init__(
        self,
        link: Link,
        stream: str,
        adapter: Adapter,
        trail: Trail,
        tasks: Tasks,
        max_frame_bytes: int,
        on_event: Callable[[str, Message], None],
        on_closed: Callable[[str | None], None],
        on_request: Callable[[str, Message], Awaitable[Message]] | None = None,
        saver: StateSaver | None = None,
        position: ConnectionPosition | None = None,
    ) -> None:
        self._link = link
        self._stream = stream
        self._adapter = adapter
        self._trail = trail
        self._tasks = tasks
        self._on_closed = on_closed
        self._on_request = on_request
        self._requests_left = _MOST_REVERSE_REQUESTS
        self._client = DapClient(self._send, on_event, self._take, max_frame_bytes)
        self._unfinished: asyncio.Future[Response | None] | None = None
        # The requests that run the caller's code and may be unanswered.
        self._running: list[int] = []
        self._saver = saver
        self.is_closed = False
        link.receive(stream, self._feed, lambda _: self.close())
        if adapter.detach_message:
            link.set_detach_message(stream, adapter.detach_message)
        if saver:
            saver.follow(stream, lambda: self._client.decoder.place(_MOST_REPLAYED_BYTES)[0])
        if position:
            self._client.last_seq = position.last_seq + _UNSAVED_REQUESTS
            self._client.decoder.to_skip = position.to_skip
        # An expression that was under way is not sent again, but holds the thread until it answers.
        if position and position.running and not position.to_skip:
            self._running, self._unfinished = [position.running], self._client.expect(position.running)

    @property
    def position(self) -> ConnectionPosition:
        running = next(filter(self._client.awaits, reversed(self._running)), None)
        to_skip = self._client.decoder.place(_MOST_REPLAYED_BYTES)[1]
        return ConnectionPosition(self._client.last_seq, to_skip, running)

    async def settle(self, caller: Caller) -> None:
        """Cancels an evaluation left from an earlier link if it keeps running, since nobody awaits it."""
        if self._unfinished and not await _arrives(self._unfinished, _INTERRUPT_SECONDS):
            with suppress(BrokerError):
                await self.request(caller, "cancel", {"requestId": self._running[-1]}, _INTERRUPT_SECONDS)
            await _arrives(self._unfinished, _INTERRUPT_SECONDS)

    @property
    def is_busy(self) -> bool:
        """Whether an evaluate that could not be interrupted is still running."""
        return self._unfinished is not None and not self._unfinished.done()

    async def request(
        self, caller: Caller, command: str, arguments: Message, timeout: float = ANSWER_SECONDS
    ) -> Message:
        code = self._authorise(caller, command, arguments)
        named = {name: arguments[name] for name in _RECORDED_ARGUMENTS if name in arguments}
        # The ids came from the adapter, and could be anything.
        detail: Message = {
            name: value if isinstance(value, int) else str(value)[:200] for name, value in named.items()
        }
        if "source" in arguments:
            detail["file"] = str(arguments["source"].get("path"))[:1000]
        if code is None:
            self._trail.note(caller, command, **detail)
            _, answer = self._client.request(
                command, arguments, only_reads=RULES[command].role is Role.OBSERVER
            )
            if not await _arrives(answer, timeout):
                raise AdapterSlow(
                    f"{self._adapter.name} did not answer `{command}` in {timeout:g} s; native code may be "
                    "holding the program. Try again, or call restart_debugging."
                )
            return self._unwrap(answer.result())
        record = await self._trail.announce(caller, command, code, **detail)
        if RULES[command].needs_thread:
            self._running = [*filter(self._client.awaits, self._running), self._client.last_seq + 1]
        seq, answer = self._client.request(command, arguments, only_reads=False)
        if not await _arrives(answer, timeout):
            raise await self._interrupt(caller, seq, answer, record, timeout)
        await self._conclude(caller, record, answer)
        return self._unwrap(answer.result())

    def close(self, problem: str | None = None) -> None:
        if not self.is_closed:
            self.is_closed = True
            self._client.close()
            self._link.close_stream(self._stream)
            if self._saver:
                self._saver.forget(self._stream)
            self._on_closed(problem)

    def _send(self, data: bytes, changes_something: bool) -> None:
        (self._saver if self._saver and changes_something else self._link).write(self._stream, data)

    def _take(self, seq: int, command: str, arguments: Message) -> None:
        """Serves or refuses a reverse request from the adapter. It is served inside the sandbox."""

        async def serve(on_request: Callable[[str, Message], Awaitable[Message]]) -> None:
            try:
                response = Response(await on_request(command, arguments), None)
            except (BrokerError, *MALFORMED) as error:
                response = Response({}, str(error))
            self._client.respond(seq, command, response)

        self._requests_left -= 1
        if self._on_request and command in REVERSE_REQUESTS and self._requests_left > 0:
            self._tasks.spawn(serve(self._on_request))
        else:
            self._client.respond(seq, command, Response({}, "The client does not take this request."))

    def _authorise(self, caller: Caller, command: str, arguments: Message) -> str | None:
        rule = RULES.get(command)
        if rule is None or command not in self._adapter.requests:
            raise Forbidden(f"The broker does not send `{command}` to {self._adapter.name}.")
        caller.require(rule.role, command)
        if self.is_closed:
            raise self._gone()
        if rule.needs_thread and self.is_busy:
            raise WrongState(
                "An earlier expression is still running and holds the thread. "
                "Wait for it, or call restart_debugging or stop_debugging."
            )
        return rule.code(arguments)

    async def _interrupt(
        self, caller: Caller, seq: int, answer: asyncio.Future[Response | None], record: int, timeout: float
    ) -> BrokerError:
        self._unfinished = answer
        with suppress(BrokerError):
            await self.request(caller, "cancel", {"requestId": seq}, _INTERRUPT_SECONDS)
        interrupted = await _arrives(answer, _INTERRUPT_SECONDS)
        self._trail.conclude(caller, record, "timeout", interrupted=interrupted)
        if interrupted:
            return AdapterSlow(
                f"No result in {timeout:g} s. It was interrupted and no longer runs. "
                "To allow longer, pass `timeout_seconds`."
            )
        self._tasks.spawn(self._conclude(caller, record, answer))
        return AdapterSlow(
            f"No result in {timeout:g} s. It could not be interrupted and is still running. "
            "Wait for it, or call restart_debugging or stop_debugging."
        )

    async def _conclude(self, caller: Caller, record: int, answer: asyncio.Future[Response | None]) -> None:
        response = await answer
        if response is None:
            self._trail.conclude(caller, record, "unknown")
        elif response.error is not None:
            self._trail.conclude(caller, record, "error", response.error)
        elif (result := response.body.get("result", response.body.get("value"))) is None:
            self._trail.conclude(caller, record, "ok")
        else:
            self._trail.conclude(caller, record, "ok", str(result), type=str(response.body.get("type"))[:80])

    def _unwrap(self, response: Response | None) -> Message:
        if response is None:
            raise self._gone()
        if response.error is not None:
            raise AdapterRefused(response.error)
        return response.body

    def _feed(self, data: bytes) -> None:
        try:
            self._client.feed(data)
        except ProtocolError as error:
            self.close(f"{self._adapter.name} sent {error}")
        if self._saver:
            self._saver.save_soon()

    def _gone(self) -> AdapterGone:
        if self._link.lost:
            return AdapterGone(
                f"The link to the sandbox was lost before it answered ({self._link.lost}), so this may or "
                "may not have run. Call get_status to see how things stand."
            )
        return AdapterGone("The process ended before it answered. Call get_status to see how.")


async def _arrives(answer: asyncio.Future[Response | None], seconds: float) -> bool:
    if not answer.done():
        await asyncio.wait([answer], timeout=seconds)
    return answer.done()
