import json
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from broker.auth.restrictions import Restrictions
from tests.support.agent import Project, connect, session_of
from tests.support.brokers import eventually

NEVER_STOPS = "import time\nwhile True: time.sleep(0.05)"


def create(broker, token, **fields):
    return broker.ask("POST", "/api/v1/tokens", token, json=fields)


def revoke(broker, token, name):
    return broker.ask("DELETE", f"/api/v1/tokens/{name}", token)


def expire(broker, name):
    with closing(sqlite3.connect(broker.data / "broker.db", isolation_level=None)) as database:
        database.execute("UPDATE tokens SET expires = '2001-01-01T00:00:00.000Z' WHERE name = ?", [name])


def wait_for_open_requests(broker, count):
    wanted = f"broker_open_requests {count + 1}.0"
    eventually(lambda: wanted in broker.ask("GET", "/metrics", broker.token).text)


@contextmanager
def legacy_stream(broker, token):
    headers = {"Authorization": f"Bearer {token}"}
    with broker.http.stream("GET", f"{broker.url}/mcp/intellij/sse", headers=headers) as stream:
        lines = stream.iter_lines()
        assert next(lines) == "event: endpoint"
        yield lines


def test_the_command_line_manages_tokens_in_the_folder_and_over_rest(broker):
    limits = ["--role", "observer", "--expires", "2999-01-01", "--workspace", "a", "--workspace", "b-*"]
    for name, where in {"nearby": [], "faraway": ["--remote"]}.items():
        token = broker.cli("token", "create", name, *limits, "--strict", *where).stdout.strip()
        assert broker.whoami(token).json() == {
            "name": name,
            "role": "observer",
            "expires": "2999-01-01T00:00:00.000Z",
            "workspaces": ["a", "b-*"],
            "inspection": "strict",
        }
    broker.cli("token", "revoke", "faraway", "--remote")
    listed = broker.cli("token", "list").stdout
    assert "active  expires 2999-01-01T00:00:00.000Z  workspaces a,b-*  strict" in listed
    remote = broker.cli("token", "list", "--remote", "--json").stdout.splitlines()
    assert {record["name"]: record["status"] for record in map(json.loads, remote)}["faraway"] == "revoked"
    assert token not in listed + "".join(remote) + broker.log.read_text()
    changes = [record for record in broker.audit() if record["detail"].get("name") in ("nearby", "faraway")]
    assert [(change["user"], change["action"]) for change in changes] == [
        (None, "token_create"), ("admin", "token_create"), ("admin", "token_revoke"),
    ]  # fmt: skip
    assert changes[1]["detail"]["workspaces"] == ["a", "b-*"]
    assert broker.cli("token", "whoami").stdout.split() == ["admin", "admin"]


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"expires": "soon"}, "such as 90m"),
        ({"expires": "9" * 30 + "d"}, "such as 90m"),
        ({"expires": "2001-01-01"}, "has passed"),
        ({"workspaces": [""]}, "a name or a pattern"),
        ({"role": "root"}, "`role`"),
        ({"scope": "a"}, "`scope`"),
        ({"name": "a b"}, "A token's name is"),
        ({"name": "admin"}, "already has a token"),
    ],
    ids=str,
)
def test_a_bad_token_request_gets_the_next_step(broker, fields, advice):
    refused = create(broker, broker.token, **{"name": "unmade", **fields})
    assert (refused.status_code, advice in refused.text) == (400, True)


def test_an_expired_token_is_refused_and_its_name_is_free(broker):
    name, token = broker.new_user(expires="1h")
    assert broker.whoami(token).status_code == 200
    expire(broker, name)
    assert "expired at 2001-01-01" in broker.whoami(token).json()["error"]["message"]
    assert create(broker, broker.token, name=name).status_code == 201
    assert broker.whoami(token).status_code == 401


def test_a_scope_holds_for_starts_uploads_and_deletes(broker, project, projects):
    other = Project(projects / f"beyond-{project.name}")
    _, token = broker.new_user(workspaces=[project.name, "mine-*"])
    assert broker.tool("list_workspaces", token).json()["workspaces"] == [project.name]
    assert broker.tool("start_debugging", token, workspace=other.name, program="main.py").status_code == 404
    routes = [("POST", "/manifest"), ("POST", "/files"), ("PUT", ""), ("DELETE", "")]
    for method, tail in routes:
        refused = broker.ask(method, f"/api/v1/workspaces/{other.name}{tail}", token, json={})
        assert (refused.status_code, "mine-*" in refused.text) == (403, True)
    assert broker.ask("POST", "/api/v1/workspaces/mine-1/manifest", token, json={}).status_code == 200
    assert broker.ask("DELETE", "/api/v1/workspaces/mine-1", token).status_code == 204


