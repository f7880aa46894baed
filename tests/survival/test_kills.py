"""The broker is killed at seeded moments while clients step and evaluate. `make kills` does it 200 times."""

import itertools
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("KILLS", "10"))
SEED = int(os.environ.get("SEED", "1"))

PROGRAM = """
    effects = []

    def effect(name):
        effects.append(name)

    def work(n):
        return n * 2

    n = 0
    while True:
        n += 1  # @top
        doubled = work(n)
        print("round", n)
"""


class Client:
    """It asks again whatever only reads, and never repeats an expression."""

    def __init__(self, broker, project, number):
        self.random = random.Random(f"{SEED} {number}")
        self.http = httpx2.Client(
            base_url=f"{broker.url}/api/v1/tools",
            headers={"Authorization": f"Bearer {broker.token}"},
            timeout=90,
        )
        self.names = (f"c{number}e{candidate}" for candidate in itertools.count())
        # One keeps restarting, so that some kills fall within a launch.
        self.restarts = number == 0
        self.answered = []
        self.session = None
        started = self.call("start_debugging", program=project.full(), breakpoints=[project.at("top")])
        self.session = started["session"]
        self.settle(may_have_failed=False)

    def call(self, tool, **arguments):
        """None if the broker did not answer."""
        try:
            reply = self.http.post(
                f"/{tool}", json=arguments | ({"session": self.session} if self.session else {})
            )
        except httpx2.TransportError:
            time.sleep(0.02)
            return None
        assert "error" not in reply.json(), reply.text
        return reply.json()

    def settle(self, may_have_failed):
        """Until it is paused, as it must come to be whatever was cut off."""
        while (status := self.call("get_status", wait_seconds=50) or {}).get("state") != "paused":
            if status.get("state") == "failed":
                assert may_have_failed and "restart_debugging" in status["detail"], status
                self.call("restart_debugging", wait_seconds=50)
            assert status.get("state") != "exited", status
            assert "without breakpoints" not in str(status.get("notes")), status
        return status

    def run(self, done):
        while not done.is_set():
            choice = self.random.random()
            if self.restarts and choice < 0.1:
                self.call("restart_debugging", wait_seconds=50)
                self.settle(may_have_failed=True)
                self.answered.clear()
            elif choice < 0.55:
                before = self.settle(may_have_failed=False)
                if reply := self.call("evaluate", expressions=[f"effect({(name := next(self.names))!r})"]):
                    assert reply["results"][0]["error"] is None, reply
                    self.answered.append(name)
                assert self.settle(may_have_failed=False)["location"] == before["location"]
            elif not self.call("resume", action=self.random.choice(["continue", "step_over", "step_into"])):
                self.settle(may_have_failed=False)

    def value(self, expression):
        return self.call("evaluate", expressions=[expression])["results"][0]["value"]

    def effects(self):
        pages = range(0, int(self.value("len(effects)")), 200)
        return [
            name
            for at in pages
            for name in self.value(f"' '.join(effects[{at}:{at + 200}])").strip("'").split()
        ]


def test_nothing_is_lost_doubled_or_left_behind(backend_broker, project):
    broker, done, moments = backend_broker, threading.Event(), random.Random(SEED)
    project.write(PROGRAM)
    clients = [Client(broker, project, number) for number in range(4)]
    with ThreadPoolExecutor(len(clients)) as pool:
        running = [pool.submit(client.run, done) for client in clients]
        try:
            for _ in range(KILLS):
                time.sleep(moments.uniform(0, 1.5))
                if any(process.done() for process in running):
                    break
                broker.kill()
                broker.start()
        finally:
            done.set()
        for process in running:
            process.result()

    ran = Counter()
    for client in clients:
        effects = client.effects()
        ran.update(effects)
        assert set(client.answered) <= set(effects)
        assert client.restarts or len(effects) > 0
        rounds = int(client.value("n"))
        printed = client.call("read_output", tail=200)["output"]["text"].split()[1::2]
        last = int(printed[-1]) if printed else 0
        assert rounds - 1 <= last and printed == [str(number) for number in range(1, last + 1)][-200:]
        client.call("stop_debugging")
    assert set(ran.values()) == {1}

    broker.stop()
    assert broker.leftovers() == []
    records = broker.audit()
    sent = {record["expression"]: record["seq"] for record in records if record["action"] == "evaluate"}
    outcomes = Counter(record["detail"]["of"] for record in records if record["action"] == "outcome")
    assert all(f"effect({name!r})" in sent for name in ran)
    assert all(outcomes[seq] == 1 for seq in sent.values())
    assert any(record["action"] == "recover" for record in records)
    broker.cli("audit", "verify")
    assert '"level": "error"' not in broker.log.read_text()
