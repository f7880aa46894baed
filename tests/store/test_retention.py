import json
import shutil

import pytest
from sqlalchemy import func, select, text
from structlog.testing import capture_logs

from broker.audit import retention as pruning
from broker.audit import streaming
from broker.audit.chain import Broken, Head
from broker.audit.retention import Retention
from broker.audit.search import Search, search
from broker.audit.streaming import Stream
from broker.errors import InvalidRequest, WrongState
from broker.service.installation import Installation
from broker.settings import Settings
from broker.store.schema import audit
from tests.store.common import at_once, entry, on_postgres
from tests.support.brokers import HostBroker, eventually

OLD, CUTOFF, NEW = "2020-01-01T00:00:00.000Z", "2998-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z"


@pytest.fixture
def log(store, monkeypatch):
    """Records 1 to 20 are from before the cutoff, and so is 22."""
    monkeypatch.setattr(pruning, "_CHECKED_AT_ONCE", 8)
    monkeypatch.setattr(pruning, "_DELETED_AT_ONCE", 3)
    monkeypatch.setattr(streaming, "_AT_ONCE", 8)
    store.chain.append([entry(time=time) for time in [*[OLD] * 19, NEW, OLD, NEW]])
    return store


def prune(store, stream=None):
    return sum(Retention(store.database, store.chain, stream).prune(CUTOFF))


def sql(store, *statements):
    with store.database.writing() as connection:
        for statement in statements:
            connection.execute(text(statement))


def first_row(store):
    with store.database.reading() as connection:
        return connection.scalar(select(func.min(audit.c.seq)))


def drain(store):
    stream = Stream(store.database, store.chain)
    while stream.send_some():
        pass


def streamed(*stores):
    with capture_logs() as lines:
        at_once(*(lambda replica=replica: drain(replica) for replica in stores))
    return [line["record"] for line in lines]


def test_pruning_takes_the_oldest_says_so_and_the_rest_verify(log):
    assert [head.seq for head in Retention(log.database, log.chain).due(CUTOFF)] == [0, 20]
    assert (prune(log), prune(log), first_row(log)) == (20, 0, 21)
    verdict = log.chain.verify()
    assert (verdict.problem, verdict.pruned, verdict.records) == (None, 20, 6)
    said = search(log.database, Search(action="audit_prune", order="asc")).records
    assert [(record["detail"]["first"], record["detail"]["last"]) for record in said] == [
        (1, 8),
        (9, 16),
        (17, 20),
    ]


def test_the_log_verifies_wherever_pruning_is_cut_short(log):
    starts = set()
    # Each is abandoned after its first step.
    while next(Retention(log.database, log.chain).prune(CUTOFF), None) is not None:
        verdict = log.chain.verify()
        assert verdict.problem is None
        assert search(log.database, Search(order="asc")).records[0]["seq"] == verdict.pruned + 1
        starts.add(verdict.pruned)
    assert (starts, first_row(log)) == ({8, 16, 20}, 21)


def test_replicas_prune_each_record_once_while_another_writes(log, opened):
    *counts, _ = at_once(
        *(lambda replica=replica: prune(replica) for replica in (log, opened(), opened())),
        lambda: [log.chain.append([entry(time=NEW)]) for _ in range(10)],
    )
    verdict = log.chain.verify()
    assert (sum(counts), verdict.problem, verdict.pruned, first_row(log)) == (20, None, 20, 21)


@pytest.mark.parametrize(
    ("tampering", "named"),
    [
        (["DELETE FROM audit WHERE seq = 21"], "record 21 is missing"),
        (["DELETE FROM audit_start"], "record 1 is missing"),
        (
            [
                "UPDATE audit_start SET seq = 21, hash = (SELECT hash FROM audit WHERE seq = 21)",
                "DELETE FROM audit WHERE seq = 21",
            ],
            "marker of what was pruned is damaged",
        ),
        (
            [
                "DELETE FROM audit_start",
                "INSERT INTO audit_start SELECT * FROM audit_head",
                "DELETE FROM audit",
            ],
            "marker of what was pruned is damaged",
        ),
        ([f"UPDATE audit SET time = '{OLD}' WHERE seq = 21"], "record 21 was changed"),
    ],
)
def test_without_the_key_no_deletion_passes_for_retention(log, tampering, named):
    prune(log)
    sql(log, *tampering)
    first = first_row(log)
    with pytest.raises(Broken, match=named):
        prune(log)
    assert named in log.chain.verify().problem
    assert first_row(log) == first


