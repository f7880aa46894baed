import pytest

from broker.service.limits import TokenBucket
from tests.support.agent import connect
from tests.support.brokers import eventually
from tests.teams.conftest import TeamBroker
from tests.teams.test_identities import legacy_stream


@pytest.fixture(scope="module")
def broker(tmp_path_factory, projects):
    limited = TeamBroker(
        tmp_path_factory.mktemp("limited"),
        projects,
        max_calls_per_minute=20,
        max_starts_per_minute=1,
        max_open_calls_per_user=2,
        max_bad_tokens_per_minute=3,
    )
    try:
        yield limited.start()
    finally:
        limited.stop()


def assert_names(reply, setting):
    assert (reply.status_code, reply.json()["error"]["code"]) == (429, "rate_limited")
    assert setting in reply.text
    assert 1 <= int(reply.headers["Retry-After"]) <= 60
    assert f"Retry in {reply.headers['Retry-After']} s." in reply.text


def until_refused(ask):
    return next(reply for reply in (ask() for _ in range(200)) if reply.status_code == 429)


def start(broker, token, project):
    project.write("pass")
    return broker.tool("start_debugging", token, workspace=project.name, program="main.py")


def test_a_user_over_the_rate_is_told_when_to_retry_and_can_still_stop(broker, project):
    (name, token), (_, other) = broker.new_user(), broker.new_user()
    assert start(broker, token, project).status_code == 200
    assert_names(until_refused(lambda: broker.tool("list_sessions", token)), "BROKER_MAX_CALLS_PER_MINUTE")
    assert_names(until_refused(lambda: broker.whoami(token)), "BROKER_MAX_CALLS_PER_MINUTE")
    assert broker.tool("list_sessions", other).status_code == 200
    with connect(broker, token=token) as agent:
        replies = [agent.attempt("list_sessions") for _ in range(50)]
        assert any(is_error and "Retry in" in text for text, is_error in replies)
        assert "the session is closed" in agent.call("stop_debugging")
        for _ in range(50):
            assert "You have no session" in agent.fails("stop_debugging")
    refused = [
        record for record in broker.audit() if record["user"] == name and record["outcome"] == "refused"
    ]
    assert refused[0]["detail"]["why"] == "rate_limited"
    assert len(refused) < 50
    eventually(lambda: broker.tool("list_sessions", token).status_code == 200)


def test_starts_and_open_calls_have_limits_of_their_own(broker, project):
    _, token = broker.new_user()
    assert start(broker, token, project).status_code == 200
    assert_names(broker.tool("restart_debugging", token), "BROKER_MAX_STARTS_PER_MINUTE")
    with legacy_stream(broker, token), legacy_stream(broker, token):
        assert_names(broker.tool("get_status", token), "BROKER_MAX_OPEN_CALLS_PER_USER")
        assert_names(broker.ask("GET", "/mcp/sse", token), "BROKER_MAX_OPEN_CALLS_PER_USER")
        assert broker.tool("stop_debugging", token).status_code == 200
    eventually(lambda: broker.tool("list_sessions", token).status_code == 200)


def test_bad_tokens_are_throttled_by_address_and_good_ones_pass(broker):
    assert broker.whoami("dbk_wrong", "192.0.2.9").status_code == 401
    throttled = until_refused(lambda: broker.whoami("dbk_wrong", "192.0.2.9"))
    assert_names(throttled, "BROKER_MAX_BAD_TOKENS_PER_MINUTE")
    assert broker.whoami(broker.token, "192.0.2.9").status_code == 200
    assert broker.whoami(None, "192.0.2.9").status_code == 401
    assert broker.whoami("dbk_wrong", "192.0.2.10").status_code == 401
    one_network = [broker.whoami("dbk_wrong", f"2001:db8::{number}").status_code for number in range(1, 20)]
    assert 429 in one_network


def test_strangers_cannot_fill_the_audit_log(broker):
    def peers():
        broker.tool("no_such_tool", broker.token)  # its refusal is written at once, with all before it
        return [record["detail"] for record in broker.audit() if record["action"] == "request"]

    for _ in range(150):
        broker.whoami(None, "192.0.2.20")
    broker.whoami(None, "192.0.2.21")
    recorded = peers()
    assert sum(record["peer"] == "192.0.2.20" for record in recorded) == 100
    assert (recorded[-1]["peer"], recorded[-1]["unrecorded_before"]) == ("192.0.2.21", 50)
    for number in range(700):
        broker.whoami("dbk_wrong", f"2001:db8:{number:x}::1")
    assert 600 <= len(peers()) < 620
    assert broker.log.read_text().count("turned a request away") < 620


def test_an_allowance_forgets_its_oldest_keys_and_keeps_a_busy_one():
    allowance = TokenBucket(1, 10**9)
    for number in range(30_000):
        assert allowance.take(str(number)) == 0
        assert bool(allowance.take("busy")) == bool(number)
    assert len(allowance._left) == 10_000
