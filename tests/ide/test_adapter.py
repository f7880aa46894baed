"""`debug-broker dap`, as editors start it."""

import json
import re
import shlex
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import httpx2
import pytest

from broker.cli.dap.paths import LocalCopy
from tests.ide.conftest import CART
from tests.ide.editor import TIMEOUT_SECONDS, adapter, environment, on_port, on_stdio
from tests.support import npm
from tests.support.agent import Project, headline, session_of
from tests.support.brokers import COMMAND, eventually, free_port


@pytest.fixture
def env(broker, tmp_path):
    return environment(broker, tmp_path)


@pytest.mark.slow
def test_a_client_that_is_not_ours_shares_a_session_with_an_agent(agent, broker, project, tmp_path):
    installed = npm.install("@vscode/debugadapter-testsupport@1.68.0")
    name, token = broker.new_user()
    session = session_of(agent.start(CART, "first", share=[name]))
    copy = shutil.copytree(project.root, tmp_path / "my café")
    launcher = tmp_path / "debug-broker"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    launcher.chmod(0o755)
    lines = [str(project.line(marker)) for marker in ("first", "print", "return")]
    with subprocess.Popen(
        [installed.node, Path(__file__).with_name("client.js"), launcher, copy / "main.py", *lines],
        env=environment(broker, tmp_path, token) | {"NODE_PATH": str(installed.bin.parent)},
        cwd=copy,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as person:
        assert json.loads(person.stdout.readline()) == {"subtotal": "9", "result": "18"}
        reply = agent.call("resume", action="step_over")
        assert f"note: {name}, in an editor, evaluated subtotal * 2" in reply
        assert agent.value("subtotal + 1") == "10"
        assert person.communicate("\n", TIMEOUT_SECONDS)[0] == "left\n"
    assert headline(agent.call("get_status")).startswith(f"paused at {project.place('return')}")

    expected = {
        (name, "join", None),
        (name, "set_breakpoints", "subtotal > 1"),
        (name, "continue", None),
        (name, "read_variables", None),
        (name, "evaluate", "subtotal * 2"),
        ("admin", "next", None),
        ("admin", "evaluate", "subtotal + 1"),
        (name, "remove_breakpoints", None),
        (name, "leave", None),
    }

    def recorded():
        records = [record for record in broker.audit() if record["session"] == session]
        return {(record["user"], record["action"], record["expression"]) for record in records}

    assert expected <= eventually(lambda: (name, "leave", None) in (found := recorded()) and found)


def test_an_editor_launches_its_own_folder(broker, tmp_path):
    token = broker.new_user()[1]
    env, local = environment(broker, tmp_path, token), Project(tmp_path / "real" / "shop")
    local.write(CART)
    root = tmp_path / "link"
    root.symlink_to(local.root)
    main = str(root / "main.py")

    def sessions():
        return broker.tool("list_sessions", token).json()["sessions"]

    with on_stdio(tmp_path, env) as editor:
        points = {main: [local.line("dump")], str(tmp_path / "other/main.py"): [local.line("add")]}
        editor.launch(localRoot=str(root), program=main, breakpoints=points, console="integratedTerminal")
        assert editor.stop()["source"] == {"name": "main.py", "path": main}
        assert editor.frames[0]["line"] == local.line("dump")
        assert editor.event("breakpoint", '"verified": true')["breakpoint"]["source"]["path"] == main

        # A library's file is not on the editor's machine.
        editor.set(str(root / "json/nothing.py"), 1)
        library = editor.evaluate("json.__file__")["result"].strip("'")
        editor.ask("setFunctionBreakpoints", breakpoints=[{"name": "dumps"}])
        source = editor.move("continue")["source"]
        assert source["path"] == library
        assert (
            "def dumps("
            in editor.ask("source", source=source, sourceReference=source["sourceReference"])["content"]
        )
        fetched = f"dap-src://1/{source['sourceReference']}/{library}"
        assert editor.set(fetched, editor.frames[0]["line"])[0]["verified"]
        editor.set(fetched)

        editor.ask("continue", threadId=1)
        assert editor.event("exited") == {"exitCode": 0}
        editor.event("terminated")
        assert editor.output("stdout") == "loading\ntotal 9\n"
        editor.ask("disconnect", terminateDebuggee=False)  # as VS Code does
        assert (editor.process.wait(TIMEOUT_SECONDS), sessions()) == (0, [])

    local.write("edited = 1\nedited += 1\n")
    with on_stdio(local.root, env) as editor:
        editor.launch(program="main.py", breakpoints={local.full(): [2]}).stop()
        assert editor.evaluate("edited")["result"] == "1"
        editor.ask("disconnect", terminateDebuggee=False)
    assert [session["state"] for session in sessions()] == ["paused"]
    broker.stop_sessions(token)

    with on_stdio(local.root, env) as editor:
        editor.launch(program="main.py", stopOnEntry=True).stop()
    eventually(lambda: not sessions())  # the editor was killed

    with on_stdio(local.root, env) as editor:
        assert "Did you mean main.py" in editor.begin("launch", program="mian.py")["message"]
        editor.process.send_signal(signal.SIGINT)
        assert editor.process.wait(TIMEOUT_SECONDS) == 0
    assert not sessions()


def test_what_is_wrong_is_shown_in_the_editor(broker, env, tmp_path):
    with on_stdio(tmp_path, env | {"BROKER_TOKEN": "wrong", "HOME": str(tmp_path)}) as editor:
        assert "token" in editor.begin("attach")["message"]
        assert "Send attach or launch first" in editor.refused("threads")
        assert "`localRoot` is 'nowhere'" in editor.refused("attach", localRoot="nowhere")
        assert "too much to upload" in editor.refused("launch", program="main.py")
        editor.ask("disconnect")
    with on_stdio(tmp_path, env, "--url", f"http://127.0.0.1:{free_port()}") as editor:
        assert "No broker answered" in editor.begin("attach")["message"]
    with adapter(tmp_path, env) as process:
        _, said = process.communicate(b"Content-Length: 2\r\n\r\n{}", TIMEOUT_SECONDS)
        assert process.returncode == 1
        assert said.startswith(b"debug-broker: The editor sent a message that is not a DAP request")


def test_the_port_lets_in_only_those_with_its_key(agent, broker, project, tmp_path):
    name, token = broker.new_user()
    env = environment(broker, tmp_path, token)
    agent.start(CART, "add", share=[name])
    with adapter(project.root, env, "--port", "0") as process:
        port = int(re.search(rb"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
        key = json.loads(b"{%b}" % process.stdout.readline())["debugBroker.key"]
        file = tmp_path / "config/debug-broker/dap.key"
        assert (file.read_text().strip(), stat.S_IMODE(file.stat().st_mode)) == (key, 0o600)
        with on_port(port) as stranger:
            assert "`key` must be" in stranger.begin("attach")["message"]
            assert "`key` must be" in stranger.refused("launch", key=key[:-1], program="main.py")
            assert "Send attach or launch first" in stranger.refused("evaluate", expression="1", key=key)
        # What a web page can send.
        with pytest.raises(httpx2.RemoteProtocolError):
            request = {"seq": 1, "type": "request", "command": "attach"}
            httpx2.post(f"http://127.0.0.1:{port}", json=request, trust_env=False)
        assert "note:" not in agent.call("get_status")

        with adapter(project.root, env, "--port", str(port)) as second:
            assert b"Choose another --port" in second.communicate(timeout=TIMEOUT_SECONDS)[1]
        for _ in range(2):
            with on_port(port) as editor:
                assert editor.attach(key=key).stop()["source"]["path"] == project.full()
        with on_port(port) as editor:
            editor.attach(key=key).stop()
            broker.ask("DELETE", f"/api/v1/tokens/{name}", broker.token)
            editor.event("terminated")
            assert "revoked" in editor.output("important")
            editor.event("breakpoint", '"removed"')
            assert "has ended" in editor.refused("threads")
            editor.ask("disconnect")


@pytest.mark.parametrize(
    "name", ["../outside.py", "{tmp}/outside.py", "{tmp}/shop/here.py", "gone.py", "a\0b"]
)
def test_only_a_file_of_the_workspace_is_opened_locally(tmp_path, name):
    (tmp_path / "shop").mkdir()
    for file in ("outside.py", "shop/here.py"):
        (tmp_path / file).touch()
    source = {"name": "x", "path": name.format(tmp=tmp_path), "sourceReference": 1}
    frame = {"source": dict(source)}
    LocalCopy(tmp_path / "shop").outbound({"body": {"stackFrames": [frame]}})
    assert frame["source"] == source
