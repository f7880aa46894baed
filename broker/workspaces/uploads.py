"""Workspaces that their owners have sent to the broker. Its calls block.

Each has a bucket of its own, holding its manifests and its files under their SHA-256. A sync proposes a
manifest, sends the files that the bucket lacks, and proposes again; only then does the workspace change.
An interrupted sync therefore leaves the old workspace whole, and the next one goes on where it stopped.

Every change to a user's uploads holds that user's lock, which excludes other replicas too.
"""

import asyncio
import hashlib
import json
import re
import secrets
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from sqlalchemy import delete, insert, select, update

from broker.environments.jobs import Requester
from broker.errors import InvalidRequest, LimitExceeded, NotFound, WrongState
from broker.settings import Settings
from broker.store.blobs import Blobs
from broker.store.database import Database
from broker.store.schema import timestamp
from broker.store.schema import uploads as table
from broker.workspaces.left_out import notes
from broker.workspaces.manifest import Limits, Listing, check, from_wire
from broker.workspaces.pins import Pins
from broker.workspaces.snapshot import Snapshot

_MANIFESTS_IN_MEMORY = 4
_FILES_AT_ONCE = 500
_SHORTEST_PIN_SECONDS = 600
_BLOB_HEADER = re.compile(rb"([0-9a-f]{64}) (\d{1,15})\n")


@dataclass(frozen=True)
class Upload:
    store: "Uploads"
    id: str
    owner: str
    name: str
    root: str | None
    # The current manifest, and the one that an unfinished sync has proposed.
    revision: str | None
    proposed: str | None
    bytes: int

    @property
    def bucket(self) -> str:
        return f"uploads/{self.id}"

    async def snapshot(self, requester: Requester, wanted: Sequence[str]) -> Snapshot:
        return await asyncio.to_thread(self.store.snapshot, self.owner, self.name)


@dataclass(frozen=True)
class Synced:
    workspace: str
    # None while files are missing.
    revision: str | None
    files: int
    bytes: int
    missing: tuple[str, ...] = ()
    # Notes about files that were not copied although no ignore rule excludes them.
    notes: tuple[str, ...] = ()


