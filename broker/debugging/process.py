"""A process in a sandbox: its input, its output and how it ended."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from broker.debugging.output import OutputBuffer
from broker.errors import InvalidRequest, LimitExceeded, WrongState
from broker.link.client import Link, SupervisorError
from broker.link.frames import MAX_PAYLOAD_BYTES, Header

_CAUSES = {
    "memory": "the sandbox ran out of memory (BROKER_SANDBOX_MEMORY_BYTES)",
    "disk": "the sandbox used up its disk allowance (BROKER_SANDBOX_DISK_BYTES)",
}


@dataclass(frozen=True)
class Exit:
    code: int | None
    signal: str | None
    cause: str | None

    def __str__(self) -> str:
        if self.signal is None:
            return f"with code {self.code}"
        return f"on signal {self.signal}" + (f": {self.cause}" if self.cause else "")


class Process:
    def __init__(self, link: Link, output: OutputBuffer, on_change: Callable[[], None]) -> None:
        self._link = link
        self._stream = link.new_stream()
        self._on_change = on_change
        self.pid: int | None = None
        self.exit: Exit | None = None
        self.output_has_ended = False
        link.receive(self._stream, output.append, self._on_event)

    async def spawn(self, argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        try:
            reply = await self._link.request("spawn", stream=self._stream, argv=argv, cwd=cwd, env=dict(env))
        except SupervisorError as error:
            raise InvalidRequest(f"Cannot start {argv[0]}: {error}") from None
        self.pid = int(reply.header["pid"])

    async def write(self, text: str, *, then_close: bool) -> None:
        data = text.encode(errors="replace")
        try:
            for start in range(0, len(data), MAX_PAYLOAD_BYTES):
                await self._link.request(
                    "write", data[start : start + MAX_PAYLOAD_BYTES], stream=self._stream
                )
        except SupervisorError as error:
            if error.kind == "BufferError":
                raise LimitExceeded(f"The program is not reading: {error}. Resume it first.") from None
            raise WrongState(
                "The program's stdin is closed. To keep it open, start without `stdin` and use send_input."
            ) from None
        if then_close:
            await self._link.request("end_input", stream=self._stream)

    async def probe(self) -> Header:
        return (await self._link.request("probe", stream=self._stream, pid=self.pid)).header

    def close(self) -> None:
        self._link.close_stream(self._stream)

    def _on_event(self, event: Header) -> None:
        if event["event"] == "end":
            self.output_has_ended = True
        elif "code" in event:
            self.exit = Exit(int(event["code"]), None, None)
        else:
            self.exit = Exit(None, str(event["signal"])[:20], _CAUSES.get(event["cause"]))
        self._on_change()
