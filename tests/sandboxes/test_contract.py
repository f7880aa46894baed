"""What every backend must do: local processes, containers on each engine and link, and Pods."""

import hashlib
import os
import random

import pytest

from tests.support.agent import headline, session_of

BACKENDS = ("attach", "network", "podman", "newer_docker", "kubernetes")


@pytest.fixture(params=["process", *(pytest.param(name, marks=pytest.mark.container) for name in BACKENDS)])
def broker(request):
    return request.getfixturevalue(f"{request.param}_broker")


def snapshot(root):
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in root.rglob("*")
    }


def test_it_says_how_it_is_reached(agent, request):
    expected = {
        "process": "NO isolation",
        "attach": "attach streams",
        "podman": "Podman containers",
        "newer_docker": "Docker containers",
        "network": "a private network each",
        "kubernetes": "reached over TLS",
    }
    assert expected[request.node.callspec.params["broker"]] in agent.call("list_workspaces")


def test_files_arrive_whole_and_changes_follow(agent, project):
    big = random.Random(1).randbytes(3_000_000)
    (project.root / "big.bin").write_bytes(big)
    (project.root / "empty").touch()
    project.write("#!/bin/sh\necho ran", "bin/tool")
    (project.root / "bin/tool").chmod(0o755)
    (project.root / "link").symlink_to("bin/tool")
    for number in range(1200):
        project.write(str(number), f"many/{number % 7}/{number}.txt")
    source = """
        import glob, hashlib, os
        print(hashlib.sha256(open("big.bin", "rb").read()).hexdigest(), len(glob.glob("many/*/*")))
        print(os.path.islink("link"), os.path.isdir("empty"), flush=True)
        os.system("./link")
    """
    reply = agent.start(source)
    assert f"{hashlib.sha256(big).hexdigest()} 1200\n  True False\n  ran" in reply
    os.remove(project.root / "many/0/0.txt")
    os.remove(project.root / "empty")
    project.write("", "empty/now-a-folder")
    (project.root / "big.bin").write_bytes(b"")
    assert f"{hashlib.sha256(b'').hexdigest()} 1199\n  True True" in agent.call("restart_debugging")


def test_the_users_files_are_never_written(agent, project):
    project.write("original", "data.txt")
    project.write("import helper", "main.py")
    project.write(
        "import os\nopen('data.txt', 'w').write('changed')\nopen('new', 'w')\nos.remove('main.py')",
        "helper.py",
    )
    before = snapshot(project.root)
    assert headline(agent.start()) == "exited with code 0"
    agent.call("stop_debugging")
    assert snapshot(project.root) == before


def test_the_program_has_none_of_the_brokers_environment(agent):
    reply = agent.start("import os\nprint(sorted(os.environ))")
    assert "'HOME'" in reply
    assert "BROKER" not in reply


def test_home_and_tmp_are_writable_and_each_sandboxes_own(agent):
    source = """
        import os, tempfile
        for folder in (os.path.expanduser("~"), tempfile.gettempdir()):
            open(os.path.join(folder, "mine"), "x").close()
    """
    assert [headline(agent.start(source)) for _ in range(2)] == ["exited with code 0"] * 2


def test_megabytes_pass_both_ways_unchanged(agent):
    text = "".join(random.Random(2).choices("aé\u06c0\n", k=600_000))
    reply = agent.start(
        "import hashlib, sys\nprint(hashlib.md5(sys.stdin.buffer.read()).hexdigest())", stdin=text
    )
    assert hashlib.md5(text.encode()).hexdigest() in reply
    agent.call("stop_debugging")
    agent.start("print('x' * 5_000_000)\npass  # @here", "here")
    assert agent.rest("read_output").json()["output"]["total_bytes"] == 5_000_001


def test_a_restart_kills_what_the_last_run_left(agent):
    source = """
        import fcntl, subprocess
        lock = open("lock", "w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        subprocess.Popen(["sleep", "600"], pass_fds=[lock.fileno()], start_new_session=True)
        pass  # @here
    """
    agent.start(source, "here")
    assert "(breakpoint b1, hit 1)" in agent.call("restart_debugging")


def test_two_sessions_of_one_program_do_not_affect_each_other(agent):
    first = session_of(agent.start("n = 1\nn += 1  # @here\nprint(n)", "here"))
    second = session_of(agent.start(None, "here"))
    agent.call("set_variable", session=first, name="n", value="40")
    ambiguous = agent.fails("resume")
    assert first in ambiguous
    assert second in ambiguous
    assert agent.call("resume", session=first).endswith("41")
    agent.call("stop_debugging", session=first)
    assert agent.call("resume").endswith("\n  2")