def test_a_strict_token_is_shown_only_what_it_names(broker, project):
    with connect(broker, project, broker.new_user(inspection="strict")[1]) as agent:
        assert "4242" not in agent.start("x = 4241 + 1\npass  # @here", "here")
        assert "x = 4242" in agent.call("get_variables", names=["x"])
        agent.stop_all()


def test_a_limited_admin_hands_out_and_takes_over_no_more_than_they_have(broker):
    lead, token = broker.new_user(role="admin", workspaces=["shop-*"], inspection="strict", expires="1d")
    for wider in (
        {"workspaces": ["*"]},
        {"workspaces": ["blog"]},
        {"inspection": "normal"},
        {"expires": "2d"},
    ):
        assert create(broker, token, name="wider", **wider).status_code == 403
    inherited = create(broker, token, name="heir", role="admin").json()
    assert broker.whoami(inherited["token"]).json() == broker.whoami(token).json() | {"name": "heir"}
    assert create(broker, token, name="narrow", workspaces=["shop-a*"], expires="1h").status_code == 201
    assert revoke(broker, token, "narrow").status_code == 204

    outsider, _ = broker.new_user()
    assert [revoke(broker, token, name).status_code for name in (outsider, "oidc:ada")] == [403, 403]
    revoke(broker, broker.token, outsider)
    assert create(broker, token, name=outsider).status_code == 403
    theirs = {(record["action"], record["outcome"]) for record in broker.audit() if record["user"] == lead}
    assert theirs == {
        (action, end) for action in ("token_create", "token_revoke") for end in ("ok", "refused")
    }


@pytest.mark.parametrize(
    ("own", "asked", "is_within"),
    [
        ("shop", "shop", True),
        ("shop-?", "shop-a", True),
        ("shop-*", "shop-[ab]*", True),
        ("*", "?", True),
        ("shop-?", "shop-*", False),
        ("shop-*", "shop*", False),
        ("[s]*", "[s]hop*", False),
        ("[!a]", "?", False),
    ],
)
def test_a_pattern_is_within_another_only_if_that_is_certain(own, asked, is_within):
    assert (
        Restrictions(workspaces=(own,)).exceeded_by(Restrictions(workspaces=(asked,))) is None
    ) == is_within


def test_revocation_by_another_process_ends_streams_waits_and_uploads(broker, project):
    name, token = broker.new_user()
    project.write(NEVER_STOPS)
    with connect(broker, project, token) as agent:
        session = session_of(agent.start(wait_seconds=0))
    eventually(lambda: broker.tool("get_status", token, wait_seconds=0).json()["state"] == "running")
    params = {"name": "get_status", "arguments": {"wait_seconds": 50}, "_meta": {"progressToken": 1}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    revoked = threading.Event()

    def slowly(first, rest):
        yield first
        revoked.wait(60)
        yield rest

    def send_slowly(path, *parts):
        return pool.submit(broker.ask, "POST", f"/api/v1/{path}", token, content=slowly(*parts))

    with (
        ThreadPoolExecutor() as pool,
        legacy_stream(broker, token) as legacy,
        broker.http.stream("POST", f"{broker.url}/mcp", headers=headers, json=call) as progress,
    ):
        cut = [
            pool.submit(broker.tool, "get_status", token, wait_seconds=50),
            send_slowly("workspaces/late/manifest", b"{", b"}"),
            send_slowly("tools/pause", b"{", b"}"),
        ]
        wait_for_open_requests(broker, 5)
        broker.cli("token", "revoke", name)
        revoked.set()
        assert [request.result().status_code for request in cut] == [401] * 3
        assert "has been revoked" in cut[0].result().text
        assert b'"result"' not in progress.read()
        assert "event: message" not in list(legacy)
    wait_for_open_requests(broker, 0)

    successor = create(broker, broker.token, name=name).json()["token"]
    assert "late" not in broker.tool("list_workspaces", successor).json()["workspaces"]
    assert broker.tool("get_status", successor, session=session, wait_seconds=0).json()["state"] == "running"
    broker.stop_sessions(successor)
    assert "Traceback" not in broker.log.read_text()


def test_expiry_ends_an_open_stream_and_spares_the_others(broker, issuer):
    with legacy_stream(broker, broker.token):
        with (
            legacy_stream(broker, broker.new_user(expires="3s")[1]) as first,
            legacy_stream(broker, issuer.token(exp=time.time() + 3)) as second,
        ):
            assert "event: message" not in [*first, *second]
        wait_for_open_requests(broker, 1)
