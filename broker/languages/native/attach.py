"""Attaches gdb to a process, a remote stub or a core file, using image/adapter/debugger."""

import asyncio
from dataclasses import replace
from functools import partial

from broker.adapters.attaching import DISCONNECT_AND_END, CoreFileDriver, PathMappingDriver
from broker.adapters.driver import START_SECONDS
from broker.adapters.model import Ask
from broker.environments.toolchains import ADAPTER_FOLDER
from broker.languages.base import AttachMethod, AttachTarget, Command, LaunchContext, RunCommands
from broker.languages.native.driver import GDB, Gdb
from broker.outbound.debug_server import DetachMessage
from broker.supervisor.detach import DetachStep

_STOP_REPLY = r"\$[TSWX][0-9a-f]{2}"
# These steps use gdb's remote protocol. If the stub owes a reply and stays silent, its program is running and
# is halted first. Sent to a halted program, that byte would be a SIGINT that ends it after detaching.
STUB_DETACH_MESSAGE = DetachMessage(
    (
        DetachStep("", "#[0-9a-f]{2}", 1, only_if_owing=True),
        DetachStep("\x03", _STOP_REPLY, 5, only_if_owing=True),
        DetachStep("+$D#44", r"\$OK#", 5),
    ),
    is_for_a_stub=True,
)

_NO_SYMBOLS = "the program has no debug information, so it has no lines or variables: build it with -g"


class AttachedGdb(PathMappingDriver, Gdb):
    async def start(self, ask: Ask, request: str) -> None:
        self._attached = asyncio.ensure_future(ask(request, self.setup.arguments, START_SECONDS))
        await self._attached

    async def prepare(self, ask: Ask) -> None:
        answer = await self._attached
        if answer["warning"]:
            self.host.note(str(answer["warning"]))
        if answer["sources"]:
            self.settle_root(map(str, answer["sources"]))
        else:
            self.host.note(_NO_SYMBOLS)

    async def threads(self, ask: Ask) -> dict[int, str]:
        """The threads of a core file or a stub may have no name."""
        listed = (await ask("threads", {}))["threads"]
        return {int(item["id"]): str(item.get("name") or "unnamed") for item in listed}


class GdbCore(CoreFileDriver, AttachedGdb):
    pass


def _start_gdb(mode: str, target: AttachTarget, _: LaunchContext) -> RunCommands:
    """Start gdb in the same way as image/launch.c does."""
    runtime = f"{ADAPTER_FOLDER}/runtime"
    argv = (
        f"{runtime}/ld.so", "--library-path", f"{runtime}/lib", f"{runtime}/bin/gdb",
        "--nx", "--quiet", f"--data-directory={runtime}/share/gdb", "--interpreter=dap",
        "-iex", "set auto-load off", "-iex", "python import debugger.server",
    )  # fmt: skip
    env = {
        "PYTHONHOME": runtime,
        "PYTHONPATH": ADAPTER_FOLDER,
        "PYTHONSAFEPATH": "1",
        "DEBUG_ATTACHMENT": mode,
    }
    env |= {"GCONV_PATH": f"{runtime}/lib/gconv", "LC_ALL": "C.UTF-8"}
    arguments = {"processId": target.pid, "port": target.port, "coreFile": target.core_file}
    return RunCommands(None, Command(argv, env), arguments | {"program": target.program})


_GDB = replace(GDB, transport="stdio", start_request="attach")
_SIDECAR = AttachMethod(
    replace(_GDB, detach_message=DISCONNECT_AND_END), AttachedGdb, partial(_start_gdb, "process")
)
ATTACH = {
    "address": AttachMethod(
        _GDB, AttachedGdb, partial(_start_gdb, "remote"), detach_message=STUB_DETACH_MESSAGE
    ),
    "container": _SIDECAR,
    "pod": _SIDECAR,
    "core_file": AttachMethod(_GDB, GdbCore, partial(_start_gdb, "core")),
}
