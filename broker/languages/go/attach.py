"""Delve: the program's own headless server, or ours on a process or a core file."""

import json
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from broker.adapters.attaching import (
    DISCONNECT,
    DISCONNECT_AND_END,
    AttachedDriver,
    CoreFileDriver,
    dap_steps,
)
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Binding, Pause, Place, Verdict
from broker.dap.codec import Message
from broker.environments.toolchains import ADAPTER_FOLDER, TOOLS_TOOLCHAIN
from broker.languages.base import (
    AttachMethod,
    AttachTarget,
    Command,
    LaunchContext,
    RunCommands,
    debug_server,
    dial,
)
from broker.languages.go.delve import DELVE
from broker.languages.go.delve.driver import DelveDriver
from broker.languages.go.sources import without_standard_library
from broker.outbound.debug_server import DetachMessage

ARGUMENTS: Message = {"hideSystemGoroutines": True}
# Until the server reports that it can detach, its connection stays open: closing it could end the program.
DETACH_MESSAGE = DetachMessage(dap_steps(("continue", {"threadId": 1})), keeps_connection=True)

_GREETING = dap_steps(
    ("initialize", {"adapterID": "go", "pathFormat": "path", "linesStartAt1": True, "columnsStartAt1": True}),
    ("attach", {"mode": "remote"}),
    first=100_000,
)
_HOLDS_ON = (
    "this Delve would end its program if the connection closed, so that stays open after the session, and "
    "nobody can attach again; start Delve with --accept-multiclient"
)


class AttachedDelve(AttachedDriver, DelveDriver):
    async def prepare(self, ask: Ask) -> None:
        self.settle_root(without_standard_library((await self.command(ask, "sources")).splitlines()))
        if self.root:
            ours = posixpath.normpath(f"{self.setup.workspace}/{self.root.ours}")
            pair = " ".join(json.dumps(folder, ensure_ascii=False) for folder in (ours, self.root.theirs))
            await self.command(ask, f"config substitutePath {pair}")

    async def catch(self, ask: Ask) -> None:
        await ask("setExceptionBreakpoints", {"filters": []})


class HeadlessDelve(AttachedDelve):
    """A headless Delve keeps a departed client's breakpoints, and leaves the program stopped."""

    _can_detach = False
    _has_stepped = False
    _files: frozenset[str] = frozenset()

    def on_event(self, event: str, body: Message) -> None:
        if event == "capabilities" and body["capabilities"].get("supportTerminateDebuggee"):
            self._can_detach = True
            self._set_detach_message()
        super().on_event(event, body)

    async def prepare(self, ask: Ask) -> None:
        await super().prepare(ask)
        if not self._can_detach:
            self.host.note(_HOLDS_ON)

    async def set_breakpoints(self, ask: Ask, path: str, places: Sequence[Place]) -> list[Binding]:
        self._files |= {path}
        self._set_detach_message()
        return await super().set_breakpoints(ask, path, places)

    async def resume(self, ask: Ask, command: str, thread: int) -> None:
        if command != "continue" and not self._has_stepped:
            self._has_stepped = True
            self._set_detach_message()
        await super().resume(ask, command, thread)

    def _set_detach_message(self) -> None:
        none: Message = {"breakpoints": []}
        go_on: tuple[str, Message] = ("continue", {"threadId": 1})
        # Delve keys breakpoints by the path that the client gave, so any connection can clear them.
        clearing = [("setBreakpoints", none | {"source": {"path": file}}) for file in sorted(self._files)]
        steps = dap_steps(*clearing, ("setFunctionBreakpoints", none), go_on)
        if self._has_stepped:  # an unfinished step would stop the program later; only a pause cancels it
            (pause,) = dap_steps(("pause", {"threadId": 1}), first=len(steps), seconds=2)
            steps += (pause._replace(answer='"event":"stopped"'), *dap_steps(go_on, first=len(steps) + 1))
        if self._can_detach:
            self.remote.leave(DetachMessage(steps + dap_steps(DISCONNECT, first=len(steps)), _GREETING))
        else:
            self.remote.leave(DetachMessage(steps, keeps_connection=True))


class DelveCore(CoreFileDriver, AttachedDelve):
    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        listed = (await ask("threads", {}))["threads"]
        current = next((int(item["id"]) for item in listed if item["name"].startswith("* ")), 0)
        thread = await self._goroutines.best_goroutine(ask, current)
        hidden = await self._goroutines.above_program(ask, thread) or 0
        for frame in (await self._goroutines.frames(ask, thread))[:hidden]:
            if frame.function == "runtime.gopanic":
                text = await self._panic_message(ask, frame.id)
                return Pause(thread, "exception", "uncaught panic", text, hidden_frames=hidden)
        return Pause(thread, "pause", "core file", hidden_frames=hidden)

    async def _panic_message(self, ask: Ask, frame: int) -> str:
        """The runtime has turned an error into its text by the time that it crashes."""
        with suppress(AdapterRefused):
            value = (await ask("evaluate", {"expression": "p.arg", "frameId": frame}))["result"]
            return "panic: " + re.sub(r'^interface \{\}\(string\) "(.*)"$', r"\1", value)
        return "panic"


def _start_delve(target: AttachTarget, context: LaunchContext) -> RunCommands:
    argv = (f"{ADAPTER_FOLDER}/dlv", "dap", "--check-go-version=false")
    adapter = Command((*argv, f"--client-addr=unix:{context.debug_socket}"), {"USER": "debug"})
    if target.core_file is None:
        return RunCommands(None, adapter, ARGUMENTS | {"mode": "local", "processId": target.pid})
    core = {"mode": "core", "program": target.program, "coreFilePath": target.core_file}
    return RunCommands(None, adapter, ARGUMENTS | core | {"stopOnEntry": True})


_SIDECAR = AttachMethod(
    replace(DELVE, start_request="attach", detach_message=DISCONNECT_AND_END), AttachedDelve, _start_delve
)
ATTACH = {
    "address": AttachMethod(
        debug_server("Delve", DELVE.requests),
        HeadlessDelve,
        partial(dial, ARGUMENTS | {"mode": "remote"}),
        TOOLS_TOOLCHAIN,
        DETACH_MESSAGE,
    ),
    "container": _SIDECAR,
    "pod": _SIDECAR,
    "core_file": AttachMethod(DELVE, DelveCore, _start_delve),
}
