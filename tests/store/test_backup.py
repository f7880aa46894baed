import gzip
import io
import subprocess
import tarfile
import threading
from urllib.parse import urlsplit

import pytest
from sqlalchemy import text

from broker.auth.credentials import Credential
from broker.auth.identity import Role
from broker.errors import BrokerError, InvalidRequest, NotFound, WrongState
from broker.recording.archive import Archive, Label
from broker.service import backup
from broker.service.backup import back_up
from broker.service.restore import restore
from broker.settings import Settings
from broker.store.sessions import SessionRecords
from broker.workspaces.uploads import Uploads
from tests.store.common import at_once, entry, on_postgres
from tests.store.test_sharing import adopt
from tests.support.brokers import COMMAND, HostBroker

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
LABEL = Label("s_1", 1, "ann")


def uploads_of(store):
    return Uploads(store.database, store.blobs, Settings())


def archive_of(store):
    return Archive(store.database, store.blobs, Settings())


def fill(store):
    store.git_credentials.set("ann", "https://git.test", Credential("ann", "sesame"))
    adopt(uploads_of(store), store, "first")
    with store.blobs.scratch() as folder:
        (folder / "recording").write_text("kept")
        archive_of(store).keep(LABEL, folder / "recording")
    SessionRecords(store.database, "here").open("s_1", "ann", "shop", "")
    return store.create_token("ann", Role.DEVELOPER)


def assert_whole(store, token):
    assert store.tokens.authenticate(token).name == "ann"
    assert store.git_credentials.get("ann", "https://git.test").password == "sesame"
    assert uploads_of(store).snapshot("ann", "shop").read("main.py") == "first"
    with store.blobs.scratch() as folder:
        archive_of(store).copy(LABEL, folder / "copy")
        assert (folder / "copy").read_text() == "kept"
    assert store.chain.verify().problem is None


def taken(store, settings, with_key=True):
    back_up(store, settings, file := io.BytesIO(), with_key=with_key)
    return file.getvalue()


