"""Sessions outlive their broker, and their link."""

import signal
import socket
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx2
import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.brokers import eventually, free_port
from tests.support.servers import web_server

pytestmark = pytest.mark.slow

LOOP = """
    import sys
    api_key = "made-up-key-0123456789"
    total = 0
    print("begun", *sys.argv[1:])
    for n in range(1, 6):
        total += n  # @add
    print("key", api_key, "total", total)  # @end
"""

# A broker that dies when it has closed a run's connections, before it kills its processes.
DIES_AS_A_RUN_ENDS = """
import os, signal
from broker.cli.entry import main
from broker.controller.run import Run

async def die(run):
    os.kill(os.getpid(), signal.SIGKILL)

Run._release = die
main()
"""


def waits_for(file):
    return f"import os, time\ndef wait():\n    while not os.path.exists({str(file)!r}): time.sleep(0.01)\n"


def bounce(broker):
    broker.kill()
    broker.start()


@pytest.mark.parametrize("by", [signal.SIGKILL, signal.SIGTERM], ids=lambda number: number.name)
@pytest.mark.smoke
def test_a_paused_program_is_as_it_was(backend_broker, project, by):
    broker = backend_broker
    project.write(LOOP)
    with connect(broker, project) as agent:
        points = [project.at("add", condition="n > 1"), project.at("add", log="n is {n}")]
        before = agent.start(breakpoints=points, watch=["total * 2"], env=["A_PASSWORD=made-up-hunter2"])
        listed, output = agent.call("list_breakpoints"), agent.call("read_output")
        for _ in range(2):
            broker.kill() if by == signal.SIGKILL else broker.stop(by)
            broker.start()
            assert agent.call("get_status") == before
            assert (agent.call("list_breakpoints"), agent.call("read_output")) == (listed, output)
        assert "hit 2)" in headline(agent.call("resume"))
        assert "hunter2" not in agent.value("'is ' + __import__('os').environ['A_PASSWORD']")
        agent.call("remove_breakpoints", all=True)
        assert "key <redacted: possible secret> total 15" in agent.call("resume")
        assert (
            agent.call("set_breakpoints", breakpoints=[project.at("end")]).splitlines()[-1].startswith("b3 ")
        )
        assert "begun again" in agent.settled(agent.call("restart_debugging", args=["again"]))
        agent.stop_all()
    stored = "".join(sqlite3.connect(broker.data / "broker.db").iterdump()) + broker.log.read_text()
    assert "hunter2" not in stored and "0123456789" not in stored
    assert [record["outcome"] for record in broker.audit() if record["action"] == "recover"] == ["ok", "ok"]
    broker.stop()
    assert broker.leftovers() == []


@pytest.mark.parametrize("ending", ["pass  # @here", "raise SystemExit(3)  # @here"])
def test_what_happened_meanwhile_is_there(broker, project, agent, tmp_path, ending):
    source = waits_for(tmp_path / "go") + (
        f"print('before')\nwait()\nprint('meanwhile')\nopen('{tmp_path}/went', 'w')\n{ending}"
    )
    agent.start(source, *["here"][: "pass" in ending], wait_seconds=0)
    eventually(lambda: "before" in agent.call("read_output"))
    broker.kill()
    (tmp_path / "go").touch()
    eventually((tmp_path / "went").exists)
    broker.start()
    reply = agent.call("get_status")
    assert (project.place("here") if "pass" in ending else "exited with code 3") in headline(reply)
    assert reply.endswith("output\n  before\n  meanwhile")
    bounce(broker)
    assert agent.call("get_status") == reply


def test_a_flood_of_output_loses_nothing_that_is_not_counted(broker, agent, tmp_path):
    source = waits_for(tmp_path / "go") + (
        "for n in range(600_000):\n    print(n)\n"
        "    if n == 300_000: print('halfway', flush=True); wait()\npass  # @here"
    )
    agent.start(source, "here", wait_seconds=0)
    eventually(lambda: "halfway" in agent.call("read_output", tail=1))
    broker.kill()
    (tmp_path / "go").touch()
    broker.start()
    agent.call("get_status", wait_seconds=50)
    output = agent.rest("read_output", grep="^(299999|300001|599999)$").json()["output"]
    assert output["text"].split() == ["299999", "300001", "599999"]
    assert output["total_bytes"] == sum(len(str(n)) + 1 for n in range(600_000)) + len("halfway\n")
    assert output["dropped_bytes"] > 0


