"""What is stored of a recording, who sees it, and for how long."""

import gzip
import json
import re
from pathlib import Path

import pytest
from broker.recording.encoding import FORMAT, decode, encode
from broker.recording.lines import call_lines
from broker.recording.tree import call_tree
from hypothesis import given
from hypothesis import strategies as some

from broker.errors import Unavailable
from broker.recording.event_files import read_event_files
from broker.redaction.redactor import MASK
from tests.recording.test_python import ask, changes, record
from tests.security.test_secrets import PROGRAM
from tests.support.agent import connect, session_of
from tests.support.brokers import eventually

DOUBLES = "def double(n):\n    twice = n * 2\n    return twice\ndouble(2121)"
# One of each format that has been released. None may be edited.
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def broker(process_broker):
    return process_broker


def leaks(text):
    """The source is stored too, and has the parts that they are made of."""
    return re.findall(r"Zq\w+7x", text)


def files_of(broker):
    return sorted((broker.data / "blobs").rglob("*.json.gz"))


def test_it_outlasts_its_session_and_the_broker(own_broker, project):
    broker = own_broker()
    with connect(broker, project) as agent:
        session = session_of(record(agent, DOUBLES))
        before = ask(agent, function="double#1")
        agent.call("stop_debugging")
    broker.stop()
    (project.root / "main.py").unlink()
    with connect(broker.start(), project) as agent:
        assert ask(agent, session=session, function="double#1") == before
    assert "twice = n * 2  ⇒ twice = 4242" in before


def test_a_run_that_is_stopped_keeps_what_it_had(agent):
    session = session_of(record(agent, f"{DOUBLES}\ninput()"))
    agent.call("stop_debugging")
    reply = ask(agent, session=session)
    assert "double#1(n=2121) → 4242" in reply and "still running" not in reply


def test_secrets_are_masked_before_it_is_stored(own_broker, project):
    broker = own_broker()
    with connect(broker, project) as agent:
        replies = [record(agent, PROGRAM, stdin=""), ask(agent, function="main#1")]
        replies += [ask(agent, variable="copied"), agent.attempt("query_recording", value="Zqstripe")[0]]
    assert leaks("".join(replies[:3])) == [] and "No variable, argument or result was" in replies[3]
    assert f"account = Account(user='ada', password='{MASK}')" in replies[1]
    assert "token_count = 3" in replies[1] and MASK in replies[2]
    (stored,) = files_of(broker)
    text = gzip.decompress(stored.read_bytes()).decode()
    assert "Account(user='ada'" in text and leaks(text) == []


def test_a_secret_is_masked_even_where_it_was_seen_before_it_had_a_telling_name(own_broker, project):
    source = """
        def read():
            text = "Z" + "qlate" + "7x" * 6
            return text
        def connect(password): pass
        connect(read())
    """
    broker = own_broker()
    with connect(broker, project) as agent:
        assert f"read#1() → '{MASK}'" in record(agent, source)
    assert not leaks(gzip.decompress(files_of(broker)[0].read_bytes()).decode())


def test_it_is_its_owners_alone_and_on_the_record(agent, broker, project):
    session = session_of(record(agent, DOUBLES))
    ask(agent, variable="twice")
    token = broker.cli("token", "create", "onlooker", "--role", "admin").stdout.strip()
    with connect(broker, project, token) as other:
        refusals = [other.fails("query_recording", session=name) for name in (session, "s_absent")]
        assert refusals[0].replace(session, "s_absent") == refusals[1]
        record(other, DOUBLES)
        assert "There is no recording of" in other.fails("query_recording", other=session)
        other.stop_all()

    def details(action):
        return [
            entry["detail"]
            for entry in broker.audit()
            if (entry["session"], entry["action"]) == (session, action)
        ]

    assert details("start")[0]["record"] == "*"
    assert eventually(lambda: details("store_recording")) == [{"recording": 1, "lines": 4}]
    assert {"recording": 1, "view": "history", "variable": "twice"} in details("query_recording")


def test_the_oldest_makes_room_and_the_rest_expire(own_broker, project):
    broker = own_broker(max_recordings_per_user=2)
    with connect(broker, project) as agent:
        session = session_of(record(agent, DOUBLES))
        agent.call("restart_debugging"), agent.call("restart_debugging")
        assert f"Yours: {session}:3, {session}:2." in agent.fails("query_recording", session=f"{session}:1")
    assert len(files_of(broker)) == 2
    broker.stop()
    broker.env["BROKER_RECORDING_SECONDS"] = "0.01"
    with connect(broker.start(), project) as agent:
        assert "has expired" in agent.fails("query_recording", session=session)
        eventually(lambda: not files_of(broker))
    broker.stop()
    reasons = [entry["detail"]["why"] for entry in broker.audit() if entry["action"] == "delete_recording"]
    assert reasons == ["its owner has too many", "it expired", "it expired"]


def test_under_the_strict_policy_only_a_named_variable_has_values(own_broker, project):
    with connect(own_broker(inspection="strict"), project) as agent:
        replies = record(agent, DOUBLES) + ask(agent) + ask(agent, function="double#1")
        assert "double#1(n)" in replies and "⇒ twice" in replies and "4242" not in replies
        assert changes(ask(agent, variable="twice")) == ["twice = 4242"]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_opens_whole(version):
    document = (STORED / f"format{version}.json").read_bytes()
    recording = decode(gzip.compress(document))
    (failure,) = recording.failures
    rows = call_lines(recording, failure, None, 4000)
    assert (rows[0].function, rows[0].call, rows[0].error) == (
        "share",
        2,
        "ZeroDivisionError: division by zero",
    )
    assert [(row.code, row.values[0].value) for row in rows[1:2]] == [("count = len(people)", "0")]
    assert [root.thread for root in recording.roots] == [None, "thread helper"]
    if version == FORMAT:
        assert json.loads(gzip.decompress(encode(recording))) == json.loads(document)


def test_a_newer_or_damaged_file_is_refused_with_the_next_step():
    with pytest.raises(Unavailable, match="Upgrade it"):
        decode(gzip.compress(json.dumps({"format": FORMAT + 1}).encode()))
    corrupt = gzip.compress(b"{}")[:10] + b"\xff" * 20
    for damaged in (b"", corrupt, gzip.compress(b"{}"), gzip.compress(b'{"format": 1}')[:-9]):
        with pytest.raises(Unavailable, match="damaged"):
            decode(damaged)


_fields = some.integers(-1, 3) | some.sampled_from([None, "a", [], {}, 1e999])
_events = some.tuples(some.sampled_from("sfclxyruo?"), some.lists(_fields, max_size=8))


@given(some.lists(_events, max_size=40))
def test_a_program_that_writes_its_own_tape_cannot_break_the_reader(events):
    begun = [["f", 1, "main", "main.py", 1, []], ["c", 1, 0, 1, 1, None, 0], ["c", 2, 1, 1, 2, None, 0]]
    event_log = "\n".join(map(json.dumps, begun + [[kind, *fields] for kind, fields in events]))
    recording, _ = read_event_files([("1", {0: event_log.encode()})], str)
    recording = decode(encode(recording))
    assert call_tree(recording, None, 4000)[0].function.startswith("main")