class Uploads:
    def __init__(self, database: Database, blobs: Blobs, settings: Settings) -> None:
        self.limits = Limits(settings.max_workspace_files, settings.max_workspace_bytes)
        self._database = database
        self._blobs = blobs
        self._settings = settings
        self._pins = Pins(database, max(_SHORTEST_PIN_SECONDS, 5 * settings.reconcile_seconds))
        # A revision's name is a hash of its content, so these caches never go stale.
        self._recent: dict[str, Listing] = {}
        self._expected = lru_cache(maxsize=2)(self._digests_and_sizes)

    def of(self, owner: str) -> list[Upload]:
        return [row for row in self._rows(table.c.owner == owner) if row.revision]

    def snapshot(self, owner: str, name: str) -> Snapshot:
        with self._lock(owner):
            upload = self.find(owner, name)
            if upload is None or upload.revision is None:
                raise _no_upload(name)
            self._update(upload)
            listing = self._manifest(upload.bucket, upload.revision)
            snapshot = Snapshot(
                name,
                listing.files,
                lambda path: self._blobs.open(upload.bucket, listing.files[path].version),
                upload.root,
                empty_folders=listing.empty_folders,
                notes=notes(listing.left_out),
            )
            self._pins.add(snapshot, upload.id, upload.revision)
        return snapshot

    def propose(
        self,
        owner: str,
        name: str,
        root: str | None,
        base: str | None,
        given: Listing,
        removed: Sequence[str],
    ) -> Synced:
        """Apply `given` to `base` once all its files are stored. Only `given.files` is a delta."""
        changed, rest = given.files, replace(given, files={})
        with self._lock(owner):
            upload = self.find(owner, name)
            if base and (upload is None or upload.revision != base):
                raise WrongState("The workspace has changed since that revision. Send the whole manifest.")
            old = (
                self._manifest(upload.bucket, upload.revision) if upload and upload.revision else Listing({})
            )
            files = old.files
            proposal = replace(given, files={**(files if base else {}), **changed})
            for path in removed:
                proposal.files.pop(path, None)
            total = check(proposal, changed, self.limits)
            needed = {entry.version: entry.size for listing in (files, changed) for entry in listing.values()}
            self._check_quota(owner, upload, sum(needed.values()))
            upload = upload or self._create(owner, name)
            # The revision is a hash of the change, which is much smaller than the resulting manifest.
            change = json.dumps([base, vars(given), sorted(removed)]).encode()
            is_same = base and not changed and not removed and rest == replace(old, files={})
            revision = base if base and is_same else "manifest-" + hashlib.sha256(change).hexdigest()[:32]
            self._write_manifest(upload.bucket, revision, proposal)
            sent = [entry for entry in changed.values() if entry.link is None]
            stored = self._blobs.sizes(upload.bucket, {entry.version for entry in sent})
            missing = {entry.version for entry in sent if stored.get(entry.version) != entry.size}
            if missing:
                self._update(upload, proposed=revision, bytes=sum(needed.values()))
            else:
                self._update(upload, revision=revision, proposed=None, root=root, bytes=total)
            self._collect_garbage(upload, {*needed, revision, upload.revision or ""})
        count, left_out = len(proposal.files), notes(given.left_out)
        return Synced(name, None if missing else revision, count, total, tuple(sorted(missing)), left_out)

    def receive(self, owner: str, name: str, stream: IO[bytes]) -> None:
        """Store files of the proposed manifest, each sent as `<sha256> <size>\\n<content>`."""
        with self._lock(owner):
            upload = self.find(owner, name)
            if upload is None or upload.proposed is None:
                raise _no_sync()
            expected = self._expected(upload.bucket, upload.proposed)
        with self._blobs.scratch() as scratch:
            whole: dict[str, Path] = {}
            try:
                while line := stream.readline(100):
                    header = _BLOB_HEADER.fullmatch(line)
                    if not header or (digest := header[1].decode(), size := int(header[2])) not in expected:
                        raise InvalidRequest("A file was sent that the manifest does not list. Sync again.")
                    whole.pop(digest, None)  # if it is sent twice, its draft is now written over
                    if _copy(stream, scratch / digest, size) != digest:
                        raise WrongState("A file changed while it was being sent. Sync again.")
                    whole[digest] = scratch / digest
                    if len(whole) == _FILES_AT_ONCE:
                        full, whole = whole, {}
                        self._store_files(upload, full)
            finally:
                if whole:
                    self._store_files(upload, whole)

    def adopt(self, owner: str, name: str, folder: Path, listing: Listing) -> Synced:
        """Make a scratch folder the workspace, taking its listed files."""
        files, sources = listing.files, {}
        for path, entry in files.items():
            if entry.link is None:
                with (folder / path).open("rb") as file:
                    files[path] = entry._replace(version=hashlib.file_digest(file, "sha256").hexdigest())
                sources[files[path].version] = folder / path
        with self._lock(owner):
            synced = self.propose(owner, name, None, None, listing, ())
            if upload := synced.missing and self.find(owner, name):
                self._blobs.keep_all(upload.bucket, {digest: sources[digest] for digest in synced.missing})
                return self.propose(owner, name, None, None, listing, ())
        return synced

    def delete(self, owner: str, name: str) -> None:
        with self._lock(owner):
            upload = self.find(owner, name)
            if upload is None:
                raise _no_upload(name)
            # If the deletion is interrupted, the remainder is no longer listed, and still expires.
            self._database.write(update(table).filter_by(id=upload.id).values(revision=None, proposed=None))
            self._blobs.delete_bucket(upload.bucket)
            self._database.write(delete(table).filter_by(id=upload.id))

    def expire(self) -> list[Upload]:
        self._pins.renew()
        cutoff = timestamp(datetime.now(UTC) - timedelta(seconds=self._settings.upload_idle_seconds))
        expired = []
        for upload in self._rows(table.c.used < cutoff):
            with self._lock(upload.owner):
                if self._rows((table.c.id == upload.id) & (table.c.used < cutoff)):
                    self.delete(upload.owner, upload.name)
                    expired.append(upload)
        return expired

    def _lock(self, owner: str) -> AbstractContextManager[None]:
        return self._database.exclusive(f"uploads of {owner}")

    def _store_files(self, upload: Upload, files: dict[str, Path]) -> None:
        """Check that the upload still exists, or its files would never be garbage-collected."""
        with self._lock(upload.owner):
            if not self._rows(table.c.id == upload.id):
                raise _no_sync()
            self._blobs.keep_all(upload.bucket, files)

    def _rows(self, condition: Any) -> list[Upload]:
        rows = self._database.rows(select(table).where(condition))
        return [Upload(self, r.id, r.owner, r.name, r.root, r.revision, r.proposed, r.bytes) for r in rows]

    def find(self, owner: str, name: str) -> Upload | None:
        return next(iter(self._rows((table.c.owner == owner) & (table.c.name == name))), None)

    def _create(self, owner: str, name: str) -> Upload:
        upload = Upload(self, secrets.token_hex(8), owner, name, None, None, None, 0)
        self._database.write(
            insert(table).values(id=upload.id, owner=owner, name=name, bytes=0, used=timestamp())
        )
        return upload

    def _update(self, upload: Upload, **changes: object) -> None:
        self._database.write(update(table).filter_by(id=upload.id).values(used=timestamp(), **changes))

    def _check_quota(self, owner: str, upload: Upload | None, needed: int) -> None:
        others = [row for row in self._rows(table.c.owner == owner) if not upload or row.id != upload.id]
        settings = self._settings
        if upload is None and len(others) >= settings.max_uploads_per_user:
            limit = f"{settings.max_uploads_per_user} workspaces (BROKER_MAX_UPLOADS_PER_USER)"
        elif needed + sum(other.bytes for other in others) > settings.max_upload_bytes_per_user:
            limit = f"{settings.max_upload_bytes_per_user} bytes (BROKER_MAX_UPLOAD_BYTES_PER_USER)"
        else:
            return
        names = ", ".join(sorted(other.name for other in others)) or "none"
        raise LimitExceeded(
            f"You may keep {limit} here. Free one with `debug-broker sync --delete --name NAME`: {names}."
        )

    def _write_manifest(self, bucket: str, revision: str, listing: Listing) -> None:
        if self._blobs.size(bucket, revision) is None:
            with self._blobs.scratch() as scratch:
                (scratch / revision).write_text(
                    json.dumps({"version": 1, **vars(listing)}, separators=(",", ":"))
                )
                self._blobs.keep(bucket, revision, scratch / revision, durably=True)
        self._remember(revision, listing)

    def _manifest(self, bucket: str, revision: str) -> Listing:
        if (listing := self._recent.get(revision)) is None:
            with self._blobs.open(bucket, revision) as file:
                stored = json.load(file)
            empty = tuple(stored.get("empty_folders", ()))
            listing = Listing(from_wire(stored["files"]), empty, stored.get("left_out", {}))
            self._remember(revision, listing)
        return listing

    def _digests_and_sizes(self, bucket: str, revision: str) -> set[tuple[str, int]]:
        return {(file.version, file.size) for file in self._manifest(bucket, revision).files.values()}

    def _remember(self, revision: str, listing: Listing) -> None:
        self._recent = dict([*self._recent.items(), (revision, listing)][-_MANIFESTS_IN_MEMORY:])

    def _collect_garbage(self, upload: Upload, needed: set[str]) -> None:
        unneeded = self._blobs.names(upload.bucket) - needed
        if not unneeded:
            return
        pinned = {revision: snapshot.files for revision, snapshot in self._pins.own(upload.id).items()}
        for revision in self._pins.of_others(upload.id) - pinned.keys():
            with suppress(FileNotFoundError):
                pinned[revision] = self._manifest(upload.bucket, revision).files
        for revision, files in pinned.items():
            unneeded -= {revision, *(entry.version for entry in files.values())}
        self._blobs.delete(upload.bucket, *unneeded)


def _no_sync() -> WrongState:
    return WrongState("No sync of this workspace is under way. Send its manifest first.")


def _no_upload(name: str) -> NotFound:
    return NotFound(f"You have no uploaded workspace {name}; it may have expired. Run `debug-broker sync`.")


def _copy(stream: IO[bytes], path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        while size and (chunk := stream.read(min(size, 1024 * 1024))):
            file.write(chunk)
            digest.update(chunk)
            size -= len(chunk)
    return digest.hexdigest()
