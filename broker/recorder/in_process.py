"""A run whose processes record themselves, to files in the sandbox."""

import asyncio
import itertools
import posixpath
import re
import secrets
from collections import defaultdict
from contextlib import suppress
from typing import TypeVar

from broker.dap.codec import Message
from broker.errors import BrokerError
from broker.recorder.scope import Scope
from broker.recording.event_files import read_event_files
from broker.recording.model import Recording
from broker.sandboxes.sandbox import Sandbox
from broker.settings import Settings
from broker.sources import Sources

_SEGMENT_BYTES = 64 * 1024
_MOST_SEGMENTS_READ = 512
_SEGMENT = re.compile(r"(\d{1,20})-(\d{1,10})\.(\d{1,12})")

T = TypeVar("T")
# A process's start time and pid.
Process = tuple[int, str]


class InProcessRecording:
    def __init__(self, scope: Scope, sandbox: Sandbox, sources: Sources, settings: Settings) -> None:
        self._sandbox = sandbox
        self._sources = sources
        self._most_bytes = settings.max_recording_bytes
        self._folder = f".recording-{secrets.token_hex(4)}"
        segments = self._most_bytes // _SEGMENT_BYTES
        # The options for the recorder inside the program.
        self.options: Message = {
            "folder": f"{sandbox.scratch}/{self._folder}",
            "segment_bytes": _SEGMENT_BYTES,
            "head": segments // 4,
            "tail": segments - segments // 4,
            "workspace": scope.takes_workspace,
            "paths": {
                word: posixpath.normpath(sources.in_sandbox(path)) for word, path in scope.paths.items()
            },
            "names": [re.sub(r"::|#", ".", name).removesuffix("()") for name in scope.names],
        }
        self._words = dict(zip(self.options["names"], scope.names, strict=True))

    async def collect(self) -> tuple[Recording, set[str]]:
        """Returns the recording so far, and the words of `record` that matched."""
        written = await self._list()
        event_files = await self._read(written)
        in_order = [(pid, event_files[began, pid]) for began, pid in sorted(event_files)]
        recording, matched = await asyncio.to_thread(
            read_event_files, in_order, lambda path: self._sources.name_of(path)[0]
        )
        limit = f"{self._most_bytes} bytes (BROKER_MAX_RECORDING_BYTES)"
        if any(len(segments) <= max(written[process]) for process, segments in event_files.items()):
            kept = sum(len(call.steps) for call in recording.calls)
            recording.notes.append(
                f"the recording was cut: it passed {limit}, and keeps about {kept} lines, from the start and "
                "the end of the run; a narrower `record` keeps more"
            )
        if left_out := len(written) - len(event_files):
            recording.notes.append(f"the recording was cut: {left_out} processes did not fit in {limit}")
        return recording, matched | {self._words[word] for word in matched if word in self._words}

    async def discard(self) -> None:
        with suppress(BrokerError):
            await self._sandbox.remove_scratch(self._folder)

    async def _list(self) -> dict[Process, list[int]]:
        written = defaultdict(list)
        for name in await self._sandbox.list_scratch(self._folder):
            if found := _SEGMENT.fullmatch(name):
                written[int(found[1]), found[2]].append(int(found[3]))
        return {process: sorted(written[process]) for process in sorted(written)}

    async def _read(self, written: dict[Process, list[int]]) -> dict[Process, dict[int, bytes]]:
        """Shares the byte limit evenly among the processes, dropping each one's middle segments first."""
        queues = [[(key, number) for number in _ends_first(written[key])] for key in _ends_first([*written])]
        in_turn = filter(None, itertools.chain(*itertools.zip_longest(*queues)))
        event_files: dict[Process, dict[int, bytes]] = defaultdict(dict)
        room = self._most_bytes
        for (began, pid), number in itertools.islice(in_turn, _MOST_SEGMENTS_READ + room // _SEGMENT_BYTES):
            path = f"{self.options['folder']}/{began}-{pid}.{number}"
            if room > 0 and (content := await self._sandbox.read_file(path, _SEGMENT_BYTES)) is not None:
                event_files[began, pid][number] = events = content.rstrip(b"\0")
                room -= len(events)
        return dict(event_files)


def _ends_first(items: list[T]) -> list[T]:
    return [item for pair in zip(items[::-1], items, strict=True) for item in pair][: len(items)]
