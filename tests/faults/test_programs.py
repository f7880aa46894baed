"""A program that uses up its sandbox, kills its adapter, or has its sandbox taken away."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import headline, session_of
from tests.support.brokers import container_of, eventually

pytestmark = pytest.mark.container

FORK_BOMB = """
    import os, time
    while True:
        try:
            if os.posix_spawnp("sh", ["sh", "-c", "sleep 600 & exec sleep 600"], os.environ):
                continue
        except BlockingIOError as error:
            print(f"full: {error.strerror}")  # in one write, since the shells print too
            time.sleep(600)
"""
MURDER = """
    #include <signal.h>
    int main(void) {
        kill(-1, SIGKILL);  // @here
        for (;;) {}
    }
"""


def test_running_out_of_memory_processes_or_disk_is_said_by_name(own_broker, project, python_image, sparing):
    small = own_broker(
        "docker", sandbox_memory_bytes=200 << 20, sandbox_processes=40, sandbox_disk_bytes=20 << 20
    )
    with sparing(small) as (agent, bystander):
        agent.start("hog = []  # @here\nwhile True: hog.append(b'x' * 10_000_000)", "here")
        agent.call("resume", action="step_over")
        assert "SIGKILL: the sandbox ran out of memory" in headline(agent.call("resume", wait_seconds=50))
        agent.call("remove_breakpoints", all=True)

        project.write("import subprocess\nsleepers = [subprocess.Popen(['sleep', '600']) for _ in range(60)]")
        assert "BlockingIOError" in agent.call("restart_debugging")
        project.write(FORK_BOMB)
        agent.call("restart_debugging", wait_seconds=0)
        eventually(lambda: "full: Resource temporarily unavailable" in agent.call("read_output"))
        assert bystander.value("__import__('os').system('true')") == "0"

        project.write("import time\nopen('/tmp/big', 'wb').write(b'x' * 30_000_000)\ntime.sleep(600)")
        assert "used up its disk allowance" in headline(agent.call("restart_debugging", wait_seconds=50))


@pytest.mark.slow
def test_a_program_kills_its_adapter(own_broker, project, python_image, sparing):
    project.write(MURDER, "main.c")
    with sparing(own_broker("docker")) as (agent, _):
        paused = agent.start(None, "here", program="main.c")
        reply = agent.attempt("resume", action="step_over", wait_seconds=50)[0]
        assert headline(reply).startswith("failed: its debugger, gdb, ended"), reply
        assert headline(agent.call("restart_debugging", wait_seconds=50)) == headline(paused)


def test_a_sandbox_is_removed_amid_an_expression(own_broker, python_image, engine, sparing):
    broker = own_broker("docker")
    with sparing(broker) as (agent, _), ThreadPoolExecutor() as pool:
        paused = agent.start("import time\npass  # @here", "here")
        slow = pool.submit(
            agent.fails, "evaluate", expressions=["print('begun'), time.sleep(600)"], timeout_seconds=50
        )
        eventually(lambda: "begun" in agent.call("read_output"))
        container_of(engine, broker, session_of(paused)).remove(force=True, v=True)
        assert "may or may not have run" in slow.result()
        assert "failed: the sandbox is gone" in agent.fails("get_status")
        assert headline(agent.call("restart_debugging", wait_seconds=50)) == headline(paused)
    (sent,) = (
        record
        for record in broker.audit()
        if record["action"] == "evaluate" and record["outcome"] == "sent" and "begun" in record["expression"]
    )
    assert [record["outcome"] for record in broker.audit() if record["detail"].get("of") == sent["seq"]] == [
        "unknown"
    ]
