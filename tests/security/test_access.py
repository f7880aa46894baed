import sqlite3

import httpx2
import pytest

from broker.tools.registry import TOOLS
from tests.support.agent import connect, session_of
from tests.support.brokers import eventually

PAUSES = "x = 1\nx = 2  # @here"
PATHS = ["/mcp", "/api/v1/tools/list_sessions", "/openapi.json", "/nowhere"]
ARGUMENTS = {
    "evaluate": {"expressions": ["x"]},
    "set_variable": {"name": "x", "value": "1"},
    "set_breakpoints": {"breakpoints": ["main.py:1"]},
}


def post(broker, path="/api/v1/tools/list_sessions", token=None, **headers):
    authorization = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.post(broker.url + path, headers=authorization | headers, json={})


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("token", [None, "dbk_wrong"])
def test_a_missing_or_wrong_token_gets_401(broker, path, token):
    response = post(broker, path, token)
    assert response.status_code == 401
    assert response.headers["WWW-Authenticate"].startswith("Bearer")


def test_a_revoked_token_gets_401_and_the_refusal_is_recorded(broker):
    token = broker.cli("token", "create", "leaver").stdout.strip()
    assert post(broker, token=token).status_code == 200
    broker.cli("token", "revoke", "leaver")
    assert [post(broker, path, token).status_code for path in PATHS] == [401] * len(PATHS)
    eventually(
        lambda: "unauthenticated" in [record["detail"].get("why") for record in broker.audit(user="leaver")]
    )


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "header",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Host": "evil.example@localhost"},
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_gets_403(broker, path, header):
    assert post(broker, path, broker.token, **header).status_code == 403


def test_loopback_names_pass_and_the_probes_need_nothing(broker):
    assert post(broker, token=broker.token, Host="localhost:1", Origin="http://[::1]:3000").status_code == 200
    for probe in ("/healthz", "/readyz"):
        assert httpx2.get(broker.url + probe, headers={"Host": "10.1.2.3"}).text == "ok"


@pytest.mark.container
def test_an_operator_can_allow_a_host(own_broker):
    shared = own_broker("docker", allowed_hosts="Broker.Example:7437, other.example")
    assert post(shared, token=shared.token, Host="broker.example").status_code == 200
    assert post(shared, token=shared.token, Host="third.example").status_code == 403


def test_another_users_session_looks_like_one_that_does_not_exist(agent, broker):
    session = session_of(agent.start(PAUSES, "here"))
    token = broker.cli("token", "create", "other-admin", "--role", "admin").stdout.strip()
    with connect(broker, token=token) as other:
        assert other.call("list_sessions").startswith("no sessions")
        for name, tool in TOOLS.items():
            if "session" in tool.request_type.model_fields:
                theirs = other.rest(name, session=session, **ARGUMENTS.get(name, {}))
                nobodys = other.rest(name, session="s_000000", **ARGUMENTS.get(name, {}))
                assert theirs.status_code == nobodys.status_code == 404
                assert theirs.text.replace(session, "s_000000") == nobodys.text
        assert agent.value("x") == "1"
        agent.call("stop_debugging")
        assert "There is no session" in other.fails("get_status", session=session)
    assert "has ended: it was stopped" in agent.fails("get_status", session=session)


def test_an_observer_may_only_read_even_its_own_names_session(broker, project):
    developer = broker.cli("token", "create", "demoted").stdout.strip()
    with connect(broker, project, developer) as agent:
        agent.start(PAUSES, "here", record=["*"])
        agent.call("restart_debugging", record=[])
    broker.cli("token", "revoke", "demoted")
    with connect(
        broker, project, broker.cli("token", "create", "demoted", "--role", "observer").stdout.strip()
    ) as observer:
        statuses = {name: observer.rest(name, **ARGUMENTS.get(name, {})).status_code for name in TOOLS}
    assert {name for name, status in statuses.items() if status == 200} == {
        "list_workspaces", "list_sessions", "get_status", "list_breakpoints", "get_stack", "get_variables",
        "read_output", "read_source", "query_recording",
    }  # fmt: skip
    assert set(statuses.values()) == {200, 403}
    refused = [
        (r["action"], r["expression"])
        for r in broker.audit()
        if r["user"] == "demoted" and r["outcome"] == "refused"
    ]
    assert ("evaluate", "x") in refused


def test_tokens_are_in_no_log_and_only_hashed_in_the_database(broker):
    made = broker.cli("token", "create", "hashed").stdout.strip()
    post(broker, token=made)
    assert (broker.data / "admin.token").stat().st_mode & 0o777 == 0o600
    assert (broker.data / "broker.key").stat().st_mode & 0o777 == 0o600
    assert broker.cli("token", "show").stdout == broker.token + "\n"
    stored = "".join(sqlite3.connect(broker.data / "broker.db").iterdump()) + broker.log.read_text()
    assert "hashed" in stored
    assert broker.token not in stored
    assert made not in stored
    assert "already has a token" in broker.cli("token", "create", "hashed", check=False).stderr


@pytest.mark.parametrize("path", PATHS[:2])
def test_a_body_past_the_limit_is_refused(broker, path):
    body = iter([b" " * (4 * 1024 * 1024 + 1)])
    response = httpx2.post(
        broker.url + path, headers={"Authorization": f"Bearer {broker.token}"}, content=body
    )
    assert response.status_code == 413
    assert "BROKER_MAX_REQUEST_BYTES" in response.text
