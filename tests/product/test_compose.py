"""The README's way in: the real compose.yaml, the official MCP client, and the example's bug."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import docker
import httpx2
import pytest

from tests.support.agent import connect, headline
from tests.support.brokers import ROOT, ComposeBroker, HostBroker, docker_things, eventually

pytestmark = [pytest.mark.container, pytest.mark.slow]


@pytest.fixture
def composed(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "projects")
    broker = ComposeBroker(tmp_path, tmp_path / "projects")
    try:
        yield broker.start()
    finally:
        broker.stop()


def things_of(broker):
    return docker_things(f"debug-broker.broker={broker.container}")


@pytest.mark.smoke
def test_an_agent_finds_and_fixes_the_examples_bug(composed, tmp_path):
    (server,) = json.loads(composed.cli("setup", "--print").stdout)["mcpServers"].values()
    assert server["url"] == f"{composed.url}/mcp"
    with connect(composed, token=server["headers"]["Authorization"].removeprefix("Bearer ")) as agent:
        point = {"file": "shop/cart.py", "text": "saved = Decimal(0)"}
        reply = agent.call("start_debugging", workspace="shop", program="main.py", breakpoints=[point])
        assert headline(reply).startswith("paused at shop/cart.py:36 in discount")
        assert "packs = defaultdict({'tea': 2, 'tea\\xa0': 1, 'crockery': 1})" in reply
        assert "locals that changed\n  saved = Decimal('0')" in agent.call("resume", action="step_over")
        assert agent.value("self.lines[1].product.category") == "'tea\\xa0'"

        catalog = tmp_path / "projects/shop/shop/catalog.py"
        catalog.write_text(catalog.read_text().replace(".lower()", ".strip().lower()"))
        assert "{'tea': 3, 'crockery': 1}" in agent.call("restart_debugging")
        agent.call("remove_breakpoints", all=True)
        end = agent.call("resume")
        assert headline(end) == "exited with code 0"
        assert end.split()[-2:] == ["total", "21.00"]

    assert "self.lines[1].product.category" in composed.cli("audit", "export").stdout
    composed.cli("audit", "verify")
    assert "FAIL" not in composed.cli("doctor").stdout
    assert composed.cli("console").stdout.startswith(f"{composed.url}/#/link/")
    for path in ("/", "/console/main.js", "/console/base.css", "/console/icon.svg"):
        assert httpx2.get(composed.url + path).status_code == 200
    assert composed.token not in composed.run("logs").stdout
    sandboxes = 1 + composed.filled_pool()["sandboxes"]
    assert len(things_of(composed)) == 5 * sandboxes  # a container, a network and three volumes
    composed.run("stop")
    assert len(things_of(composed)) == 5  # the open session's, for a broker that comes back
    composed.run("down")
    eventually(lambda: not things_of(composed))


def test_down_after_a_crash_ends_its_own_sandboxes_and_the_session_can_be_restarted(
    composed, network_broker, project
):
    point = {"file": "shop/cart.py", "text": "saved = Decimal(0)"}
    with connect(network_broker, project) as neighbour:
        neighbour.start("x = 41\npass  # @here", "here")
        with connect(composed) as agent:
            paused = agent.call("start_debugging", workspace="shop", program="main.py", breakpoints=[point])
        composed.run("kill", "broker")
        composed.run("down")
        assert things_of(composed) == []
        assert neighbour.value("x + 1") == "42"
        neighbour.stop_all()
    with connect(composed.start()) as agent:
        assert headline(agent.call("restart_debugging")) == headline(paused)


def test_a_paused_program_outlives_a_recreated_container(composed, tmp_path):
    with connect(composed) as agent:
        point = {"file": "shop/cart.py", "text": "saved = Decimal(0)"}
        paused = agent.call("start_debugging", workspace="shop", program="main.py", breakpoints=[point])
    composed.run("up", "--detach", "--wait", "--force-recreate")
    assert composed.run("ps", "--quiet", "broker").stdout.strip() != composed.container
    composed.run("restart")
    composed.run("stop")
    composed.run("up", "--detach", "--wait")
    with connect(composed) as agent:
        assert headline(agent.call("get_status")) == headline(paused)
        HostBroker(tmp_path, tmp_path).cli("cleanup")
        assert "saved = Decimal('0')" in agent.call("resume", action="step_over")
        agent.stop_all()
    eventually(lambda: not things_of(composed))


def test_the_port_answers_while_sandboxes_come_and_go_and_cleanup_follows_a_crash(composed, tmp_path):
    done = threading.Event()

    def knock():
        statuses = []
        with httpx2.Client() as kept_open:
            while not done.wait(0.02):
                statuses += [
                    get(f"{composed.url}/healthz").status_code for get in (httpx2.get, kept_open.get)
                ]
        return statuses

    def come_and_go(_):
        reply = agent.call(
            "start_debugging", workspace="shop", test="tests/test_checkout.py", wait_seconds=50
        )
        agent.call("stop_debugging", session=reply.split()[0])
        return headline(reply)

    with ThreadPoolExecutor(4) as pool, connect(composed) as agent:
        knocking = pool.submit(knock)
        try:
            assert all("(test failed)" in result for result in pool.map(come_and_go, range(6)))
            agent.call("start_debugging", workspace="shop", program="main.py", stop_on_entry=True)
        finally:
            done.set()
        assert set(knocking.result()) == {200}

    with docker.from_env().api as api:
        api.remove_container(composed.container, force=True)
    assert things_of(composed)
    HostBroker(tmp_path, tmp_path).cli("cleanup")
    assert things_of(composed) == []
