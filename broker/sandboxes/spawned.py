"""A process in a sandbox: its input, its output and how it ended."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from broker.errors import InvalidRequest, LimitExceeded, WrongState
from broker.link.client import Link, LinkLost, SupervisorError
from broker.link.frames import Header, payloads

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
        if self.signal is None and self.code is None:
            return "with a code that its debugger did not tell"
        if self.signal is None:
            return f"with code {self.code}"
        return f"on signal {self.signal}" + (f": {self.cause}" if self.cause else "")


@dataclass(frozen=True)
class Probe:
    """What the program, with its children, is doing."""

    wants_input: bool = False
    ports: tuple[int, ...] = ()
    is_busy: bool = False


class Process:
    def __init__(
        self,
        link: Link,
        on_output: Callable[[bytes], None],
        on_change: Callable[[], None],
        stream: str | None = None,
        pid: int | None = None,
    ) -> None:
        """Given a `stream`, this adopts a process that was spawned over an earlier link."""
        self._link = link
        self.stream = stream or link.new_stream()
        self._on_output = on_output
        self._on_change = on_change
        self.pid = pid
        self.exit: Exit | None = None
        self.output_has_ended = False
        self.has_printed = False
        link.receive(self.stream, self._on_data, self._on_event)

    def redirect(self, on_output: Callable[[bytes], None], on_change: Callable[[], None]) -> None:
        self._on_output, self._on_change = on_output, on_change

    async def spawn(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        env_templates: Sequence[tuple[str, str | None]] = (),
        word_templates: Sequence[str] = (),
        errors_to: str | None = None,
    ) -> None:
        """Templates have each `${NAME}` filled in: variables to set after `env`, and words of `argv`.

        A template of None unsets its variable.
        With `errors_to`, stderr goes to that file, and stdout is left for a protocol.
        """
        fields: Header = {"argv": argv, "cwd": cwd, "env": dict(env), "errors_to": errors_to}
        fields |= {"env_templates": env_templates, "word_templates": word_templates}
        try:
            reply = await self._link.request("spawn", stream=self.stream, **fields)
        except SupervisorError as error:
            if error.kind == "ENOENT" and argv[0] in str(error):
                raise InvalidRequest(
                    f"The image has no {argv[0]}, which this needs. Add it, or name another `image`."
                ) from None
            raise InvalidRequest(f"Cannot start {argv[0]}: {error}") from None
        self.pid = int(reply.header["pid"])

    async def write(self, text: str, *, then_close: bool) -> None:
        try:
            for part in payloads(text.encode(errors="replace")):
                await self._link.request("write", part, stream=self.stream)
        except SupervisorError as error:
            if error.kind == "BufferError":
                raise LimitExceeded(f"The program is not reading: {error}. Resume it first.") from None
            raise WrongState(
                "The program's stdin is closed. To keep it open, start without `stdin` and use send_input."
            ) from None
        if then_close:
            await self._link.request("end_input", stream=self.stream)

    async def probe(self) -> Probe:
        seen = (await self._link.request("probe", stream=self.stream)).header
        return Probe(bool(seen["wants_input"]), tuple(map(int, seen["ports"][:20])), bool(seen["is_busy"]))

    async def kill(self) -> None:
        if self.pid and self.exit is None:
            with suppress(SupervisorError):
                await self._link.request("signal", pid=self.pid, name="SIGKILL")
        self.close()

    def close(self) -> None:
        self._link.close_stream(self.stream)

    def _on_data(self, data: bytes) -> None:
        self.has_printed = True
        self._on_output(data)

    def _on_event(self, event: Header) -> None:
        if event["event"] in ("end", "lost"):
            self.output_has_ended = True
        elif "code" in event:
            self.exit = Exit(int(event["code"]), None, None)
        else:
            self.exit = Exit(None, str(event["signal"])[:20], _CAUSES.get(event["cause"]))
        self._on_change()


async def run_to_end(
    link: Link,
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    on_output: Callable[[bytes], None],
    templates: Sequence[tuple[str, str | None]] = (),
) -> Exit:
    """Run a command that takes no input."""
    changed = asyncio.Event()
    process = Process(link, on_output, changed.set)
    try:
        await process.spawn(argv, cwd, env, templates)
        await process.write("", then_close=True)
        while process.exit is None:
            if link.lost:
                raise LinkLost(f"The sandbox is gone: {link.lost}.")
            changed.clear()
            await changed.wait()
        return process.exit
    finally:
        process.close()
