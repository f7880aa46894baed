"""The stops for panics, fatal errors and failed tests."""

import json
import re
import textwrap
from contextlib import suppress

from broker.adapters.failures import AdapterRefused
from broker.adapters.model import TEST_FAILED, Ask, Pause, StackFrame, Verdict
from broker.dap.codec import Message
from broker.languages.go.delve.goroutines import Goroutines
from broker.languages.go.delve.reader import DelveReader

_LOG_BYTES = 3000
_LOG_ENTRY = re.compile(r"(?m)^ +\S+\.go:\d+: ")
# By the type of a panic's value: what its message begins with, and the field that has the rest.
_MESSAGES = {
    "string": ("", ""),
    "runtime.plainError": ("", ""),
    "runtime.errorString": ("runtime error: ", ""),
    "runtime.errorAddressString": ("runtime error: ", ".msg"),
    "*errors.errorString": ("", ".s"),
    "*fmt.wrapError": ("", ".msg"),
    "*fmt.wrapErrors": ("", ".msg"),
}


def fatal_text(stopped: Message) -> str:
    return f"fatal error: {_unquoted(str(stopped.get('text', '')))}"


async def fatal(
    reader: DelveReader, goroutines: Goroutines, ask: Ask, thread: int, stopped: Message
) -> Pause:
    kind, text = str(stopped.get("description")), _unquoted(str(stopped.get("text", "")))
    if kind not in ("panic", "fatal error"):
        return Pause(thread, "pause", f"Delve reported: {text}")
    if not thread:  # a deadlock is found by the scheduler
        thread = await goroutines.best_goroutine(ask, thread)
    hidden = await goroutines.above_program(ask, thread) or 0
    if kind == "panic":
        text = await _repeated_message(reader, ask, (await goroutines.frames(ask, thread))[0].id) or text
    description = "uncaught panic" if kind == "panic" else kind
    return Pause(thread, "exception", description, f"{kind}: {text}", hidden_frames=hidden)


async def panic_message(reader: DelveReader, ask: Ask, frame: int, argument: str) -> str:
    """Return Go's text for a standard panic, without calling `Error`. Other values show as stored."""

    async def text(expression: str) -> str:
        return _unquoted((await reader.read(ask, frame, expression)).text or "")

    await reader.load_types(ask)
    stored = str((await ask("evaluate", {"expression": argument, "frameId": frame}))["result"])
    typed = re.match(r"interface \{\}\((\S+)\) (.*)", stored, re.DOTALL)
    kind, held = typed[1] if typed else "", f"{argument}.(data)"
    with suppress(AdapterRefused, ValueError):
        if kind in _MESSAGES:
            prefix, field = _MESSAGES[kind]
            return prefix + await text(held + field)
        if kind == "runtime.boundsError":
            index, limit = await text(f"{held}.x"), await text(f"{held}.y")
            table = "boundsNegErrorFmts" if index.startswith("-") else "boundsErrorFmts"
            wording = await text(f"runtime.{table}[int({held}.code)]")
            return "runtime error: " + wording.replace("%x", index).replace("%y", limit)
    return f"{kind} {typed[2].removeprefix(kind).strip()}" if typed else stored


async def _repeated_message(reader: DelveReader, ask: Ask, frame: int) -> str | None:
    """If the test runner panicked again with the same value, only the first panic has its text."""
    with suppress(AdapterRefused):
        if (await reader.read(ask, frame, "msgs.link.repanicked")).text == "true":
            return await panic_message(reader, ask, frame, "msgs.link.arg")
    return None


async def failed_test(reader: DelveReader, goroutines: Goroutines, ask: Ask, thread: int) -> Verdict:
    """Handle a stop at the start of the `testing` package's `Fail`."""
    frames = await goroutines.frames(ask, thread)
    functions = [frame.function for frame in frames]
    hidden = await reader.frames_above_own_code(ask, thread)
    # Skip a failure that is being passed to a parent test, and a panic, which gets its own stop.
    if functions[1] == functions[0] or "runtime.gopanic" in functions[:hidden]:
        return "pass"
    message = await _last_log_entry(reader, ask, frames[0])
    return Pause(thread, "exception", TEST_FAILED, message, hidden_frames=hidden or 0)


async def _last_log_entry(reader: DelveReader, ask: Ask, fail: StackFrame) -> str | None:
    """`t.Error` and similar methods log their message before they call `Fail`."""
    # With -v the log is printed, and otherwise it is kept.
    log = reader.host.recent_output()
    with suppress(AdapterRefused):
        if size := int((await reader.read(ask, fail.id, "len(c.output)")).text or 0):
            tail = f"string(c.output[{max(size - _LOG_BYTES, 0)}:{size}])"
            log = _unquoted((await reader.read(ask, fail.id, tail)).text or "")
    *earlier, last = _LOG_ENTRY.split(log)
    first, _, rest = last.partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip() if earlier else None


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(text))
    return text