def test_an_evaluate_in_flight_is_unknown_and_not_sent_again(broker, agent, tmp_path):
    agent.start("runs = []\npass  # @here", "here")
    code = f"runs.append(1), open('{tmp_path}/began', 'w'), [0 for _ in iter(int, 1) if 0]"
    with ThreadPoolExecutor() as pool:
        cut = pool.submit(agent.rest, "evaluate", expressions=[code], timeout_seconds=50)
        eventually((tmp_path / "began").exists)
        bounce(broker)
        assert isinstance(cut.exception(), httpx2.TransportError)
    assert eventually(
        lambda: not (reply := agent.attempt("evaluate", expressions="runs"))[1] and reply[0]
    ).endswith("[1]")
    (sent,) = (record["seq"] for record in broker.audit() if record["expression"] == code)
    assert [record["outcome"] for record in broker.audit() if record["detail"].get("of") == sent] == [
        "unknown"
    ]


def test_an_edited_audit_record_does_not_keep_a_session_from_coming_back(broker, agent):
    agent.start("n = 1\npass  # @here", "here")
    for _ in range(2):  # the second one's record is written with the outcome of the first
        agent.value("n")
    broker.kill()
    with closing(sqlite3.connect(broker.data / "broker.db")) as database, database:
        for (trigger,) in database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            database.execute(f"DROP TRIGGER {trigger}")
        database.execute("UPDATE audit SET detail = 'torn' WHERE action = 'outcome'")
    broker.start()
    assert agent.value("n") == "1"
    assert broker.cli("audit", "verify", check=False).returncode == 1


def test_a_shutdown_answers_a_wait_and_lets_an_evaluate_finish(broker, agent, tmp_path):
    waiting = session_of(agent.start("import time\ntime.sleep(3600)", wait_seconds=0))
    eventually(lambda: " running " in agent.call("list_sessions"))
    paused = session_of(agent.start("pass  # @here", "here"))
    code = f"open('{tmp_path}/began', 'w') and __import__('time').sleep(0.5) or 42"
    with ThreadPoolExecutor() as pool:
        wait = pool.submit(agent.rest, "get_status", session=waiting, wait_seconds=50)
        headers = {"Authorization": f"Bearer {broker.token}"}
        # The wait, and this request.
        eventually(lambda: "open_requests 2.0" in httpx2.get(f"{broker.url}/metrics", headers=headers).text)
        evaluation = pool.submit(agent.rest, "evaluate", session=paused, expressions=[code])
        eventually((tmp_path / "began").exists)
        broker.stop(signal.SIGTERM)
    assert evaluation.result().json()["results"][0]["value"] == "42"
    assert wait.result().status_code == 503 and "in a moment" in wait.result().text
    broker.start()
    assert [line.split()[1] for line in agent.call("list_sessions").splitlines()] == ["running", "paused"]


def test_a_launch_that_was_cut_off_fails_clearly_and_can_be_restarted(broker, project, agent, tmp_path):
    project.write(f'build = "test -e {tmp_path}/go || sleep 3600"', ".debug-broker.toml")
    agent.start("pass  # @here", "here", wait_seconds=0)
    eventually(lambda: "building" in agent.call("get_status", wait_seconds=0))
    bounce(broker)
    assert "while it was being started. Call restart_debugging" in agent.fails("get_status")
    eventually(lambda: not broker.leftovers())
    (tmp_path / "go").touch()
    assert project.place("here") in headline(agent.call("restart_debugging"))


def test_a_restart_that_was_cut_off_leaves_no_old_program_running_free(broker, project, agent):
    broker.stop()
    broker.command = [sys.executable, "-c", DIES_AS_A_RUN_ENDS]
    broker.start()
    agent.start("import time\nwhile True:\n    time.sleep(1)  # @here", "here")
    with pytest.raises(httpx2.TransportError):
        agent.rest("restart_debugging")
    assert broker.process.wait() == -signal.SIGKILL
    broker.command = None
    broker.start()
    assert "Call restart_debugging" in agent.fails("get_status", wait_seconds=0)
    eventually(lambda: not broker.leftovers())
    assert project.place("here") in headline(agent.call("restart_debugging"))


@pytest.mark.cleanup
def test_a_session_whose_sandbox_went_keeps_its_breakpoints(broker, project, agent):
    agent.start(LOOP, "end")
    broker.kill()
    broker.cli("cleanup")
    broker.start()
    assert "the sandbox is gone" in agent.fails("get_status")
    assert project.place("end") in headline(agent.call("restart_debugging"))