def members(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def packed(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def kept(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }


@on_sqlite
def test_all_that_was_stored_comes_back_and_open_sessions_are_ended(store, settings, opened, tmp_path):
    token, head = fill(store), store.chain.head()
    link, _ = store.sign_ins.make_link(store.tokens.grant(token), 600)
    (store.folder.blobs / "dependencies").mkdir()
    (store.folder.blobs / "dependencies/cached").touch()
    new = tmp_path / "new"
    restore(Settings(data_dir=new), io.BytesIO(taken(store, settings)))
    assert all(path.stat().st_mode & 0o077 == 0 for path in (new, *kept(new)))
    assert_whole(restored := opened(data_dir=new), token)
    assert restored.first_token() == store.first_token()
    with pytest.raises(BrokerError, match="link has been used"):
        restored.sign_ins.redeem(link)
    assert restored.blobs.names("dependencies") == set()
    assert "restored" in SessionRecords(restored.database, "here").end_reason("s_1", "ann")
    assert restored.chain.verify([head]).problem is None
    assert [record["action"] for record in restored.chain.export()][head.seq :] == [
        "backup",
        "restore",
        "stop",
    ]
    assert not list(tmp_path.glob("*/.backup-draft"))


@on_sqlite
def test_a_backup_is_whole_while_records_are_written(store, settings, tmp_path):
    done = threading.Event()

    def write():
        while not done.wait(0.002):
            store.chain.append([entry(), entry()])

    def take():
        try:
            return [taken(store, settings) for _ in range(3)]
        finally:
            done.set()

    for number, content in enumerate(at_once(write, take)[1]):
        assert restore(Settings(data_dir=tmp_path / str(number)), io.BytesIO(content)).verdict.problem is None


@on_sqlite
def test_what_changes_during_a_backup_is_whole_or_absent(store, settings, opened, tmp_path, monkeypatch):
    fill(store)
    link, texts = backup._link, ["second", "third", "fourth"]

    def link_after_syncs(file, to):
        while texts:
            adopt(uploads_of(store), store, texts.pop(0))
            (store.folder.blobs / LABEL.blobs[0]).unlink(missing_ok=True)
        return link(file, to)

    monkeypatch.setattr(backup, "_link", link_after_syncs)
    restore(Settings(data_dir=tmp_path / "new"), io.BytesIO(taken(store, settings)))
    restored = opened(data_dir=tmp_path / "new")
    assert uploads_of(restored).snapshot("ann", "shop").read("main.py") == "fourth"
    assert archive_of(restored).of("ann") == []


@on_sqlite
def test_a_restore_that_is_refused_changes_nothing(store, settings, tmp_path):
    good = taken(store, settings)
    files, flipped = members(good), bytearray(good)
    flipped[-6] ^= 1  # in the checksum, which is read last
    for number, (there, content, kind, advice) in enumerate(
        [
            ("broker.db", good, WrongState, "never overwrites"),
            ("broker.db-wal", good, WrongState, "never overwrites"),
            ("broker.key", good, WrongState, "not the one in the backup"),
            ("notes", b"", InvalidRequest, "not a whole backup"),
            ("notes", good[:-20], InvalidRequest, "not a whole backup"),
            ("notes", bytes(flipped), InvalidRequest, "CRC"),
            ("notes", files["broker.db"], InvalidRequest, "not a whole backup"),
            ("notes", gzip.compress(b"text"), InvalidRequest, "not a whole backup"),
            ("notes", packed({"README": b""}), InvalidRequest, "README"),
            ("notes", packed({**files, "blobs/recordings/../../../out": b""}), InvalidRequest, "it holds"),
            ("notes", packed({**files, "backup.json": b"[]"}), InvalidRequest, "backup.json"),
            ("notes", packed({**files, "backup.json": b'{"format": 2}'}), WrongState, "newer"),
            ("notes", packed({**files, "broker.db": b"text" * 999}), BrokerError, "not a database"),
        ]
    ):
        (folder := tmp_path / str(number)).mkdir()
        (folder / there).write_text("mine")
        with pytest.raises(kind, match=advice):
            restore(Settings(data_dir=folder), io.BytesIO(content))
        assert kept(folder) == {folder / there: b"mine"}


@on_sqlite
def test_a_backup_without_the_key_needs_that_key(store, settings, opened, tmp_path):
    token, content = fill(store), taken(store, settings, with_key=False)
    assert not {"broker.key", "admin.token"} & set(members(content))
    (tmp_path / "wrong").write_text("another key, which is just as long as any")
    new = {"data_dir": tmp_path / "new", "database_url": f"sqlite:///{tmp_path}/elsewhere/b.db"}
    with pytest.raises(NotFound, match="BROKER_KEY_FILE"):
        restore(Settings(**new), io.BytesIO(content))
    with pytest.raises(WrongState, match="not the one that the backup was made with"):
        restore(Settings(**new, key_file=tmp_path / "wrong"), io.BytesIO(content))
    restore(Settings(**new, key_file=store.folder.key_file), io.BytesIO(content))
    assert_whole(opened(**new, key_file=store.folder.key_file), token)
    # A folder that has lost only its database.
    store.database.close()
    store.folder.database_file.unlink()
    restore(settings, io.BytesIO(content))
    assert_whole(opened(), token)


@on_sqlite
def test_a_broken_log_is_backed_up_as_it_is_with_a_warning(store, tmp_path, projects):
    with store.database.writing() as connection:
        connection.execute(text("UPDATE audit SET action = 'edited'"))
    for folder, command in [(tmp_path, "backup"), (tmp_path / "new", "restore")]:
        done = HostBroker(folder, projects).cli(command, str(tmp_path / "b.tar.gz"), check=False)
        assert (done.returncode, "BROKEN: record 1 was changed" in done.stderr) == (3, True)


def test_the_commands_move_a_running_broker(own_broker, tmp_path, projects):
    old, file = own_broker(pool_size=0), tmp_path / "b.tar.gz"
    assert "guard it" in old.cli("backup", str(file)).stderr
    assert file.stat().st_mode & 0o077 == 0
    assert "never overwrites" in old.cli("backup", str(file), check=False).stderr
    assert "is serving" in old.cli("restore", str(file), check=False).stderr
    piped = subprocess.run([*COMMAND, "backup", "-"], env=old.env, capture_output=True, check=True).stdout
    new = HostBroker(tmp_path / "new", projects)
    subprocess.run([*COMMAND, "restore", "-"], env=new.env, input=piped, check=True)
    assert new.cli("token", "show").stdout.strip() == old.token


@on_postgres
def test_postgresql_is_backed_up_with_its_own_tools(store, settings, opened, postgres):
    token, new = fill(store), postgres.fresh_url()
    with pytest.raises(WrongState, match="pg_dump"):
        restore(settings, io.BytesIO())
    old_name, new_name = (urlsplit(url).path[1:] for url in (settings.database_url, new))
    for command in (
        f"pg_dump --format=custom --file=/tmp/{old_name}.dump {old_name}",
        f"pg_restore --single-transaction --no-owner --dbname={new_name} /tmp/{old_name}.dump",
    ):
        assert postgres.container.exec_run(f"/programs/{command}") == (0, b"")
    assert_whole(opened(database_url=new), token)
