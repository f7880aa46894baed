import asyncio
import hashlib
import os
import threading
import tracemalloc
from functools import partial

import pytest
from sqlalchemy import func, select

from broker.service.broker import open_broker
from broker.settings import Settings
from broker.store.blobs import FolderBlobs
from broker.store.schema import blob_chunks
from broker.store.shared_blobs import CHUNK_BYTES, SharedBlobs
from tests.store.common import at_once, on_postgres


def put(blobs, name, content, bucket="bucket"):
    with blobs.scratch() as scratch:
        (scratch / "draft").write_bytes(content)
        blobs.keep(bucket, name, scratch / "draft", durably=True)


def get(blobs, name):
    with blobs.open("bucket", name) as file:
        return file.read()


def test_blobs_of_every_size_come_back_whole(opened):
    one, other = opened().blobs, opened().blobs
    contents = {str(size): os.urandom(size) for size in (0, 1, CHUNK_BYTES, 2 * CHUNK_BYTES + 1)}
    for name, content in contents.items():
        put(one, name, content)
    put(one, "1", b"elsewhere", "bucket/other")
    one.delete_bucket("bucket/other")
    assert {name: get(other, name) for name in contents} == contents
    assert other.sizes("bucket", [*contents, "absent"]) == {name: int(name) for name in contents}
    other.delete("bucket", "0", "1", "absent")
    assert (one.size("bucket", "1"), one.touch("bucket", "1")) == (None, False)
    assert one.names("bucket") == contents.keys() - {"0", "1"}
    with pytest.raises(FileNotFoundError):
        one.open("bucket", "1")


def test_a_reader_finishes_though_its_blob_is_replaced_and_deleted(opened):
    one, other, content = opened().blobs, opened().blobs, os.urandom(3 * CHUNK_BYTES)
    put(one, "name", content)
    with one.open("bucket", "name") as file:
        start = file.read(10)
        put(other, "name", b"newer")
        assert get(one, "name") == b"newer"
        other.delete_bucket("bucket")
        other.sweep()
        assert start + file.read() == content


def test_of_writers_of_one_name_one_wins_whole(opened):
    stores = [opened().blobs for _ in range(4)]
    contents = [bytes([number]) * (CHUNK_BYTES + 1) for number in range(4)]
    at_once(*(partial(put, blobs, "name", content) for blobs, content in zip(stores, contents, strict=True)))
    assert get(stores[0], "name") in contents


def test_what_was_used_since_the_inventory_is_not_evicted(opened):
    one, other = opened().blobs, opened().blobs
    put(one, "name", b"content")
    (seen,) = one.inventory("bucket")
    while one.inventory("bucket") == [seen]:  # a file's clock is coarse
        assert other.touch("bucket", "name")
    assert not one.delete_unused("bucket", seen)
    (seen,) = one.inventory("bucket")
    assert [replica.delete_unused("bucket", seen) for replica in (one, other)] == [True, False]


@on_postgres
def test_a_large_blob_passes_in_little_memory_and_its_room_is_freed(store, tmp_path):
    blobs, written = SharedBlobs(store.database, tmp_path, grace_seconds=0), hashlib.sha256()
    with (tmp_path / "large").open("wb") as file:
        for _ in range(64):
            written.update(part := os.urandom(CHUNK_BYTES))
            file.write(part)
    tracemalloc.start()
    try:
        blobs.keep("bucket", "large", tmp_path / "large")
        with blobs.open("bucket", "large") as file:
            assert hashlib.file_digest(file, "sha256").digest() == written.digest()
        assert tracemalloc.get_traced_memory()[1] < 20 * CHUNK_BYTES
    finally:
        tracemalloc.stop()
    put(blobs, "small", b"stays")
    with blobs.open("bucket", "large") as file:
        blobs.delete("bucket", "large")
        blobs.sweep()
        with pytest.raises(FileNotFoundError):
            file.read()
    with store.database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(blob_chunks)) == 1
    assert get(blobs, "small") == b"stays"


@pytest.mark.anyio
async def test_a_running_broker_sweeps_deleted_blobs(tmp_path, monkeypatch):
    swept = threading.Event()
    monkeypatch.setattr(FolderBlobs, "sweep", lambda _: swept.set())
    async with open_broker(Settings(data_dir=tmp_path, backend="process", pool_size=0)):
        assert await asyncio.to_thread(swept.wait, 30)
