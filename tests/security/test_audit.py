import json
import os
import shutil
import sqlite3
from contextlib import closing

import httpx2
import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, eventually

# Runs in the debugged program. As each request reaches the adapter, it notes what is on disk just then.
WITNESS = """
    import json, sqlite3, sys

    def on_disk():
        with sqlite3.connect(sys.argv[1]) as database:
            return [row[0] for row in database.execute("SELECT expression FROM audit WHERE outcome = 'sent'")]

    debugger = sys.modules["_debug_broker.engine"].current()
    serve = debugger._serve

    def witness(request):
        with open(sys.argv[2], "a") as file:
            print(json.dumps([request, on_disk()]), file=file)
        return serve(request)

    debugger._serve = witness
    print("own start recorded:", any("witnessed" in (each or "") for each in on_disk()))

    def work(n):
        return n  # @work

    x = 0  # @first
    work(1)
"""


def sql(broker, *statements):
    with closing(sqlite3.connect(broker.data / "broker.db", isolation_level=None)) as database:
        for statement in statements:
            database.execute(statement)


def test_each_request_that_runs_code_is_on_disk_before_the_adapter_has_it(agent, broker, project, tmp_path):
    project.write(WITNESS)
    seen = tmp_path / "witnessed.jsonl"
    first = project.at("first", condition="'first condition' in ' '.join(filter(None, on_disk()))")
    reply = agent.start(
        breakpoints=[first], args=[str(broker.data / "broker.db"), str(seen)], watch=["x_watched"]
    )
    assert "own start recorded: True" in reply
    assert project.place("first") in headline(reply)
    agent.call("evaluate", expressions=["'one'", "y = 'two'"])
    agent.call("set_variable", name="y", value="'three'")
    points = [
        project.at("work", condition="n != 'four'", log="{'five'}"),
        {"function": "work", "condition": "'six'"},
    ]
    agent.call("set_breakpoints", breakpoints=points)

    checked = []
    for request, on_disk in map(json.loads, seen.read_text().splitlines()):
        parts = [request["arguments"], *request["arguments"].get("breakpoints", [])]
        for code in (
            part[key]
            for part in parts
            for key in ("expression", "value", "condition", "logMessage")
            if key in part
        ):
            assert code in [record for record in on_disk if record][-1]
            checked.append(code)
    assert {"x_watched", "'one'", "y = 'two'", "'three'", "n != 'four'", "{'five'}", "'six'"} <= set(checked)


def test_a_record_names_who_did_what_and_keeps_no_result(agent, broker):
    session = session_of(agent.start("word = 'plain' + 'value'\npass  # @here", "here"))
    agent.value("word")
    agent.call("get_stack")
    agent.call("stop_debugging")
    records = [record for record in broker.audit() if record["session"] == session]
    (sent,) = (record for record in records if record["action"] == "evaluate")
    (outcome,) = (record for record in records if record["detail"].get("of") == sent["seq"])
    assert (sent["user"], sent["expression"], sent["outcome"]) == ("admin", "word", "sent")
    assert (outcome["outcome"], outcome["detail"]["type"], outcome["detail"]["size"]) == ("ok", "str", 12)
    assert {"start", "stackTrace", "variables", "stop"} <= {record["action"] for record in records}
    assert "plainvalue" not in json.dumps(records)


@pytest.mark.parametrize("fault", ["failing", "locked"])
@pytest.mark.slow
def test_with_an_unwritable_log_evaluate_is_refused_and_stop_still_works(
    own_broker, project, tmp_path, fault
):
    broker = own_broker()
    effect = tmp_path / "effect"
    with connect(broker, project) as agent, closing(sqlite3.connect(broker.data / "broker.db")) as other:
        agent.start("import os\npass  # @here", "here")
        pid = agent.value("os.getpid()")
        if fault == "locked":
            other.execute("BEGIN IMMEDIATE")
        else:
            sql(
                broker,
                "CREATE TRIGGER broken BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'disk full'); END",
            )
        assert "the audit log cannot be written" in agent.fails(
            "evaluate", expressions=[f"open('{effect}', 'w')"]
        )
        assert httpx2.get(f"{broker.url}/readyz").status_code == 503
        agent.call("stop_debugging")
        eventually(lambda: not os.path.exists(f"/proc/{pid}"))
        assert not effect.exists()
        other.rollback()
    sql(broker, "DROP TRIGGER IF EXISTS broken")
    eventually(lambda: httpx2.get(f"{broker.url}/readyz").status_code == 200)
    kept = [(record["action"], record["outcome"]) for record in broker.audit()]
    assert kept.count(("evaluate", "sent")) == 1
    assert {("evaluate", "refused"), ("stop", "ok")} <= set(kept)
    broker.cli("audit", "verify")


@pytest.fixture(scope="module")
def five_records(tmp_path_factory, projects):
    broker = HostBroker(tmp_path_factory.mktemp("chain"), projects)
    for name in "abcd":
        broker.cli("token", "create", name)
    assert broker.cli("audit", "verify").stdout.startswith("OK: 5 records")
    return broker.data


@pytest.mark.parametrize(
    ("tampering", "named"),
    [
        (["UPDATE audit SET user = 'someone' WHERE seq = 3"], "record 3 was changed"),
        (["UPDATE audit SET detail = '{}' WHERE seq = 5"], "record 5 was changed"),
        (["DELETE FROM audit WHERE seq = 1"], "record 1 is missing"),
        (["DELETE FROM audit WHERE seq = 3", "UPDATE audit SET seq = seq - 1 WHERE seq > 3"], "record 3"),
        (["DELETE FROM audit WHERE seq = 5"], "record 5 is missing"),
        (
            [
                "DELETE FROM audit WHERE seq = 5",
                "UPDATE audit_head SET seq = 4, hash = (SELECT hash FROM audit WHERE seq = 4)",
            ],
            "record 5",
        ),
        (["DELETE FROM audit", "DELETE FROM audit_head"], "record 1"),
    ],
)
def test_editing_or_deleting_a_record_fails_verify_even_after_more_are_written(
    five_records, tmp_path, tampering, named
):
    broker = HostBroker(tmp_path, tmp_path)
    shutil.copytree(five_records, broker.data)
    sql(broker, *tampering)
    for name in ("later", "later-still"):
        verdict = broker.cli("audit", "verify", check=False)
        assert verdict.returncode == 1
        assert named in verdict.stdout
        broker.cli("token", "create", name)
