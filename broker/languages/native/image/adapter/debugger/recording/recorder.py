"""A recorded run: when recording begins and ends, and the places in the runtime at which it looks."""

import os
import signal
import threading
import time
from contextlib import suppress
from typing import Any

import gdb

from debugger import expressions, failures, frames
from debugger.recording import errors, hooks
from debugger.recording.process import Process
from debugger.recording.watching import Probe

_CATCH_UP_SECONDS = 0.05


class Recorder:
    def __init__(self, options: dict[str, Any], main: str) -> None:
        self.is_on = True
        self._options = options
        self._process: Process | None = None
        self._must_remove_hooks = False
        self._first_run = Probe(hooks.FIRST_RUN, self._on_first_run)
        acts = {
            hooks.RING_IS_FULL: self._catch_up,
            **dict.fromkeys(("kill", "raise"), self._locate),
            **dict.fromkeys(("longjmp", "__longjmp_chk"), self._locate),
            "execve": self._on_exec,
            "exit": self._on_exit,
            "_exit": self._on_exit,
        }
        self._probes = [Probe(name, act) for name, act in acts.items()]
        with suppress(gdb.error):
            self._process = Process(options)
        if self._process and self._process.ring.is_inherited:
            for own in self._all_hooks():
                own.reset(own.all_uses())
        elif options["tests"] and self._process:  # tests are registered before then
            self._first_run.enabled = False
            self._probes.append(Probe(main, lambda: setattr(self._first_run, "enabled", True)))
        threading.Thread(target=self._keep_up, daemon=True).start()

    @property
    def filters(self) -> list[str]:
        """The errors to stop at, in place of the broker's."""
        return ["raised" if not self._process or self._process.is_following else "uncaught"]

    def end(self) -> None:
        """The run goes on as an ordinary one."""
        if self.is_on:
            self._catch_up()
            self._stop_following()
            self.is_on = False
            while self._probes:
                self._probes.pop().delete()

    def leave(self) -> None:
        """gdb is about to detach, as the program ends."""
        if self._process and self.is_on:
            self._process.catch_up()
            self._process.calls.end_all()
        self.is_on = False

    def on_stop(self) -> None:
        """Code is rewritten safely only while no thread runs."""
        if self._must_remove_hooks:
            self._must_remove_hooks = False
            for own in self._all_hooks():
                own.remove(own.all_uses())
            self._first_run.delete()
            if self.is_on:
                failures.watch(self.filters)

    def note_failure(self, name: str, meaning: str, trap: failures.Trap | None) -> None:
        """At a trap, or at the signal of that name."""
        if process := self._process:
            began = time.monotonic()
            if trap:
                errors.note_trap(process, trap)
            else:
                errors.note_signal(process, name, meaning)
            process.seconds += time.monotonic() - began
            self._check_limits()

    def _on_first_run(self) -> None:
        if not self.is_on:
            return
        if self._process is None or self._process.ring.is_gone:
            if self._process:
                self._process.watcher.stop()
                self._process.calls.end_all()
            self._process = Process(self._options)
        if not self._must_remove_hooks:
            self._process.on_first_run()

    def _catch_up(self) -> None:
        if self._process and self.is_on:
            self._process.catch_up()
            self._check_limits()

    def _keep_up(self) -> None:
        """For questions about a program that is waiting, and for one that is killed."""
        while self.is_on:
            time.sleep(_CATCH_UP_SECONDS)
            gdb.post_event(lambda: None if expressions.is_evaluating else self._catch_up())

    def _check_limits(self) -> None:
        process, seconds = self._process, self._options["milliseconds"] / 1000
        if process and process.is_following and (process.files.has_failed or process.seconds > seconds):
            process.calls.note(
                f"the recording was cut: it took {seconds:g} s (BROKER_MAX_STEPPING_SECONDS), and of the "
                "rest only a failure is kept; a narrower `record` reaches further"
            )
            process.calls.is_cut = True
            self._stop_following()

    def _stop_following(self) -> None:
        if self._process and self._process.is_following:
            self._process.is_following, self._must_remove_hooks = False, True
            self._process.watcher.stop()
            with suppress(ProcessLookupError):
                os.kill(self._process.id, signal.SIGSTOP)

    def _locate(self) -> None:
        if self._process and self._process.is_following:
            self._process.locate()

    def _on_exec(self) -> None:
        """A breakpoint's address would be another instruction's in the next program."""
        self._locate()
        if self._process:
            self._process.watcher.rest()

    def _on_exit(self) -> None:
        if self._process:
            errors.note_exit(self._process, frames.argument(0) % 256)

    def _all_hooks(self) -> list[hooks.Hooks]:
        return [hooks.Hooks(place.address) for place in self._first_run.locations]
