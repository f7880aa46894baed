"""One run's recording, from the words of `record` to the archive."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import structlog

from broker.adapters.model import Setup
from broker.audit.trail import Trail
from broker.auth.identity import Caller
from broker.breakpoints.table import Breakpoints, Group
from broker.errors import BrokerError
from broker.program.output import printable
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Plan
from broker.recorder.entry_breakpoints import EntryBreakpoints
from broker.recorder.in_process import InProcessRecording
from broker.recorder.scope import Scope, resolve
from broker.recorder.stepping import SteppedRecording
from broker.recording.archive import Label
from broker.recording.failures import failures
from broker.recording.model import Recording
from broker.recording.redacting import redact
from broker.recording.source import add_source
from broker.recording.tree import call_tree
from broker.recording.unwatched import is_cut
from broker.redaction.redactor import Redactor
from broker.replies import RecordingSummary
from broker.sandboxes.sandbox import Sandbox
from broker.sources import Sources

log = structlog.get_logger()

_MOST_FILES = 300
# The call tree's share of a reply's size limit. It is small, to leave room for follow-up queries.
_TREE_SHARE = 0.28


class Recorder:
    def __init__(
        self,
        label: Label,
        owner: Caller,
        trail: Trail,
        breakpoints: Breakpoints,
        facilities: Facilities,
        reconfigure: Callable[[set[Group]], Awaitable[None]],
    ) -> None:
        """`reconfigure` makes the run resend those breakpoint groups and the exception stops."""
        self.label = label
        self.is_on = True
        self.summary: RecordingSummary | None = None
        # Why the recording could not be made or stored.
        self._problem: str | None = None
        self._owner, self._trail, self._breakpoints = owner, trail, breakpoints
        self._settings, self._library = facilities.settings, facilities.recordings
        self._reconfigure = reconfigure
        self._capture: InProcessRecording | SteppedRecording
        self._scope: Scope
        self._sources: Sources

    @property
    def stepping(self) -> SteppedRecording | None:
        return self._capture if self.is_on and isinstance(self._capture, SteppedRecording) else None

    @property
    def status(self) -> str:
        if self._problem:
            return self._problem
        if self.is_on:
            return "it is being recorded: query_recording shows the run so far, and pause ends the recording"
        return f"recording {self.label} has ended, and query_recording shows it"

    async def prepare(self, plan: Plan, sandbox: Sandbox, sources: Sources) -> None:
        self._scope, self._sources = await resolve(plan.launch.record, plan, sources), sources
        places: list[tuple[str, int]] = []
        if plan.language.adapter.records_itself:
            self._capture = InProcessRecording(self._scope, sandbox, sources, self._settings)
        else:
            entries = await asyncio.to_thread(EntryBreakpoints, self._scope, plan, sources)
            redactor, places = self._trail.redactor, entries.places
            self._capture = SteppedRecording(
                entries, self._owner.automatic, sources, redactor, self._settings, self._set_entries
            )
        self._breakpoints.set_aside_for(places)

    def begin(self) -> None:
        """The caller must call `finish` later."""
        self._library.open_live(self.label, self._so_far)

    def adjust(self, setup: Setup) -> Setup:
        """A recorded run never pauses for the caller. A stepped one stops at errors only to note them."""
        if not self.is_on:
            return replace(setup, stop_on_entry=False)
        if isinstance(self._capture, InProcessRecording):
            return replace(setup, exceptions="none", stop_on_entry=False, recording=self._capture.options)
        if self._capture.is_spent:
            return replace(setup, exceptions="uncaught", stop_on_entry=False)
        return replace(
            setup, exceptions="raised", stop_on_entry=self._capture.entries.takes_entry, recording={}
        )

    async def end_early(self) -> None:
        """Stops recording, and lets the program continue as an ordinary run."""
        if self.stepping:
            self.stepping.watchdog.dismiss()
        self.is_on = False
        await self._reconfigure(self._breakpoints.set_aside_for(None))

    async def finish(self, *, exited_cleanly: bool | None) -> None:
        """`exited_cleanly` is None if the program has not ended by itself."""
        if isinstance(self._capture, SteppedRecording) and exited_cleanly is not None:
            self._capture.leave(exited_cleanly)
        try:
            recording = await self._assemble()
            if not self.is_on:
                recording.notes.append("the recording ends where the program was paused")
            room = int(self._settings.max_reply_bytes * _TREE_SHARE)
            rows = await asyncio.to_thread(call_tree, recording, None, room) if recording.calls else []
            await self._library.keep(self.label, recording)
            self.summary = RecordingSummary.of(self.label, recording, rows)
        except BrokerError as error:
            self._problem = f"the recording could not be kept: {error}"
        except Exception:
            log.exception("a recording could not be made", session=self.label.session)
            self._problem = "the recording met an error, which the broker has logged"
        finally:
            self.is_on = False
            self._library.close_live(self.label)
        if isinstance(self._capture, InProcessRecording):
            await self._capture.discard()

    async def settled(self) -> None:
        await self._library.settled(self.label)

    async def _set_entries(self, places: list[tuple[str, int]]) -> None:
        if self.is_on:
            await self._reconfigure(self._breakpoints.set_aside_for(places))

    async def _so_far(self) -> Recording:
        recording = await self._assemble()
        recording.notes.append("the program is still running, and this is the recording so far")
        return recording

    async def _assemble(self) -> Recording:
        async with self._library.assembling:
            recording, matched = await self._capture.collect()
            if unmatched := [word for word in self._scope.words if word not in matched]:
                recording.notes.append(
                    f"no function, file or package that ran matched {', '.join(unmatched)}"
                    + (" before the cut" if is_cut(recording) else "")
                )
            if isinstance(self._capture, SteppedRecording):
                recording.notes += self._capture.entries.notes
            files = list(dict.fromkeys(function.file for function in recording.functions))[:_MOST_FILES]
            texts = {}
            for file in files:
                with suppress(BrokerError):
                    texts[file] = source.lines if (source := await self._sources.find(file)) else []
            # The thread gets a copy, since the session's redactor is not thread-safe.
            redactor = self._trail.redactor.copy()

            await asyncio.to_thread(_complete, recording, texts, redactor)
            self._trail.redactor.learn(redactor.secrets)
            return recording


def _complete(recording: Recording, texts: Mapping[str, Sequence[str]], redactor: Redactor) -> None:
    add_source(recording, texts)
    recording.failures = list(dict.fromkeys([*recording.failures, *failures(recording)]))
    redact(recording, redactor, printable)
    recording.index()
