"""What a sign-in opens and what it does not, over plain HTTP requests."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.languages.sample import archives
from tests.support.agent import connect, session_of
from tests.support.brokers import eventually, free_port

API = "/api/v1/console"
PAUSES = "def main():\n    tea = 'sencha'\n    return tea  # @here\nmain()"
READS = {
    "watch": {},
    "look_at_stack": {},
    "look_at_variables": {"names": ["tea"]},
    "look_at_source": {},
    "look_at_output": {},
    "look_at_timeline": {},
}
RECORDING_READS = {
    "look_at_calls": {},
    "look_at_lines": {"function": "main"},
    "look_at_recording": {"value": "'sencha'"},
    "look_at_outline": {},
    "look_at_moment": {"move": "last"},
    "look_at_values": {"at": 0},
    "look_at_hits": {"points": [{"function": "main"}]},
    "look_at_recorded_source": {"file": "main.py"},
}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def signed_in(broker, token):
    """The headers that the page would send."""
    reply = httpx2.post(f"{broker.url}{API}/sign-in", headers=bearer(token))
    assert reply.status_code == 201, reply.text
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0], "X-Console-Key": reply.json()["key"]}


def link_of(broker, token):
    return httpx2.post(f"{broker.url}{API}/links", headers=bearer(token)).json()["path"].rpartition("/")[2]


def whoami(broker, headers):
    return httpx2.get(f"{broker.url}/api/v1/whoami", headers=headers).status_code


def look(broker, headers, name, **arguments):
    return httpx2.post(f"{broker.url}{API}/look/{name}", headers=headers, json=arguments, timeout=60)


def test_the_page_is_public_and_under_a_strict_policy(broker):
    for path, kind in (("/", "text/html"), ("/console/main.js", "text/javascript")):
        reply = httpx2.get(broker.url + path)
        assert reply.headers["Content-Type"].startswith(kind)
        policy = reply.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';")
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
    assert httpx2.get(broker.url, headers={"Host": "other.example"}).status_code == 403
    assert httpx2.get(f"{broker.url}/console/access.py").status_code == 404


def test_it_takes_the_cookie_and_its_key_from_the_consoles_own_page(broker):
    ours, other = signed_in(broker, broker.token), signed_in(broker, broker.token)
    assert whoami(broker, ours | {"Sec-Fetch-Site": "same-origin"}) == 200
    for name in ours:
        assert whoami(broker, {name: ours[name]}) == 401
        assert whoami(broker, ours | {name: other[name]}) == 401
    assert whoami(broker, ours | {"Sec-Fetch-Site": "same-site"}) == 403
    assert whoami(broker, ours | {"Origin": "https://other.example"}) == 403

    assert httpx2.post(f"{broker.url}{API}/sign-out", headers=ours).status_code == 204
    assert (whoami(broker, ours), whoami(broker, other)) == (401, 200)


def test_the_cookie_is_hidden_from_scripts_and_kept_to_tls_where_there_is_any(broker):
    def cookie(**headers):
        reply = httpx2.post(f"{broker.url}{API}/sign-in", headers=bearer(broker.token) | headers)
        return reply.headers["Set-Cookie"].split("; ")

    assert {"HttpOnly", "SameSite=strict"} <= set(cookie())
    first, *attributes = cookie(**{"X-Forwarded-Proto": "https"})
    assert first.startswith("__Host-")
    assert "Secure" in attributes


def test_a_sign_in_runs_no_code_of_its_own_and_cannot_renew_itself(broker):
    headers = signed_in(broker, broker.token)
    for path in ("/mcp", "/api/v1/tools/evaluate", f"{API}/sign-in", f"{API}/links"):
        assert httpx2.post(broker.url + path, headers=headers, json={}).status_code == 401, path
    assert look(broker, headers, "evaluate", expressions=["1"]).status_code == 404


def test_a_link_is_no_token_and_ends_with_the_token_that_made_it(broker):
    name, token = broker.new_user(role="observer")
    used, unused = link_of(broker, token), link_of(broker, token)
    assert whoami(broker, bearer(used)) == 401
    headers = signed_in(broker, used)
    assert httpx2.get(f"{broker.url}/api/v1/tokens", headers=headers).status_code == 403

    assert broker.ask("DELETE", f"/api/v1/tokens/{name}", broker.token).status_code == 204
    assert broker.ask("POST", "/api/v1/tokens", broker.token, json={"name": name}).status_code == 201
    assert whoami(broker, headers) == 401
    assert broker.ask("POST", f"{API}/sign-in", unused).status_code == 401

    records = broker.audit()
    done = [record["action"] for record in records if record["user"] == name and record["outcome"] == "ok"]
    assert done == ["sign_in_link", "sign_in_link", "sign_in"]
    stored = b"".join(path.read_bytes() for path in broker.data.glob("broker.db*")) + broker.log.read_bytes()
    for secret in (token, used, unused, headers["X-Console-Key"], headers["Cookie"].partition("=")[2]):
        assert secret.encode() not in stored


def test_links_and_sign_ins_expire(own_broker):
    broker = own_broker(console_seconds=0.5, console_link_seconds=0.5)
    link, headers = link_of(broker, broker.token), signed_in(broker, broker.token)
    eventually(lambda: whoami(broker, headers) == 401)
    assert httpx2.post(f"{broker.url}{API}/sign-in", headers=bearer(link)).status_code == 401


def test_a_stranger_sees_nothing_and_a_guests_reading_is_on_the_record(broker, agent):
    guest, token = broker.new_user(role="observer", inspection="strict")
    paused = session_of(agent.start(PAUSES, "here", share=[guest]))
    recorded = session_of(agent.start(record=["*"], share=[guest]))
    strangers, guests = signed_in(broker, broker.token), signed_in(broker, token)
    for session, reads in ((paused, READS), (recorded, RECORDING_READS)):
        assert httpx2.get(f"{broker.url}{API}/sessions/{session}", headers=strangers).status_code == 404
        for name, arguments in reads.items():
            assert look(broker, strangers, name, session=session, **arguments).status_code == 404, name
            reply = look(broker, guests, name, session=session, **arguments)
            assert reply.status_code == 200, reply.text
            assert ('"value":"\'sencha\'"' in reply.text) == (name == "look_at_variables")
    assert look(broker, strangers, "look_at_recordings").json() == {"recordings": []}
    assert "refus" not in look(broker, guests, "look_at_timeline", session=paused).text

    agent.stop_all()
    for headers, status in ((guests, 200), (strangers, 404)):
        assert httpx2.get(f"{broker.url}{API}/sessions/{paused}", headers=headers).status_code == status
    assert look(broker, guests, "look_at_moment", session=recorded).status_code == 404
    theirs = [record for record in broker.audit() if record["user"] == guest and record["session"]]
    assert {"read_variables", "read_source", "read_output", "query_recording"} <= {
        t["action"] for t in theirs
    }
    assert all(item["detail"]["onlooking"] for item in theirs)


def test_a_narrower_token_of_the_same_name_loses_what_is_out_of_its_scope(broker, project):
    name, token = broker.new_user()
    with connect(broker, project, token) as agent:
        session = session_of(agent.start(PAUSES, record=["*"]))
        agent.stop_all()
    for scope, status in ((project.name, 200), ("another", 404)):
        broker.ask("DELETE", f"/api/v1/tokens/{name}", broker.token)
        made = broker.ask("POST", "/api/v1/tokens", broker.token, json={"name": name, "workspaces": [scope]})
        headers = signed_in(broker, token := made.json()["token"])
        assert broker.tool("query_recording", token, session=session).status_code == status
        assert look(broker, headers, "look_at_calls", session=session).status_code == status
        assert httpx2.get(f"{broker.url}{API}/sessions/{session}", headers=headers).status_code == status
        assert (session in look(broker, headers, "look_at_recordings").text) == (status == 200)


@pytest.mark.container
@pytest.mark.slow
def test_the_timeline_leaves_out_what_the_broker_and_the_page_did_by_themselves(own_broker, project):
    """For Node the broker tests conditions, steps to record, and evaluates to read a stack."""
    project.write("function f(n) {\n  return n; // @here\n}\n[1, 2, 3].forEach(f);", "main.js")
    broker = own_broker("docker", adapter_archives=archives())
    headers = signed_in(broker, broker.token)
    with connect(broker, project) as agent:
        point = project.at("here", condition="n == 3")
        session = session_of(agent.start(program="main.js", breakpoints=[point], watch=["n + 1"]))
        agent.call("get_stack", all_threads=True)
        assert look(broker, headers, "look_at_stack", stop="an earlier one").status_code == 409
        agent.value("n * 2")
        agent.settled(agent.call("restart_debugging", record=["f"], wait_seconds=50))
        agent.stop_all()
    ended = httpx2.get(f"{broker.url}{API}/sessions/{session}", headers=headers).json()["ended"]
    moments = [
        moment for moment in ended["timeline"]["moments"] if moment["kind"] not in ("run", "tree", "end")
    ]
    assert [(moment["title"], moment["code"]) for moment in moments] == [
        ("Set breakpoint", None),
        ("Read the stack", None),
        ("Evaluated", "n * 2"),
    ]
    records = [
        record for record in broker.audit() if record["session"] == session and record["action"] == "evaluate"
    ]
    assert sum("n == 3" in record["expression"] and record["detail"]["automatic"] for record in records) == 3


@pytest.mark.container
def test_one_replica_honours_anothers_sign_in_and_shows_its_sessions(own_broker, replica_settings, project):
    one, other = (own_broker(replica_address=f"127.0.0.1:{free_port()}", **replica_settings) for _ in "12")
    link = link_of(one, one.token)
    headers = signed_in(other, link)
    assert httpx2.post(f"{one.url}{API}/sign-in", headers=bearer(link)).status_code == 401
    with connect(one, project) as agent:
        paused, recorded = session_of(agent.start(PAUSES, "here")), session_of(agent.start(record=["*"]))
    eventually(lambda: "Started" in look(other, headers, "look_at_timeline", session=paused).text)
    for session, reads in ((paused, READS), (recorded, RECORDING_READS | {"look_at_recordings": {}})):
        for name, arguments in reads.items():
            here, there = (look(tab, headers, name, session=session, **arguments) for tab in (one, other))
            assert (here.status_code, there.status_code) == (200, 200), there.text
            assert here.json() | {"revision": 0} == there.json() | {"revision": 0}
    listed = httpx2.get(f"{other.url}{API}/sessions", headers=headers).json()["sessions"]
    assert [item["session"] for item in listed] == [paused, recorded]
    assert httpx2.post(f"{one.url}{API}/sign-out", headers=headers).status_code == 204
    assert whoami(other, headers) == 401


@pytest.mark.parametrize("name", ["look_at_variables", "look_at_stack"])
def test_a_look_that_a_restart_cuts_short_has_been_overtaken_and_is_no_outage(broker, agent, name):
    headers = {"Authorization": f"Bearer {agent.token}"}
    session = session_of(agent.start(PAUSES, "here"))
    stop = look(broker, headers, "watch", session=session).json()["stop"]["id"]
    os.kill(int(agent.value("__import__('os').getpid()")), signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        looking = pool.submit(look, broker, headers, name, session=session, stop=stop)
        eventually(lambda: any(record["detail"].get("onlooking") for record in broker.audit(session=session)))
        agent.call("restart_debugging")
    assert looking.result().status_code == 409
