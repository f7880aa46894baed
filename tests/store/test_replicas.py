"""Two real brokers on one PostgreSQL database."""

import httpx2
import pytest

from broker.cli.client import Client
from broker.cli.sync import sync
from tests.store.common import at_once
from tests.support.agent import Project, connect, session_of
from tests.support.brokers import HostBroker, eventually
from tests.support.databases import shared_settings
from tests.support.servers import package_index, web_server

pytestmark = pytest.mark.container


@pytest.fixture(scope="module")
def replicas(postgres, tmp_path_factory, projects):
    shared = shared_settings(postgres.fresh_url(), tmp_path_factory.mktemp("secrets"))
    with web_server(package_index) as index:
        own = {"reconcile_seconds": 3600, "pool_size": 0, "mirrors": f"python={index.url}/simple"}
        both = [HostBroker(tmp_path_factory.mktemp("replica"), projects, **shared, **own) for _ in range(2)]
        try:
            yield at_once(*(replica.start for replica in both))
        finally:
            for replica in both:
                replica.stop()
    for replica in both:
        assert postgres.PASSWORD not in replica.log.read_text()
        assert "the event loop waited" not in replica.log.read_text()


@pytest.mark.smoke
def test_what_is_made_through_one_is_used_through_the_other(replicas, tmp_path, monkeypatch):
    one, other = replicas
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    token, local = one.cli("token", "create", "ann").stdout.strip(), Project(tmp_path / "shop")
    local.write("madea==1.5", "requirements.txt")
    local.write("import madea\ndef twice(n):\n    return 2 * n\nprint('got', twice(madea.VERSION))")
    sync(Client(one.url, token), local.root, local.name)
    with connect(one, local, token) as agent:
        session = session_of(agent.start(record=["*"]))
        agent.stop_all()
    with connect(other, local, token) as agent:
        assert "twice#1(n=1.5) → 3.0" in agent.call("query_recording", session=session)
        assert "got 3.0" in agent.start()
        agent.stop_all()
    with connect(other, local, token, path="/mcp/debugmcp") as agent:
        assert "return 2 * n" in agent.call("add_breakpoint", fileFullPath=local.full(), line=3)
    assert [record["session"] for record in other.audit() if record["action"] == "install"] == [session]
    assert not [
        file for replica in replicas for file in (replica.data / "blobs").rglob("*") if file.is_file()
    ]
    other.cli("token", "revoke", "ann")
    assert (
        httpx2.get(f"{one.url}/api/v1/pool", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    )


@pytest.mark.smoke
def test_the_chain_verifies_after_both_write_at_once(replicas, project):
    project.write("x = 1\npass  # @here")

    def work(broker, name):
        # A user each, since one replica holds all of a user's sessions.
        user = Client(broker.url, broker.token).json("POST", "tokens", {"name": name})
        with connect(broker, project, user["token"]) as agent:
            session = session_of(agent.start(None, "here"))
            for number in range(25):
                agent.value(f"'{name}', {number}", session=session)
            agent.call("stop_debugging", session=session)

    at_once(lambda: work(replicas[0], "one"), lambda: work(replicas[1], "other"))
    assert replicas[0].cli("audit", "verify").stdout.startswith("OK")
    sent = [record["expression"] for record in replicas[1].audit() if record["action"] == "evaluate"]
    for name in ("one", "other"):
        assert [record for record in sent if name in record] == [
            f"'{name}', {number}" for number in range(25)
        ]


def test_calls_fail_clearly_while_postgresql_is_away_and_work_when_it_returns(replicas, project, postgres):
    broker = replicas[0]
    with connect(broker, project) as agent:
        session = session_of(agent.start("runs = []\npass  # @here", "here"))
        agent.value("runs.append('before')", session=session)
        with postgres.crashed():
            refused = agent.rest("evaluate", session=session, expressions=["runs.append('away')"])
            assert (refused.status_code, "database" in refused.text) == (503, True)
            eventually(lambda: httpx2.get(f"{broker.url}/readyz").status_code == 503)
            assert httpx2.get(f"{broker.url}/healthz").status_code == 200
            assert "Check PostgreSQL at" in broker.cli("audit", "verify", check=False).stderr
        eventually(lambda: httpx2.get(f"{broker.url}/readyz").status_code == 200)
        assert agent.value("runs", session=session) == "['before']"
        agent.call("stop_debugging", session=session)
    records = broker.audit()
    (sent,) = (record for record in records if record["expression"] == "runs.append('before')")
    assert [record["outcome"] for record in records if record["detail"].get("of") == sent["seq"]] == ["ok"]
    assert [record["detail"].get("why") for record in records].count("unavailable") == 1
    replicas[1].cli("audit", "verify")
