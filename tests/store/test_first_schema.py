import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import column, insert, select, table

from broker.auth.identity import Role
from broker.store.dbms import open_dbms
from broker.store.schema import metadata
from broker.store.sessions import SessionRecords
from tests.store.common import entry
from tests.support.brokers import ROOT, HostBroker, eventually

DUMP = Path(__file__).with_name("schema1.sql").read_text(encoding="utf-8")
KEY = "01" * 32
TABLES = ("tokens", "sessions", "audit", "audit_head")


@pytest.fixture
def old_rows():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(DUMP)
        database.row_factory = sqlite3.Row
        return {name: [dict(row) for row in database.execute(f"SELECT * FROM {name}")] for name in TABLES}


def old_folder(folder):
    folder.mkdir()
    (folder / "broker.key").write_text(KEY + "\n")
    (folder / "admin.token").write_text("token-of-admin\n")
    with closing(sqlite3.connect(folder / "broker.db")) as database:
        database.executescript(DUMP)


def old_postgres(settings, rows):
    settings.key_file.write_text(KEY)
    config, engine = Config(), open_dbms(settings.database_url).engine
    config.set_main_option("script_location", str(ROOT / "broker/store/migrations"))
    with engine.begin() as config.attributes["connection"]:
        command.upgrade(config, "1")
        for name, row in rows.items():
            config.attributes["connection"].execute(insert(table(name, *map(column, row[0]))), row)
    engine.dispose()


def test_a_database_of_the_first_schema_opens_whole(settings, opened, old_rows):
    if settings.database_url:
        old_postgres(settings, old_rows)
    else:
        old_folder(settings.data_dir)
    store = opened()
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        for name, rows in old_rows.items():
            found = connection.execute(select(*metadata.tables[name].c[tuple(rows[0])]))
            assert set(map(tuple, found)) == {tuple(row.values()) for row in rows}
    callers = [store.tokens.authenticate(f"token-of-{name}") for name in ("admin", "ann", "bob", "eve")]
    assert [caller and caller.role for caller in callers] == [Role.ADMIN, Role.DEVELOPER, Role.OBSERVER, None]
    assert callers[1].may_use("any")
    assert SessionRecords(store.database, "new").end_reason("s_jdzhs8", "ann") == "it was stopped"
    old = store.chain.verify()
    assert (old.records, old.problem) == (31, None)
    store.chain.append([entry("after the upgrade")])
    assert store.chain.verify([old.head]).problem is None


def test_a_broker_serves_it_and_closes_the_session_that_was_left_open(tmp_path, projects):
    broker = HostBroker(tmp_path, projects, pool_size=0)
    old_folder(broker.data)
    try:
        broker.start()
        assert eventually(lambda: broker.cli("audit", "search", "--after", "31", "--action", "stop").stdout)
        assert broker.cli("audit", "verify", "--remote").stdout.startswith("OK")
    finally:
        broker.stop()
