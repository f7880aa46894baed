"""What is stored of a recording, who sees it, and for how long."""

import gzip
import json
import os
import re
import signal
import struct
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as some

from broker.errors import BrokerError, Unavailable
from broker.recording.jobs import Question
from broker.recording.store.blocks import FORMAT
from broker.recording.store.building import Builder
from broker.recording.store.opening import opened
from broker.recording.views.questions import answer
from broker.redaction.redactor import MASK, Redactor
from broker.supervisor.processes import descendants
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
    return sorted((broker.data / "blobs").glob("recordings/*"))


def text_in(stored):
    with zipfile.ZipFile(stored) as archive:
        return b"".join(map(archive.read, archive.namelist())).decode(errors="replace")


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
    text = text_in(stored)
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
    assert not leaks(text_in(files_of(broker)[0]))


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


def test_the_oldest_goes_when_its_owners_take_too_much_room_but_never_the_newest(own_broker, project):
    broker = own_broker(max_recording_bytes_per_user=1)
    with connect(broker, project) as agent:
        session = session_of(record(agent, DOUBLES))
        assert "double#1(n=2121)" in agent.call("restart_debugging")
        assert f"Yours: {session}:2." in agent.fails("query_recording", session=f"{session}:1")


def test_a_secret_is_masked_as_an_item_as_a_key_in_part_and_in_a_later_segment(own_broker, project):
    source = """
        def main():
            early = "Z" + "qkept" + "7x" * 12
            part, seen, options = early[3:], {}, {}
            seen[early] = 1
            for n in range(10_000):
                pass
            options["password"] = early
            options["api_key"] = "Z" + "qother" + "7x" * 6
        main()
    """
    broker = own_broker()
    with connect(broker, project) as agent:
        record(agent, source)
    assert "7x7x7x" not in text_in(files_of(broker)[0])


def test_the_broker_itself_never_opens_one_and_outlives_the_process_that_does(own_broker, project):
    broker = own_broker()
    with connect(broker, project) as agent:
        record(agent, DOUBLES)
        family = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in descendants(broker.process.pid)}
        (worker,) = [pid for pid, command in family.items() if b"broker.recording" in command]
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: not Path(f"/proc/{worker}").exists())
        assert "twice = 4242" in ask(agent, function="double")
        assert "numpy" not in Path(f"/proc/{broker.process.pid}/maps").read_text()


def test_under_the_strict_policy_only_a_named_variable_has_values(own_broker, project):
    with connect(own_broker(inspection="strict"), project) as agent:
        replies = record(agent, DOUBLES) + ask(agent) + ask(agent, function="double#1")
        assert "double#1(n)" in replies and "⇒ twice" in replies and "4242" not in replies
        assert changes(ask(agent, variable="twice")) == ["twice = 4242"]


def stored_as(version, folder):
    if version > 1:
        content = (STORED / f"format{version}.zip").read_bytes()
    else:
        content = gzip.compress((STORED / "format1.json").read_bytes())
    (folder / "recording").write_bytes(content)
    return folder / "recording"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_opens_whole(version, tmp_path):
    def rows(view, **question):
        return answer(recording, Question(view, 4000, **question)).rows

    with opened(stored_as(version, tmp_path)) as recording:
        heading, first, _ = rows("call")
        assert (heading.function, heading.call, heading.error) == (
            "share",
            2,
            "ZeroDivisionError: division by zero",
        )
        assert (first.code, first.values[0].value) == ("count = len(people)", "0")
        assert [row.note for row in rows("calls") if not row.depth] == [None, "thread helper"]
        assert [row.values[0].value for row in rows("history", variable="count")] == ["2", "0"]
        made, used, *_ = rows("origin", value="3.0")
        assert (made.line, [(one.name, one.value) for one in used.values]) == (
            4,
            [("total", "6"), ("count", "2")],
        )
        assert (recording.lines, len(recording.notes)) == (14, 1)


