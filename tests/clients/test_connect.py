"""`debug-broker connect`, as a client runs it."""

import json
import os
import shutil
import signal
import subprocess
import threading

import pytest

from broker.store.folder import DataFolder
from tests.support.agent import Project, headline, on_stdio
from tests.support.brokers import COMMAND, eventually, free_port

PROGRAM = "n = 41\npass  # @here"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def project(home):
    """The broker is not offered it."""
    made = Project(home / "code" / "shop")
    made.write(PROGRAM)
    return made


@pytest.fixture
def data(home):
    """Where a broker that connect starts keeps its state."""
    folder = DataFolder(home / ".local/share/debug-broker")
    yield folder
    if folder.is_served():
        os.kill(pid_of(folder), signal.SIGINT)
        eventually(lambda: not folder.is_served())


def pid_of(folder):
    return int((folder.path / "serve.lock").read_text())


def remote(broker, home):
    return {"HOME": str(home), "BROKER_URL": broker.url, "BROKER_TOKEN": broker.token}


def start(agent, **more):
    return agent.call("start_debugging", **{"program": "main.py", "breakpoints": ["main.py:2"], **more})


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
@pytest.mark.slow
def test_one_line_is_the_whole_set_up(project, home, data, mode, version):
    with on_stdio(project.root, {"HOME": str(home)}, "--backend", "process", mode=mode) as agent:
        assert "n = 41" in start(agent)
        project.write(PROGRAM.replace("41", "42"))
        assert "n = 42" in agent.call("restart_debugging")
        prompt = agent.portal.call(agent.client.get_prompt, "debug-live", {"problem": "é"})
        assert prompt.messages[0].content.text.endswith("The problem: é")
    first = pid_of(data)
    with on_stdio(project.root, {"HOME": str(home)}, mode=mode) as later:
        # Not asked of the first client, which falls back to the older one if the broker is slow to start.
        assert later.client.protocol_version == version
        assert headline(later.call("get_status")).startswith("paused")
    assert pid_of(data) == first


@pytest.mark.container
def test_the_broker_that_it_starts_uses_containers(project, home, data, python_image):
    env = {"HOME": str(home)} | {name: value for name, value in os.environ.items() if name == "DOCKER_HOST"}
    with on_stdio(project.root, env) as agent:
        start(agent, wait_seconds=50)
        assert agent.value("__import__('os').getcwd()") == "'/workspace'"


