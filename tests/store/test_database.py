import threading
from contextlib import suppress
from functools import partial

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, insert, select, text, update

from broker.auth.credentials import Credential
from broker.auth.identity import Role
from broker.errors import InvalidRequest, Unavailable
from broker.store.database import Database
from broker.store.schema import metadata, replicas
from tests.store.common import at_once, entry, on_postgres
from tests.support.brokers import eventually, free_port


def test_the_migrations_make_the_schema(store, settings):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert store.database.is_shared == bool(settings.database_url)


def test_what_one_process_stores_another_reads(opened):
    one, other = opened(), opened()
    token = one.create_token("ann", Role.OBSERVER)
    one.git_credentials.set("ann", "https://git.test", Credential("ann", "sesame"))
    assert other.tokens.authenticate(token).role == Role.OBSERVER
    assert other.git_credentials.get("ann", "https://git.test").password == "sesame"
    other.revoke_token("ann")
    assert one.tokens.authenticate(token) is None


@pytest.mark.parametrize("guard", ["writing", "exclusive"])
def test_no_update_is_lost_between_a_read_and_a_write(opened, guard):
    first = opened().database
    # On SQLite one broker serves, so `exclusive` is among its threads.
    second = opened().database if first.is_shared or guard == "writing" else first
    with first.writing() as connection:
        connection.execute(insert(replicas), {"id": "counter", "beats": 0})

    def in_one_transaction(database):
        with database.writing() as connection:
            connection.execute(update(replicas).values(beats=connection.scalar(select(replicas.c.beats)) + 1))

    def under_a_lock(database):
        with database.exclusive("counter"):
            with database.exclusive("counter"), database.reading() as connection:
                beats = connection.scalar(select(replicas.c.beats))
            with database.writing() as connection:
                connection.execute(update(replicas).values(beats=beats + 1))

    add = in_one_transaction if guard == "writing" else under_a_lock
    at_once(
        *(
            lambda replica=replica: [add(replica) for _ in range(15)]
            for replica in (first, first, second, second)
        )
    )
    with first.reading() as connection:
        assert connection.scalar(select(replicas.c.beats)) == 60


def test_a_reader_sees_one_moment_and_a_failed_writer_leaves_nothing(store):
    count = select(func.count()).select_from(replicas)
    with store.database.reading() as reader:
        assert reader.scalar(count) == 0
        with store.database.writing() as writer:
            writer.execute(insert(replicas), {"id": "kept", "beats": 0})
        assert reader.scalar(count) == 0
    with pytest.raises(KeyError), store.database.writing() as writer:
        writer.execute(insert(replicas), {"id": "dropped", "beats": 0})
        raise KeyError
    with store.database.reading() as reader:
        assert reader.scalar(count) == 1


def test_the_chain_verifies_across_writers(opened):
    def write(chain, name):
        for number in range(20):
            chain.append([entry(f"{name} {number}"), entry(f"{name} {number} too")])

    chains = [opened().chain for _ in range(3)]
    at_once(*(partial(write, chain, name) for name, chain in enumerate(chains)))
    verdict = chains[0].verify()
    assert (verdict.problem, verdict.records) == (None, 121)
    assert len({record["expression"] for record in chains[1].export()}) == 121


def test_no_text_of_a_callers_can_hold_up_the_log(store):
    store.chain.append([entry("a\0b\ud800", session="\0" * 32, user="é" * 99, detail={"why": "\0\ud800"})])
    assert store.chain.verify().problem is None
    assert list(store.chain.export())[-1]["expression"] == "a\\x00b\\ud800"


async def test_only_sqlite_is_asked_on_the_event_loop(store):
    thread = await store.database.quick_read(threading.current_thread)
    assert (thread is threading.current_thread()) != store.database.is_shared


@on_postgres
def test_nothing_is_written_under_a_lock_that_was_lost(store):
    with store.database.exclusive("some"):
        with store.database.querying() as connection:
            process = connection.scalar(text("SELECT pg_backend_pid()"))

        def end_the_holder():
            with store.database.querying() as other:
                return other.scalar(text("SELECT pg_terminate_backend(:pid, 5000)"), {"pid": process})

        assert at_once(end_the_holder) == [True]
        for _ in range(2):
            with pytest.raises(Unavailable), store.database.writing() as connection:
                connection.execute(insert(replicas), {"id": "unguarded", "beats": 0})
    with store.database.exclusive("some"), store.database.reading() as connection:
        assert connection.execute(select(replicas)).all() == []


@on_postgres
def test_a_writer_that_freezes_within_a_batch_does_not_keep_the_others_out(opened):
    frozen, other = opened().database, opened().database

    def write():
        with suppress(Unavailable), other.writing() as connection:
            return connection.execute(insert(replicas), {"id": "other", "beats": 0})

    with pytest.raises(Unavailable), frozen.writing() as connection:
        # As far as a batch gets before the message that ends it.
        wire = connection.connection.dbapi_connection.pgconn
        wire.enter_pipeline_mode()
        wire.send_query_params(b"INSERT INTO replicas (id, beats) VALUES ('frozen', 0)", None)
        wire.send_flush_request()
        wire.flush()
        eventually(write)
        connection.invalidate()
    with other.reading() as connection:
        assert connection.scalars(select(replicas.c.id)).all() == ["other"]


@pytest.mark.container
def test_each_spelling_of_a_postgresql_url_is_taken(postgres_url):
    for scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        database = Database(postgres_url.replace("postgresql", scheme, 1) + "?sslmode=disable")
        assert database.is_shared
        database.close()


@pytest.mark.container
def test_a_database_that_cannot_hold_all_text_is_refused(postgres):
    with pytest.raises(Unavailable, match="ENCODING 'UTF8'"):
        Database(postgres.fresh_url("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0"))


@pytest.mark.parametrize(
    ("url", "kind", "advice"),
    [
        ("mysql://ann:sesame@127.0.0.1/b", InvalidRequest, "postgresql://"),
        ("postgres://ann:sesame", InvalidRequest, "postgresql://"),
        ("postgres://ann:open@sesame@127.0.0.1/b", InvalidRequest, "%40"),
        ("postgres://ann:sesame@127.0.0.1:{port}/b", Unavailable, "Check PostgreSQL at 127.0.0.1"),
        ("postgres://127.0.0.1:{port}/b?password=sesame", Unavailable, "Check PostgreSQL at 127.0.0.1"),
        ("postgres://ann:sesame@127.0.0.1:{port}/b?colour=red", Unavailable, "colour"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(url, kind, advice):
    with pytest.raises(kind, match=advice) as refusal:
        Database(url.format(port=free_port()))
    assert "sesame" not in str(refusal.value)
