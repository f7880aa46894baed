"""gdb's DAP server, with the handlers of image/adapter/debugger.

The handlers also write previews and explain a failure, which saves round trips.
"""

from dataclasses import replace

from broker.adapters.base import Adapter
from broker.adapters.driver import START_SECONDS
from broker.adapters.model import Ask, Binding, Pause, StepGuards, Value, Verdict
from broker.adapters.paged import PAGED_REQUESTS, PagedDriver
from broker.dap.codec import Message

_PREBUILT_RUST = (
    "this Rust program came built, so a moved variable shows stale content, and a breakpoint on a line such "
    "as `let limit = 3;` may stop too early; name its source file to avoid both"
)


class Gdb(PagedDriver):
    reads_running_stacks = False

    async def start(self, ask: Ask, request: str) -> None:
        arguments = self.start_arguments | {"workspace": self.setup.workspace}
        if self.setup.recording:  # and not stepped
            arguments |= {"recording": self.setup.recording, "showResults": False}
        started = await ask(request, arguments, START_SECONDS)
        if arguments.get("note"):
            self.host.note(arguments["note"])
        if started.get("isPrebuiltRust"):
            self.host.note(_PREBUILT_RUST)
        if not started["hasDebugInformation"]:
            self.host.note("the program has no debug information: build it with -g, or name its source file")

    async def end_recording(self, ask: Ask) -> None:
        await ask("endRecording", {}, START_SECONDS)

    async def guard_step(self, guards: StepGuards) -> None:
        await guards.break_in_catchers()
        guards.interrupt_if_slow()

    def binding(self, described: Message) -> Binding:
        if "loadedFile" in described:
            self.host.loaded(str(described["loadedFile"]))
        return super().binding(described)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        pause = await super().explain(ask, stopped)
        assert isinstance(pause, Pause)
        return replace(pause, hidden_frames=int(stopped.get("hiddenFrames", 0)))

    def value(self, described: Message) -> Value:
        return replace(super().value(described), text=str(described["value"]))


GDB = Adapter(
    name="gdb", driver=Gdb, transport="connects", requests=PAGED_REQUESTS | {"disconnect", "endRecording"}
)
