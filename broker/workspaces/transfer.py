"""Brings a sandbox's copy of a workspace up to date, by sending only what changed."""

import asyncio
from collections.abc import Collection, Iterator

from broker.errors import InvalidRequest
from broker.link.frames import MAX_PAYLOAD_BYTES, Header
from broker.sandboxes.sandbox import FILES_PER_REQUEST, Sandbox
from broker.sandboxes.spawned import run_to_end
from broker.workspaces import history
from broker.workspaces.manifest import Entry, Manifest
from broker.workspaces.snapshot import Snapshot

_UNSURE = Entry(0, "")
_FOLDER = Entry(0, "folder")

_Batch = tuple[list[Header], bytes]


def entries_of(snapshot: Snapshot, less: Collection[str] = ()) -> Manifest:
    """Return the entries to send to a sandbox. An empty folder's path ends in a slash."""
    entries = snapshot.files | {f"{folder}/": _FOLDER for folder in snapshot.empty_folders}
    for path in less:
        entries.pop(path, None)
    return entries


async def undo_run(sandbox: Sandbox, wanted: Manifest, sent: Manifest, *, keeps_outputs: bool) -> bool:
    """Undoes a run's file changes. With `send_changes` after it, the sandbox then matches a new one.

    Returns False if that cannot be done, and the sandbox must be replaced.
    """
    # If a source file was deleted, rebuild from scratch: a build tool may keep its stale output.
    keeps_outputs &= not any(path[-1] != "/" for path in sent.keys() - wanted.keys())
    changed = await sandbox.reset_files(keeps_outputs=keeps_outputs)
    if changed is None or any(path not in sent for path in changed):
        return False
    sent.update(dict.fromkeys(changed, _UNSURE))
    return True


async def send_changes(sandbox: Sandbox, snapshot: Snapshot, wanted: Manifest, sent: Manifest) -> None:
    """`sent` records what the sandbox holds, and stays accurate even if this fails halfway."""
    removed = [path for path in sent if path not in wanted]
    await sandbox.remove_files(removed)
    changed = {path: entry for path, entry in wanted.items() if sent.get(path) != entry}
    for path in removed:
        del sent[path]
    sent.update(dict.fromkeys(changed, _UNSURE))
    batches = _batches(snapshot, changed)
    while batch := await asyncio.to_thread(next, batches, None):
        await sandbox.link.request("write_files", batch[1], entries=batch[0])
    sent.update(changed)


async def restore_history(sandbox: Sandbox, snapshot: Snapshot, then: str = "") -> None:
    """If this fails, so does the build's own call of git, which says why."""
    if history.PACK in snapshot.files:
        await run_to_end(
            sandbox.link, ["/bin/sh", "-ec", history.RESTORE + then], sandbox.workspace, {}, lambda _: None
        )


def _batches(snapshot: Snapshot, files: Manifest) -> Iterator[_Batch]:
    entries: list[Header] = []
    payload = bytearray()
    for entry, content in _pieces(snapshot, files):
        if len(payload) + len(content) > MAX_PAYLOAD_BYTES or len(entries) == FILES_PER_REQUEST:
            yield entries, bytes(payload)
            entries, payload = [], bytearray()
        entries.append(entry)
        payload += content
    if entries:
        yield entries, bytes(payload)


def _pieces(snapshot: Snapshot, files: Manifest) -> Iterator[tuple[Header, bytes]]:
    for path, entry in files.items():
        if entry is _FOLDER:
            yield {"path": path}, b""
            continue
        if entry.link is not None:
            yield {"path": path, "link": entry.link}, b""
            continue
        try:
            with snapshot.open(path) as file:
                # A file that is still growing is sent at the size that was checked against the limit.
                for offset in range(0, max(entry.size, 1), MAX_PAYLOAD_BYTES):
                    content = file.read(min(MAX_PAYLOAD_BYTES, entry.size - offset))
                    where = {"path": path, "offset": offset, "size": len(content)}
                    yield {**where, "executable": entry.executable}, content
        except OSError as error:
            if snapshot.folder is None:
                raise InvalidRequest(f"The upload has lost {path}. Delete it and sync again.") from None
            if not isinstance(error, FileNotFoundError):  # otherwise it was deleted since it was listed
                raise InvalidRequest(
                    f"Cannot read {path}: {error.strerror}. Fix that, or list it in .debug-brokerignore."
                ) from None