def test_the_workspace_need_not_be_there(broker, project, agent):
    agent.start(LOOP, "add")
    moved = project.root.rename(project.root.with_name(f".{project.name}"))
    bounce(broker)
    assert "total += n" in agent.call("resume")
    assert project.place("end") in agent.call("set_breakpoints", breakpoints=[project.at("end")])
    moved.rename(project.root)
    assert "hit 1)" in headline(agent.call("restart_debugging"))


def test_a_child_that_began_meanwhile_stops_too(broker, project, agent, tmp_path):
    project.write("n = 7\npass  # @child", "child.py")
    spawns = "import subprocess, sys\nwait()\nchild = subprocess.Popen([sys.executable, 'child.py'])\n"
    spawns += f"open('{tmp_path}/went', 'w')\nchild.wait()"
    agent.start(waits_for(tmp_path / "go") + spawns, "child", wait_seconds=0)
    eventually(lambda: " running" in agent.call("get_status", wait_seconds=0))
    broker.kill()
    (tmp_path / "go").touch()
    eventually((tmp_path / "went").exists)
    broker.start()
    assert "n = 7" in agent.call("get_status", wait_seconds=50)
    bounce(broker)
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 0"


def test_a_request_is_still_answered_and_a_service_is_still_there(own_broker, project):
    source = """
        import http.server, os, urllib.request

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                url = f"http://127.0.0.1:{os.environ['SERVICE_STOCK_PORT']}"
                body = urllib.request.urlopen(url).read()  # @asks
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body)

        http.server.HTTPServer(("127.0.0.1", 0), Handler).serve_forever()
    """
    project.write('services = ["stock"]', ".debug-broker.toml")
    with web_server(lambda _: (200, {}, b"in stock")) as stock:
        broker = own_broker(port=free_port(), services=f"stock={stock.address}")
        with connect(broker, project) as agent:
            agent.start(source, "asks")
            assert project.place("asks") in headline(agent.call("send_input", path="/"))
            bounce(broker)
            assert "response 1 to GET /: 200" in agent.call("resume")
            assert "in stock" in agent.call("read_output", response=1)


def test_a_dialects_session_and_a_share_come_back(broker, project):
    project.write(LOOP)
    token = broker.cli("token", "create", "bo", "--role", "observer").stdout.strip()
    with connect(broker, path="/mcp/debugmcp") as agent, connect(broker, token=token) as bo:
        agent.call("add_breakpoint", fileFullPath=project.full(), line=project.line("add"))
        session = session_of(agent.call("start_debugging", fileFullPath=project.full(), workingDirectory=""))
        broker.cli("share", session, "bo")
        bounce(broker)
        assert "n = 1" in bo.call("get_status")
        agent.call("clear_all_breakpoints")
        assert headline(agent.call("continue_execution")) == "exited with code 0"


def test_a_finished_recording_comes_back_and_an_unfinished_one_says_so(broker, agent):
    finished = session_of(agent.start(LOOP, record=["*"]))
    unfinished = session_of(agent.start("import time\ntime.sleep(3600)", record=["*"], wait_seconds=0))
    eventually(lambda: " running" in agent.call("get_status", session=unfinished, wait_seconds=0))
    bounce(broker)
    assert headline(agent.call("get_status", session=finished)) == "exited with code 0"
    assert "15" in agent.call("query_recording", session=finished, variable="total")
    assert "while it was being recorded" in agent.fails("get_status", session=unfinished)


def test_a_link_that_breaks_is_made_again(broker, project, agent):
    """The supervisor's socket is put behind a relay, which the test can then cut."""
    session = session_of(agent.start(LOOP, "add"))
    (folder,) = (
        leftover for leftover in broker.leftovers() if leftover.name == broker.starts(session)[0]["sandbox"]
    )
    with Relay(folder / "link") as relay:
        bounce(broker)
        for hit in (2, 3):
            agent.call("get_status")
            relay.cut()
            eventually(lambda hit=hit: sum(record["action"] == "recover" for record in broker.audit()) == hit)
            assert f"hit {hit})" in headline(agent.call("resume"))
        assert agent.call("read_output").count("begun") == 1
        agent.stop_all()


class Relay:
    def __init__(self, path):
        self._behind = str(path.rename(path.with_name("behind")))
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self._open = []

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.close()

    def cut(self):
        while self._open:
            self._open.pop().shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                far = socket.socket(socket.AF_UNIX)
                far.connect(self._behind)
                self._open.append(near)
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
