"""Attaches to the launcher, moves the program, and says why it stopped."""

import itertools
import linecache
import os
import re
import signal
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import gdb
from gdb.dap.server import send_event

from debugger import (
    alarms,
    breakpoints,
    children,
    failures,
    frames,
    moves,
    sanitizers,
    unity,
    values,
    variables,
)
from debugger.recording import hooks
from debugger.recording.recorder import Recorder
from debugger.shapes import Child, read_bytes

_GLIBC_UNBUFFERED = 0x2
_LONGEST_EPILOGUE = 40
_REGISTER_PAIR_BYTES = 16
_BRANCH = re.compile(r"(call\w*|j\w+|b|bl|blr|br|b\.\w+|[ct]bn?z)\s")
_JUMP = re.compile(r"(?:jmp|b)\s+(0x\w+)")
interrupt_gdb = gdb.interrupt


def run(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


class _Step(NamedTuple):
    """Where one began."""

    command: str
    frame: gdb.Frame
    line: int
    pc: int


class Control:
    # What `_halt` stops the program with.
    halt_signal = "SIGSTOP"

    def __init__(self) -> None:
        self.is_running = self.is_rust = False
        # What the function that was just stepped out of returned.
        self.returned: Child | None = None
        # Whether a step off the end of a function is to end as it returns, and so tell its result.
        self.shows_results = False
        self.recorder: Recorder | None = None
        self._leaving: str | None = None
        self._wants_pause = False
        self._step: _Step | None = None
        self._last_command = "continue"
        self._entry: gdb.Breakpoint | None = None
        self._leak_checks: list[gdb.Breakpoint] = []
        # The process, while an expression is calling one of its functions.
        self._calling: int | None = None
        gdb.events.inferior_call.connect(self._on_call)
        gdb.events.stop.connect(self._on_stop)
        gdb.events.exited.connect(self._on_exit)

    def attach(self, *, stop_on_entry: bool) -> None:
        """Leaves the program with its libraries loaded, and none of their code or its own run."""
        process = int(os.environ["DEBUG_PROCESS"])
        with open(int(os.environ["DEBUG_ATTACHED_FD"]), "wb") as attached:
            run(f"attach {process}")
            attached.write(b"1")
        if "DEBUG_IS_LOADED" not in os.environ:
            run("tcatch exec")
            run("continue")
            if not gdb.selected_inferior().pid:
                raise gdb.error("the program could not be started")
            _load_libraries()
        _unbuffer_stdout()
        self.is_rust = "::" in _main_name()
        # gdb looks in its working folder for a source that it cannot find. It would take the workspace's
        # src/lib.rs for that of each crate within Rust's standard library.
        if self.is_rust:
            run("cd /")
        alarms.watch()
        children.watch()
        self._leak_checks = sanitizers.watch_leak_checks()
        send_event("process", {"name": gdb.current_progspace().filename, "systemProcessId": process})
        if stop_on_entry:
            self._entry = gdb.Breakpoint(function=_main_name(), internal=True, temporary=True)

    def record(self, options: dict[str, Any]) -> None:
        self.recorder = Recorder(options, _main_name())

    def resume(self, command: str, thread: int | None = None) -> None:
        alarms.restore()
        if thread is not None:
            frames.select_thread(thread)
            top = gdb.newest_frame()
            top.select()
            if (
                command == "step"
                and self.shows_results
                and (_is_at_last_brace(top) or _is_about_to_return(top))
            ):
                command = "finish"
            is_step = command in ("step", "next")
            self._step = _Step(command, top, top.find_sal().line, top.pc()) if is_step else None
            self._leaving = (
                frames.function_name(top) if command == "finish" and not frames.is_system(top) else None
            )
        frames.forget()
        variables.forget()
        self.returned = None
        if command == "finish" and gdb.newest_frame().older() is None:
            command = "continue"
        self.is_running, self._last_command = True, command
        try:
            run(f"{command} &")
        except gdb.error:
            self.is_running = False
            if not _was_killed():
                raise
            send_event("terminated")  # its parent learns how once gdb has gone

    def pause(self) -> None:
        """Not by gdb's `interrupt`, whose SIGINT a program can block or wait for."""
        if self.is_running and not self._wants_pause:
            self._wants_pause = True
            self._halt()

    def held(self) -> AbstractContextManager[None]:
        """Around a change of breakpoints, on the thread that serves requests. A local process can run on."""
        return nullcontext()

    def _halt(self) -> None:
        os.kill(gdb.selected_inferior().pid, signal.SIGSTOP)

    def interrupt(self) -> None:
        """Cancels the request in hand. Called on the thread that reads requests."""
        if self._calling:
            os.kill(self._calling, signal.SIGSTOP)
        else:
            interrupt_gdb()

    def _on_call(self, event: gdb.Event) -> None:
        self._calling = gdb.selected_inferior().pid if isinstance(event, gdb.InferiorCallPreEvent) else None

    def _on_stop(self, event: gdb.StopEvent) -> None:
        if self.is_running:  # and not in the start-up, or in a call from an expression
            details, points = dict(event.details), list(getattr(event, "breakpoints", ()))
            # gdb is still in the middle of stopping: it can neither resume nor call a function yet.
            gdb.post_event(lambda: self._settle(details, points))

    def _settle(self, details: dict[str, Any], points: list[gdb.Breakpoint]) -> None:
        if self.recorder:
            self.recorder.on_stop()
        if any(check in points for check in self._leak_checks):
            self._leave_for_leak_check()
            return
        # gdb gives no reason for a trap that is written into the program.
        if not (points or "reason" in details) and failures.is_frameworks_break():
            details |= {"signal-name": "SIGTRAP", "signal-meaning": ""}
        if any(isinstance(point, unity.OtherTest) for point in points):
            run("return")
            self.resume("continue")
            return
        if self.recorder and self.recorder.is_on and self._note_failure(self.recorder, details, points):
            self.resume("continue")
            return
        if self._leaving and "finish-value" in details and _is_reliable(details["finish-value"]):
            self.returned = f"{self._leaving}() returned", details["finish-value"]
        if command := self._what_remains(details.get("signal-name"), points):
            # A recording wants a callback's result too, though the library that called it is passed over.
            returned = self.returned if self.shows_results else None
            # A pause that came late stops it before it has left the function whose result is wanted.
            if "signal-name" not in details or self._leaving != frames.function_name(gdb.newest_frame()):
                self._leaving = None
            with suppress(gdb.error):  # it cannot go on that way, so this is the stop after all
                self.resume(command)
                self.returned = returned
                return
        why = self._why(details, points)
        self.is_running = self._wants_pause = False
        alarms.suspend()
        why["note"] = why.get("note") or _caveat(int(str(why.get("hiddenFrames", 0))))
        thread = gdb.selected_thread().global_num
        if self.shows_results and why["reason"] in ("step", "breakpoint"):
            with suppress(Exception):  # the stop must be told regardless, and the broker then asks
                why["prefetched"] = variables.prefetched(thread, self.returned)
        send_event("stopped", {"threadId": thread, "allThreadsStopped": True, **why})

    def _note_failure(
        self, recorder: Recorder, details: dict[str, Any], points: list[gdb.Breakpoint]
    ) -> bool:
        """Returns whether the stop is for one."""
        name = details.get("signal-name", "")
        trap = next((point for point in points if isinstance(point, failures.Trap)), None)
        if not trap and name in ("", self.halt_signal):
            return False
        with suppress(*values.UNREADABLE, OSError):  # the program must go on regardless
            recorder.note_failure(name, details.get("signal-meaning", ""), trap)
        return True

    def _leave_for_leak_check(self) -> None:
        """The usual one comes after the last of the program's code."""
        if not any(node.name() in ("exit", "__GI_exit") for node in itertools.islice(frames.walk(), 1, None)):
            send_event(
                "unwatched", {"reason": "the debugger had to leave when the program checked for leaks"}
            )
        if self.recorder:
            self.recorder.leave()
        self.is_running = False
        run("detach")

    def _what_remains(self, signal_name: object, points: list[gdb.Breakpoint]) -> str | None:
        """The command that goes on from a stop that is not worth reporting."""
        if signal_name == self.halt_signal and not self._wants_pause:  # from a pause that was overtaken
            return self._last_command
        if signal_name == "SIGTRAP" and failures.is_unwanted_break():
            return self._last_command
        if self.recorder and self._wants_pause and not points:
            return "stepi" if hooks.is_inside(gdb.newest_frame()) else None
        if signal_name or points:
            return None
        top, step = gdb.newest_frame(), self._step
        if frames.is_system(top):  # a step ends only in the program's own code
            return "continue" if all(map(frames.is_system, frames.walk())) else "finish"
        # Back from such code, or past instructions that have no line, gdb stops again within the same line.
        if step and (top, top.find_sal().line) == (step.frame, step.line) and top.pc() > step.pc:
            return step.command
        return None

    def _why(self, details: dict[str, Any], points: list[gdb.Breakpoint]) -> dict[str, object]:
        name = details.get("signal-name", "")
        trap = next((point for point in points if isinstance(point, failures.Trap)), None)
        if name == self.halt_signal or (self._last_command == "stepi" and not (name or points)):
            return {"reason": "pause"}
        if name or trap:
            failure = failures.of_trap(trap) if trap else failures.of_signal(name, details["signal-meaning"])
            return {
                "reason": "exception",
                "description": failure.description,
                "text": failure.text,
                "note": failure.note,
                "hiddenFrames": failure.hidden_frames,
            }
        if own := [point.known_as for point in points if isinstance(point, breakpoints.Breakpoint)]:
            return {"reason": "breakpoint", "hitBreakpointIds": own}
        return {"reason": "entry" if self._entry in points else "step"}

    def _on_exit(self, _: gdb.ExitedEvent) -> None:
        self.is_running = False
        send_event("terminated")


def _caveat(hidden_frames: int) -> str:
    """What would mislead at this stop if it were not said."""
    shown = next(itertools.islice(frames.walk(), hidden_frames, None), None)
    if shown and not frames.is_system(shown) and moves.are_unknown(shown):
        return "moves are not followed in a dependency, so a moved variable there shows stale content"
    return alarms.caveat()


def _is_reliable(result: gdb.Value) -> bool:
    """gdb looks for a result where C would put it. Rust has its own way with small structs and enums."""
    kind = result.type.strip_typedefs()
    is_composite = kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_ARRAY)
    if not is_composite or gdb.newest_frame().language() != "rust":
        return True
    return str(kind).startswith("&") or (kind.sizeof > _REGISTER_PAIR_BYTES and not kind.dynamic)