def test_a_saved_head_shows_a_tail_that_was_cut_with_its_marker(log):
    sql(log, "CREATE TABLE earlier AS SELECT * FROM audit_head")
    saved = log.chain.append([entry("to be hidden")])
    assert log.chain.verify([Head.parse(f" {saved}\n")]).problem is None
    cut = "DELETE FROM audit WHERE seq = 24", "DELETE FROM audit_head"
    sql(log, *cut, "INSERT INTO audit_head SELECT * FROM earlier")
    assert log.chain.verify().problem is None
    assert "record 24 is missing: the saved head" in log.chain.verify([saved]).problem
    log.chain.append([entry("in its place"), entry()])
    assert "record 24 is not the one in the saved head" in log.chain.verify([saved]).problem


def test_a_saved_head_that_was_pruned_is_not_called_good(log):
    heads = {record["seq"]: Head(record["seq"], record["hash"]) for record in log.chain.export()}
    prune(log)
    assert log.chain.verify([heads[20], heads[23]]).problem is None
    with pytest.raises(WrongState, match="Give a later head"):
        log.chain.verify([heads[19]])
    with pytest.raises(InvalidRequest, match="audit head"):
        Head.parse(heads[20].hash)


def test_the_stream_goes_on_where_it_stopped_and_pruning_waits_for_it(log, opened):
    stream, records = Stream(log.database, log.chain), list(log.chain.export())
    assert prune(log, stream) == 0
    with capture_logs() as lines:
        assert stream.send_some()
    assert [line["record"] for line in lines] == records[:8]
    assert prune(log, stream) == 8
    assert [record["seq"] for record in streamed(opened())] == list(range(9, 25))
    assert streamed(log) == []


@on_postgres
def test_replicas_stream_each_record_once_between_them(log, opened):
    assert streamed(log, opened(), opened()) == list(log.chain.export())


def test_without_the_key_the_stream_cannot_be_made_to_skip(log):
    streamed(log)
    log.chain.append([entry("to be hidden")])
    sql(log, "UPDATE audit_streamed SET seq = 24, hash = (SELECT hash FROM audit WHERE seq = 24)")
    assert streamed(log)[-1]["expression"] == "to be hidden"
    sql(log, f"INSERT INTO audit VALUES (999, '{NEW}', NULL, NULL, 'forged', NULL, 'ok', '{{}}', '')")
    for seq in (25, 26):
        log.chain.append([entry()])
        assert [record["seq"] for record in streamed(log)] == [seq]


@pytest.mark.slow
def test_a_broker_streams_and_prunes_as_it_is_set_to(tmp_path, projects):
    broker = HostBroker(tmp_path, projects, audit_stream=True, log_level="error", pool_size=0)
    # A log that has been running for years.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Installation, "create_token", lambda *_: None)
        store = Installation.open(Settings(data_dir=broker.data))
    store.chain.append([entry("old", time=OLD), entry("new")])
    store.database.close()
    plan = broker.cli("audit", "prune", "--until", "30d").stdout
    assert "yet to be streamed" in plan

    def logged():
        return [json.loads(line)["record"] for line in broker.log.read_text().splitlines()]

    try:
        broker.start()
        eventually(lambda: len(logged()) == 3)
        broker.cli("audit", "search", "--remote")
    finally:
        broker.stop()
    assert logged() == broker.audit()
    assert [record["action"] for record in logged()[2:]] == ["token_create", "audit_search"]

    by_hand = HostBroker(tmp_path / "copy", projects)
    shutil.copytree(broker.data, by_hand.data)
    assert "Records 1 to 1 would go" in by_hand.cli("audit", "prune", "--until", "30d").stdout
    assert "Pruned 1 records" in by_hand.cli("audit", "prune", "--until", "30d", "--yes").stdout
    assert "future" in by_hand.cli("audit", "prune", "--until", "2999-01-01", "--yes", check=False).stderr

    broker.env["BROKER_AUDIT_RETENTION_DAYS"] = "30"
    try:
        broker.start()
        eventually(lambda: logged()[-1]["action"] == "audit_prune")
    finally:
        broker.stop()
    assert "4 records after 1 that were pruned" in broker.cli("audit", "verify").stdout
