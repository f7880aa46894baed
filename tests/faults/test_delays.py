"""What a caller is told while one part of the work is slow."""

import sys
from concurrent.futures import ThreadPoolExecutor, wait

import httpx2
import pytest

from tests.support.agent import connect, headline, session_of
from tests.support.brokers import HostBroker, eventually

pytestmark = pytest.mark.slow

SLOW_TO_CLOSE_A_ROW = """
import os, time
from broker.store.sessions import SessionRecords

def close(*arguments, close=SessionRecords.close):
    while not os.path.exists({flag!r}):
        time.sleep(0.01)
    close(*arguments)

SessionRecords.close = close
"""

SLOW_TO_SEND_INPUT = """
import asyncio
from broker.controller.run import Run

async def send_input(*arguments, send=Run.send_input, **options):
    await asyncio.sleep(3)
    await send(*arguments, **options)

Run.send_input = send_input
"""

IMPATIENT_TO_CONNECT = """
from broker.run import processes

processes._MOST_IDLE_SECONDS = 3
"""


@pytest.fixture
def slowed(tmp_path, projects):
    broker = HostBroker(tmp_path, projects)

    def start(fault, **variables):
        broker.env |= variables
        broker.command = [sys.executable, "-c", f"{fault}\nfrom broker.cli.entry import main\nmain()"]
        return broker.start()

    yield start
    broker.stop()


def test_a_session_that_is_still_ending_says_why_to_its_owner_alone(slowed, project, tmp_path):
    broker = slowed(SLOW_TO_CLOSE_A_ROW.format(flag=str(tmp_path / "go")))
    token = broker.cli("token", "create", "stranger").stdout.strip()
    with connect(broker, project) as agent, ThreadPoolExecutor() as pool:
        try:
            session = session_of(agent.start("pass  # @here", "here"))
            pool.submit(agent.rest, "stop_debugging")
            eventually(lambda: agent.call("list_sessions").startswith("no sessions"))
            meanwhile = agent.fails("get_status", session=session)
            with connect(broker, project, token) as stranger:
                assert "There is no session" in stranger.fails("get_status", session=session)
        finally:
            (tmp_path / "go").touch()
        pool.shutdown()
        assert "has ended" in meanwhile
        assert agent.fails("get_status", session=session) == meanwhile


def test_the_console_finds_a_session_that_is_still_ending(slowed, project, tmp_path):
    broker = slowed(SLOW_TO_CLOSE_A_ROW.format(flag=str(tmp_path / "go")))
    with connect(broker, project) as agent, ThreadPoolExecutor() as pool:
        try:
            session = session_of(agent.start("pass  # @here", "here"))
            pool.submit(agent.rest, "stop_debugging")
            eventually(lambda: agent.call("list_sessions").startswith("no sessions"))
            url = f"{broker.url}/api/v1/console/sessions/{session}"
            page = pool.submit(
                httpx2.get, url, headers={"Authorization": f"Bearer {broker.token}"}, timeout=60
            )
            wait([page], timeout=1)
        finally:
            (tmp_path / "go").touch()
        assert page.result().json()["ended"]["workspace"] == project.name


def test_a_program_is_not_said_to_need_input_that_is_on_its_way(slowed, project):
    with connect(slowed(SLOW_TO_SEND_INPUT), project) as agent:
        assert agent.start("print('got', input())", stdin="tea\n").endswith("got tea")


def before_the_debugger(project, work):
    """The arguments that start a program which first does that."""
    project.write("pass")
    project.write(f"import time\n{work}", "rig/sitecustomize.py")
    return {"program": "main.py", "env": ["PYTHONPATH=rig"]}


def test_the_debugger_is_awaited_while_the_program_prints_or_computes(slowed, project):
    work = "for _ in range(50): print('.'), time.sleep(0.1)\nwhile time.process_time() < 5: pass"
    with connect(slowed(IMPATIENT_TO_CONNECT), project) as agent:
        assert headline(agent.start(**before_the_debugger(project, work))) == "exited with code 0"
        idle = agent.fails_to_start(**before_the_debugger(project, "time.sleep(3600)"))
        assert "the debugger did not connect in 3 s" in idle


def test_the_debugger_is_awaited_no_longer_than_a_build(slowed, project):
    with connect(slowed(IMPATIENT_TO_CONNECT, BROKER_INSTALL_SECONDS="4"), project) as agent:
        endless = agent.fails_to_start(**before_the_debugger(project, "while True: pass"))
        assert "did not connect in 4 s (BROKER_INSTALL_SECONDS)" in endless