def test_a_newer_or_damaged_file_is_refused_with_the_next_step(tmp_path):
    whole = (file := stored_as(FORMAT, tmp_path)).read_bytes()
    with zipfile.ZipFile(file, "w") as newer:
        newer.writestr("recording.json", json.dumps({"format": FORMAT + 1}))
    with pytest.raises(Unavailable, match="Upgrade it"), opened(file):
        pass
    corrupt = gzip.compress(b"{}")[:10] + b"\xff" * 20
    old = (b"", corrupt, gzip.compress(b"{}"), gzip.compress(b'{"format": 1}')[:-9])
    for damaged in (*old, whole[:-30], whole[:40] + bytes(400) + whole[440:]):
        file.write_bytes(damaged)
        with pytest.raises(Unavailable, match="damaged"), opened(file) as recording:
            answer(recording, Question("calls", 4000))


_KINDS = "function argument line read write call return yield wait raise unwind fail note"
_small = some.integers(0, 9)
_sources = some.recursive(
    some.tuples(some.sampled_from(["read", "call"]), _small)
    | some.sampled_from([["variable", "a"], [], None, 1e999]),
    lambda inner: (
        some.tuples(some.sampled_from(["either", "computed", "awaited", "items"]), inner)
        | some.tuples(some.just("part"), some.sampled_from([None, "a"]), inner)
        | some.tuples(some.just("new"), some.dictionaries(some.sampled_from("a*"), inner))
    ),
    max_leaves=3,
)
_sites = some.fixed_dictionaries(
    {
        "kind": some.sampled_from(_KINDS.split()),
        "path": some.sampled_from(["a", "a.a", "", "\ud800"]),
        "key": some.just("a"),
    },
    optional={
        "place": some.sampled_from(["field", "item", "whole"]),
        "line": _small,
        "within": _small,
        "source": _sources,
        "of": _sources,
        "new": some.booleans(),
    },
)
_texts = some.sampled_from([b"", b"0", b"[0]", b"0\x1f'a'", b"0\x1f0\x1f[0]", b"\xff\x1f\x1f\x1f"])
_events = some.tuples(some.integers(1, 12), *[some.integers(0, 3)] * 3, _texts)
_QUESTIONS = [
    Question(view, 4000, **asked)
    for view, asked in [
        ("calls", {}),
        ("call", {}),
        ("origin", {}),
        ("origin", {"value": "0"}),
        ("origin", {"variable": "a"}),
        ("history", {"variable": "a.a"}),
    ]
]


@given(some.lists(_sites, min_size=9, max_size=9), some.lists(_events, max_size=40))
def test_a_program_that_writes_its_own_files_cannot_break_the_reader(sites, events):
    main = {"kind": "function", "name": "main", "file": "main.py", "line": 1}
    events = [(1, 1, 0, 1, b""), (1, 2, 1, 2, b""), *events]
    heads = (
        struct.pack("<IIIIQ", *event[:4], at << 16 | len(event[4])) for at, event in enumerate(events, 1)
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blocks = [{"first": 1, "sites": [main]}, {"first": 2, "function": 1, "sites": sites}, {"first": "x"}]
        (folder / "1-1.sites").write_text("\n".join(map(json.dumps, blocks)))
        (folder / "1-1.lines.0").write_bytes(b"".join([*heads, *(event[4] for event in reversed(events))]))
        Builder(folder, "").build(folder / "recording", Redactor(), dict, [])
        with opened(folder / "recording") as recording:
            assert any("main" in (row.function or "") for row in answer(recording, _QUESTIONS[0]).rows)
            assert (
                answer(recording, Question("diff", 4000), recording).rows[0].note.startswith("no difference")
            )
            for question in _QUESTIONS:
                with suppress(BrokerError):
                    assert answer(recording, question).rows


def test_a_worker_loads_none_of_the_brokers_large_libraries():
    """They would more than double its memory."""
    command = [sys.executable, "-X", "importtime", "-m", "broker.recording"]
    report = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"docker", "pydantic", "sqlalchemy", "structlog"}
