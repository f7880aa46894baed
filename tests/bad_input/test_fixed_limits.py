"""The limits that the docs give and no setting changes, at each and just past it.

Those of one language, of the console's pages and of OIDC are tested with the rest of their part.
"""

import re
import socket
from contextlib import closing

import pytest

from broker.audit.log import AuditLog
from broker.audit.trail import Trail
from broker.auth.identity import Caller, Role
from broker.errors import Unavailable
from broker.redaction.redactor import MASK, Redactor
from broker.service.installation import Installation
from broker.settings import Settings
from tests.console.test_access import look, signed_in, whoami
from tests.ide.editor import adapter, environment
from tests.support.agent import connect, on_stdio, session_of
from tests.support.brokers import free_port
from tests.teams.conftest import TeamBroker

PAUSES = "n = 1\npass  # @here"
SERVER = """
    import time
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/never":
                time.sleep(3600)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"A" + b"." * (int(self.path[1:]) - 2) + b"Z")

    ThreadingHTTPServer(("127.0.0.1", 0), Handler).serve_forever()
"""


@pytest.fixture(scope="module")
def broker(tmp_path_factory, projects):
    team = TeamBroker(tmp_path_factory.mktemp("fixed"), projects)
    try:
        yield team.start().cap_memory()
    finally:
        team.stop()


def test_a_responses_body_and_the_requests_that_are_kept(agent):
    def body(number):
        return agent.rest("read_output", response=number, cursor=0).json()["output"]

    agent.start(SERVER)
    for size in (1 << 20, (1 << 20) + 1):
        agent.call("send_input", path=f"/{size}", wait_seconds=50)
    assert (body(1)["text"][0], body(1)["dropped_bytes"]) == ("A", 0)
    assert (body(2)["text"][0], body(2)["dropped_bytes"]) == (".", 1)
    for _ in range(20):
        agent.call("send_input", path="/never", wait_seconds=0)
    assert "20 requests are still unanswered" in agent.fails("send_input", path="/2")
    assert "The last 20 of this run are kept" in agent.fails("read_output", response=2)


def test_one_sign_in_too_many_ends_the_oldest(broker):
    _, token = broker.new_user()
    browsers = [signed_in(broker, token) for _ in range(50)]
    assert whoami(broker, browsers[0]) == 200
    browsers.append(signed_in(broker, token))
    assert [whoami(broker, browsers[number]) for number in (0, 1, 50)] == [401, 200, 200]


def test_the_guests_of_a_session(broker, agent):
    session = session_of(agent.start(PAUSES, "here", share=[f"guest{number}" for number in range(50)]))
    shares = f"/api/v1/sessions/{session}/shares"
    assert "shared with 50 users. Remove one" in broker.ask("PUT", f"{shares}/late", broker.token).text
    broker.ask("DELETE", f"{shares}/guest0", broker.token)
    assert len(broker.ask("PUT", f"{shares}/late", broker.token).json()["users"]) == 50


@pytest.mark.slow
def test_a_long_timeline_is_cut_and_keeps_its_start(broker, agent):
    def timeline():
        agent.value("n")  # its record is written at once, with all before it
        return look(broker, signed_in(broker, broker.token), "look_at_timeline", session=session).json()

    def read(times):
        for _ in range(times):
            assert broker.tool("read_output", broker.token, session=session).is_success

    session = session_of(agent.start(PAUSES, "here"))
    read(1980)
    assert not timeline()["is_cut"]
    read(20)
    cut = timeline()
    assert cut["is_cut"] and cut["moments"][0]["title"] == "Started"


def test_the_saved_breakpoints_of_a_program_and_of_a_user(broker, project):
    def save(program, count):
        project.write("pass\n" * 201, program)
        points = [{"file_path": program, "line": line + 1} for line in range(count)]
        where = {"workspace_path": str(project.root), "target_path": program}
        return agent.attempt("debug_set_breakpoints", **where, breakpoints=points)

    with connect(broker, project, broker.new_user()[1], path="/mcp/dotnet") as agent:
        reply, is_refused = save("first.py", 201)
        assert is_refused and "200" in reply
        assert not any(save(f"main{number}.py", 200)[1] for number in range(10))
        assert "2000 in all. Remove some first" in save("last.py", 1)[0]


def test_secrets_are_remembered_from_six_characters_and_512_at_a_time():
    redactor = Redactor()
    for secret in ("x9k2m", "q7w3z8"):
        redactor.notice_value("password", repr(secret))
    assert redactor.mask("x9k2m q7w3z8") == f"x9k2m {MASK}"
    for number in range(511):
        redactor.notice_value("password", repr(f"later-{number:04}"))
    assert redactor.mask("q7w3z8") == MASK
    redactor.notice_value("password", repr("the-last-1"))
    assert redactor.mask("q7w3z8 later-0000") == f"q7w3z8 {MASK}"


@pytest.mark.anyio
async def test_records_that_wait_are_bounded_and_a_stop_is_still_recorded(tmp_path):
    settings, caller = Settings(data_dir=tmp_path), Caller("ann", Role.DEVELOPER)
    store = Installation.open(settings)
    with closing(store.database):
        before = store.chain.head().seq
        unstarted = AuditLog(store.chain)
        trail = Trail(unstarted, "s_1", Redactor())
        for _ in range(10_000):
            trail.note(caller, "read_output")
        with pytest.raises(Unavailable, match="nothing was run"):
            trail.note(caller, "read_output")
        await trail.ending("ann", "asked")
        await unstarted.close()
        assert store.chain.head().seq == before + 10_001


@pytest.mark.slow
def test_nothing_waits_for_ever_for_a_key_or_a_broker(broker, project, tmp_path):
    """Each takes 30 s, so they pass together."""
    env = environment(broker, tmp_path)
    with adapter(project.root, env, "--port", "0") as editors:
        port = int(re.search(rb"127\.0\.0\.1:(\d+)", editors.stdout.readline())[1])
        nowhere = f"http://127.0.0.1:{free_port()}"
        with socket.create_connection(("127.0.0.1", port), timeout=90) as silent:
            with on_stdio(project.root, env | {"BROKER_URL": nowhere}) as agent:
                assert nowhere in agent.fails("list_sessions")
            assert silent.recv(1) == b""