@pytest.mark.slow
def test_clients_that_start_together_share_one_broker_which_goes_when_unused(project, home, data):
    env = {"HOME": str(home), "BROKER_BACKEND": "process", "BROKER_EXIT_IDLE_SECONDS": "2"}
    replies = []

    def ask():
        with on_stdio(project.root, env) as agent:
            replies.append(agent.call("list_workspaces"))

    threads = [threading.Thread(target=ask) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert [reply.splitlines()[-1] for reply in replies] == ["  shop"] * 3
    with on_stdio(project.root, env) as agent:
        eventually(lambda: not data.is_served())
        assert "n = 41" in start(agent)


@pytest.mark.slow
def test_with_no_engine_it_says_so_and_runs_nothing(project, home, data):
    env = {"HOME": str(home), "DOCKER_HOST": f"unix://{home}/none"}
    with on_stdio(project.root, env, mode="legacy") as agent:
        assert len(agent.portal.call(agent.client.list_tools).tools) > 10
        assert "--backend process" in agent.fails("start_debugging", program="main.py")


@pytest.mark.slow
def test_it_rides_out_a_restart(own_broker, project, home):
    broker = own_broker(port=free_port())
    with on_stdio(project.root, remote(broker, home)) as agent:
        start(agent)
        broker.stop(signal.SIGTERM)
        returning = threading.Timer(1, broker.start)
        returning.start()
        assert agent.value("n") == "41"
        returning.join()
        project.write(PROGRAM.replace("41", "43"))
        assert "n = 43" in agent.call("restart_debugging")


@pytest.mark.slow
def test_it_follows_a_local_broker_to_a_new_port(own_broker, project, home):
    broker = own_broker()
    with on_stdio(project.root, {"HOME": str(home), "BROKER_DATA_DIR": str(broker.data)}) as agent:
        agent.call("list_sessions")
        broker.kill()
        returning = threading.Timer(1, broker.start)
        returning.start()
        assert "n = 41" in start(agent)
        returning.join()
        assert pid_of(DataFolder(broker.data)) == broker.process.pid


@pytest.mark.slow
def test_a_call_that_was_cut_off_is_not_sent_again(own_broker, project, home, tmp_path):
    broker = own_broker(port=free_port())
    effects = tmp_path / "effects"

    def kill_and_return():
        eventually(effects.exists)
        broker.kill()
        broker.start()

    with on_stdio(project.root, remote(broker, home)) as agent:
        start(agent)
        killer = threading.Thread(target=kill_and_return)
        killer.start()
        code = f"open({str(effects)!r}, 'a', 1).write('ran\\n'), __import__('time').sleep(8)"
        assert "may or may not have run" in agent.fails("evaluate", expressions=[code])
        killer.join()
        agent.call("list_sessions")
    assert effects.read_text() == "ran\n"


@pytest.mark.slow
def test_it_finds_a_saved_token_and_reports_a_bad_one(process_broker, project, home):
    tokens = home / ".config/debug-broker/tokens.json"
    with on_stdio(project.root, {"HOME": str(home)}, "--url", process_broker.url) as agent:
        assert "No token was found" in agent.fails("list_sessions")
        tokens.parent.mkdir(parents=True)
        tokens.write_text(json.dumps({process_broker.url: "dbk_wrong"}))
        assert "knows no such token" in agent.fails("list_sessions")
        tokens.write_text(json.dumps({process_broker.url: process_broker.token}))
        assert agent.call("list_sessions").startswith("no sessions")


def test_two_folders_of_one_name_keep_apart(own_broker, project, home):
    broker, twin = own_broker(), Project(home / "work" / "shop")
    twin.write(PROGRAM.replace("41", "7"))
    with (
        on_stdio(project.root, remote(broker, home), "--dialect", "debugmcp") as first,
        on_stdio(twin.root, remote(broker, home), "--dialect", "debugmcp") as second,
    ):
        for agent, folder in ((first, project), (second, twin)):
            agent.call("add_breakpoint", fileFullPath=folder.full(), line=2)
            agent.call("start_debugging", fileFullPath=folder.full(), workingDirectory=str(folder.root))
        assert [
            relay.call("evaluate_expression", expression="n").split()[-1] for relay in (first, second)
        ] == [
            "41",
            "7",
        ]
        second.call("clear_all_breakpoints")
        assert first.call("list_breakpoints").startswith("bp-1 ")


def test_the_home_folder_is_never_synced_but_a_named_project_is(own_broker, project, home):
    (home / "private").mkdir()
    (home / "private/notes.py").write_text("pass")
    project.write("", "pyproject.toml")
    with on_stdio(home, remote(own_broker(projects_dir=""), home)) as agent:
        assert "no workspaces" in agent.call("list_workspaces")
        assert "You have no workspace" in agent.fails(
            "start_debugging", program=str(home / "private/notes.py")
        )
        assert "n = 41" in start(agent, program=project.full())
        assert agent.call("list_workspaces").endswith("workspaces\n  shop")


def test_a_project_that_is_gone_or_was_refused_spares_the_others(own_broker, project, home):
    gone, large = (Project(home / "code" / name) for name in ("gone", "large"))
    for folder in (gone, large):
        folder.write(PROGRAM)
        folder.write("", "pyproject.toml")
    large.write("x" * 2000, "data.txt")
    with on_stdio(project.root, remote(own_broker(max_workspace_bytes=1000), home)) as agent:
        start(agent, program=gone.full())
        agent.call("stop_debugging")
        shutil.rmtree(gone.root)
        agent.fails("start_debugging", program=large.full())
        start(agent)
        assert "n = 41" in agent.call("restart_debugging")


def test_an_attach_uploads_the_folder_first(own_broker, project, home):
    broker = own_broker(projects_dir="")
    with on_stdio(project.root, remote(broker, home)) as agent:
        assert "BROKER_ATTACH_ADDRESSES" in agent.fails("attach", address=f"127.0.0.1:{free_port()}")
    assert "shop" in broker.cli("call", "list_workspaces").stdout


def test_a_sync_that_fails_runs_no_stale_code(own_broker, project, home):
    broker = own_broker(max_workspace_bytes=1000)
    with on_stdio(project.root, remote(broker, home)) as agent:
        start(agent)
        project.write("x" * 2000, "data.txt")
        assert ".debug-brokerignore" in agent.fails("restart_debugging")
    with on_stdio(project.root, remote(broker, home), "--no-sync") as agent:
        assert "n = 41" in agent.call("restart_debugging")


def test_bad_lines_get_errors_and_only_json_reaches_stdout(process_broker, project, home):
    call = {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": {"name": "list_sessions"}}
    lines = ["{oops", "", "[]", json.dumps({**call, "id": 2, "method": "no/such"}), json.dumps(call)]
    done = subprocess.run(
        [*COMMAND, "connect"], input="\r\n".join(lines), env=remote(process_broker, home), cwd=project.root,
        capture_output=True, text=True, check=True,
    )  # fmt: skip
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert sorted(reply["error"]["code"] for reply in replies if "error" in reply) == [-32700, -32601, -32600]
    assert [reply["id"] for reply in replies if "result" in reply] == ["a"]