def _is_at_last_brace(frame: gdb.Frame) -> bool:
    """All that remains there is to destroy its variables."""
    function, path = frame.function(), frames.source_of(frame)
    if not function or not path:
        return False
    with suppress(SyntaxError, UnicodeError):  # it is read as Python would be
        head, last = (linecache.getline(path, number) for number in (function.line, frame.find_sal().line))
        return last.rstrip() == head[: len(head) - len(head.lstrip())] + "}"
    return False


def _is_about_to_return(frame: gdb.Frame) -> bool:
    """Whether the rest of its line runs straight to a return, with no call or choice on the way."""
    line, address = frame.find_sal().line, frame.pc()
    with suppress(gdb.error):
        for _ in range(_LONGEST_EPILOGUE):
            (instruction,) = frame.architecture().disassemble(address)
            text = str(instruction["asm"])
            jump = _JUMP.match(text)
            if gdb.find_pc_line(address).line != line or (_BRANCH.match(text) and not jump):
                return False
            if text.startswith("ret"):
                return True
            address = int(jump[1], 16) if jump else address + instruction["length"]
    return False


def _was_killed() -> bool:
    """gdb does not notice the death of a program that it holds still."""
    states = Path(f"/proc/{gdb.selected_inferior().pid}/task").glob("*/stat")
    return all(state.read_bytes().rpartition(b") ")[2].startswith(b"Z") for state in states)


def _load_libraries() -> None:
    entry = int(re.findall(r"AT_ENTRY .* (0x\w+)", run("info auxv"))[0], 16)
    if gdb.newest_frame().pc() != entry:  # a static program is there already
        run("catch load")
        run(f"break *{entry}")
        run("continue")
        run("delete")


def _main_name() -> str:
    """Rust's own `main` is not the C one."""
    with suppress(gdb.error):
        for line in run("info main").splitlines():
            return line
    return "main"


def _unbuffer_stdout() -> None:
    """Gives stdout the flag that stderr is born with. A preloaded library would upset AddressSanitizer."""
    with suppress(gdb.error), gdb.with_parameter("language", "c"):  # not glibc, or stripped and static
        flags = int(gdb.parse_and_eval("(long) &_IO_2_1_stdout_"))
        gdb.selected_inferior().write_memory(flags, bytes([read_bytes(flags, 1)[0] | _GLIBC_UNBUFFERED]))
