"""Changing the key."""

import signal
import threading
from contextlib import closing

import pytest
from sqlalchemy import delete, update

from broker.audit.chain import Entry
from broker.audit.retention import Retention
from broker.auth.credentials import Credential
from broker.auth.keys import Keys, previous_file
from broker.breakpoints.saved import Saved, SavedBreakpoints
from broker.breakpoints.spec import BreakpointSpec
from broker.errors import WrongState
from broker.service import rotation
from broker.service.installation import Installation
from broker.settings import Settings
from broker.store import schema
from broker.store.replicas import ReplicaRecords
from tests.support.agent import connect, headline
from tests.support.brokers import docker_things, eventually

ORIGIN = "https://git.example"


@pytest.fixture
def rotated(settings, opened):
    """With the data folder's key as the command does, and with a named file as an operator does."""

    def rotate(**changes):
        if settings.key_file:
            old = settings.key_file.read_text()
            previous_file(settings.key_file).write_text(old)
            settings.key_file.write_text(f"{old.strip()}, but another")
        else:
            Installation.with_new_key(settings).database.close()
        return opened(**changes)

    return rotate


def write(store, action="evaluate"):
    return store.chain.append([Entry("ada", None, action, "ok")])


def test_all_that_was_stored_opens_after_two_rotations(store, rotated):
    token = store.first_token()
    store.git_credentials.set("ada", ORIGIN, Credential("ada", "made-up"))
    point = Saved("shop", "", BreakpointSpec(file="main.py", line=3, condition="x > 1"))
    saved, _ = SavedBreakpoints(store.database, store.keys).change("ada", [point])
    heads = [write(store), write(second := rotated()), write(third := rotated())]

    assert len({opened.keys.root for opened in (store, second, third)}) == 3
    verdict = third.chain.verify(heads)
    assert (verdict.problem, verdict.head) == (None, heads[-1])
    assert [record["action"] for record in third.chain.export()].count("key_rotate") == 2
    assert third.git_credentials.get("ada", ORIGIN).password == "made-up"
    assert SavedBreakpoints(third.database, third.keys).of("ada") == saved
    assert third.tokens.authenticate(token)
    with pytest.raises(ValueError, match="another key"):
        store.git_credentials.get("ada", ORIGIN)
    assert not previous_file(third.folder.key_file).exists()


def test_every_encrypted_table_is_moved_or_emptied():
    sealed = {table for table in schema.metadata.tables.values() if "sealed" in table.c}
    assert sealed == {*rotation._SEALED, schema.sign_ins}


def test_pruning_goes_on_across_a_rotation(store, rotated):
    write(store)
    assert next(Retention(store.database, store.chain).prune("9999"))
    last = write(after := rotated())
    assert after.chain.verify([last]).problem is None and after.chain.verify().pruned
    next(Retention(after.database, after.chain).prune("9999"))
    assert after.chain.verify().problem is None


def test_the_old_key_no_longer_writes_or_rewrites_the_log(store, rotated):
    last = write(store)
    after = rotated()
    fields = {"expression": "edited"}
    row = next(record for record in after.chain.export() if record["seq"] == last.seq) | fields
    before = next(record for record in after.chain.export() if record["seq"] == last.seq - 1)["hash"]
    signed = [*(row[name] for name in list(row)[:7]), "{}"]
    forged = (
        update(schema.audit).filter_by(seq=last.seq).values(**fields, hash=store.chain._hash(before, signed))
    )
    after.database.write(forged)
    assert f"record {last.seq + 1} was changed" in after.chain.verify().problem


@pytest.mark.parametrize("table", [schema.audit_head, schema.audit])
def test_a_rotation_hides_no_damage(store, rotated, table):
    store.database.write(delete(table).filter_by(seq=write(store).seq))
    assert rotated().chain.verify().problem


def test_one_that_is_cut_short_is_finished_by_the_next_opening(tmp_path, monkeypatch):
    settings = Settings(data_dir=tmp_path)
    with closing(Installation.open(settings).database), monkeypatch.context() as patched:
        patched.setattr(rotation, "_MARKERS", None)  # fails inside the transaction
        with pytest.raises(AttributeError):
            Installation.with_new_key(settings)
    after = Installation.open(settings)
    with closing(after.database):
        assert after.keys.retired and after.chain.verify().problem is None


@pytest.mark.container
@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_a_live_replica_stops_it_and_a_dead_one_does_not(store, rotated, opened):
    replicas, done = ReplicaRecords(store.database), threading.Event()

    def beat():
        while not done.wait(0.05):
            replicas.beat("other", None)

    replicas.beat("other", None)
    (beating := threading.Thread(target=beat)).start()
    try:
        with pytest.raises(WrongState, match="Stop every broker"):
            rotated(lease_seconds=2)
    finally:
        done.set()
        beating.join()
    assert opened(lease_seconds=0.1).keys.retired


@pytest.mark.container
def test_the_command_keeps_a_session_for_a_restart_and_leaves_no_sandbox(own_broker, project, python_image):
    broker = own_broker("docker")
    with connect(broker, project) as agent:
        paused = agent.start("x = 41\npass  # @here", "here")
    old = (
        f"debug-broker.deployment={Keys(bytes.fromhex((broker.data / 'broker.key').read_text())).deployment}"
    )
    assert "Stop every broker" in broker.cli("key", "rotate", check=False).stderr
    broker.stop(signal.SIGTERM)
    assert docker_things(old)
    assert "audit records verify" in broker.cli("key", "rotate").stdout
    with connect(broker.start(), project) as agent:
        assert headline(agent.call("restart_debugging")) == headline(paused)
    eventually(lambda: not docker_things(old))
    broker.cli("audit", "verify")
