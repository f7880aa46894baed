"""Programs that the broker did not start: a process, one behind a remote stub, and a core file."""

import os
import re
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gdb
from gdb.dap.server import send_event, send_gdb_with_response

from debugger.control import Control, interrupt_gdb, run

_HALT_SECONDS = 5


class Attachment(Control):
    def enter(self, arguments: dict[str, Any]) -> str:
        """Returns what the caller should be warned of, if anything."""
        raise NotImplementedError

    def on_dismissed(self) -> None:
        """On the thread that reads requests, as soon as the broker has gone or said that it will."""

    def leave(self) -> None:
        """Once no other request is under way."""

    def _on_exit(self, event: gdb.ExitedEvent) -> None:
        if hasattr(event, "exit_code"):
            send_event("exited", {"exitCode": event.exit_code})
        super()._on_exit(event)


class Process(Attachment):
    """One in the process namespace that this sidecar shares."""

    _has_been_halted = False

    def enter(self, arguments: dict[str, Any]) -> str:
        process = Path("/proc", str(arguments["processId"]))
        # gdb would follow the link, to a path that exists only in the other container.
        executable = shutil.copyfile(process / "exe", Path(os.environ["TMPDIR"], "attached"))
        run("set exec-file-mismatch off")
        run(f"set sysroot {process}/root")
        _load(str(executable))
        run(f"attach {process.name}")
        return ""

    def on_dismissed(self) -> None:
        if self._calling:
            self.interrupt()

    def leave(self) -> None:
        self.is_running = False
        if pid := gdb.selected_inferior().pid:
            run("delete")
            run("detach")
            if self._has_been_halted:  # a SIGSTOP that another stop overtook would freeze it now
                os.kill(pid, signal.SIGCONT)

    def _halt(self) -> None:
        self._has_been_halted = True
        super()._halt()

    def _settle(self, details: dict[str, Any], points: list[gdb.Breakpoint]) -> None:
        self._has_been_halted &= details.get("signal-name") != self.halt_signal
        if self.is_running:
            super()._settle(details, points)


class Remote(Attachment):
    """The broker's proxy holds the connection and detaches. Its process ids mean nothing here.

    The protocol's non-stop mode is preferred. Without it, gdbserver halts a program by a SIGINT to a process
    group, which may hold other processes or not exist. A probe's or an emulator's stub has only that way.
    """

    _is_non_stop = True
    _still: threading.Event | None = None
    _is_held = False

    def enter(self, arguments: dict[str, Any]) -> str:
        # So that the proxy's plain `D` detaches, and it sees each breakpoint that is put in.
        run("set remote multiprocess-feature-packet off")
        run("set remote software-breakpoint-packet on")
        run("set remotetimeout 10")
        run("handle SIGSTOP nostop noprint nopass")
        if arguments["program"]:
            _load(arguments["program"])
        connect = f"target remote 127.0.0.1:{arguments['port']}"
        try:
            self.halt_signal = "0"
            run("maint set target-non-stop on")
            run(connect)
        except gdb.error as error:
            if "non-stop" not in str(error):
                raise
            self.halt_signal, self._is_non_stop = "SIGINT", False
            run("maint set target-non-stop off")
            run("handle SIGINT stop print nopass")
            run(connect)
        return ""

    def on_dismissed(self) -> None:
        os._exit(0)  # gdb's own way out kills a program that the stub started

    def interrupt(self) -> None:
        interrupt_gdb()

    @contextmanager
    def held(self) -> Iterator[None]:
        still = threading.Event()
        send_gdb_with_response(lambda: self._hold(still))
        try:
            still.wait(_HALT_SECONDS)
            yield
        finally:
            send_gdb_with_response(self._release)

    def _hold(self, still: threading.Event) -> None:
        if self._is_non_stop or not self.is_running:
            still.set()
            return
        self._still = still
        if not self._wants_pause:
            self._halt()

    def _release(self) -> None:
        was_held, self._is_held, self._still = self._is_held, False, None
        if was_held:
            self.resume(self._last_command)

    def _halt(self) -> None:
        inferior = gdb.selected_inferior()
        running = [thread for thread in inferior.threads() if thread.is_running()]
        if running and self._is_non_stop:
            inferior.connection.send_packet(f"vCont;t:{min(thread.ptid[1] for thread in running):x}")
        elif running:
            run("interrupt")

    def _settle(self, details: dict[str, Any], points: list[gdb.Breakpoint]) -> None:
        is_unexplained = not points and "signal-name" not in details
        if self._is_non_stop and is_unexplained and (self._wants_pause or "reason" not in details):
            details = {"signal-name": self.halt_signal}  # gdb gives no reason for a stop with no signal
        name, still = details.get("signal-name"), self._still
        if still and not self._wants_pause and self._what_remains(name, points):
            self._is_held = True
        else:
            super()._settle(details, points)
        if still and (self._is_held or not self.is_running):
            still.set()


class Core(Attachment):
    def __init__(self) -> None:
        super().__init__()
        self._details: dict[str, Any] = {"signal-name": self.halt_signal}

    def enter(self, arguments: dict[str, Any]) -> str:
        _load(arguments["program"])
        # `core-file` differs between versions in how it takes a name with spaces.
        (link := Path(os.environ["TMPDIR"], "core")).symlink_to(arguments["coreFile"])
        try:
            said = run(f"core-file {link}")
        except gdb.error as error:
            raise gdb.error(str(error).replace(str(link), Path(arguments["coreFile"]).name)) from None
        if found := re.search(r"terminated with signal (\w+), (.*)\.", said):
            self._details = {"signal-name": found[1], "signal-meaning": found[2]}
        if "may not match" in said:
            return "`program` seems not to be the executable that left this core, so all here may be wrong"
        if re.search("Could not load shared library|[Bb]uild-id|wrong library", said):
            return "its shared libraries differ from the sandbox's, so frames in and below them may be wrong"
        return ""

    def resume(self, command: str, thread: int | None = None) -> None:
        why = self._why(self._details, [])
        send_event("stopped", {"threadId": gdb.selected_thread().global_num, **why})


def _load(program: str) -> None:
    (link := Path(os.environ["TMPDIR"], "program")).symlink_to(program)
    try:
        run(f"file {link}")
    except gdb.error:
        raise gdb.error(f"{Path(program).name} is not an executable that gdb can read") from None


KINDS: dict[str, type[Attachment]] = {"process": Process, "remote": Remote, "core": Core}
