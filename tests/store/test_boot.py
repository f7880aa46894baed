import pytest
from sqlalchemy import delete

from broker.errors import BrokerError, WrongState
from broker.store.schema import key_mark
from tests.store.common import at_once
from tests.support.brokers import HostBroker


def secret(folder, content, name="secret"):
    (folder / name).write_text(content)
    return folder / name


@pytest.mark.container
def test_replicas_that_boot_at_once_migrate_and_make_the_first_token_once(
    replica_settings, tmp_path_factory, projects
):
    replicas = [HostBroker(tmp_path_factory.mktemp("boot"), projects, **replica_settings) for _ in range(3)]
    shown = at_once(*(lambda replica=replica: replica.cli("token", "show").stdout for replica in replicas))
    assert set(shown) == {replica_settings["first_token_file"].read_text()}
    fresh = HostBroker(tmp_path_factory.mktemp("boot"), projects, **replica_settings)
    assert fresh.cli("audit", "verify").stdout.startswith("OK: 1 records")
    assert not [file for replica in replicas for file in replica.data.iterdir() if file.suffix != ".lock"]


@pytest.mark.container
def test_a_command_that_only_reads_does_not_begin_a_database(replica_settings, tmp_path, projects):
    done = HostBroker(tmp_path, projects, **replica_settings).cli("audit", "verify", check=False)
    assert (done.returncode, "No broker has used PostgreSQL at" in done.stderr) == (1, True)


@pytest.mark.parametrize("is_marked", [True, False])
def test_another_key_or_none_is_refused_and_changes_nothing(opened, store, tmp_path, is_marked):
    if not is_marked:
        with store.database.writing() as connection:
            connection.execute(delete(key_mark))
    with pytest.raises(WrongState, match=r"is not the one that .* was made with"):
        opened(key_file=secret(tmp_path, "another key, which is just as long as any"))
    elsewhere = {"database_url": store.folder.database_url} if not store.database.is_shared else {}
    with pytest.raises(WrongState, match="this broker has none"):
        opened(key_file=None, data_dir=tmp_path / "empty", **elsewhere)
    assert not (tmp_path / "empty/broker.key").exists()
    verdict = opened().chain.verify()
    assert (verdict.records, verdict.problem) == (1, None)


def test_a_folders_key_can_move_into_a_secret(opened, tmp_path):
    first = opened(key_file=None)
    moved = first.folder.key_file.rename(tmp_path / "mounted")
    assert opened(key_file=moved).keys == first.keys


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("setting", "content", "advice"),
    [
        ("key_file", None, "Cannot read .* BROKER_KEY_FILE"),
        ("key_file", "too short" + "\n" * 40, "32 to"),
        ("first_token_file", None, "Cannot read .* BROKER_FIRST_TOKEN_FILE"),
        ("first_token_file", "too short", "32 to"),
        ("first_token_file", "long enough, but it would not fit a header", "no spaces"),
    ],
)
def test_a_bad_secret_is_explained_and_a_good_one_then_boots(opened, tmp_path, setting, content, advice):
    with pytest.raises(BrokerError, match=advice):
        opened(**{setting: secret(tmp_path, content) if content else tmp_path / "absent"})
    store = opened(**{setting: secret(tmp_path, "x" * 32)})
    assert store.tokens.authenticate(store.first_token()).name == "admin"
    assert store.chain.verify().problem is None


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_database_that_was_deleted_beside_its_key_does_not_verify(opened, store):
    store.database.close()
    store.folder.database_file.unlink()
    assert opened().chain.verify().problem
