"""Tells when a run has ended, from its processes and connections, which end in any order."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from broker.adapters.base import Adapter
from broker.controller.roster import Roster
from broker.errors import BrokerError
from broker.program.processes import Program
from broker.program.target import Target
from broker.sandboxes.spawned import Exit
from broker.tasks import Tasks

# How long a program may do nothing before its debugger has connected.
_CONNECT_SECONDS = 60
# After the main process exits: time for its last output, or for a child it has just started to connect.
_LINGER_SECONDS = 1.0
_MOST_LINGERINGS = 5
# What a native program dies of when its debugger has.
_TRAP = "SIGTRAP"


@dataclass
class Ending:
    program: Program
    adapter: Adapter
    roster: Roster
    # Cancelled when the run ends.
    timers: Tasks
    note: Callable[[str], None]
    on_exit: Callable[[Exit], None]
    on_failure: Callable[[str], None]
    _lingering: asyncio.Task[None] | None = field(default=None, init=False)

    def expect_debugger(self, build_seconds: float) -> None:
        self.timers.spawn(self._await_debugger(max(build_seconds, _CONNECT_SECONDS)))

    def on_vital_closed(self, target: Target) -> None:
        self.timers.spawn(self._notice_lost_debugger(target))

    def check(self) -> None:
        ended = self.program.exit
        if ended and self.program.output_has_ended and not self.roster.survivors and ended.signal != _TRAP:
            self.on_exit(ended)
        elif ended and (self._lingering is None or self._lingering.done()):
            self._lingering = self.timers.spawn(self._linger(ended))
        elif self.program.adapter_has_ended and not any(each.is_terminated for each in self.roster.earliest):
            self.timers.spawn(self._notice_lost_debugger(None))

    async def _await_debugger(self, longest: float) -> None:
        """A command such as `gradlew test` may build for minutes before it starts what is to be debugged."""
        deadline, idle, printed = time.monotonic() + longest, 0, self.program.output.total
        while idle < _CONNECT_SECONDS and time.monotonic() < deadline:
            await asyncio.sleep(1)
            if self.roster.was_debugged:
                return
            idle = 0 if self.program.output.total > printed or await self._is_busy() else idle + 1
            printed = self.program.output.total
        if not self.roster.was_debugged:
            limit = f"{longest:g} s (BROKER_INSTALL_SECONDS)" if idle < _CONNECT_SECONDS else f"{idle} s"
            self.on_failure(f"the debugger did not connect in {limit}")

    async def _notice_lost_debugger(self, target: Target | None) -> None:
        await asyncio.sleep(_LINGER_SECONDS)
        program, adapter = self.program, self.adapter
        if program.exit:
            return
        if target and target.is_terminated:
            if adapter.reports_exit or program.main is None:
                self.on_exit(Exit(None, None, None))
        elif target and adapter.transport == "connects" and not program.adapter_has_ended:
            if not any(map(self.roster.is_main, self.roster)):
                self.note(f"{target.title} closed its debugger's connection, and runs on without breakpoints")
                target.unwatched("the program closed its debugger's connection")
        else:
            self.on_failure(f"its debugger, {adapter.name}, ended{await program.last_words()}")

    async def _may_yet_connect(self) -> bool:
        """On a busy machine, a child can take seconds to load its debugger."""
        return not self.program.output_has_ended and await self._is_busy()

    async def _is_busy(self) -> bool:
        with suppress(BrokerError):
            return (await self.program.probe()).is_busy
        return False

    async def _linger(self, ended: Exit) -> None:
        for _ in range(_MOST_LINGERINGS):
            await asyncio.sleep(_LINGER_SECONDS)
            if ended.signal or self.roster.survivors or not await self._may_yet_connect():
                break
        outside = [each for each in self.roster.earliest if not each.driver.runs_in_program]
        has_died = any(each.connection.is_closed and not each.is_terminated for each in outside)
        if ended.signal == _TRAP and has_died:
            self.on_failure(
                f"its debugger, {self.adapter.name}, ended, and the program died at a breakpoint that it left"
            )
        elif ended.signal or not self.roster.survivors:
            self.on_exit(ended)
        else:
            self.note(f"the main process exited {ended}; its children are still running")
