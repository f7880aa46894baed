"""Uploads and recordings, when another replica writes the same rows and shelves."""

import gc
import hashlib
import io
from functools import partial

import pytest
from sqlalchemy import update

from broker.errors import LimitExceeded, NotFound, WrongState
from broker.recording.archive import Archive, Label
from broker.store.schema import upload_pins
from broker.workspaces.listing import scan
from broker.workspaces.manifest import Entry, Listing
from broker.workspaces.uploads import Uploads
from tests.store.common import at_once, on_postgres


@pytest.fixture
def pair(opened, settings):
    """Two replicas' of a kind; on SQLite, the one broker's twice."""

    def make(kind, **changes):
        stores = [opened() for _ in range(2 if settings.database_url else 1)]
        made = [kind(store.database, store.blobs, settings.model_copy(update=changes)) for store in stores]
        return made[0], made[-1]

    return make


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def propose(uploads, text, name="shop"):
    return uploads.propose("ann", name, None, None, Listing({"main.py": Entry(len(text), digest(text))}), ())


def body(text):
    return io.BytesIO(f"{digest(text)} {len(text)}\n{text}".encode())


def adopt(uploads, store, text):
    with store.blobs.scratch() as folder:
        (folder / "main.py").write_text(text)
        return uploads.adopt("ann", "shop", folder, scan(folder, uploads.limits))


def test_each_step_of_a_sync_may_reach_another_replica(pair):
    one, other = pair(Uploads)
    assert propose(one, "first").missing == (digest("first"),)
    other.receive("ann", "shop", body("first"))
    assert propose(one, "first").revision
    assert other.snapshot("ann", "shop").read("main.py") == "first"


def test_a_runs_files_outlast_newer_syncs_and_go_after_the_run(pair, store):
    one, other = pair(Uploads)
    adopt(one, store, "first")
    snapshot, (upload,) = one.snapshot("ann", "shop"), one.of("ann")
    for text in ("second", "third", "fourth"):
        one.expire()
        adopt(other, store, text)
    assert snapshot.read("main.py") == "first"
    del snapshot
    gc.collect()
    one.expire()
    adopt(other, store, "fifth")
    assert digest("first") not in store.blobs.names(upload.bucket)


@on_postgres
def test_the_pins_of_a_replica_that_is_gone_lapse(pair, store):
    one, other = pair(Uploads)
    adopt(one, store, "first")
    snapshot = one.snapshot("ann", "shop")
    with store.database.writing() as connection:
        connection.execute(update(upload_pins).values(until="2020-01-01T00:00:00.000Z"))
    for text in ("second", "third"):
        adopt(other, store, text)
    assert snapshot.read("main.py") is None


def test_syncs_at_once_leave_whole_workspaces(pair, store):
    def work(uploads, name):
        for number in range(6):
            assert adopt(uploads, store, f"{name} {number}").revision
            assert uploads.snapshot("ann", "shop").read("main.py")

    at_once(*(partial(work, replica, name) for name, replica in enumerate(pair(Uploads) * 2)))


def test_a_quota_holds_against_requests_at_once(pair):
    def is_taken(uploads, name):
        try:
            return bool(propose(uploads, "text", f"shop{name}"))
        except LimitExceeded:
            return False

    replicas = pair(Uploads, max_uploads_per_user=2) * 3
    assert sum(at_once(*(partial(is_taken, replica, name) for name, replica in enumerate(replicas)))) == 2


def test_files_that_come_for_a_deleted_upload_are_not_kept(pair, store):
    one, other = pair(Uploads)
    adopt(one, store, "first")
    (upload,) = one.of("ann")
    propose(one, "second")

    class Overtaken(io.BytesIO):
        def read(self, size):
            other.delete("ann", "shop")
            return super().read(size)

    with pytest.raises(WrongState):
        one.receive("ann", "shop", Overtaken(body("second").read()))
    assert store.blobs.names(upload.bucket) == set()


def test_a_recording_is_deleted_once_and_no_replica_goes_on_showing_it(pair, store, tmp_path):
    def keep(label):
        with store.blobs.scratch() as folder:
            (folder / "recording").write_text("kept")
            return one.keep(label, folder / "recording")

    one, other = pair(Archive, max_recordings_per_user=3)
    labels = [Label("s_1", number, "ann") for number in range(1, 5)]
    for label in labels[:3]:
        assert keep(label) == []
    other.copy(labels[0], copy := tmp_path / "copy")
    assert copy.read_text() == "kept"
    assert keep(labels[3]) == labels[:1]
    assert other.of("ann") == labels[1:]
    with pytest.raises(NotFound):
        other.copy(labels[0], copy)
    expired = at_once(*(replica.expire for replica in pair(Archive, recording_seconds=0)))
    assert sorted(item.number for some in expired for item in some) == [2, 3, 4]
    assert store.blobs.names("recordings") == set()


def test_a_manifest_with_only_files_as_the_first_release_wrote_it_opens(pair, store, tmp_path):
    adopt(pair(Uploads)[0], store, "first")
    (upload,) = pair(Uploads)[0].of("ann")
    (tmp_path / "old").write_text(f'{{"version":1,"files":{{"main.py":[5,"{digest("first")}",false,null]}}}}')
    store.blobs.keep(upload.bucket, upload.revision, tmp_path / "old")
    snapshot = pair(Uploads)[0].snapshot("ann", "shop")
    assert (snapshot.read("main.py"), snapshot.empty_folders, snapshot.notes) == ("first", (), ())
