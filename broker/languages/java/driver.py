"""Our own adapter for the JVM, in `image/`. Each JVM starts one, which connects to the broker."""

from dataclasses import replace

from broker.adapters.base import Adapter
from broker.adapters.driver import Driver
from broker.adapters.model import Ask, Pause, Value, Verdict
from broker.adapters.paged import PAGED_REQUESTS, PagedDriver
from broker.dap.codec import Message


class Jdi(PagedDriver):
    reads_running_stacks = False

    async def catch(self, ask: Ask) -> None:
        filters = self.exception_filters.get(self.setup.exceptions, ())
        in_tests = ("tests",) if filters and self.setup.runs_tests else ()
        await ask("setExceptionBreakpoints", {"filters": [*filters, *in_tests]})

    def on_event(self, event: str, body: Message) -> None:
        if event == "output":
            self.host.note(str(body["output"]))
        else:
            super().on_event(event, body)

    async def explain(self, ask: Ask, stopped: Message) -> Verdict:
        pause = await super().explain(ask, stopped)
        if not isinstance(pause, Pause) or pause.reason != "exception" or pause.hidden_frames:
            return pause
        # A library throws from deep inside itself, and its frames have no source here.
        return replace(pause, hidden_frames=await self.frames_above_own_code(ask, pause.thread) or 0)

    async def child(self, ask: Ask, parent: Value, name: str) -> Value | None:
        """An item is asked for by its position: a search by name would read all those before it."""
        finder = Driver.child if parent.is_indexed else PagedDriver.child
        return await finder(self, ask, parent, name)


JDI = Adapter(
    name="java",
    driver=Jdi,
    transport="connects",
    start_request="attach",
    requests=PAGED_REQUESTS - {"launch"} | {"attach", "disconnect"},
    noise=rb"(?:NOTE: )?Picked up (?:JAVA_TOOL|JDK_JAVA)_OPTIONS: .*",
    stack_dump_signal="SIGQUIT",
    records_itself=True,
)
